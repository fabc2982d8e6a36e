"""Noticing projected values that keep starting or ending with the same word."""

from collections import Counter, defaultdict
from collections.abc import Sequence

_FEWEST_VALUES, _LEAST_SHARE, _SHOWN = 3, 0.25, 10


class Edges:
    """Counts the words at the ends of distinct values, beside those of their sources."""

    def __init__(self) -> None:
        self._values: defaultdict[str, dict[tuple[str, ...], tuple[str, ...]]] = defaultdict(dict)

    def add(self, name: str, old: Sequence[str], new: Sequence[str]) -> None:
        """Note a value of a slot, and what it became."""
        self._values[name].setdefault(tuple(map(str.lower, new)), tuple(map(str.lower, old)))

    def report(self) -> list[tuple[str, str, str, int]]:
        """Return the words at an end of many values, which no word of their sources explains."""
        found = []
        for name, values in self._values.items():
            for side, place in (("start", 0), ("end", -1)):
                sources: defaultdict[str, list[tuple[str, ...]]] = defaultdict(list)
                for new, old in values.items():
                    if len(new) > 1:
                        sources[new[place]].append(old)
                for word, olds in sources.items():
                    if len(olds) >= max(_FEWEST_VALUES, _LEAST_SHARE * len(values)):
                        shared = Counter(token for old in olds for token in set(old))
                        if 2 * max(shared.values()) <= len(olds):
                            found.append((name, side, word, len(olds)))
        return sorted(found, key=lambda entry: -entry[3])[:_SHOWN]
