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
from crosslu.features.hashing import ABSENT, find_keys, make_table
from crosslu.intents.word_pairs import PER_WORD, fill_keys, name_of, split_names
from crosslu.persist.registry import register
from crosslu.persist.state import ensure
from crosslu.tagger.estimator import TextEstimator
from crosslu.text.folding import fold_digits, plain
from crosslu.utils.ordering import sorted_ranks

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
_Known = dict[str, "array[int]"]  # By token: its own features, the word first.


class _Lookup(NamedTuple):
    """What finds the features of new texts."""

    numbers: dict[str, int]  # Of a token's own features.
    known: _Known
    table: np.ndarray  # Of the keys of ``word_pairs``.
    of_keys: np.ndarray  # The feature of each key, and last ABSENT.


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
        found, pointers, keys = self._find(X, partial(map, numbers.__getitem__), {})
        names, is_used = list(numbers), keys[:, 0] != ABSENT
        words = {k: name[1:] for k, name in enumerate(names) if name[0] == _WORDS}
        keys, size = keys[is_used], len(names) + 2
        codes = (keys[:, 0].astype(np.int64) * size + keys[:, 1] + 2) * size + keys[:, 2] + 2
        _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
        self.names_, ranks = sorted_ranks(
            names + [name_of(k, words) for k in keys[firsts].tolist()]
        )
        for cached in ("_lookup", "_blocks"):
            self.__dict__.pop(cached, None)
        paired = np.full(len(is_used), ABSENT, np.int32)
        paired[is_used] = ranks[len(names) + places]
        features = ranks[found].astype(np.int32), paired, pointers
        distinct = self._weigh(*features, np.ones(len(ranks))).indices
        self.idf_ = 1 + np.log((1 + len(X)) / (1 + np.bincount(distinct, minlength=len(ranks))))
        return self._matrix(self._weigh(*features, self.idf_))

    def transform(self, X: Sequence[str]) -> csr_array:
        """Return the known features of some texts."""
        self._check_fitted()
        return self._matrix(self.rows(X))

    def rows(self, texts: Sequence[str]) -> Rows:
        """Return what ``transform`` does, with each row's features in no order."""
        numbers, known, table, of_keys = self._lookup
        if len(known) > _CACHED_TOKENS:
            known.clear()
        found, pointers, keys = self._find(
            texts, lambda names: map(numbers.get, names, repeat(ABSENT)), known
        )
        places = np.empty(len(keys), np.intp)
        find_keys(keys, table, places)
        return self._weigh(found, of_keys[places], pointers, self.idf_)

    def check_state(self) -> None:
        ensure(self.idf_.shape == (len(self.names_),), self, "the names and weights")
        ensure({name[:1] for name in self.names_} <= self.norms_.keys(), self, "the blocks")

    def __sklearn_is_fitted__(self) -> bool:
        return "idf_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {key: value for key, value in state.items() if key not in ("_lookup", "_blocks")}

    @cached_property
    def _lookup(self) -> _Lookup:
        numbers, keys, places = split_names(self.names_)
        return _Lookup(numbers, {}, make_table(keys), np.append(places, np.int32(ABSENT)))

    @cached_property
    def _blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """The block of each feature, and the norm of each block."""
        block = dict(zip(self.norms_, count()))
        blocks = np.array([block[name[0]] for name in self.names_], np.uint8)
        return blocks, np.array(list(self.norms_.values()), np.float64)

    def _matrix(self, rows: Rows) -> csr_array:
        parts = rows.data, rows.indices, rows.indptr.astype(np.int32)
        matrix = csr_array(parts, (len(rows.indptr) - 1, len(self.names_)))
        matrix.sort_indices()
        return matrix

    def _weigh(
        self, own: np.ndarray, paired: np.ndarray, pointers: np.ndarray, idf: np.ndarray
    ) -> Rows:
        (blocks, norms), most = self._blocks, len(own) + len(paired)
        rows = Rows(np.empty(most), np.empty(most, np.int32), np.zeros(len(pointers) // 2, np.intp))
        work = np.empty(4 * most, np.int32), np.empty(len(norms))
        size = _weigh(own, paired, pointers, idf, blocks, norms, *work, *rows)
        return Rows(rows.data[:size], rows.indices[:size], rows.indptr)

    def _find(
        self, texts: Sequence[str], number: Callable[[Iterable[str]], Iterable[int]], known: _Known
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the tokens' own features, some pointers, and the keys of ``word_pairs``.

        The pointers say, in turn, where each text's features and its words begin.
        """

        def read(token: str) -> array[int]:
            word = fold_digits(token)
            edged = f" {plain(word) if self.folds_accents_ else word} "
            names = [_WORDS + word]
            for n in self.runs_:
                names += [_LETTERS + edged[k : k + n] for k in range(len(edged) - n + 1)]
            names += [_NUMBERS + token] * any(map(str.isdecimal, token))
            own = array("i", number(names))
            return known.setdefault(token, own) if len(token) <= _LONGEST_CACHED else own

        found, words, edges = array("i"), array("i"), [0, 0]
        for text in texts:
            for token in text.split():
                own = known.get(token) or read(token)
                found += own
                words.append(own[0])
            edges += len(found), len(words)
        pointers = np.array(edges, np.intp)
        keys = np.empty((PER_WORD * len(words) + len(texts), 3), np.int32)
        fill_keys(np.asarray(words), pointers[1::2].copy(), self.opening_, keys)
        return np.asarray(found), pointers, keys


@kernel
def _weigh(
    own: np.ndarray,
    paired: np.ndarray,
    pointers: np.ndarray,
    idf: np.ndarray,
    blocks: np.ndarray,
    norms: np.ndarray,
    table: np.ndarray,
    squares: np.ndarray,
    values: np.ndarray,
    found: np.ndarray,
    indptr: np.ndarray,
) -> int:
    """Write each row's known features once, with their values. Return how many there are.

    ``table`` is room for a hash table of one row's features, and ``squares`` for its blocks' sums.
    """
    size = 0
    for row in range(len(indptr) - 1):
        first, first_pair = pointers[2 * row], PER_WORD * pointers[2 * row + 1] + row
        n_own, begun, n_slots = pointers[2 * row + 2] - first, size, 1
        n_entries = n_own + PER_WORD * pointers[2 * row + 3] + row + 1 - first_pair
        while n_slots < 2 * n_entries:
            n_slots *= 2
        for slot in range(n_slots):
            table[slot] = ABSENT
        for k in range(n_entries):
            feature = own[first + k] if k < n_own else paired[first_pair + k - n_own]
            if feature != ABSENT:
                slot = (feature * 2654435761 >> 12) & (n_slots - 1)
                while table[slot] != ABSENT and found[table[slot]] != feature:
                    slot = (slot + 1) & (n_slots - 1)
                if table[slot] == ABSENT:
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
