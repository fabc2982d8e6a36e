"""The one path from the rows of ``X`` to what a model sees."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import regex
from numpy.typing import ArrayLike

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.utterance import Utterance
from crosslu.core.validation import (
    Frames,
    Labels,
    as_frames,
    as_rows,
    check_labels,
    convert_rows,
)
from crosslu.text.case_dropout import drop_case
from crosslu.text.reading import Reading
from crosslu.text.speller import Speller
from crosslu.text.splitter import Splitter

_SPACED = regex.compile(r"[^ \t\r\n]+")
Readings = dict[int, Reading]
"""By row, the way back to the caller's tokens, where those are not the model's."""


class Batch(list[Utterance]):
    """Utterances as a model sees them. Its parts take them as they are, with the ``splitter``."""

    def __init__(self, utterances: Iterable[Utterance], splitter: Splitter) -> None:
        super().__init__(utterances)
        self.splitter = splitter


def like(batch: list[Utterance], utterances: Iterable[Utterance]) -> list[Utterance]:
    """Return some utterances that came from a batch, as a batch."""
    return Batch(utterances, batch.splitter) if isinstance(batch, Batch) else list(utterances)


def splitter_in(utterances: list[Utterance]) -> Splitter:
    """Return the splitter of a batch, or else learn one."""
    return utterances.splitter if isinstance(utterances, Batch) else Splitter.learn(utterances)


def as_utterances(X: Texts, splitter: Splitter | None = None) -> list[Utterance]:
    """Convert strings, token lists and utterances. Strings go through ``splitter``."""
    split = (splitter or Splitter()).split

    def convert(row: Any) -> Utterance:
        if isinstance(row, Utterance):
            return row
        return split(row) if isinstance(row, str) else Utterance(row)

    return convert_rows(as_rows(X, "X"), convert, "X")


def split_as_labelled(X: Texts, y: Any, splitter: Splitter | None = None) -> list[Utterance]:
    """Convert ``X``. A string with one tag per space-separated word is split at its spaces."""
    rows = as_rows(X, "X")
    if y is not None and any(isinstance(row, str) for row in rows):
        if isinstance(y, Iterator):
            raise InputError("y can be read only once: pass list(y).")
        for index, (row, frame) in enumerate(zip(rows, as_frames(y), strict=False)):
            if isinstance(row, str):
                offsets = [match.span() for match in _SPACED.finditer(row)]
                if len(offsets) == len(frame.tags):
                    rows[index] = Utterance([row[a:b] for a, b in offsets], None, row, offsets)
    return as_utterances(rows, splitter)


def read_rows(X: Texts, splitter: Splitter, frames: Sequence[Frame] = ()) -> tuple[Batch, Readings]:
    """Return what a model sees. No token of it crosses an end of a slot in ``frames``."""
    if type(X) is Batch:
        return X, {}
    batch, readings = Batch(as_utterances(X, splitter), splitter), {}

    def read(row: int) -> None:
        reading = splitter.reread(batch[row], frames[row] if frames else None)
        if reading is not None:
            batch[row] = reading.utterance
            if reading.places != reading.given:
                readings[row] = reading

    convert_rows(range(len(batch) * splitter.normalises), read, "X")
    return batch, readings


def read_lists(lists: object, splitter: Splitter) -> dict[str, list[tuple[str, ...]]]:
    """Return the phrases of some lookup lists as a model sees them, without the blank ones."""
    if not isinstance(lists, Mapping):
        raise InputError(
            "gazetteers must map names to phrases, as in {'city': ['new york']}; "
            f"got {type(lists).__name__}."
        )
    phrases = {}
    for name, entries in lists.items():
        if isinstance(entries, (str, Iterator)) or not isinstance(entries, Iterable):
            raise InputError(f"Gazetteer {name!r} must be a list of phrases, got {entries!r:.60}.")
        split = read_rows(list(entries), splitter)[0]
        phrases[str(name)] = [tuple(u.tokens) for u in split if u.tokens]
    return phrases


def for_training(batch: Batch, frames: Sequence[Frame] = ()) -> tuple[Batch, Speller]:
    """Return what the last model in a chain learns from, and the speller for its input."""
    if not batch.splitter.normalises:
        return batch, Speller()
    counted = compress(batch, [frame.weight for frame in frames]) if frames else batch
    return Batch(map(drop_case, batch), batch.splitter), Speller.learn(u.tokens for u in counted)


def on_our_tokens(labels: Labels, readings: Readings) -> Labels:
    """Move labels from the caller's tokens to the model's."""
    if not readings:
        return labels
    frames = Frames(labels.frames, labels.scheme)
    for row, reading in readings.items():
        frames[row] = reading.onto_ours(frames[row], labels.scheme)
    return replace(labels, frames=frames)


def check_training(
    X: Texts,
    y: Annotations | None,
    sample_weight: ArrayLike | None = None,
    splitter: Splitter | None = None,
) -> tuple[Batch, Labels]:
    """Convert, check and read labelled data. Without a ``splitter``, learn one from it."""
    y = list(y) if isinstance(y, Iterator) else y
    utterances = X if type(X) is Batch else split_as_labelled(X, y, splitter)
    labels = check_labels(y, [len(u.tokens) for u in utterances], sample_weight)
    if isinstance(utterances, Batch):
        return utterances, labels
    splitter = splitter or Splitter.learn(utterances, labels.frames if labels.scheme else None)
    batch, readings = read_rows(utterances, splitter, labels.frames)
    return batch, on_our_tokens(labels, readings)
