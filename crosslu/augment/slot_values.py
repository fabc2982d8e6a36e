"""Slot values in translated rows: which changed, and putting others in their place."""

import random
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import regex

from crosslu.align.projection import Links
from crosslu.augment.edges import Edges
from crosslu.augment.edits import Row
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.text.folding import fold_case
from crosslu.text.inputs import read_rows
from crosslu.text.splitter import Splitter

_NUMBER = regex.compile(r"\d+")
_SHOWN = 10


class Moved(NamedTuple):
    """A translated row, the old span that each of its spans came from, and its links."""

    row: Row
    origins: list[int]
    links: Links


class Values:
    """Decides on the value of each projected slot, and counts those that changed."""

    def __init__(
        self,
        protect: object,
        substitute: object,
        names: object,
        frames: Sequence[Frame],
        splitter: Splitter,
    ) -> None:
        if not isinstance(protect, (bool, list, tuple, set, frozenset)):
            raise InputError(f"protect must be True or a list of slot names, got {protect!r}.")
        if not isinstance(substitute, Mapping | None):
            raise InputError("substitute must be a dict of lists of values, by slot name.")
        if not isinstance(names, (list, tuple, set, frozenset)):
            raise InputError(f"names must be a list of values, got {names!r:.60}.")
        self.names = {tuple(map(fold_case, u.tokens)) for u in read_rows(list(names), splitter)[0]}
        self.protects_all = protect is True
        self.protected = set() if isinstance(protect, bool) else set(protect)
        self.pools = {}
        for name, values in (substitute or {}).items():
            is_list = isinstance(values, Iterable) and not isinstance(values, str)
            pool = [u.tokens for u in read_rows(values, splitter)[0]] if is_list else []
            if not (pool and all(pool)):
                raise InputError(f"substitute[{name!r}] must be a list of values, none blank.")
            self.pools[name] = pool
        if named := self.protected | self.pools.keys():
            known = {span.name for frame in frames for span in frame.spans}
            for name in sorted(named - known, key=str):
                warnings.warn(
                    f"No row has the slot {name!r}. They have {', '.join(sorted(known)):.300}.",
                    stacklevel=4,
                )
        self.changes: Counter[tuple[str, str, str]] = Counter()
        self.edges = Edges()

    def is_free(self, name: str) -> bool:
        """Tell whether a slot's values are left to the translator."""
        return not (self.protects_all or name in self.protected or name in self.pools)

    def settle(
        self, old: Row, moved: Moved, rng: random.Random, *, count: bool, keep: bool
    ) -> dict[int, Sequence[str]]:
        """Return the changes to a new row. ``keep`` puts names and numbers back."""
        new, origins, links = moved
        changes: dict[int, Sequence[str]] = {}
        old_spans = old[1].spans if origins else []
        for (name, start, end), origin in zip(new[1].spans, origins, strict=False):
            _, first, stop = old_spans[origin]
            before = old[0].tokens[first:stop]
            value = after = new[0].tokens[start:end]
            if name in self.pools:
                value = rng.choice(self.pools[name])
            elif not self.is_free(name) or (keep and self._is_name(before)):
                value = before
            elif keep:
                inside = [(i, j) for i, j in links if first <= i < stop and start <= j < end]
                changes |= _lost_numbers(old[0].tokens, new[0].tokens, inside)
            elif count:
                self.edges.add(name, before, after)
                if before != after:
                    self.changes[name, " ".join(before).lower(), " ".join(after).lower()] += 1
            if value != after:
                changes |= dict.fromkeys(range(start, end), ()) | {start: value}
        return changes

    def _is_name(self, value: Sequence[str]) -> bool:
        """Tell whether a value is listed, or has a capital or no letter in its outer words."""
        ends = value[0], value[-1]
        return (
            all(word.lower() != word or not any(map(str.isalpha, word)) for word in ends)
            or tuple(map(fold_case, value)) in self.names
        )

    def report(self, *, digits_only: bool) -> dict[str, Any]:
        """Return the fields of an ``AugmentationReport`` that tell of values."""
        read = (lambda value: sorted(_NUMBER.findall(value))) if digits_only else str
        found = [(*k, n) for k, n in self.changes.most_common() if read(k[1]) != read(k[2])]
        by_slot: Counter[str] = Counter()
        for name, _, _, n in found:
            by_slot[name] += n
        return {
            "changed_values": dict(by_slot.most_common()),
            "commonest_changes": found[:_SHOWN],
            "edge_words": self.edges.report(),
        }


def _lost_numbers(old: Sequence[str], new: Sequence[str], links: Links) -> dict[int, Sequence[str]]:
    """Return the changes that put digits back where a translator spelled them out."""
    changes: dict[int, Sequence[str]] = {}
    if any(_NUMBER.search(new[j]) for _, j in links):
        return changes
    for number in sorted({i for i, _ in links if old[i].isdecimal()}):
        own = {j for i, j in links if i == number} - {j for i, j in links if i != number}
        if own:
            changes |= dict.fromkeys(own, ()) | {min(own): [old[number]]}
    return changes
