"""Text with slot markers, which some engines carry through a translation."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from crosslu.core.tags import Span
from crosslu.text.normaliser import lower

Piece = tuple[str, tuple[int, ...]]
"""Some text, and the numbers of the slots that it belongs to."""

Marked = tuple[Piece, ...]
_SYMBOLS = re.compile(r"\W*")


def mark(text: str, offsets: Sequence[tuple[int, int]], spans: Iterable[Span]) -> Marked:
    """Cut a text at the ends of its spans, given the place of each token."""
    pieces: list[Piece] = []
    done = 0
    for number, span in enumerate(spans):
        start, end = max(done, offsets[span.start][0]), max(done, offsets[span.end - 1][1])
        pieces += [(text[done:start], ()), (text[start:end], (number,))]
        done = end
    return tidy([*pieces, (text[done:], ())])


def tidy(pieces: Iterable[Piece]) -> Marked:
    """Leave single spaces, outside the markers, and join neighbours of the same slots."""
    joined: list[Piece] = []
    is_spaced = False
    for text, slots in pieces:
        if words := " ".join(text.split()):
            space = " " * bool(joined and (is_spaced or text[0].isspace()))
            if joined and joined[-1][1] == slots:
                joined[-1] = joined[-1][0] + space + words, slots
            else:
                joined += [(space, ())] * bool(space) + [(words, slots)]
        if text:
            is_spaced = text[-1].isspace()
    return tuple(joined)


def unmark(marked: Marked) -> str:
    """Return the text alone."""
    return "".join([text for text, _ in marked])


def cut(marked: Marked, start: int, end: int) -> Marked:
    """Return the pieces between two places of the text."""
    pieces, at = [], 0
    for text, slots in marked:
        pieces.append((text[max(0, start - at) : max(0, end - at)], slots))
        at += len(text)
    return tuple([piece for piece in pieces if piece[0]])


def splice(marked: Marked, changes: Sequence[tuple[int, int, str]]) -> Marked:
    """Replace some runs of characters, given in order. The new text has the slots of the old."""
    pieces: list[Piece] = []
    done, owners = 0, slots_at(marked, [(start, end) for start, end, _ in changes])
    for (start, end, text), slots in zip(changes, owners, strict=True):
        pieces += [*cut(marked, done, start), (text, slots)]
        done = end
    return tidy([*pieces, *cut(marked, done, len(unmark(marked)))])


def slots_at(marked: Marked, offsets: Iterable[tuple[int, int]]) -> list[tuple[int, ...]]:
    """Return the slots of each token, which are those of its first marked character."""
    of_character = [slots for text, slots in marked for _ in text]
    return [next(filter(None, of_character[start:end]), ()) for start, end in offsets]


def with_symbols(new: Marked, old: Marked) -> Marked:
    """Give slots back the symbols at their ends, as in "50 %". Engines mark words only."""
    edged = [(t, slots) for t, slots in old if slots and not (t[0].isalnum() and t[-1].isalnum())]
    if not edged:
        return new
    text, owners = unmark(new), [slots for piece, slots in new for _ in piece]
    for value, slots in edged:
        places = [place for place, own in enumerate(owners) if slots[0] in own]
        before, after = _SYMBOLS.findall(value)[0], _SYMBOLS.findall(value[::-1])[0][::-1]
        # Each run of symbols, and where it must start or end. A value of symbols may be anywhere.
        sought: list[tuple[str, int | None]] = [(value, None)] * (before == value)
        if places:
            sought = [(before, places[0]), (after, places[-1] + 1)]
        for symbols, place in sought:
            pattern = " ?".join(["", *map(re.escape, symbols.replace(" ", "")), ""])
            for start, end in (match.span() for match in re.finditer(pattern, text) if symbols):
                if place in (None, start, end) and not any(owners[start:end]):
                    owners[start:end] = [slots] * (end - start)
                    break
    runs = groupby(zip(text, owners, strict=True), lambda pair: pair[1])
    return tidy(("".join(character for character, _ in run), slots) for slots, run in runs)


def in_case_of(original: str, marked: Marked) -> Marked:
    """Take off the capitals that a translation has and its original does without."""
    if original.islower():
        return tuple([(lower(text), slots) for text, slots in marked])
    if marked and original[:1].islower():
        (text, slots), *rest = marked
        return ((lower(text[:1]) + text[1:], slots), *rest)
    return marked
