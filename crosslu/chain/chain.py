"""A linear chain's transition scores, and the questions that can be asked with them."""

from functools import cached_property

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.lattice import Factors
from crosslu.chain.nbest import n_best_paths
from crosslu.chain.posterior import Posterior
from crosslu.chain.products import Matrix, dense_matrix, sparse_matrix
from crosslu.chain.simd import (
    LANES,
    aligned,
    exp,
    lane_max,
    load,
    maximum,
    padded,
    splat,
    store,
    transpose,
)
from crosslu.chain.viterbi import Tables, best_paths, make_tables


class Chain:
    """Scores a path ``y`` as ``start[y0] + sum(scores[t, yt] + transitions[yt-1, yt]) + end[yT]``.

    Parameters
    ----------
    transitions : (n_labels, n_labels) array
    start, end : (n_labels,) array, optional
        Zero by default.
    """

    def __init__(
        self,
        transitions: np.ndarray,
        start: np.ndarray | None = None,
        end: np.ndarray | None = None,
    ) -> None:
        self.transitions = transitions
        self.start = np.zeros(len(transitions), transitions.dtype) if start is None else start
        self.end = np.zeros(len(transitions), transitions.dtype) if end is None else end

    def posterior(self, scores: np.ndarray, offsets: np.ndarray) -> Posterior:
        """Run forward-backward."""
        return Posterior(self, scores, offsets)

    def viterbi(self, scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Return each token's label on the best path; -1 throughout a row that has none."""
        if scores.dtype != np.float32:
            return self.nbest(scores, offsets, 1)[0][0]
        n_tokens, n_labels = scores.shape
        work = np.empty((n_tokens, padded(n_labels)), np.float32)
        work[:, :n_labels], work[:, n_labels:] = scores, -np.inf
        return best_paths(self.tables, work, offsets)

    def nbest(
        self, scores: np.ndarray, offsets: np.ndarray, n: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return ``labels[n, n_tokens]`` and path scores ``[n_rows, n]``, best first.

        Where a row has no further path, its labels are -1 and its score is ``-inf``.
        """
        return n_best_paths(scores, offsets, self.transitions, self.start, self.end, n)

    def path_scores(
        self, scores: np.ndarray, offsets: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Return the score of one path in each row, summed in float64."""
        return _path_scores(scores, offsets, labels, self.transitions, self.start, self.end)

    @cached_property
    def tables(self) -> Tables:
        """The layout that Viterbi reads."""
        return make_tables(self.transitions, self.start, self.end)

    @property
    def transition_factors(self) -> np.ndarray:
        """``exp(transitions)`` over its largest entry, with rows padded to whole vectors."""
        n = len(self.start)
        return self.factors.forward.values.reshape(n, -1)[:, : padded(n)]

    @cached_property
    def factors(self) -> Factors:
        """The layout that scaled forward-backward reads."""
        n, width = len(self.start), padded(len(self.start))
        # With an odd number of vectors in a row, a column's do not crowd one set of the cache.
        forward, backward = aligned(2, width, width | LANES, fill=np.empty)
        forward[n:] = 0
        peak = _exponentiate(np.ascontiguousarray(self.transitions), forward)
        _transpose(forward, backward)
        return self._factors(dense_matrix(forward[:n]), dense_matrix(backward[:n]), peak)

    def sparse_factors(self, sources: np.ndarray, targets: np.ndarray) -> Factors:
        """Return factors that are quicker to apply, given the only transitions that are not 0.

        Each listed factor is added to that of an unlisted transition. A score of ``-s`` therefore
        costs ``exp(s)`` times the rounding error.
        """
        scores, n = self.transitions[sources, targets].astype(np.float64), len(self.start)
        peak = float(scores.max(initial=0))
        listed, base = np.exp(scores - peak), np.exp(-peak)
        forward = sparse_matrix(sources, targets, listed, base, n)
        return self._factors(forward, sparse_matrix(targets, sources, listed, base, n), peak)

    def _factors(self, forward: Matrix, backward: Matrix, peak: float) -> Factors:
        n = len(self.start)
        start, end = np.empty((2, 1, padded(n)), np.float32)
        log_edges = _exponentiate(self.start[None].copy(), start)
        log_edges += _exponentiate(self.end[None].copy(), end)
        return Factors(forward, backward, start[0, :n], end[0, :n], peak, log_edges)


@kernel
def _path_scores(
    scores: np.ndarray,
    offsets: np.ndarray,
    labels: np.ndarray,
    transitions: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
) -> np.ndarray:
    totals = np.empty(len(offsets) - 1)
    for row in range(len(totals)):
        first, stop = offsets[row], offsets[row + 1]
        total = np.float64(start[labels[first]]) + end[labels[stop - 1]] if first < stop else 0.0
        for t in range(first, stop):
            total += scores[t, labels[t]]
            total += transitions[labels[t - 1], labels[t]] if t > first else 0
        totals[row] = total
    return totals


@kernel
def _exponentiate(scores: np.ndarray, out: np.ndarray) -> float:
    """Write ``exp(scores - peak)`` to the first rows of ``out``, padded with 0; return the peak."""
    (n_rows, n_columns), width = scores.shape, out.shape[1]
    peaks = splat(-np.inf)
    for i in range(n_rows):
        for j in range(n_columns):
            out[i, j] = scores[i, j]
        for j in range(n_columns, width):
            out[i, j] = -np.inf
    for at in range(0, n_rows * width, LANES):
        peaks = maximum(load(out, at), peaks)
    peak = lane_max(peaks) if lane_max(peaks) > -np.inf else np.float32(0)
    for at in range(0, n_rows * width, LANES):
        store(out, at, exp(load(out, at) - splat(peak)))
    return np.float64(peak)


@kernel
def _transpose(square: np.ndarray, out: np.ndarray) -> None:
    size, stride = square.shape
    rows = np.empty(LANES, np.intp)
    for lane in range(LANES):
        rows[lane] = lane * stride
    for i in range(0, size, LANES):
        for j in range(0, size, LANES):
            transpose(square, i * stride + j, rows, out, j * stride + i, rows)
