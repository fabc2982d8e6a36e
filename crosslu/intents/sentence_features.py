"""Features of whole sentences, for the intent."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import count, repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import TransformerMixin

from crosslu.chain.jit import kernel
from crosslu.persist.registry import register
from crosslu.persist.state import ensure
from crosslu.tagger.estimator import TextEstimator
from crosslu.text.folding import fold_digits, plain
from crosslu.utils.ordering import sorted_ranks

_UNKNOWN = -1
_CACHED_TOKENS, _LONGEST_CACHED = 20_000, 40
_WORDS, _LETTERS, _FIRST_WORDS, _SKIPS, _WITH_FIRST, _NUMBERS = "w", "c", "o", "s", "f", "n"
_NORMS = {
    _WORDS: 1.0,
    _LETTERS: 1.0,
    _FIRST_WORDS: 0.4,
    _SKIPS: 0.5,
    _WITH_FIRST: 0.4,
    _NUMBERS: 0.3,
}
_Known = dict[str, tuple[str, "array[int]"]]  # By token: its word, and its own features.


class Rows(NamedTuple):
    """The parts of a CSR matrix, which for one text cost far less than the matrix."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray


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
        found, indptr = self._find(X, partial(map, numbers.__getitem__), {})
        self.__dict__.pop("_lookup", None)
        self.names_, ranks = sorted_ranks(list(numbers))
        found = ranks[found].astype(np.int32)
        distinct = self._weigh(found.copy(), indptr.copy(), np.ones(len(ranks))).indices
        self.idf_ = 1 + np.log((1 + len(X)) / (1 + np.bincount(distinct, minlength=len(ranks))))
        return self._matrix(self._weigh(found, indptr, self.idf_))

    def transform(self, X: Sequence[str]) -> csr_array:
        """Return the known features of some texts."""
        self._check_fitted()
        return self._matrix(self.rows(X))

    def rows(self, texts: Sequence[str]) -> Rows:
        """Return what ``transform`` does, with each row's features in no order."""
        numbers, known, *_ = self._lookup
        if len(known) > _CACHED_TOKENS:
            known.clear()
        found = self._find(texts, lambda names: map(numbers.get, names, repeat(_UNKNOWN)), known)
        return self._weigh(*found, self.idf_)

    def check_state(self) -> None:
        ensure(self.idf_.shape == (len(self.names_),), self, "the names and weights")
        ensure({name[:1] for name in self.names_} <= self.norms_.keys(), self, "the blocks")

    def __sklearn_is_fitted__(self) -> bool:
        return "idf_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_lookup"}

    @cached_property
    def _lookup(self) -> tuple[dict[str, int], _Known, np.ndarray, np.ndarray]:
        """The number of each name, the tokens read of late, each name's block, and the norms."""
        block = dict(zip(self.norms_, count()))
        blocks = np.array([block[name[0]] for name in self.names_], np.uint8)
        norms = np.array(list(self.norms_.values()), np.float64)
        return dict(zip(self.names_, count())), {}, blocks, norms

    def _matrix(self, rows: Rows) -> csr_array:
        parts = rows.data, rows.indices, rows.indptr.astype(np.int32)
        matrix = csr_array(parts, (len(rows.indptr) - 1, len(self.names_)))
        matrix.sort_indices()
        return matrix

    def _weigh(self, found: np.ndarray, indptr: np.ndarray, idf: np.ndarray) -> Rows:
        _, _, blocks, norms = self._lookup
        values, work = np.empty(len(found)), np.empty(4 * len(found) + 1, np.int32)
        size = _weigh(found, indptr, idf, blocks, norms, work, np.empty(len(norms)), values)
        return Rows(values[:size], found[:size], indptr)

    def _find(
        self, texts: Sequence[str], number: Callable[[Iterable[str]], Iterable[int]], known: _Known
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the number of each feature as often as it occurs, and where each text's begin."""

        def read(token: str) -> tuple[str, "array[int]"]:
            word = fold_digits(token)
            edged = f" {plain(word) if self.folds_accents_ else word} "
            names = [_WORDS + word]
            for n in self.runs_:
                names += [_LETTERS + edged[k : k + n] for k in range(len(edged) - n + 1)]
            names += [_NUMBERS + token] * any(map(str.isdecimal, token))
            entry = word, array("i", number(names))
            return known.setdefault(token, entry) if len(token) <= _LONGEST_CACHED else entry

        indices, indptr = array("i"), [0]
        for text in texts:
            words, names, last, second, third = [], [], "", "", ""
            for token in text.split():
                word, own = known.get(token) or read(token)
                indices += own
                words.append(word)
                names += f"{_WORDS}{last} {word}", f"{_WITH_FIRST}{words[0]} {word}"
                if len(words) > 2:
                    names.append(f"{_SKIPS}{second} {word}")
                    if len(words) > 3:
                        names.append(f"{_SKIPS}{third} {word}")
                if len(words) <= self.opening_:
                    names.append(_FIRST_WORDS + word)
                last, second, third = word, last, second
            names.append(f"{_WORDS}{last} ")
            indices.fromlist(list(number(names)))
            indptr.append(len(indices))
        return np.array(indices, np.int32), np.array(indptr, np.intp)


@kernel
def _weigh(
    found: np.ndarray,
    indptr: np.ndarray,
    idf: np.ndarray,
    blocks: np.ndarray,
    norms: np.ndarray,
    table: np.ndarray,
    squares: np.ndarray,
    values: np.ndarray,
) -> int:
    """Leave each row's known features once in ``found``, with their values. Return how many.

    ``table`` is room for a hash table of one row's features, and ``squares`` for its blocks' sums.
    """
    size, stop = 0, indptr[0]
    for row in range(len(indptr) - 1):
        first, stop, begun, n_slots = stop, indptr[row + 1], size, 1
        while n_slots < 2 * (stop - first):
            n_slots *= 2
        for slot in range(n_slots):
            table[slot] = _UNKNOWN
        for entry in range(first, stop):
            feature = found[entry]
            if feature != _UNKNOWN:
                slot = (feature * 2654435761 >> 12) & (n_slots - 1)
                while table[slot] != _UNKNOWN and found[table[slot]] != feature:
                    slot = (slot + 1) & (n_slots - 1)
                if table[slot] == _UNKNOWN:
                    table[slot], found[size], values[size] = size, feature, 0.0
                    size += 1
                values[table[slot]] += 1
        for block in range(len(squares)):
            squares[block] = 0.0
        for k in range(begun, size):
            values[k] = idf[found[k]] * (1 + np.log(values[k]) if values[k] > 1 else 1.0)
            squares[blocks[found[k]]] += values[k] * values[k]
        for block in range(len(squares)):
            squares[block] = norms[block] / np.sqrt(squares[block])
        for k in range(begun, size):
            values[k] *= squares[blocks[found[k]]]
        indptr[row + 1] = size
    return size
