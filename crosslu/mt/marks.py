"""Text with slot markers, which some engines carry through a translation."""

from collections.abc import Iterable, Sequence

from crosslu.core.tags import Span

Piece = tuple[str, tuple[int, ...]]
"""Some text, and the numbers of the slots that it belongs to."""

Marked = tuple[Piece, ...]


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


def slots_at(marked: Marked, offsets: Iterable[tuple[int, int]]) -> list[tuple[int, ...]]:
    """Return the slots of each token, which are those of its first marked character."""
    of_character = [slots for text, slots in marked for _ in text]
    return [next(filter(None, of_character[start:end]), ()) for start, end in offsets]
