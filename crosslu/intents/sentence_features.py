"""Features of whole sentences, for the intent."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import chain, count, pairwise, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin

from crosslu.persist.registry import register
from crosslu.persist.state import ensure
from crosslu.tagger.estimator import TextEstimator
from crosslu.text.folding import fold_digits, plain
from crosslu.utils.ordering import sorted_ranks

_UNKNOWN = -1
_WORDS, _LETTERS, _FIRST_WORDS, _SKIPS, _WITH_FIRST, _NUMBERS = "w", "c", "o", "s", "f", "n"
_NORMS = {
    _WORDS: 1.0,
    _LETTERS: 1.0,
    _FIRST_WORDS: 0.4,
    _SKIPS: 0.5,
    _WITH_FIRST: 0.4,
    _NUMBERS: 0.3,
}


@register("SentenceFeatures")
class SentenceFeatures(TransformerMixin, TextEstimator):
    """TF-IDF of space-separated texts, in blocks that are normalised apart.

    They are words and pairs of words, runs of 2 to 4 characters within words, pairs with a gap of
    one or two words, the first four words, which often name the request, and each word with the
    first. These read every digit as 0, so a last block has the numbers themselves.

    Attributes
    ----------
    names_ : list of str
        Each begins with the letter of its block.
    idf_ : array
    folds_accents_ : bool
        Whether the runs are read without accents, which come and go with typing and inflection.
    norms_ : dict of str to float
        The length of each block's vector.
    opening_ : int
        How many words count as the first.
    runs_ : tuple of int
        The lengths of the runs.
    """

    names_: list[str]
    idf_: NDArray[np.floating]
    folds_accents_: bool
    norms_: dict[str, float]
    opening_: int
    runs_: tuple[int, ...]

    def fit(self, X: Sequence[str], y: Any = None) -> Self:
        """Learn the features and how rare each is."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sequence[str], y: Any = None) -> csr_array:
        """Learn the features, and return them."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self.folds_accents_, self.norms_, self.opening_, self.runs_ = (
            True,
            dict(_NORMS),
            4,
            (2, 3, 4),
        )
        counts = self._count(X, partial(map, numbers.__getitem__), numbers)
        self.__dict__.pop("_lookup", None)
        self.names_, ranks = sorted_ranks(list(numbers))
        counts = csr_array((counts.data, ranks[counts.indices], counts.indptr), counts.shape)
        counts.sort_indices()
        frequencies = np.bincount(counts.indices, minlength=len(numbers))
        self.idf_ = 1 + np.log((1 + len(X)) / (1 + frequencies))
        return self._weigh(counts)

    def transform(self, X: Sequence[str]) -> csr_array:
        """Return the known features of some texts."""
        self._check_fitted()
        numbers = self._lookup[0]
        return self._weigh(
            self._count(X, lambda names: map(numbers.get, names, repeat(_UNKNOWN)), numbers)
        )

    def check_state(self) -> None:
        ensure(self.idf_.shape == (len(self.names_),), self, "the names and weights")
        ensure({name[:1] for name in self.names_} <= self.norms_.keys(), self, "the blocks")

    def __sklearn_is_fitted__(self) -> bool:
        return "idf_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_lookup"}

    @cached_property
    def _lookup(self) -> tuple[dict[str, int], np.ndarray]:
        block = dict(zip(self.norms_, count()))
        return dict(zip(self.names_, count())), np.array(
            [block[n[0]] for n in self.names_], np.int8
        )

    def _weigh(self, counts: csr_array) -> csr_array:
        values = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        blocks = self._lookup[1][counts.indices]
        parts = (np.arange(counts.shape[0]) * len(self.norms_)).repeat(
            np.diff(counts.indptr)
        ) + blocks
        values /= np.sqrt(np.bincount(parts, values**2))[parts]
        counts.data = values * np.array(list(self.norms_.values()))[blocks]
        return counts

    def _count(
        self,
        texts: Sequence[str],
        number: Callable[[Iterable[str]], Iterable[int]],
        numbers: dict[str, int],
    ) -> csr_array:
        known: dict[str, tuple[str, list[int]]] = {}

        def read(token: str) -> tuple[str, list[int]]:
            word = fold_digits(token)
            edged = f" {plain(word) if self.folds_accents_ else word} "
            runs = (edged[k : k + n] for n in self.runs_ for k in range(len(edged) - n + 1))
            names = [_WORDS + word, *(_LETTERS + run for run in runs)]
            names += [_NUMBERS + token] * any(map(str.isdecimal, token))
            return known.setdefault(token, (word, list(number(names))))

        indices, indptr = array("i"), [0]
        for text in texts:
            words = []
            for token in text.split():
                word, own = known.get(token) or read(token)
                words.append(word)
                indices.fromlist(own)
            names = [f"{_WORDS}{a} {b}" for a, b in pairwise(["", *words, ""])]
            names += [_FIRST_WORDS + word for word in words[: self.opening_]]
            gapped = chain(zip(words, words[2:], strict=False), zip(words, words[3:], strict=False))
            names += [f"{_SKIPS}{a} {b}" for a, b in gapped]
            names += [f"{_WITH_FIRST}{words[0]} {word}" for word in words]
            indices.extend(number(names))
            indptr.append(len(indices))
        found = np.array(indices, np.int32)
        parts = (
            (found != _UNKNOWN).astype(np.float64),
            found.clip(min=0),
            np.array(indptr, np.int32),
        )
        counts = csr_array(parts, (len(texts), len(numbers)))
        counts.eliminate_zeros()
        counts.sum_duplicates()
        return counts
