"""Pairs of token lists as numbers, and the cells that an aligner scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from crosslu.align.projection import Links
from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_ALIGNED_TOKENS
from crosslu.text.folding import plain
from crosslu.text.inputs import as_utterances
from crosslu.utils.ordering import sorted_ranks

Sentences = list[Sequence[str]]
_CELLS_AT_ONCE = 1 << 21


def check_pairs(sources: Any, targets: Any) -> tuple[Sentences, Sentences]:
    """Return the tokens of both sides."""
    first, second = _tokens(sources), _tokens(targets)
    if len(first) != len(second):
        raise InputError(f"{len(first)} sources but {len(second)} targets: give one for each.")
    for row, pair in enumerate(zip(first, second, strict=True)):
        if max(map(len, pair)) > MAX_ALIGNED_TOKENS:
            raise InputError(
                f"Row {row} has {max(map(len, pair)):,} tokens, and the limit for alignment is "
                f"{MAX_ALIGNED_TOKENS:,}: split it into sentences."
            )
    return first, second


def _tokens(side: Any) -> Sentences:
    """The parts of a port pass many rows of tokens, which are slow to make into utterances."""
    is_plain = type(side) is list and {*map(type, side)} == {tuple}
    if is_plain and {*map(type, chain.from_iterable(side))} == {str}:
        return side
    return [u.tokens for u in as_utterances(side)]


def batches(sources: Sentences, targets: Sentences) -> list[slice]:
    """Cut the pairs into runs whose cells fit in a little memory."""
    cells = np.cumsum([len(s) * len(t) + 1 for s, t in zip(sources, targets, strict=True)])
    cuts = np.flatnonzero(np.diff(cells // _CELLS_AT_ONCE)) + 1
    return [slice(a, b) for a, b in pairwise([0, *cuts.tolist(), len(sources)]) if a < b]


def _number(sentences: Sentences) -> tuple[list[str], np.ndarray, np.ndarray]:
    tokens = list(chain.from_iterable(sentences))
    words: dict[str, int] = {}
    numbers = {token: words.setdefault(plain(token), len(words)) for token in dict.fromkeys(tokens)}
    lengths = np.fromiter(map(len, sentences), np.intp, len(sentences))
    names, ranks = sorted_ranks(list(words))
    found = np.fromiter(map(numbers.__getitem__, tokens), np.intp, len(tokens))
    return names, ranks[found].astype(np.intp), lengths


@dataclass(frozen=True)
class Grid:
    """One cell for each source token and target token of a pair, pair after pair, row by row.

    Attributes
    ----------
    source_words, target_words : list of str
        The distinct plain words, in alphabetical order.
    heights, widths : (n_pairs,) int
        The lengths of the sources and of the targets.
    starts : (n_pairs + 1,) int
        Each pair's first cell.
    couples : (2, n_couples) int
        The distinct combinations of a source word and a target word.
    cells : (n_cells,) int
        Each cell's couple.
    tokens : two (n_cells,) int
        Each cell's source and target token, counted over all pairs.
    """

    source_words: list[str]
    target_words: list[str]
    heights: np.ndarray
    widths: np.ndarray
    starts: np.ndarray
    couples: np.ndarray
    cells: np.ndarray
    tokens: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(cls, sources: Sentences, targets: Sentences) -> Grid:
        """Lay out pairs of token lists."""
        source_words, source_tokens, heights = _number(sources)
        target_words, target_tokens, widths = _number(targets)
        runs = widths.repeat(heights)
        shifts = (widths.cumsum() - widths).repeat(heights) - (runs.cumsum() - runs)
        size = max(1, len(target_words))
        codes = (source_tokens * size).repeat(runs)
        places = np.arange(len(codes)) + shifts.repeat(runs)
        codes += target_tokens[places]
        distinct, cells = np.unique(codes, return_inverse=True)
        starts = np.concatenate([[0], (heights * widths).cumsum()])
        couples = np.array(np.divmod(distinct, size))
        tokens = np.arange(len(runs)).repeat(runs), places
        return cls(source_words, target_words, heights, widths, starts, couples, cells, tokens)

    def similarities(self) -> np.ndarray:
        """Return how alike the two words of each couple are spelled, from 0 to 1."""
        sides = self.source_words, self.target_words
        words = [
            np.array([w[:64] for w in side], object)[k]
            for side, k in zip(sides, self.couples, strict=True)
        ]
        return cpdist(*words, scorer=Indel.normalized_similarity, dtype=np.float64)

    def links(self, chosen: np.ndarray) -> list[Links]:
        """Return each pair's links, given which cells are linked."""
        cells = chosen.nonzero()[0]
        pairs = np.searchsorted(self.starts, cells, side="right") - 1
        i, j = np.divmod(cells - self.starts[pairs], self.widths[pairs])
        links = list(zip(i.tolist(), j.tolist(), strict=True))
        return [links[a:b] for a, b in pairwise(np.searchsorted(cells, self.starts).tolist())]
