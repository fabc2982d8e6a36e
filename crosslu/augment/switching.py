"""One labelled row, made to look like another language."""

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from crosslu.align.projection import project_columns, project_frame
from crosslu.augment.edits import Row
from crosslu.augment.induction import Choices
from crosslu.core.tags import OUTSIDE, split_tag
from crosslu.core.utterance import Utterance

_REORDERED, _CUT = 0.5, 0.7
_SWAPPED, _KEPT_VALUES = 0.8, 0.2
_DROPPED, _ADDED = 0.3, 0.15
_PARTICLES = 40


@dataclass(frozen=True)
class Switcher:
    """Swaps words, moves phrases, and drops and adds the small words that languages differ in.

    Attributes
    ----------
    lang : str
    entries : mapping
        The translations of each phrase, whose words are in lower case.
    small_words : collection of str
        Those of the source language that may go.
    common_words : sequence of str
        Of ``lang``, the commonest first. The first few are added between phrases.
    """

    lang: str
    entries: Mapping[tuple[str, ...], Choices]
    small_words: Collection[str]
    common_words: Sequence[str]
    rng: random.Random

    def switch(self, row: Row, scheme: str | None) -> Row:
        """Return a new row with the same slots, each whole."""
        (old, frame), rng = row, self.rng
        words: list[tuple[str, int | None]] = []  # Each with the token whose label it takes.
        may_add = bool(scheme) and all(isinstance(tag, str) for tag in frame.tags)
        for phrase in self._phrases(row) if may_add else [range(k, k + 1) for k in range(len(old))]:
            is_outside = frame.tags[phrase[0]] == OUTSIDE
            if is_outside or rng.random() >= _KEPT_VALUES:
                words += self._words(old.tokens, phrase, may_drop=is_outside)
            else:
                words += [(old.tokens[place], place) for place in phrase]
            if may_add and self.common_words and rng.random() < _ADDED:
                words.append(
                    (rng.choices(self._particles[0], cum_weights=self._particles[1])[0], None)
                )
        words = words or list(zip(old.tokens, range(len(old)), strict=True))
        links = [(place, new) for new, (_, place) in enumerate(words) if place is not None]
        columns = project_columns(old.columns, links, len(words)) if old.columns else None
        utterance = Utterance([word for word, _ in words], self.lang, columns=columns)
        return utterance, project_frame(frame, links, len(words), scheme)[0]

    def _phrases(self, row: Row) -> list[range]:
        """Return the slots and the runs between them, in half of the rows in another order."""
        (utterance, frame), rng = row, self.rng
        edges = {0, len(utterance), *(edge for span in frame.spans for edge in span[1:])}
        is_reordered = rng.random() < _REORDERED
        for phrase in _between(edges) if is_reordered else ():
            if len(phrase) > 1 and not split_tag(frame.tags[phrase[0]])[1] and rng.random() < _CUT:
                edges.add(rng.choice(phrase[1:]))
        phrases = _between(edges)
        if is_reordered:
            return phrases[::-1] if rng.random() < 0.5 else rng.sample(phrases, len(phrases))
        return phrases

    def _words(
        self, tokens: Sequence[str], phrase: range, may_drop: bool
    ) -> Iterator[tuple[str, int]]:
        rng, lowered = self.rng, tuple(tokens[place].lower() for place in phrase)
        first = 0
        while first < len(phrase):
            keys = (lowered[first : first + n] for n in range(self._longest, 0, -1))
            key = next((key for key in keys if key in self.entries), lowered[first : first + 1])
            places, first = phrase[first : first + len(key)], first + len(key)
            if may_drop and " ".join(key) in self.small_words and rng.random() < _DROPPED:
                continue
            if key in self.entries and rng.random() < _SWAPPED:
                new = rng.choices(*self.entries[key])[0]
                new = new[:1].title() + new[1:] if tokens[places[0]].istitle() else new
                yield from ((word, places[0]) for word in new.split())
            else:
                yield from ((tokens[place], place) for place in places)

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self.entries), default=1)

    @cached_property
    def _particles(self) -> tuple[Sequence[str], list[float]]:
        words = self.common_words[:_PARTICLES]
        return words, list(accumulate(1 / (2 + rank) for rank in range(len(words))))


def _between(edges: set[int]) -> list[range]:
    ordered = sorted(edges)
    return list(map(range, ordered, ordered[1:], strict=False))
