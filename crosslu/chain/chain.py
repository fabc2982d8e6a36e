"""A linear chain's transition scores, and the questions that can be asked with them."""

from functools import cached_property

import numpy as np

from crosslu.chain.lattice import Factors
from crosslu.chain.nbest import n_best_paths
from crosslu.chain.posterior import Posterior
from crosslu.chain.products import Matrix, dense_matrix, sparse_matrix
from crosslu.chain.simd import EXP_FLOOR, padded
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
        filled = offsets[1:] > offsets[:-1]
        firsts, lasts = offsets[:-1][filled], offsets[1:][filled] - 1
        steps = np.empty(len(labels))
        steps[1:] = self.transitions[labels[:-1], labels[1:]]
        steps[firsts] = self.start[labels[firsts]]
        steps[lasts] += self.end[labels[lasts]]
        steps += scores[np.arange(len(labels)), labels]
        totals = np.zeros(len(filled))
        totals[filled] = np.add.reduceat(steps, firsts)
        return totals

    @cached_property
    def tables(self) -> Tables:
        """The layout that Viterbi reads."""
        return make_tables(self.transitions, self.start, self.end)

    @cached_property
    def transition_factors(self) -> np.ndarray:
        """``exp(transitions)`` over its largest entry, with rows padded to whole vectors."""
        return _pad(_relative_exp(self.transitions))

    @cached_property
    def factors(self) -> Factors:
        """The layout that scaled forward-backward reads."""
        backward = _pad(self.transition_factors[:, : len(self.start)].T)
        return self._factors(dense_matrix(self.transition_factors), dense_matrix(backward))

    def sparse_factors(self, sources: np.ndarray, targets: np.ndarray) -> Factors:
        """Return factors that are quicker to apply, given the only transitions that are not 0.

        Each listed factor is added to that of an unlisted transition. A score of ``-s`` therefore
        costs ``exp(s)`` times the rounding error.
        """
        peak, n = max(float(self.transitions.max()), 0.0), len(self.start)
        listed = np.exp(self.transitions[sources, targets].astype(np.float64) - peak)
        forward = sparse_matrix(sources, targets, listed, np.exp(-peak), n)
        backward = sparse_matrix(targets, sources, listed, np.exp(-peak), n)
        return self._factors(forward, backward)._replace(log_transition=peak)

    def _factors(self, forward: Matrix, backward: Matrix) -> Factors:
        return Factors(
            forward,
            backward,
            _relative_exp(self.start),
            _relative_exp(self.end),
            _peak(self.transitions),
            _peak(self.start) + _peak(self.end),
        )


def _peak(scores: np.ndarray) -> float:
    peak = float(scores.max())
    return 0.0 if peak == -np.inf else peak


def _relative_exp(scores: np.ndarray) -> np.ndarray:
    relative = (scores - _peak(scores)).astype(np.float32, copy=False)
    relative[relative < EXP_FLOOR] = -np.inf
    return np.exp(relative, out=relative)


def _pad(square: np.ndarray) -> np.ndarray:
    result = np.zeros((len(square), padded(len(square))), np.float32)
    result[:, : len(square)] = square
    return result
