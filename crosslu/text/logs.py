"""The distinct utterances in a log of unlabelled messages."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from crosslu.core.protocols import Texts
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_rows, convert_rows
from crosslu.text.identity import content_of
from crosslu.text.inputs import Batch
from crosslu.text.splitter import Splitter

LONGEST_MESSAGE = 1000
"""A line with more characters is taken for a pasted document, not for an utterance."""


class Messages(NamedTuple):
    """Utterances as a model sees them, with the first row of the log that has each."""

    utterances: Batch
    rows: list[int]
    counts: list[int]


def distinct_messages(
    texts: Texts, splitter: Splitter, lang: str | None, name: str, *, without: Iterable[Any] = ()
) -> Messages:
    """Read a log, less its repeats, its lines without words, and copies of the rows ``without``."""
    Utterance((), lang)
    found = Messages(Batch((), splitter), [], [])
    numbers = dict.fromkeys((content_of(_read(row, splitter, None)) for row in without), -1)
    of_text: dict[str, int] = {}

    def number_of(row: int, given: Any) -> int:
        is_blank = given is None or (isinstance(given, float) and given != given)
        if is_blank or _size(given) > LONGEST_MESSAGE:
            return -1
        utterance = _read(given, splitter, lang)
        if not splitter.has_words(utterance):
            return -1
        number = numbers.setdefault(content_of(utterance), len(found.rows))
        if number == len(found.rows):
            found.utterances.append(utterance)
            found.rows.append(row)
            found.counts.append(0)
        return number

    def add(item: tuple[int, Any]) -> None:
        row, given = item
        if not isinstance(given, str):
            number = number_of(row, given)
        elif (number := of_text.get(given, -2)) == -2:
            number = of_text[given] = number_of(row, given)
        if number >= 0:
            found.counts[number] += 1

    convert_rows(enumerate(as_rows(texts, name)), add, name)
    return found


def _size(row: Any) -> int:
    return len(row) if isinstance(row, str) else sum(map(len, _as_utterance(row).tokens))


def _as_utterance(row: Any) -> Utterance:
    return row if isinstance(row, Utterance) else Utterance(row)


def _read(row: Any, splitter: Splitter, lang: str | None) -> Utterance:
    if isinstance(row, str):
        return splitter.read(row, lang, trim=True)
    given = _as_utterance(row)
    given = given if given.lang or lang is None else replace(given, lang=lang)
    reading = splitter.reread(given) if splitter.normalises else None
    return reading.utterance if reading else given
