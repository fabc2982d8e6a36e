"""Utterances in which a slot is only named, as in ``a ferry to {city}``, and is to be filled."""

from collections import Counter

from crosslu.core.errors import InputError
from crosslu.corpora.options import as_pairs, hint
from crosslu.corpora.source import Source

_NUMBERS = ["2", "15", "7", "120", "4", "30", "1", "9"]
# These built-in entities have the same values in every language.
_BUILT_IN = {
    **dict.fromkeys(["AMAZON.NUMBER", "snips/number", "sys.number"], _NUMBERS),
    "AMAZON.FOUR_DIGIT_NUMBER": ["2019", "4071", "1985", "9630"],
}


class Filler:
    """Gives the values of each entity in turn: the user's, or else those of the file's lists."""

    def __init__(self, source: Source) -> None:
        self.given = as_pairs("fill", source.reading.fill)
        self.known = source.lexicon.gazetteers
        self.taken: Counter[str] = Counter()

    def __call__(self, slot: str, entity: str, seen: list[str] | None = None) -> str:
        """Return the next value. ``seen`` are those that other utterances spell out."""
        given = self.given.get(slot) or self.given.get(entity)
        values = given or self.known.get(entity) or seen or _BUILT_IN.get(entity)
        if not values:
            raise InputError(
                f"the file has no values of {entity} with which to fill the slot {slot!r}: give "
                f"some, as in {hint('fill', f'{entity}=one value|another')}"
            )
        self.taken[entity] += 1
        return values[(self.taken[entity] - 1) % len(values)]
