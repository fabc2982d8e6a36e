"""Between slots as places in a text and slots as tags on tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.parse import Parse
from crosslu.core.tags import OUTSIDE, spell_spans
from crosslu.core.utterance import Utterance
from crosslu.corpora.options import hint
from crosslu.corpora.source import Row
from crosslu.text.atoms import HAS_UNSPACED
from crosslu.text.splitter import Splitter

CharSpan = tuple[int, int, str]
"""Where a slot starts and ends in a text, and its name."""

Piece = tuple[str, str | None]
"""A stretch of text, and its slot if it has one."""

_SPLITTER = Splitter()
_PLAIN, _LETTERS, _SPAN = re.compile("[A-Za-z ]{0,1000}+"), re.compile("[^ ]++"), re.Match.span
# Korean joins its particles to the slot before them.
_IN_WORD = regex.compile(r"(?V1)[[\p{L}\p{M}]--\p{Hangul}]{2}|\d\d")


def is_in_word(text: str, place: int) -> bool:
    """Tell whether a place is inside a number, or inside a word of a script that has spaces."""
    pair = text[place - 1 : place + 1] if place > 0 else ""
    return _IN_WORD.match(pair) is not None and not HAS_UNSPACED.search(pair)


def flattened(spans: list[CharSpan], nested: str) -> list[CharSpan]:
    """Return each span once. Of those that overlap, keep the "outer" or the "inner" one."""
    spans = list(dict.fromkeys(spans)) if len(spans) > 1 else spans
    if nested == "raise":
        return spans
    kept: list[CharSpan] = []
    # A parent is listed before a child of the same extent.
    order = spans if nested == "outer" else spans[::-1]
    for span in sorted(order, key=lambda s: s[1] - s[0], reverse=nested == "outer"):
        at = bisect_left(kept, span)
        if not (at and kept[at - 1][1] > span[0]) and not (kept[at:] and kept[at][0] < span[1]):
            kept.insert(at, span)
    return kept


def find_values(text: str, values: Sequence[tuple[str, str]]) -> list[CharSpan]:
    """Return the places of slots that are given by name and value, if there is no doubt."""
    names_of: dict[str, list[str]] = {}
    for name, value in values:
        names_of.setdefault(value.strip(), []).append(name)
    spans: list[CharSpan] = []
    for value in sorted(names_of, key=len, reverse=True):
        pattern = r"\s*".join(map(re.escape, "".join(value.split())))
        found = [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]
        free = [(a, b) for a, b in found if a < b and all(b <= s[0] or s[1] <= a for s in spans)]
        places = [(a, b) for a, b in free if not (is_in_word(text, a) or is_in_word(text, b))]
        names, places = names_of[value], places or free
        if len(places) != len(names):
            raise InputError(
                f"the value {value!r:.40} of the slot {names[0]!r} is in the text {len(places)} "
                "times: give the slot a start and an end"
            )
        spans += [(*place, name) for place, name in zip(places, names, strict=True)]
    return spans


def row_from_spans(
    text: str, spans: list[CharSpan], offsets: Sequence[tuple[int, int]] | None = None
) -> Row:
    """Return the row of a text and its slots, with any ``offsets`` of the file's own tokens."""
    return tag_spans(Row((), (), None, text, offsets), spans)


def tag_spans(row: Row, spans: list[CharSpan]) -> Row:
    """Tag the tokens of a row's text, and split any token in which a slot starts or ends."""
    text, offsets, reached = row.text or "", row.offsets, 0
    if offsets is None and _PLAIN.fullmatch(text):
        offsets, tokens = list(map(_SPAN, _LETTERS.finditer(text))), text.split()
    else:
        offsets = _SPLITTER.offsets(text) if offsets is None else offsets
        tokens = [text[start:end] for start, end in offsets]
    tags = [OUTSIDE] * len(offsets)
    for start, end, name in sorted(spans):
        if start < reached:
            refuse_overlap(sorted(spans))
        first, last = bisect_left(offsets, (start, 0)), bisect_left(offsets, (end, 0))
        if (first and offsets[first - 1][1] > start) or (last and offsets[last - 1][1] > end):
            row.offsets = _cut(offsets, [edge for span in spans for edge in span[:2]])
            return tag_spans(row, spans)
        if first == last or not name.strip():
            raise InputError(f"the slot at character {start} needs a name and some text")
        tags[first:last], reached = _tags_of(name, last - first), end
    row.tokens, row.tags, row.offsets = tokens, tuple(tags), offsets
    return row


@lru_cache(maxsize=1 << 12)
def _tags_of(name: str, length: int) -> list[str]:
    return spell_spans([(name.strip(), 0, length)], length)


def refuse_overlap(spans: list[CharSpan]) -> None:
    """Refuse sorted spans of which two overlap."""
    for first, second in pairwise(spans):
        if second[0] < first[1]:
            raise InputError(
                f"slots {first[2]!r} and {second[2]!r} overlap: keep one of them, or flatten them "
                f"with {hint('nested', 'outer')} or 'inner'"
            )


def has_usual_tokens(utterance: Utterance) -> bool:
    """Tell whether a reader would find the same tokens in an utterance's text."""
    text, offsets = utterance.located()
    return _SPLITTER.offsets(text) == list(offsets)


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


def row_from_pieces(pieces: Iterable[Piece], intent: str | None, lang: str | None = None) -> Row:
    """Return the row whose text the pieces make up."""
    row = row_from_spans(*join_pieces(pieces))
    row.intent, row.lang = intent, lang or None
    return row


def example_of(parse: Parse, lang: str | None) -> tuple[Utterance, Frame]:
    """Return a model's answer as a labelled row, with the tokens that a reader would find."""
    row = row_from_spans(parse.text, [(slot.start, slot.end, slot.name) for slot in parse.slots])
    return Utterance(row.tokens, lang, row.text, row.offsets), Frame(row.tags, parse.intent)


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
