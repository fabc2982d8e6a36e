"""The distribution over label sequences of each row in a batch."""

from typing import Protocol

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.lattice import (
    Blocks,
    Factors,
    Lattice,
    forward_backward,
    make_blocks,
    make_lattice,
    read_step,
    write_step,
)
from crosslu.chain.logspace import LogRow, add_pair_counts, solve_row
from crosslu.chain.products import CHUNK, add_outer_products
from crosslu.chain.simd import LANES, aligned, load, padded, splat, store


class Potentials(Protocol):
    """The scores of a chain's moves, and their exponentials."""

    transitions: np.ndarray
    start: np.ndarray
    end: np.ndarray

    @property
    def factors(self) -> Factors: ...

    @property
    def transition_factors(self) -> np.ndarray: ...


class Posterior:
    """The result of forward-backward.

    float32 scores take the scaled recursion; the rows that it cannot certify, and float64 scores,
    take the one in log space.

    Attributes
    ----------
    log_z : (n_rows,) float64
        The log sum over paths: 0 for an empty row, ``-inf`` for a row with no path.
    marginals : (n_tokens, n_labels)
    log_rows : dict of int to LogRow
        The rows that were solved in log space.
    """

    def __init__(self, chain: Potentials, scores: np.ndarray, offsets: np.ndarray) -> None:
        self._chain, self._offsets = chain, offsets
        n_tokens, n_labels = scores.shape
        self._lengths = offsets[1:] - offsets[:-1]
        self.log_z = np.where(self._lengths, np.nan, 0.0)
        # Two spare tokens: idle lanes read the first and write the second.
        cells, self._before, self._after = aligned(3, n_tokens + 2, padded(n_labels))
        if scores.dtype == np.float32:
            cells[:n_tokens, :n_labels] = scores
            blocks = make_blocks(self._lengths, n_labels)
            lattice = make_lattice(blocks.lengths, n_labels)
            outputs = cells, self._before, self._after, self.log_z
            _solve_blocks(chain.factors, blocks, offsets, lattice, *outputs)
        self.marginals = cells[:n_tokens, :n_labels].astype(scores.dtype, copy=False)
        self.log_rows: dict[int, LogRow] = {}
        for row in np.isnan(self.log_z).nonzero()[0].tolist():
            tokens = slice(offsets[row], offsets[row + 1])
            solved = solve_row(scores[tokens], chain.transitions, chain.start, chain.end)
            self.log_z[row], self.marginals[tokens] = solved.log_z, solved.marginals
            self.log_rows[row] = solved

    def add_transition_counts(self, weights: np.ndarray, out: np.ndarray) -> None:
        """Add to ``out[from, to]`` the expected counts, summed over rows with a weight each."""
        weights = weights.astype(np.float64)
        if len(self.log_rows) < len(weights):
            parts = self._before, self._after, self._chain.transition_factors
            _add_counts(*parts, self._offsets, weights, out)
        for row, solved in self.log_rows.items():
            add_pair_counts(solved, self._chain.transitions, weights[row], out)


@kernel
def _solve_blocks(
    factors: Factors,
    blocks: Blocks,
    offsets: np.ndarray,
    lattice: Lattice,
    cells: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    log_z: np.ndarray,
) -> None:
    """Replace the scores in ``cells`` by marginals. ``before`` is shifted on by one token."""
    spare, width = len(cells) - 2, cells.shape[1]
    places = np.empty(LANES, np.intp)
    for block in range(len(blocks.rows)):
        rows, lengths = blocks.rows[block], blocks.lengths[block]
        for t in range(int(lengths[0])):
            for lane in range(LANES):
                places[lane] = width * (offsets[rows[lane]] + t if t < lengths[lane] else spare)
            read_step(cells, places, lattice.cells, t)
        forward_backward(factors, lengths, lattice)
        for t in range(int(lengths[0])):
            for lane in range(LANES):
                places[lane] = width * (offsets[rows[lane]] + t if t < lengths[lane] else spare + 1)
            write_step(lattice.cells, t, cells, places)
            if t:
                write_step(lattice.before, t - 1, before, places)
                write_step(lattice.after, t, after, places)
        for lane in range(LANES):
            if lengths[lane]:
                log_z[rows[lane]] = lattice.log_z[lane]


@kernel
def _add_counts(
    before: np.ndarray,
    after: np.ndarray,
    factors: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    n_labels, width = factors.shape
    scale = 1e-300  # Weights of at most 1 keep the products far from overflow.
    for weight in weights:
        scale = max(scale, abs(weight))
    sums = np.zeros((width, width), np.float32)
    left, row = np.empty((CHUNK, width), np.float32), 0
    for first in range(0, offsets[-1], CHUNK):
        size = min(CHUNK, offsets[-1] - first)
        for k in range(size):
            while offsets[row + 1] <= first + k:
                row += 1
            for j in range(0, width, LANES):
                value = load(before, (first + k) * width + j) * splat(weights[row] / scale)
                store(left, k * width + j, value)
        add_outer_products(left[:size], after[first : first + size], sums)
    for i in range(n_labels):
        for j in range(n_labels):
            out[i, j] += sums[i, j] * factors[i, j] * scale
