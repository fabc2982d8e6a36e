"""Slot values in translated rows: which changed, and putting others in their place."""

import random
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import regex

from crosslu.augment.edits import Row
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.text.inputs import read_rows
from crosslu.text.splitter import Splitter

_NUMBER = regex.compile(r"\d+")
_SHOWN = 10


class Values:
    """Decides on the value of each projected slot, and counts those that changed."""

    def __init__(
        self, protect: Any, substitute: Any, frames: Sequence[Frame], splitter: Splitter
    ) -> None:
        if not isinstance(protect, (bool, list, tuple, set, frozenset)):
            raise InputError(f"protect must be True or a list of slot names, got {protect!r}.")
        if not isinstance(substitute, Mapping | None):
            raise InputError("substitute must be a dict of lists of values, by slot name.")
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

    def is_free(self, name: str) -> bool:
        """Tell whether a slot's values are left to the translator."""
        return not (self.protects_all or name in self.protected or name in self.pools)

    def settle(
        self, old: Row, new: Row, origins: list[int], rng: random.Random, *, count: bool
    ) -> dict[int, Sequence[str]]:
        """Return the changes to a new row, whose spans came from the old spans ``origins``."""
        changes: dict[int, Sequence[str]] = {}
        old_spans = old[1].spans if origins else []
        for (name, start, end), origin in zip(new[1].spans, origins, strict=False):
            before = old[0].tokens[old_spans[origin].start : old_spans[origin].end]
            value = after = new[0].tokens[start:end]
            if name in self.pools:
                value = rng.choice(self.pools[name])
            elif not self.is_free(name):
                value = before
            elif count and before != after:
                self.changes[name, " ".join(before).lower(), " ".join(after).lower()] += 1
            if value != after:
                changes |= dict.fromkeys(range(start, end), ()) | {start: value}
        return changes

    def report(self, *, digits_only: bool) -> dict[str, Any]:
        """Return the fields of an ``AugmentationReport`` that tell of changed values."""
        read = (lambda value: sorted(_NUMBER.findall(value))) if digits_only else str
        found = [(*k, n) for k, n in self.changes.most_common() if read(k[1]) != read(k[2])]
        by_slot: Counter[str] = Counter()
        for name, _, _, n in found:
            by_slot[name] += n
        return {"changed_values": dict(by_slot.most_common()), "commonest_changes": found[:_SHOWN]}
