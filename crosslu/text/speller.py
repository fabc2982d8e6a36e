"""Reading a word that a model does not know as the one that was probably meant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from unicodedata import normalize

import regex
from rapidfuzz.distance import OSA

from crosslu.core.utterance import Utterance, with_fitting
from crosslu.persist.registry import register
from crosslu.text.atoms import HAS_UNSPACED
from crosslu.text.draft import Place
from crosslu.text.folding import unaccented, without_accents
from crosslu.text.fragments import SPELLED_UNSPACED, Stretch, stretches
from crosslu.text.normaliser import lower

_NO_LETTER = regex.compile(r"[^\p{L}\p{M}·]")
_SHORTEST_WORD, _LONGEST_WORD, _REMEMBERED = 3, 32, 5_000


@register("Speller", 2, lambda state, _: state | {"common": ()})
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
        The words that stand next to each other, with a space between them. An end of the
        utterance counts as an empty word.
    short : int
        Up to this many letters, a word is mended only if it then makes a known pair on both sides.
    long : int
        From this many letters, a word is mended although it makes no known pair, if most of the
        other words are known.
    common : tuple of str
        Words of the language, the commonest first. They stay as they are, and give back accents.
    """

    counts: dict[str, int] = field(default_factory=dict, repr=False)
    pairs: frozenset[str] = field(default=frozenset(), repr=False)
    short: int = 4
    long: int = 6
    common: tuple[str, ...] = field(default=(), repr=False)

    @classmethod
    def learn(cls, rows: Iterable[Sequence[str]]) -> Speller:
        """Learn the words of some token lists."""
        distinct = [f" {text} ".split(" ") for text in set(map(lower, map(" ".join, rows)))]
        counts = Counter(chain.from_iterable(map(set, distinct)))
        words = {word: counts[word] for word in sorted(filter(is_word, counts))}
        pairs, known = set(chain.from_iterable(map(pairwise, distinct))), {"", *words}
        return cls(words, frozenset([f"{a} {b}" for a, b in pairs if a in known and b in known]))

    def knowing(self, words: Iterable[str], count: int) -> Speller:
        """Return a speller that knows more words, unless it is empty."""
        counts = dict.fromkeys(map(lower, words), count) | self.counts
        return replace(self, counts=dict(sorted(counts.items()))) if self.counts else self

    def mend(self, utterance: Utterance) -> Utterance:
        """Return an utterance with as many tokens, in the spelling of the corpus."""
        if not self.counts or self._settled.issuperset(utterance.tokens):
            return utterance
        text = lower(" ".join(utterance.tokens), utterance.lang)
        words, changes = ["", *text.split(" "), ""], {}
        for place, token in enumerate(utterance.tokens):
            if token not in self._settled:
                new = self._meant(token, words, place + 1, text)
                if new != words[place + 1]:
                    changes[place] = new.capitalize() if token[:1].isupper() else new
        return with_tokens(utterance, changes) if changes else utterance

    def recut(self, text: str, offsets: list[Place]) -> list[Place]:
        """Make one token of each word that a typo has broken up, in a script without spaces."""
        words, free = ["", *(text[start:end] for start, end in offsets), ""], 1
        result: list[Place] = []
        for place, word in enumerate(words):
            if place < free or word in self.counts or not SPELLED_UNSPACED.match(word):
                continue
            found = stretches(words, place, free, self.counts, self.pairs)
            if options := [option for each in found if (option := self._rated(each, words))]:
                stretch = max(options)[1]
                start, end = offsets[stretch.first - 1][0], offsets[stretch.stop - 2][1]
                edges = sorted({start, start + len(stretch.head), end - len(stretch.tail), end})
                result += [*offsets[free - 1 : stretch.first - 1], *pairwise(edges)]
                free = stretch.stop
        return result + offsets[free - 1 :]

    def known_share(self, utterance: Utterance) -> float:
        """Return the share of an utterance's tokens that are no unknown word, once it is mended."""
        if not self.counts or all(map(self.counts.__contains__, utterance.tokens)):
            return 1.0
        words = lower(" ".join(self.mend(utterance).tokens), utterance.lang).split(" ")
        return sum(word in self.counts or not is_word(word) for word in words) / len(words)

    def _meant(self, token: str, words: list[str], place: int, text: str) -> str:
        if (word := words[place]) in self._listed:
            return word
        if word in self._accented:  # Its writer may use no accents at all.
            is_bare = without_accents(text) == text
            return self._likeliest(self._accented[word], words, place)[1] if is_bare else word
        if (found := self._remembered.get(word)) is None:
            if len(self._remembered) > _REMEMBERED:
                self.__dict__.update(_remembered={}, _settled=self._plain_words())
            is_new = word not in self.counts and len(word) <= _LONGEST_WORD and is_word(word)
            found = self._remembered[word] = self._candidates(word) if is_new else ([], False)
        candidates, is_same = found
        if not candidates:
            if "I" not in token:  # Whose lower case depends on the language.
                self._settled.add(token)
            return word
        fits, best = self._likeliest(candidates, words, place)
        if is_same or fits > (len(word) <= self.short):
            return best
        n_unknown = sum(other not in self.counts and is_word(other) for other in words)
        return (
            best if len(word) >= self.long and n_unknown <= max(1, (len(words) - 2) // 3) else word
        )

    def _rated(self, stretch: Stretch, words: list[str]) -> tuple[tuple[int, int], Stretch] | None:
        """Return how well the likeliest word fits a stretch, if that is well enough."""
        size = len(stretch.middle)
        if not (near := self._near(stretch.middle)):
            return None
        around = [stretch.head or words[stretch.first - 1], "", stretch.tail or words[stretch.stop]]
        fits, meant = self._likeliest(near, around, 1)
        is_likely = self.counts[meant] > 1 and (fits > (size < self.short) or size >= self.long)
        return ((2 * fits + len(meant), self.counts[meant]), stretch) if is_likely else None

    def _likeliest(self, candidates: list[str], words: list[str], place: int) -> tuple[int, str]:
        """Return the candidate that makes the most known pairs in a place, and their number."""
        before, after, pairs = words[place - 1], words[place + 1], self.pairs
        fits, _, best = max(
            [
                ((f"{before} {c}" in pairs) + (f"{c} {after}" in pairs), self.counts.get(c, 0), c)
                for c in candidates
            ]
        )
        return fits, best

    def _candidates(self, word: str) -> tuple[list[str], bool]:
        """Return the words that may be meant, and whether they differ in accents alone."""
        near = self._near(bare := unaccented(word))
        if same := [other for other in near if unaccented(other) == bare]:
            return same, True
        if word in self._common:
            return [self._common[word]], True
        is_spelled = SPELLED_UNSPACED.match(word) or not HAS_UNSPACED.match(word)
        return near if is_spelled and len(word) >= _SHORTEST_WORD else [], False

    def _near(self, bare: str) -> list[str]:
        """Return the known words that, without their accents, differ in one letter at most."""
        keys = _deletions(bare) if len(bare) <= _LONGEST_WORD else ()
        found = self._by_deletion.keys() & keys
        near = {pair for key in found for pair in self._by_deletion[key]}
        return [word for word, spelling in near if OSA.distance(spelling, bare) <= 1]

    @cached_property
    def _accented(self) -> dict[str, list[str]]:
        """For each word without accents that the corpus also has with some, all its spellings."""
        found: dict[str, list[str]] = {}
        for word, count in self.counts.items():
            if count and (bare := unaccented(word)) != word and bare in self.counts:
                found.setdefault(bare, [bare]).append(word)
        return found

    @cached_property
    def _common(self) -> dict[str, str]:
        return {without_accents(w): w for w in reversed(self.common) if not w.isascii()}

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(self.common)

    @cached_property
    def _settled(self) -> set[str]:
        """The tokens that are known to stay as they are, wherever they stand."""
        return self._plain_words()

    def _plain_words(self) -> set[str]:
        return self.counts.keys() - self._accented.keys()

    @cached_property
    def _by_deletion(self) -> dict[str, list[tuple[str, str]]]:
        """The words and their bare spellings, by those spellings less one letter."""
        index = defaultdict(list)
        for word in filter(self.counts.__getitem__, self.counts):
            bare = unaccented(word)
            for spelling in {bare, normalize("NFKC", bare)}:  # The Thai vowel am has two.
                for key in _deletions(spelling) if len(word) <= _LONGEST_WORD else ():
                    index[key].append((word, spelling))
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
