"""Reading a word that a model does not know as the one that was probably meant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise

import regex
from rapidfuzz.distance import OSA

from crosslu.core.utterance import Utterance, with_fitting
from crosslu.persist.registry import register
from crosslu.text.atoms import HAS_UNSPACED
from crosslu.text.folding import unaccented, without_accents
from crosslu.text.normaliser import lower

_NO_LETTER = regex.compile(r"[^\p{L}\p{M}·]")
_LONGEST_WORD, _REMEMBERED = 32, 5_000


@register("Speller")
@dataclass(frozen=True, eq=False)
class Speller:
    """Gives back missing accents, and mends one wrong, missing, added or swapped letter.

    It changes only words that its corpus lacks, or has with accents too. An empty one changes
    nothing.

    Attributes
    ----------
    counts : dict of str to int
        For each word in lower case, the distinct utterances that have it. A word with 0 is
        known, but never given for another.
    pairs : frozenset of str
        The words that stand next to each other, with a space between them.
    shortest : int
        The fewest letters of a word that is mended.
    long : int
        From this many letters, a word is mended although it makes no known pair, if most of the
        other words are known.
    """

    counts: dict[str, int] = field(default_factory=dict, repr=False)
    pairs: frozenset[str] = field(default=frozenset(), repr=False)
    shortest: int = 3
    long: int = 6

    @classmethod
    def learn(cls, rows: Iterable[Sequence[str]]) -> "Speller":
        """Learn the words of some token lists."""
        distinct = [text.split(" ") for text in set(map(lower, map(" ".join, rows)))]
        counts = Counter(chain.from_iterable(map(set, distinct)))
        words = {word: n for word, n in sorted(counts.items()) if is_word(word)}
        pairs = set(chain.from_iterable(map(pairwise, distinct)))
        return cls(words, frozenset(f"{a} {b}" for a, b in pairs if a in words and b in words))

    def knowing(self, words: Iterable[str], count: int) -> "Speller":
        """Return a speller that knows more words, unless it is empty."""
        counts = dict.fromkeys(map(lower, words), count) | self.counts
        return replace(self, counts=dict(sorted(counts.items()))) if self.counts else self

    def mend(self, utterance: Utterance) -> Utterance:
        """Return an utterance with as many tokens, in the spelling of the corpus."""
        if not self.counts or self._plain_words.issuperset(utterance.tokens):
            return utterance
        words = [lower(token, utterance.lang) for token in utterance.tokens]
        unknown = [k for k, word in enumerate(words) if word not in self.counts and is_word(word)]
        is_familiar = len(unknown) <= max(1, len(words) // 3)
        meant = {place: self._meant(words, place, is_familiar) for place in unknown}
        bare = [place for place, word in enumerate(words) if word in self._accented]
        if (
            bare and without_accents(text := " ".join(words)) == text
        ):  # Its writer may use no accents.
            meant |= {k: self._likeliest(self._accented[words[k]], words, k)[1] for k in bare}
        changes = {
            place: new.capitalize() if utterance.tokens[place][0].isupper() else new
            for place, new in meant.items()
            if new != words[place]
        }
        return with_tokens(utterance, changes) if changes else utterance

    def _meant(self, words: list[str], place: int, is_familiar: bool) -> str:
        word = words[place]
        if len(word) > _LONGEST_WORD:
            return word
        if (found := self._remembered.get(word)) is None:
            if len(self._remembered) > _REMEMBERED:
                self._remembered.clear()
            found = self._remembered[word] = self._candidates(word)
        candidates, is_same = found
        if not candidates:
            return word
        fits, best = self._likeliest(candidates, words, place)
        return best if fits or is_same or (is_familiar and len(word) >= self.long) else word

    def _likeliest(self, candidates: list[str], words: list[str], place: int) -> tuple[int, str]:
        """Return the candidate that makes the most known pairs in a place, and their number."""
        before, after = words[place - 1] if place else "", "".join(words[place + 1 : place + 2])
        fits, _, best = max(
            ((f"{before} {c}" in self.pairs) + (f"{c} {after}" in self.pairs), self.counts[c], c)
            for c in candidates
        )
        return fits, best

    def _candidates(self, word: str) -> tuple[list[str], bool]:
        """Return the words that may be meant, and whether they differ in accents alone."""
        bare = unaccented(word)
        near = {other for key in _deletions(bare) for other in self._by_deletion.get(key, ())}
        if same := [other for other in near if unaccented(other) == bare]:
            return same, True
        if len(word) < self.shortest or HAS_UNSPACED.match(word):
            return [], False
        return [o for o in near if OSA.distance(unaccented(o), bare) == 1], False

    @cached_property
    def _accented(self) -> dict[str, list[str]]:
        """For each word without accents that the corpus also has with some, all its spellings."""
        found: dict[str, list[str]] = {}
        for word, count in self.counts.items():
            if count and (bare := unaccented(word)) != word and bare in self.counts:
                found.setdefault(bare, [bare]).append(word)
        return found

    @cached_property
    def _plain_words(self) -> frozenset[str]:
        return frozenset(self.counts.keys() - self._accented.keys())

    @cached_property
    def _by_deletion(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for word in filter(self.counts.__getitem__, self.counts):
            for key in _deletions(unaccented(word)) if len(word) <= _LONGEST_WORD else ():
                index[key].append(word)
        return index

    @cached_property
    def _remembered(self) -> dict[str, tuple[list[str], bool]]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}


def is_word(token: str) -> bool:
    """Tell whether a token is all letters, with their marks."""
    return token.isalpha() or not (token.isascii() or _NO_LETTER.search(token))


def _deletions(word: str) -> set[str]:
    return {word[:k] + word[k + 1 :] for k in range(len(word) + 1)}


def with_tokens(utterance: Utterance, changes: dict[int, str]) -> Utterance:
    """Return an utterance with other words in some places, in its text too."""
    tokens = [changes.get(place, token) for place, token in enumerate(utterance.tokens)]
    if utterance.text is None or utterance.offsets is None:
        return with_fitting(Utterance(tokens, utterance.lang), None, utterance.columns)
    text, offsets, done = "", [], 0
    for token, (start, end) in zip(tokens, utterance.offsets, strict=True):
        text += utterance.text[done:start] + token
        offsets.append((len(text) - len(token), len(text)))
        done = end
    new = Utterance(tokens, utterance.lang, text + utterance.text[done:])
    return with_fitting(new, tuple(offsets), utterance.columns)
