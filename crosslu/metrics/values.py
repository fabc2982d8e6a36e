"""Scoring slots by their values, where the two sides need not have the same tokens."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.parse import Parse
from crosslu.core.protocols import Texts
from crosslu.core.tags import Tag
from crosslu.core.validation import as_frames, as_rows, as_weights
from crosslu.metrics.frames import LabelScores
from crosslu.text.folding import fold_case
from crosslu.text.inputs import split_as_labelled

_Slots = Parse | Frame | Sequence[Tag] | Sequence[tuple[str, str]]


def value_f1(
    y_true: Iterable[_Slots],
    y_pred: Iterable[_Slots],
    X_true: Texts | None = None,
    X_pred: Texts | None = None,
    *,
    normalise: Callable[[str], str] | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return the micro-averaged F1 of slots whose name and whole value are right.

    A slot in the right place with a misheard or mistranslated value is wrong.

    Parameters
    ----------
    y_true, y_pred : sequence
        Each row is a ``Parse``, a list of ``(name, value)``, or the tags or frame of an utterance.
    X_true, X_pred : sequence, optional
        The utterances that tags belong to. ``X_pred`` is ``X_true`` by default.
    normalise : function, optional
        Applied to each value. By default, case and spaces are ignored.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    slot_f1 : Scores the places of slots, on the same tokens.

    Examples
    --------
    >>> value_f1([["O", "B-city"]], [[("city", "Oslo"), ("day", "to")]], ["to oslo"])
    0.6666666666666666
    """
    y_true = as_rows(y_true, "y_true")
    X_true = None if X_true is None else as_rows(X_true, "X_true")
    golds = _values(y_true, X_true, "true")
    guesses = _values(as_rows(y_pred, "y_pred"), X_true if X_pred is None else X_pred, "pred")
    if len(golds) != len(guesses) or not golds:
        raise InputError(f"y_true has {len(golds)} rows and y_pred {len(guesses)}: give one each.")
    normalise = normalise or (lambda value: fold_case("".join(value.split())))
    weights = as_weights(sample_weight, len(golds)) * [getattr(r, "weight", 1) for r in y_true]
    counts = []
    for sides in zip(golds, guesses, strict=True):
        gold, guess = (Counter((name, normalise(v)) for name, v in side) for side in sides)
        counts.append([(gold & guess).total(), gold.total(), guess.total()])
    return LabelScores.from_counts(*(weights @ counts).tolist()).f1


def _values(rows: list[Any], X: Texts | None, side: str) -> list[list[tuple[str, str]]]:
    if all(isinstance(row, Parse) for row in rows):
        return [[(slot.name, slot.value) for slot in row.slots] for row in rows]
    if all(isinstance(row, (list, tuple)) and all(map(_is_pair, row)) for row in rows):
        return rows
    if X is None:
        raise InputError(f"y_{side} has tags: pass their utterances as X_{side}.")
    frames = as_frames(rows, f"y_{side}")
    utterances = split_as_labelled(X, frames)
    if len(utterances) != len(frames):
        raise InputError(f"X_{side} has {len(utterances)} rows but y_{side} has {len(frames)}.")
    values = []
    for row, (u, frame) in enumerate(zip(utterances, frames, strict=True)):
        if len(u) != len(frame.tags):
            raise InputError(f"y_{side}, row {row}: {len(frame.tags)} tags for {len(u)} tokens.")
        values.append([(name, u.value(start, end)) for name, start, end in frame.spans])
    return values


def _is_pair(item: object) -> bool:
    return isinstance(item, (list, tuple)) and [type(part) for part in item] == [str, str]
