"""Held-out answers from twins: copies of a model that are fitted to a part of its rows."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.ranking import IntentRanking
from crosslu.tagger.calibration.calibration import (
    Calibration,
    Deferred,
    HeldOut,
    is_calibrating,
    languages_of,
    uncalibrated,
)
from crosslu.tagger.folds import Row, split_groups
from crosslu.tagger.reuse import is_in_a_job
from crosslu.text.inputs import like
from crosslu.utils.progress import task

MOST_HELD_OUT = 1000
_FEWEST_GROUPS = 10
_TWIN_ROWS, _TWIN_SHARE = 1000, 0.1  # A twin learns from up to the larger of these.
_ALL_TWINS_ROWS = 2400  # Further twins are fitted while they stay under this together.


def calibrate_by_twins(
    model: Any,
    X: Any,
    frames: Sequence[Frame],
    off_topic: str | None = None,
    *,
    n_folds: int = 4,
    identities: Callable[[Any], Sequence[Row]] = list,
    defer: bool = False,
    drifts: bool = True,
) -> Calibration | Deferred:
    """Return the calibration for a model that is fitted to these rows.

    Clones of ``model`` are the twins. ``identities`` gives what makes some rows copies of each
    other. A job of scikit-learn's, such as a fold of a search, is seldom asked for a confidence,
    so there the work is deferred. For ``drifts``, see ``Scale.fit``.
    """
    weighted = np.flatnonzero([frame.weight for frame in frames])
    most = max(_TWIN_ROWS, round(_TWIN_SHARE * len(weighted)))
    rows = weighted[_sample([frames[row] for row in weighted.tolist()], most + MOST_HELD_OUT)]
    sample = _take(X, rows), [frames[row] for row in rows]
    share = len(rows) / len(weighted)
    fit = partial(_fit, clone(model), *sample, share, most, n_folds, identities, off_topic, drifts)
    return Deferred(fit) if defer or is_in_a_job() else fit()


def held_out_answers(model: Any, X: Any, frames: Sequence[Frame]) -> list[HeldOut]:
    """Return a fitted model's own answers, but for the rows whose intent it never learned."""
    with uncalibrated():
        found = zip(languages_of(X), frames, model.hypotheses(X), strict=True)
    rows = [HeldOut(lang, gold, ranked[0]) for lang, gold, ranked in found if gold.weight]
    return [
        row
        for row in rows
        if None in (row.gold.intent, row.best.frame.intent)
        or row.gold.intent in IntentRanking.of(row.best.intent_ranking).names
    ]


def check_off_topic(off_topic: str | None, frames: Sequence[Frame]) -> None:
    """Refuse an off-topic intent that no training row has, as those of a twin may."""
    if (
        off_topic is not None
        and is_calibrating()
        and all(frame.intent != off_topic for frame in frames)
    ):
        intents = sorted({frame.intent for frame in frames if frame.intent is not None})
        raise InputError(
            f"off_topic is {off_topic!r:.60}, and no training row has that intent. "
            f"The intents are: {', '.join(intents) or 'none':.300}."
        )


def _fit(
    model: Any,
    X: Any,
    frames: list[Frame],
    share: float,
    most: int,
    n_folds: int,
    identities: Callable[[Any], Sequence[Row]],
    off_topic: str | None,
    drifts: bool,
) -> Calibration:
    rows = identities(X)
    groups, is_tested = split_groups(rows, frames), np.zeros(len(frames), bool)
    # A text that is often repeated is no stranger to the model, so it is held out only once.
    is_tested[list({getattr(row, "tokens", row): k for k, row in enumerate(rows)}.values())] = True
    places, answers = _places(groups, frames), []
    held_share = max(1 / n_folds, 1 - most / len(frames))
    n_trained = len(frames) * (1 - held_share)
    n_twins = max(1, min(n_folds, int(_ALL_TWINS_ROWS / n_trained), int(1 / held_share + 1e-9)))
    n_twins = n_twins if share == 1 else 1
    n_twins *= int(groups.max() + 1 >= _FEWEST_GROUPS)
    with task("Calibrating", n_twins) as advance, warnings.catch_warnings(action="ignore"):
        for fold in range(n_twins):
            is_held = _every(places + fold, held_share)
            train, test = np.flatnonzero(~is_held), np.flatnonzero(is_held & is_tested)
            try:
                with uncalibrated():
                    twin = clone(model).fit(_take(X, train), [frames[row] for row in train])
                answers += held_out_answers(twin, _take(X, test), [frames[row] for row in test])
            except ValueError, IndexError:  # Too few rows for a part, such as its own folds.
                pass
            advance()
    return Calibration.fit(answers, 1 / (share * (1 - held_share)), off_topic, drifts)


def _sample(frames: Sequence[Frame], size: int) -> np.ndarray:
    """Mark about ``size`` rows: whole stated groups, and each intent in its proportion."""
    if len(frames) <= size:
        return np.ones(len(frames), bool)
    first: dict[Hashable, int] = {}
    groups = [k if f.group is None else first.setdefault(f.group, k) for k, f in enumerate(frames)]
    return _every(_places(np.array(groups), frames), size / len(frames))


def _places(groups: np.ndarray, frames: Sequence[Frame]) -> np.ndarray:
    """Return the place of each row's group in an order that is by intent, and else at random."""
    _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
    codes: dict[str | None, int] = {}
    intents = [codes.setdefault(frames[row].intent, len(codes)) for row in firsts.tolist()]
    draws = np.random.default_rng(0).random(len(firsts))
    return np.lexsort((draws, np.array(intents))).argsort()[numbers]


def _every(places: np.ndarray, share: float) -> np.ndarray:
    """Mark a share of the places, evenly spaced."""
    return np.floor((places + 1) * share + 1e-9) > np.floor(places * share + 1e-9)


def _take(X: Any, rows: np.ndarray) -> Any:
    return like(X, [X[row] for row in rows.tolist()]) if isinstance(X, list) else X[rows]
