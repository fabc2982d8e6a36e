"""Checks of rows, labels and weights."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.limits import MAX_LABELS
from crosslu.core.tags import OUTSIDE, Scheme, broken_tags, detect_scheme
from crosslu.core.utterance import Utterance


class Frames(list[Frame]):
    """Frames that have been checked, and need not be again by the parts of a model."""

    def __init__(self, frames: Iterable[Frame], scheme: Scheme | None) -> None:
        super().__init__(frames)
        self.scheme = scheme


@dataclass(frozen=True)
class Labels:
    """A checked ``y``.

    Attributes
    ----------
    frames : list of Frame
        Their weights include any ``sample_weight``.
    given_frames : bool
        Whether the user passed frames rather than tag lists.
    scheme : str or None
        The span scheme of the tags.
    """

    frames: list[Frame]
    given_frames: bool
    scheme: Scheme | None


def as_rows(values: Any, name: str) -> list[Any]:
    """Return the rows of a list, an array, a table column or an iterator."""
    if type(values) is list:
        return values.copy()
    if isinstance(values, (str, bytes, Utterance, Frame)):
        kind = "string" if isinstance(values, (str, bytes)) else type(values).__name__
        raise InputError(f"{name} must be a list of rows, got a single {kind}: wrap it in a list.")
    if hasattr(values, "columns") and hasattr(values, "shape"):
        raise InputError(f"{name} is a whole table: pass one of its columns.")
    if isinstance(values, (Mapping, set)) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list of rows, got {type(values).__name__}.")
    return list(values)


def convert_rows[T](rows: Iterable[Any], convert: Callable[[Any], T], name: str) -> list[T]:
    """Convert each row, and name the row in any error."""
    converted: list[T] = []
    try:
        for row in rows:
            converted.append(convert(row))
    except InputError as error:
        raise InputError(f"{name}, row {len(converted)}: {error}.") from None
    return converted


def as_frames(y: Any, name: str = "y") -> list[Frame]:
    """Convert tag lists and frames."""
    rows = as_rows(y, name)
    return convert_rows(rows, lambda row: row if isinstance(row, Frame) else Frame(row), name)


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return one finite, non-negative weight per row; ``None`` gives ones."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold one number per row: {error}.") from None
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}: give {n_rows}, one per row.")
    for row in np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))[:1]:
        raise InputError(
            f"sample_weight, row {row}: wanted a finite number from 0 up, got {weights[row]}."
        )
    return weights


def tag_set(frames: Iterable[Frame]) -> set[str]:
    """Return every tag that the frames mention."""
    tags = set(chain.from_iterable(frame.tags for frame in frames))
    choices = [tag for tag in tags if isinstance(tag, frozenset)]
    return {tag for tag in tags if isinstance(tag, str)}.union(*choices)


def check_labels(
    y: Any, lengths: Sequence[int | None], sample_weight: Any = None, *, any_tags: bool = False
) -> Labels:
    """Check training labels against the number of tokens in each row, where that is known.

    With ``any_tags``, labels that break a span scheme are taken as plain labels.
    """
    if y is None:
        raise InputError("y is missing: pass one tag list or Frame per utterance.")
    if type(y) is Frames and sample_weight is None and [len(f.tags) for f in y] == lengths:
        return Labels(y, True, y.scheme)
    rows = as_rows(y, "y")
    if len(rows) != len(lengths):
        raise InputError(
            f"X has {len(lengths)} rows but y has {len(rows)}: give one tag list or Frame "
            "per utterance."
        )
    if not rows:
        raise InputError("X and y are empty: give at least one labelled utterance.")
    frames = as_frames(rows)
    for row, (frame, length) in enumerate(zip(frames, lengths, strict=True)):
        if length not in (len(frame.tags), None):
            raise InputError(
                f"Row {row} has {length} tokens but {len(frame.tags)} tags: give one tag per "
                "token, with None for an unlabelled one."
            )
    if sample_weight is not None:
        weights = as_weights(sample_weight, len(frames)).tolist()
        frames = [replace(f, weight=f.weight * w) for f, w in zip(frames, weights, strict=True)]
    if not any(frame.weight for frame in frames):
        raise InputError("Every row has weight zero: give at least one a positive weight.")
    scheme = check_scheme(frames, any_tags=any_tags)
    if scheme and not any(OUTSIDE in frame.tags for frame in frames):
        tags = tag_set(frames)
        if tags and OUTSIDE not in tags and any(None in frame.tags for frame in frames):
            warnings.warn(
                "No token is tagged 'O', so the model will put every word in a slot. None means "
                "that a tag is unknown: tag the words that are in no slot as 'O'.",
                stacklevel=3,
            )
    return Labels(Frames(frames, scheme), any(isinstance(row, Frame) for row in rows), scheme)


def check_scheme(
    frames: Sequence[Frame], name: str = "y", *, any_tags: bool = False
) -> Scheme | None:
    """Return the span scheme of the frames, and refuse a tag that breaks it."""
    tags = tag_set(frames)
    if len(tags) > MAX_LABELS:
        raise InputError(
            f"{name} has {len(tags):,} distinct tags, and the limit is {MAX_LABELS:,}: "
            "check that X and y are not swapped."
        )
    scheme = detect_scheme(tags)
    broken = broken_tags(tags) if scheme else tags & {"", "B-", "I-"}
    if broken and not any_tags:
        row = next(row for row, frame in enumerate(frames) if tag_set([frame]) & broken)
        raise InputError(
            f"{name}, row {row}: broken tag {min(tag_set([frames[row]]) & broken)!r}. "
            "Write 'O', or a prefix and a slot name as in 'B-city' and 'I-city'. "
            "CRF(constrain=False) takes any labels."
        )
    return None if broken else scheme
