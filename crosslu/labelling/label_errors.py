"""The rows of a corpus whose labels are probably wrong."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_estimator
from crosslu.core.protocols import Annotations, Model, Texts
from crosslu.core.tags import spell_spans
from crosslu.core.validation import as_rows, check_labels
from crosslu.labelling.suspect import Suspect, weigh
from crosslu.tagger.calibration.calibration import uncalibrated
from crosslu.tagger.folds import group_folds, split_groups
from crosslu.tagger.inference import nbest, unwrap
from crosslu.tagger.wrapper import marginals_of
from crosslu.text.inputs import split_as_labelled
from crosslu.utils.progress import task

_IMPOSSIBLE = 1e-9


def find_label_errors(
    estimator: Model, X: Texts, y: Annotations, *, cv: Any = 5, n_jobs: int | None = None
) -> list[Suspect]:
    """Return the rows whose intent or slots are probably wrong, likeliest first.

    Each row is judged by a clone of the estimator that has seen neither it nor a copy of it.

    Parameters
    ----------
    estimator : tagger or Pipeline
        Such as ``JointTagger()``.
    X : sequence of str, token lists or Utterance
        The utterances.
    y : sequence of tag lists or Frame
        Their labels.
    cv : int or splitter, default=5
        The folds.
    n_jobs : int, optional
        Folds to fit at once, through joblib.

    Returns
    -------
    list of Suspect
        One for each row that the model answers otherwise, with ``row``, the ``given`` and the
        ``suggested`` frame, and a ``score``. Far down the list, it is the model that is wrong.

    See Also
    --------
    suggest : Picks new rows to label.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = [f"fly to {city}" for city in "oslo lima rome bern graz baku".split()]
    >>> y = [["O", "O", "B-city"]] * 5 + [["O", "O", "O"]]
    >>> worst = find_label_errors(cl.JointTagger(), X, y)[0]
    >>> worst.row, worst.suggested.tags
    (5, ('O', 'O', 'B-city'))
    """
    check_estimator(estimator)
    y = as_rows(y, "y")
    utterances = split_as_labelled(X, y)
    frames = check_labels(y, [len(u.tokens) for u in utterances]).frames
    folds = group_folds(cv, split_groups(utterances, frames), frames)
    jobs = (delayed(_judge)(estimator, utterances, frames, *fold) for fold in folds)
    worst: dict[int, Suspect] = {}
    with task("Cross-validating", len(folds)) as advance:
        for suspects in Parallel(n_jobs, return_as="generator")(jobs):
            worst |= {suspect.row: suspect for suspect in suspects}
            advance()
    weighed = weigh(list(worst.values()), utterances, frames)
    return sorted(weighed, key=lambda suspect: (-suspect.score, suspect.row))


@uncalibrated()
def _judge(
    estimator: Model, X: list[Any], y: list[Frame], train: np.ndarray, test: np.ndarray
) -> list[Suspect]:
    model = clone(estimator).fit([X[row] for row in train], [y[row] for row in train])
    tagger, held_out = unwrap(model)[1], [X[row] for row in test]
    columns = {label: column for column, label in enumerate(tagger.classes_)}
    found = zip(
        test.tolist(), nbest(model, held_out, 1), marginals_of(model, held_out), strict=True
    )
    suspects = []
    for row, (best,), marginals in found:
        given = y[row]
        tags = given.tags
        if tagger.scheme_ and all(isinstance(tag, str) for tag in tags):
            tags = spell_spans(given.spans, len(tags), tagger.scheme_)
        intent, slots = _of_intent(given, best), _of_tags(tags, best, marginals, columns)
        if intent is not None and (slots is None or intent >= slots):
            suspects.append(Suspect(row, given, Frame(given.tags, best.frame.intent), intent))
        elif slots is not None:
            suspects.append(Suspect(row, given, Frame(best.frame.tags, given.intent), slots))
    return suspects


def _of_intent(given: Frame, best: Hypothesis) -> float | None:
    """Return the log odds of the model's intent against the given one, if they differ."""
    if None in (given.intent, best.frame.intent) or given.intent == best.frame.intent:
        return None
    chances = dict(best.intent_ranking)
    return _log_odds(chances[str(best.frame.intent)], chances.get(str(given.intent)))


def _of_tags(
    tags: Any, best: Hypothesis, marginals: np.ndarray, columns: dict[str, int]
) -> float | None:
    """Return the highest log odds of a token's tag against the given one, if any differs."""
    odds = []
    for given, found, chances in zip(tags, best.frame.tags, marginals, strict=True):
        allowed = {given} if isinstance(given, str) else given
        if given is not None and found not in allowed:
            known = [chances[columns[tag]] for tag in allowed if tag in columns]
            own = chances[columns[found]] if found in columns else 0.0
            odds.append(_log_odds(own, sum(known) if known else None))
    return max(odds, default=None)


def _log_odds(found: float, given: float | None) -> float:
    """A label that the other rows lack may be new as well as wrong: it gets all that is left."""
    rest = 1 - found if given is None else given
    return float(np.log(max(found, _IMPOSSIBLE) / max(rest, _IMPOSSIBLE)))
