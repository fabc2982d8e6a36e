"""Between slots as places in a text and slots as tags on tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.tags import spell_spans
from crosslu.core.utterance import Utterance
from crosslu.corpora.source import Row
from crosslu.text.splitter import Splitter

CharSpan = tuple[int, int, str]
"""Where a slot starts and ends in a text, and its name."""

Piece = tuple[str, str | None]
"""A stretch of text, and its slot if it has one."""

_SPLITTER = Splitter()


def row_from_spans(
    text: str, spans: Iterable[CharSpan], offsets: Sequence[tuple[int, int]] | None = None
) -> Row:
    """Tag the tokens of a text, and split any token in which a slot starts or ends.

    ``offsets`` gives the tokens, if the file has them.
    """
    spans = sorted(spans)
    if offsets is None:
        offsets = _SPLITTER.offsets(text)
    found: list[tuple[str, int, int]] = []
    reached = 0
    for start, end, name in spans:
        if not 0 <= start < end <= len(text):
            raise InputError(
                f"slot {name!r} runs from {start} to {end} in a text of {len(text)} characters: "
                "count characters from 0, with the end exclusive"
            )
        if start < reached:
            raise InputError(f"slots {found[-1][0]!r} and {name!r} overlap: keep one of them")
        first, last = bisect_left(offsets, (start, 0)), bisect_left(offsets, (end, 0))
        if (first and offsets[first - 1][1] > start) or (last and offsets[last - 1][1] > end):
            edges = [edge for start, end, _ in spans for edge in (start, end)]
            return row_from_spans(text, spans, _cut(offsets, edges))
        if first == last or not name.strip():
            raise InputError(f"the slot at character {start} needs a name and some text")
        found.append((name.strip(), first, last))
        reached = end
    tokens = [text[start:end] for start, end in offsets]
    return Row(tokens, tuple(spell_spans(found, len(tokens))), None, text, offsets)


def _cut(offsets: Sequence[tuple[int, int]], edges: list[int]) -> Sequence[tuple[int, int]]:
    inside: dict[int, set[int]] = {}
    for edge in edges:
        index = bisect_right(offsets, (edge, 0)) - 1
        if index >= 0 and offsets[index][0] < edge < offsets[index][1]:
            inside.setdefault(index, set()).add(edge)
    return [
        piece
        for index, (start, end) in enumerate(offsets)
        for piece in pairwise([start, *sorted(inside.get(index, ())), end])
    ]


def join_pieces(pieces: Iterable[Piece]) -> tuple[str, list[CharSpan]]:
    """Return the text that the pieces make up, and its slots."""
    parts, spans, position = [], [], 0
    for part, name in pieces:
        if name is not None:
            if not part.strip():
                raise InputError(f"slot {name!r} is empty: give it a value or remove it")
            spans.append((position, position + len(part), name))
        parts.append(part)
        position += len(part)
    return "".join(parts), spans


def pieces_of(utterance: Utterance, frame: Frame) -> list[Piece]:
    """Cut an utterance's text at the ends of its slots."""
    text, offsets = utterance.located()
    pieces: list[Piece] = []
    position = 0
    for name, first, last in frame.spans:
        start, end = offsets[first][0], offsets[last - 1][1]
        pieces += [(text[position:start], None), (text[start:end], name)]
        position = end
    return [piece for piece in [*pieces, (text[position:], None)] if piece[0]]


def move_spans(spans: Iterable[CharSpan], old: str, new: str) -> list[CharSpan]:
    """Return the places in ``new`` of slots in ``old``, where the two differ in spaces only."""
    if "".join(old.split()) != "".join(new.split()):
        raise InputError(f"the marked text {old!r:.60} differs from the plain text {new!r:.60}")
    old_places, new_places = ([i for i, c in enumerate(t) if not c.isspace()] for t in (old, new))
    return [
        (new_places[bisect_left(old_places, a)], new_places[bisect_left(old_places, b) - 1] + 1, n)
        for a, b, n in spans
    ]
