"""Sparse weights, laid out for adding up the scores of sparse features."""

import numpy as np
from scipy.sparse import csr_array

from crosslu.chain.jit import kernel
from crosslu.chain.simd import LANES, aligned, fma, load, padded, splat, store

_NO_VALUES = np.zeros(0, np.float32)


def deserves_dense_row(n_weights: np.ndarray, n_labels: int) -> np.ndarray:
    """Tell where adding a whole row of weights is quicker than adding them one by one."""
    return n_weights > 1 + padded(n_labels) // LANES


class ScoreTable:
    """Holds ``weights[feature, label]``: some features in dense rows, and the rest singly."""

    def __init__(self, weights: csr_array) -> None:
        self.n_labels = weights.shape[1]
        frequent = deserves_dense_row(np.diff(weights.indptr), self.n_labels).nonzero()[0]
        dense = aligned(len(frequent), padded(self.n_labels))
        dense[:, : self.n_labels] = weights[frequent].toarray()
        # Each feature's range of single weights, or its dense row and -1.
        rows = np.column_stack([weights.indptr[:-1], weights.indptr[1:]]).astype(np.int32)
        rows[frequent, 0], rows[frequent, 1] = np.arange(len(frequent)), -1
        labels = weights.indices.astype(np.uint16 if self.n_labels < 1 << 16 else np.uint32)
        self._parts = dense, rows, labels, np.array(weights.data, np.float32)

    def scores(
        self, indptr: np.ndarray, indices: np.ndarray, values: np.ndarray | None
    ) -> np.ndarray:
        """Return ``[row, label]`` for the parts of a CSR matrix. Without values, all are 1."""
        scores = np.zeros((len(indptr) - 1, self._parts[0].shape[1]), np.float32)
        _add_scores(indptr, indices, _NO_VALUES if values is None else values, *self._parts, scores)
        return scores[:, : self.n_labels]


@kernel
def _add_scores(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    width = scores.shape[1]
    for token in range(len(scores)):
        at = token * width
        for entry in range(indptr[token], indptr[token + 1]):
            value = values[entry] if len(values) else np.float32(1)
            first, stop = rows[indices[entry], 0], rows[indices[entry], 1]
            if stop < 0:
                for j in range(0, width, LANES):
                    row = load(dense, first * width + j)
                    store(scores, at + j, fma(row, splat(value), load(scores, at + j)))
            for k in range(first, stop):
                scores[token, labels[k]] += weights[k] * value
