"""What a platform's files say about slot values, beside the utterances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance

ROLE = "@"
"""Joins an entity and its role into a slot name, as in ``city@departure``."""

ANY_ENTITY = ""
"""Stands for the entity of a synonym that the file ties to none."""

Synonyms = dict[str, dict[str, list[str]]]


@dataclass
class Lexicon:
    """Lookup lists, synonyms and regular expressions by entity, and the entities of each slot."""

    gazetteers: dict[str, list[str]] = field(default_factory=dict)
    synonyms: Synonyms = field(default_factory=dict)
    patterns: dict[str, list[str]] = field(default_factory=dict)
    entities: dict[str, dict[str, None]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.gazetteers or self.synonyms or self.patterns)

    def add_names(self, entity: str, names: Iterable[str]) -> None:
        """Add to a lookup list."""
        if names := [name.strip() for name in names if name.strip()]:
            self.gazetteers.setdefault(entity, []).extend(names)

    def add_synonyms(self, entity: str, value: str, others: Iterable[str]) -> None:
        """Note other words for a value."""
        self.synonyms.setdefault(entity, {}).setdefault(value, []).extend(others)

    def add_value(self, entity: str, value: str, others: Sequence[str]) -> None:
        """Add an entry of a closed list: a value, and the other words for it."""
        self.add_names(entity, dict.fromkeys([value, *others]))
        self.add_synonyms(entity, value, others)

    def add_patterns(self, entity: str, patterns: Iterable[str]) -> None:
        """Keep regular expressions as they are written. They are never compiled."""
        if patterns := list(filter(None, patterns)):
            self.patterns.setdefault(entity, []).extend(patterns)

    def tie(self, slot: str, entity: str) -> None:
        """Note that a slot takes the values of an entity."""
        self.entities.setdefault(slot, {})[entity] = None

    def synonyms_by_slot(self, X: Sequence[Utterance], y: Sequence[Frame]) -> Synonyms:
        """Return the synonyms under the slots that use them, or else under their entities."""
        values: dict[str, set[str]] = {}
        for utterance, frame in zip(X, y, strict=True) if self.synonyms else ():
            for slot, start, end in frame.spans:
                values.setdefault(slot, set()).add(utterance.value(start, end).casefold())
        slots_of: dict[str, list[str]] = {}
        for slot, seen in values.items():
            for entity in self.entities.get(slot) or [slot.partition(ROLE)[0]]:
                slots_of.setdefault(entity, []).append(slot)
                seen.update(map(str.casefold, self.gazetteers.get(entity, ())))
        found: Synonyms = {}
        for entity, entries in self.synonyms.items():
            for value, others in entries.items():
                slots = slots_of.get(entity)
                if entity == ANY_ENTITY:
                    words = {word.casefold() for word in [value, *others]}
                    slots = [slot for slot, seen in values.items() if seen & words]
                for slot in slots or [entity]:
                    known = found.setdefault(slot, {}).get(value, [])
                    found[slot][value] = [w for w in dict.fromkeys(known + others) if w != value]
        return found
