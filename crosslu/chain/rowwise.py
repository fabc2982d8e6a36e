"""Forward-backward for prediction: one row at a time, with the labels in the vector lanes.

Training puts a row in each lane, which would leave most lanes idle for one message, and takes far
longer to compile. Underflow is certified in the way that ``lattice`` describes.
"""

from typing import NamedTuple

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.lattice import FLOOR, TOLERANCE
from crosslu.chain.logspace import solve_row
from crosslu.chain.simd import (
    LANES,
    aligned,
    exp,
    fma,
    lane_max,
    lane_sum,
    load,
    maximum,
    padded,
    splat,
    store,
)

MARGINALS, BEFORE, AFTER = range(3)
_SMALLEST = 1e-25  # Zero below this keeps denormal numbers out of the products.


class Steps(NamedTuple):
    """The probabilities of labels, and of pairs of labels, for a run of tokens.

    Label i at token t has ``cells[MARGINALS, t, i]``. Label i at t - 1 with j at t has
    ``cells[BEFORE, t, i] * moves[i, j] * cells[AFTER, t, j]``, or with ``in_logs`` the exponential
    of their sum. That is zero where t begins a row, and at the spare token after the last.
    """

    cells: np.ndarray
    moves: np.ndarray
    in_logs: bool


class RowSolver:
    """Holds a chain's exponentiated scores."""

    def __init__(self, transitions: np.ndarray, start: np.ndarray, end: np.ndarray) -> None:
        self.scores, n = (transitions, start, end), len(start)
        peaks = [float(part.max()) if part.max() > -np.inf else 0.0 for part in self.scores]
        with np.errstate(invalid="ignore"):
            moves, first, last = (np.exp(s - p) for s, p in zip(self.scores, peaks, strict=True))
        self.factors = aligned(2 * n + 2, padded(n))
        self.factors[:, :n] = np.vstack([moves, moves.T, first, last])
        self.factors[self.factors < _SMALLEST] = 0
        self.logs = peaks[0], peaks[1] + peaks[2]

    def solve(
        self, scores: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, Steps, dict[int, Steps]]:
        """Return each row's log sum over paths, the steps, and those of the rows in log space.

        ``scores`` are float32. The marginals of all rows are in the first steps.
        """
        n_tokens, n_labels = scores.shape
        cells = np.zeros((3, n_tokens + 1, self.factors.shape[1]), np.float32)
        cells[AFTER, :n_tokens, :n_labels], cells[AFTER, :n_tokens, n_labels:] = scores, -np.inf
        log_z, exact = np.zeros(len(offsets) - 1), {}
        work = np.empty(cells.shape[2] + n_tokens, np.float32)
        if _solve_rows(self.factors, *self.logs, offsets, cells, work, log_z):
            for row in np.isnan(log_z).nonzero()[0].tolist():
                tokens = slice(offsets[row], offsets[row + 1])
                solved = solve_row(scores[tokens], *self.scores)
                own = np.full((3, len(solved.after) + 1, n_labels), -np.inf)
                own[MARGINALS, :-1] = cells[MARGINALS, tokens, :n_labels] = solved.marginals
                own[BEFORE, 1:-1], own[AFTER, :-1] = solved.before[:-1], solved.after
                log_z[row], exact[row] = solved.log_z, Steps(own, self.scores[0], True)
        return log_z, Steps(cells, self.factors, False), exact


@kernel
def _multiply(cells: np.ndarray, part: int, t: int, factors: np.ndarray, out: np.ndarray) -> None:
    """Write to ``out`` one token's vector times the moves: onward from BEFORE, back from AFTER."""
    n_labels, width = len(factors) // 2 - 1, factors.shape[1]
    last, matrix = width - LANES, (part == AFTER) * n_labels * width
    for j in range(0, width, 4 * LANES):
        # Four vectors at once; past the end of the row, the last one stands in.
        j1, j2, j3 = min(j + LANES, last), min(j + 2 * LANES, last), min(j + 3 * LANES, last)
        a = b = c = d = splat(0)
        for i in range(n_labels):
            value, row = splat(cells[part, t, i]), matrix + i * width
            a = fma(value, load(factors, row + j), a)
            b = fma(value, load(factors, row + j1), b)
            c = fma(value, load(factors, row + j2), c)
            d = fma(value, load(factors, row + j3), d)
        store(out, j, a)
        store(out, j1, b)
        store(out, j2, c)
        store(out, j3, d)


@kernel
def _solve_rows(
    factors: np.ndarray,
    log_move: float,
    log_edges: float,
    offsets: np.ndarray,
    cells: np.ndarray,
    work: np.ndarray,
    log_z: np.ndarray,
) -> int:
    """Fill ``cells`` from the scores at AFTER. Return how many rows get NaN, as not certified."""
    width, size = cells.shape[2], cells.shape[1] * cells.shape[2]
    start, end, n_failed = factors.size - 2 * width, factors.size - width, 0
    for row in range(len(log_z)):
        first, stop = offsets[row], offsets[row + 1]
        if first == stop:
            continue
        log_total = log_edges + (stop - first - 1) * log_move
        for j in range(0, width, LANES):
            store(work, j, load(factors, start + j))
        for t in range(first, stop):
            before, after = BEFORE * size + (t + 1) * width, AFTER * size + t * width
            if t > first:
                _multiply(cells, np.intp(BEFORE), t, factors, work)
            peaks, total = splat(-np.inf), splat(0)
            for j in range(0, width, LANES):
                peaks = maximum(load(cells, after + j), peaks)
            peak = lane_max(peaks)
            for j in range(0, width, LANES):
                emission = exp(load(cells, after + j) - splat(peak))
                value = fma(load(work, j), emission, splat(FLOOR))
                store(cells, after + j, emission)
                store(cells, before + j, value)
                total = total + value
            work[width + t] = 1 / lane_sum(total)
            for j in range(0, width, LANES):
                store(cells, before + j, load(cells, before + j) * splat(work[width + t]))
            log_total += np.float64(peak) - np.log(np.float64(work[width + t]))
        total, closing = splat(0), BEFORE * size + stop * width
        for j in range(0, width, LANES):
            total = fma(load(cells, closing + j), load(factors, end + j), total)
        share = 1 / (lane_sum(total) + FLOOR)
        log_z[row] = log_total - np.log(share)
        for j in range(0, width, LANES):
            store(work, j, load(factors, end + j) * splat(share))
        for t in range(stop - 1, first - 1, -1):
            before, after = BEFORE * size + (t + 1) * width, AFTER * size + t * width
            if t < stop - 1:
                _multiply(cells, np.intp(AFTER), t + 1, factors, work)
            scale, total = splat(work[width + t]), splat(0)
            for j in range(0, width, LANES):
                value = load(work, j)
                store(
                    cells, t * width + j, (load(cells, before + j) - splat(FLOOR) * scale) * value
                )
                store(cells, after + j, load(cells, after + j) * scale * value)
                total = fma(value, scale, total)
            share += lane_sum(total)
        for j in range(0, width, LANES):
            store(cells, closing + j, splat(0))
        if not share < TOLERANCE / FLOOR:
            log_z[row] = np.nan
            n_failed += 1
            for j in range(AFTER * size + first * width, AFTER * size + stop * width, LANES):
                store(cells, j, splat(0))  # Its neighbour multiplies these by zero.
    return n_failed
