"""Alignment across languages, learned from parallel text."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from crosslu.align.base import GridAligner
from crosslu.align.grid import Grid, check_pairs
from crosslu.align.hmm import count_jumps, link_probabilities
from crosslu.align.priors import AlignmentPriors
from crosslu.chain.jit import kernel
from crosslu.core.errors import InputError
from crosslu.core.parameters import check_number
from crosslu.core.protocols import AnyAligner, Texts
from crosslu.persist.registry import register
from crosslu.persist.state import ensure

# The jumps expected before any text is seen: from four back to four on, and then any longer one.
_JUMPS = np.array([0.012, 0.02, 0.04, 0.08, 0.1, 0.5, 0.12, 0.04, 0.02, 0.008])
_NO_ORDER = np.ones((2, len(_JUMPS)))
_JUMP_PRIOR = 50.0
_TIE = 0.95
_LEAST_COUNT = 0.01
_MOST_CELLS = 1 << 23  # Pairs of tokens to learn from: about 100,000 utterances.


@register("LexicalAligner")
class LexicalAligner(GridAligner):
    """Aligns translations with two word-alignment HMMs, one each way, trained to agree.

    A word seen rarely or never falls back on its first letters, on spelling (names and numbers)
    and on the position of its neighbours. A familiar word is learned without regard to order, which
    then only chooses among its likely partners. Otherwise a word that a language moves to the
    front would be linked to whatever stands in its old place.

    Parameters
    ----------
    n_iter : int, default=8
        Rounds of expectation maximisation. The first half ignores word order for all words.
    threshold : float, default=0.25
        The least probability of a link, averaged over the two directions.

    Attributes
    ----------
    source_words_, target_words_ : list of str
        In alphabetical order.
    counts_ : sparse array
        How often each source word was linked to each target word.
    jumps_ : array
        What was learned of word order, each way.

    See Also
    --------
    SimAligner : Needs no parallel text, but an encoder.

    Examples
    --------
    >>> english = ["red car", "red sky", "my car", "my sky"]
    >>> spanish = ["coche rojo", "cielo rojo", "mi coche", "mi cielo"]
    >>> LexicalAligner().fit(english, spanish).align(["red car"], ["coche rojo"])
    [[(0, 1), (1, 0)]]
    """

    source_words_: list[str]
    target_words_: list[str]
    counts_: csr_array
    jumps_: NDArray[np.float64]
    priors_: AlignmentPriors

    def __init__(self, n_iter: int = 8, threshold: float = 0.25) -> None:
        self.n_iter = n_iter
        self.threshold = threshold

    def fit(self, sources: Texts, targets: Texts) -> Self:
        """Learn which words translate which; of a very large corpus, from an even sample."""
        return self._learn(sources, targets, AlignmentPriors())

    def _learn(self, sources: Texts, targets: Texts, priors: AlignmentPriors) -> Self:
        check_number("n_iter", self.n_iter, 1, whole=True)
        pairs = list(dict.fromkeys(zip(*check_pairs(sources, targets), strict=True)))
        n_cells = sum(len(source) * len(target) for source, target in pairs)
        pairs = pairs[:: 1 + n_cells // _MOST_CELLS]
        grid = Grid.of([source for source, _ in pairs], [target for _, target in pairs])
        words, alike = (grid.source_words, grid.target_words), grid.similarities()
        lexicon = _Lexicon(*words, csr_array((len(words[0]), len(words[1]))), priors)
        jumps = _NO_ORDER
        for iteration in range(1, self.n_iter + 1) if len(alike) else ():
            odds = lexicon.odds(grid, alike)
            links = np.sqrt(np.multiply(*_probabilities(grid, odds, _NO_ORDER, priors)))
            if iteration > self.n_iter // 2:
                ordered = np.sqrt(np.multiply(*_probabilities(grid, odds, jumps, priors)))
                links = np.where(lexicon.is_familiar(grid), links, ordered)
            if iteration >= self.n_iter // 2:
                taken, possible = np.stack([count_jumps(links, *side) for side in _sides(grid)], 1)
                learned = (taken + _JUMP_PRIOR * _JUMPS) / (possible + _JUMP_PRIOR)
                jumps = (1 - priors.doubt) * learned + priors.doubt * _JUMPS
            agreed = np.bincount(grid.cells, links, len(alike))
            kept = agreed >= _LEAST_COUNT
            counts = csr_array((agreed[kept], tuple(grid.couples[:, kept])), lexicon.counts.shape)
            lexicon = _Lexicon(*words, counts, priors)
        self.__dict__.pop("_lexicon", None)
        (self.source_words_, self.target_words_), self.priors_ = words, priors
        self.counts_, self.jumps_ = lexicon.counts.astype(np.float32), jumps
        return self

    def check_state(self) -> None:
        sizes = len(self.source_words_), len(self.target_words_)
        ensure(
            (self.counts_.shape, self.jumps_.shape) == (sizes, (2, len(_JUMPS))), self, "the sizes"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_lexicon"}

    @cached_property
    def _lexicon(self) -> _Lexicon:
        if not hasattr(self, "counts_"):
            raise NotFittedError("This LexicalAligner is not fitted yet: call fit first.")
        return _Lexicon(self.source_words_, self.target_words_, self.counts_, self.priors_)

    def _choose(self, grid: Grid) -> np.ndarray:
        check_number("threshold", self.threshold, 0, 1)
        lexicon = self._lexicon
        if len(grid.cells) == 0:
            return np.zeros(0, bool)
        alike = grid.similarities()
        odds = lexicon.odds(grid, alike)
        one_way, other_way = _probabilities(grid, odds, self.jumps_, self.priors_)
        chosen = one_way + other_way >= 2 * self.threshold
        if self.priors_.familiar is not None:
            unordered = _probabilities(grid, odds, _NO_ORDER, self.priors_)[0]
            chosen = self._on_merit(grid, chosen, unordered, one_way, other_way)
        # A copied word and its original stand for each other, not for a lost or added word too.
        is_copy = chosen & (alike == 1)[grid.cells]
        for tokens in grid.tokens:
            chosen &= ~np.isin(tokens, tokens[is_copy], kind="table")
        return chosen | is_copy

    def _on_merit(
        self, grid: Grid, ordered: np.ndarray, unordered: np.ndarray, *ways: np.ndarray
    ) -> np.ndarray:
        """Keep the links that hold without word order too, and any that a word cannot spare."""
        (sources, targets), least = grid.tokens, self.threshold
        best = np.zeros(grid.widths.sum())
        np.maximum.at(best, targets, unordered)
        is_likely = unordered >= np.minimum(least, _TIE * best)[targets]
        chosen = ordered & (is_likely | ~self._lexicon.is_familiar(grid))
        chosen |= (unordered >= 2 * least) & (ways[0] >= least)
        # Of a repeated source word, a target token takes the likeliest.
        cells = chosen.nonzero()[0]
        cells = cells[np.argsort(-(ways[0][cells] + ways[1][cells]), kind="stable")]
        firsts = np.unique(targets[cells] * len(grid.cells) + grid.cells[cells], True)[1]
        chosen[np.delete(cells, firsts)] = False
        is_unlinked = ~np.isin(sources, sources[chosen], kind="table")
        return chosen | (is_unlinked & (ways[1] >= 2 * least))


class _Level:
    """Link counts between words that are cut to some length. The last number is for the unknown."""

    def __init__(
        self, words: tuple[list[str], list[str]], counts: csr_array, cut: int | None
    ) -> None:
        self.cut = cut
        self.numbers = [
            {k: n for n, k in enumerate(dict.fromkeys(w[:cut] for w in side))} for side in words
        ]
        entries = counts.tocoo()
        places = [self.find(side, words[side])[k] for side, k in enumerate(entries.coords)]
        shape = [len(numbers) + 1 for numbers in self.numbers]
        self.counts = csr_array((entries.data.astype(np.float64), tuple(places)), tuple(shape))
        self.totals = self.counts.sum(axis=1), self.counts.sum(axis=0)

    def find(self, side: int, words: list[str]) -> np.ndarray:
        numbers = self.numbers[side]
        return np.array([numbers.get(word[: self.cut], len(numbers)) for word in words], np.intp)


class _Lexicon:
    def __init__(
        self,
        source_words: list[str],
        target_words: list[str],
        counts: csr_array,
        priors: AlignmentPriors,
    ) -> None:
        self.counts, self.priors = counts, priors
        self.levels = [
            _Level((source_words, target_words), counts, cut) for cut in (priors.stem, None)
        ]

    def is_familiar(self, grid: Grid) -> np.ndarray:
        """Tell for each cell whether both its words were linked often enough to be known."""
        level, sides = self.levels[-1], (grid.source_words, grid.target_words)
        seen = [level.totals[k][level.find(k, sides[k])[grid.couples[k]]] for k in (0, 1)]
        least = np.inf if self.priors.familiar is None else self.priors.familiar
        return (np.minimum(*seen) >= least)[grid.cells]

    def odds(self, grid: Grid, alike: np.ndarray) -> list[np.ndarray]:
        """Return, each way, how much likelier a couple's one word makes the other than chance."""
        sides = grid.source_words, grid.target_words
        # The longer two words, the less likely it is by chance that they are spelled alike.
        strength = 10 * 3.0 ** np.array([min(len(word), 5) for word in sides[0]])[grid.couples[0]]
        cognate, beliefs = self.priors.cognate, (self.priors.weight, self.priors.novelty)
        spelling = 1 + strength * (np.maximum(alike - cognate, 0) / (1 - cognate)) ** 2
        odds = [spelling.copy(), spelling.copy()]
        for level in self.levels:
            i, j = (level.find(side, sides[side])[grid.couples[side]] for side in (0, 1))
            counts, (of_source, of_target) = level.counts[i, j], level.totals
            counts *= of_source.sum() + 1
            _weigh_in(odds[0], counts, of_source, i, of_target, j, *beliefs)
            _weigh_in(odds[1], counts, of_target, j, of_source, i, *beliefs)
        # Counts cannot tell apart two words that always occur together, so spelling counts again.
        again = np.sqrt(spelling)
        return [way * again for way in odds]


@kernel
def _weigh_in(
    odds: np.ndarray,
    counts: np.ndarray,
    of_given: np.ndarray,
    given_words: np.ndarray,
    of_emitted: np.ndarray,
    emitted_words: np.ndarray,
    prior: float,
    novelty: float,
) -> None:
    """Refine each couple's odds by its count at one level, and by the totals of its words."""
    for k in range(len(odds)):
        given, emitted = of_given[given_words[k]], of_emitted[emitted_words[k]] + prior
        unseen = prior / emitted * given * novelty
        odds[k] = (counts[k] / emitted + (unseen + prior) * odds[k]) / (given + prior)


def _probabilities(
    grid: Grid, odds: list[np.ndarray], jumps: np.ndarray, priors: AlignmentPriors
) -> list[np.ndarray]:
    ways = zip(odds, _sides(grid), jumps, strict=True)
    return [
        link_probabilities(of_couple[grid.cells], *side, of_way, priors.unaligned)
        for of_couple, side, of_way in ways
    ]


def _sides(grid: Grid) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]:
    """Return the grid as the HMM takes it, with the sources and then the targets as its states."""
    return [
        (grid.starts, grid.heights, grid.widths, True),
        (grid.starts, grid.widths, grid.heights, False),
    ]


def check_aligner(aligner: object) -> None:
    """Refuse what cannot align, before anything is translated."""
    if aligner is not None and (isinstance(aligner, type) or not isinstance(aligner, AnyAligner)):
        raise InputError(f"Wanted an aligner such as LexicalAligner(), got {aligner!r}.")


def fit_aligner(
    aligner: AnyAligner | None,
    sources: Texts,
    targets: Texts,
    priors: AlignmentPriors | None = None,
) -> AnyAligner:
    """Return a fitted clone of an aligner, or of the default one, which may get ``priors``."""
    fitted = LexicalAligner() if aligner is None else clone(aligner, safe=False)
    if priors and isinstance(fitted, LexicalAligner):
        return fitted._learn(sources, targets, priors)
    fitted.fit(sources, targets)
    return fitted
