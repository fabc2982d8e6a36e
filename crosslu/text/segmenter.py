"""Finding the words of a script that is written without spaces: a corpus's own, or ICU's."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, groupby, pairwise

import regex

from crosslu.text.atoms import UNSPACED, Atom

_LONGEST = 12
_SMOOTHING = 0.1
_CHARACTER = regex.compile(r"\X")
_SCRIPT = regex.compile(
    "|".join(
        rf"(?P<{name}>\p{{{name}}})" for name in ("Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
    )
)


@lru_cache(maxsize=1 << 13)
def script_of(letter: str) -> str:
    """Name the script of an unspaced letter. Chinese and Japanese share "Han"."""
    return str(match.lastgroup) if (match := _SCRIPT.match(letter)) else "Han"


def split_runs(
    pieces: Sequence[Atom], cuts: Mapping[str, Sequence[int]] | None
) -> list[tuple[int, int]]:
    """Cut each unspaced run into the words of ICU's dictionaries, and return all offsets.

    ``cuts`` has the words that are parted further, with the places. Without it, each character is
    a word. The text must be in a normal form, so that a piece is as long as its key.
    """
    offsets: list[tuple[int, int]] = []
    for is_unspaced, group in groupby(pieces, lambda piece: piece.kind == UNSPACED):
        run = list(group)
        if is_unspaced:
            text, start = "".join([piece.key for piece in run]), run[0].start
            edges = list(accumulate(map(len, _CHARACTER.findall(text)), initial=start))
            if cuts is not None:
                edges = sorted(_word_edges(text, start, cuts).intersection(edges))
            offsets += pairwise(edges)
        else:
            offsets += [(piece.start, piece.end) for piece in run]
    return offsets


def _word_edges(text: str, start: int, cuts: Mapping[str, Sequence[int]]) -> set[int]:
    from icu4py.breakers import WordBreaker

    words = list(WordBreaker(text, "und"))
    edges = list(accumulate(map(len, words), initial=start))
    if not cuts.keys().isdisjoint(words):
        edges += [at + k for w, at in zip(words, edges, strict=False) for k in cuts.get(w, ())]
    return set(edges)


class WordModel:
    """A unigram model of words, which spells out the words that it has not seen.

    ``P(w) = (count(w) + T * P0(w)) / (N + T)`` for ``N`` tokens of ``T`` types. ``P0`` draws a
    length, then each character given that it stands alone, first, inside or last in a word.
    """

    def __init__(self, counts: Mapping[str, int]) -> None:
        self.counts = counts
        self.total = sum(counts.values()) + len(counts)
        self.lengths = Counter(map(len, counts))
        self.longest = min(max(self.lengths), _LONGEST)
        self.placed = Counter(pair for word in counts for pair in _places(word))
        self.in_place = Counter(place for word in counts for _, place in _places(word))
        self.alphabet = 2 * len({character for character, _ in self.placed})

    def segment(self, pieces: Sequence[Atom]) -> list[tuple[int, int]]:
        """Join adjacent pieces into the most probable words, and return their offsets."""
        best = [(0.0, 0)]
        for end in range(1, len(pieces) + 1):
            word, may_be_new, options = "", True, []
            for start in range(end - 1, max(end - self.longest, 0) - 1, -1):
                word = pieces[start].key + word
                may_be_new = may_be_new and pieces[start].kind == UNSPACED
                if may_be_new or start == end - 1 or word in self.counts:
                    options.append((best[start][0] + self._log_probability(word), start))
            best.append(max(options))
        offsets, end = [], len(pieces)
        while end:
            start = best[end][1]
            offsets.append((pieces[start].start, pieces[end - 1].end))
            end = start
        return offsets[::-1]

    def _log_probability(self, word: str) -> float:
        expected = self.lengths.get(len(word), _SMOOTHING)
        for pair in _places(word[: 2 * _LONGEST]):
            spread = self.in_place[pair[1]] + _SMOOTHING * self.alphabet
            expected *= (self.placed.get(pair, 0) + _SMOOTHING) / spread
        return math.log((self.counts.get(word, 0) + expected) / self.total)


def _places(word: str) -> zip[tuple[str, str]]:
    return zip(word, "S" if len(word) == 1 else f"B{'I' * (len(word) - 2)}E", strict=True)
