"""A text under revision, which knows where each of its parts came from."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import Any

Place = tuple[int, int]
"""Where some characters start and end."""


class Draft:
    """A text, and the edits that have made it from the original."""

    __slots__ = ("_rounds", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        # For each round: where each edit starts now, and its end, old start and old end.
        self._rounds: list[tuple[list[int], list[tuple[int, int, int]]]] = []

    def replace(self, edits: Iterable[tuple[int, int, str]]) -> None:
        """Put new text in some places, which are in order and do not overlap."""
        parts, starts, moves = [], [], []
        done = shift = 0
        for start, end, new in edits:
            parts += [self.text[done:start], new]
            starts.append(start + shift)
            moves.append((start + shift + len(new), start, end))
            done, shift = end, shift + len(new) - (end - start)
        if parts:
            self.text = "".join(parts) + self.text[done:]
            self._rounds.append((starts, moves))

    def sub(self, pattern: Any, new: str | Callable[[str], str]) -> None:
        """Replace each match of a regular expression."""
        if edits := [
            (match.start(), match.end(), text)
            for match in pattern.finditer(self.text)
            if (text := new if isinstance(new, str) else new(match[0])) != match[0]
        ]:
            self.replace(edits)

    def keep(self, start: int, end: int) -> None:
        """Cut off what lies before and after a place."""
        self.text = self.text[:end]  # No place that is left lies after the end.
        if start:
            self.replace([(0, start, "")])

    def origins(self, places: list[Place]) -> list[Place]:
        """Return the places in the original text that these places came from."""
        for starts, moves in reversed(self._rounds):
            older = []
            for start, end in places:
                if k := bisect_right(starts, start):
                    stop, old_start, old_end = moves[k - 1]
                    start = old_start if start < stop else start - stop + old_end
                if k := bisect_left(starts, end):
                    stop, _, old_end = moves[k - 1]
                    end = old_end + max(0, end - stop)
                older.append((start, end))
            places = older
        return places
