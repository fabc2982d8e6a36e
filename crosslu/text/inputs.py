"""From the rows of ``X`` to utterances."""

from collections.abc import Iterator
from typing import Any

import regex

from crosslu.core.errors import InputError
from crosslu.core.utterance import Utterance
from crosslu.core.validation import Labels, as_frames, as_rows, check_labels, convert_rows
from crosslu.text.splitter import Splitter

_SPACED = regex.compile(r"[^ \t\r\n]+")


def as_utterances(X: Any, splitter: Splitter | None = None) -> list[Utterance]:
    """Convert strings, token lists and utterances. Strings go through ``splitter``."""
    split = (splitter or Splitter()).split

    def convert(row: Any) -> Utterance:
        if isinstance(row, Utterance):
            return row
        return split(row) if isinstance(row, str) else Utterance(row)

    return convert_rows(as_rows(X, "X"), convert, "X")


def split_as_labelled(X: Any, y: Any, splitter: Splitter | None = None) -> list[Utterance]:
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


def check_training(
    X: Any, y: Any, sample_weight: Any = None, splitter: Splitter | None = None
) -> tuple[list[Utterance], Labels]:
    """Convert and check labelled data."""
    y = list(y) if isinstance(y, Iterator) else y
    utterances = split_as_labelled(X, y, splitter)
    return utterances, check_labels(y, [len(u.tokens) for u in utterances], sample_weight)
