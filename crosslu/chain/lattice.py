"""Scaled float32 forward-backward over a block of rows, one row in each vector lane.

Scaled arithmetic can underflow and lose a path that later turns out to matter. So every forward
value gets ``FLOOR`` added, which is more than underflow can take away. The sum over paths is then
an upper bound, and the backward values tell which share of it came from the floor. A row is
certified only if that share is below float32's precision.
"""

from typing import NamedTuple

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.products import Matrix, multiply
from crosslu.chain.simd import (
    LANES,
    SQUARE,
    aligned,
    exp,
    fma,
    load,
    maximum,
    padded,
    splat,
    store,
    transpose,
    where_less,
)

FLOOR = 1e-24
TOLERANCE = 1e-7
_SCALES_IN_A_PRODUCT = 8  # As many float32 numbers cannot leave the range of a float64.
_MAX_CELLS = 1 << 23  # Tokens times labels. A block takes 12 bytes for each, in each lane.


class Factors(NamedTuple):
    """A chain's exponentiated scores, each kind divided by its largest, whose log is kept."""

    forward: Matrix
    backward: Matrix
    start: np.ndarray
    end: np.ndarray
    log_transition: float
    log_edges: float


class Blocks(NamedTuple):
    """Rows of like length, LANES to a block.

    Attributes
    ----------
    rows : (n_blocks, LANES) int
        The row in each lane; 0 in an unused lane.
    lengths : (n_blocks, LANES) float32
        Falling; 0 in an unused lane.
    """

    rows: np.ndarray
    lengths: np.ndarray


class Lattice(NamedTuple):
    """The working memory of one block. The first three are ``[step, label, lane]``.

    With ``factors`` from label i to j, the probability of i at step t - 1 and j at step t is
    ``before[t - 1, i] * factors[i, j] * after[t, j]``.
    """

    cells: np.ndarray  # Scores going in, marginals coming out.
    before: np.ndarray
    after: np.ndarray
    scales: np.ndarray
    carry: np.ndarray
    log_z: np.ndarray


def longest_row(n_labels: int) -> int:
    """Return the most tokens that a row in a block may have."""
    return _MAX_CELLS // padded(n_labels)


def make_blocks(lengths: np.ndarray, n_labels: int) -> Blocks:
    """Sort the rows into blocks, leaving out those that are empty or too long."""
    order = (-lengths).argsort(kind="stable")
    return Blocks(*_fill_blocks(lengths, order, longest_row(n_labels)))


@kernel
def _fill_blocks(lengths: np.ndarray, order: np.ndarray, longest: int) -> tuple:
    rows, filled = np.zeros((len(order) // LANES + 1, LANES), np.intp), 0
    sizes = np.zeros(rows.shape, np.float32)
    for row in order:
        if 0 < lengths[row] <= longest:
            rows[filled // LANES, filled % LANES] = row
            sizes[filled // LANES, filled % LANES] = lengths[row]
            filled += 1
    n_blocks = -(-filled // LANES)
    return rows[:n_blocks], sizes[:n_blocks]


def make_lattice(lengths: np.ndarray, n_labels: int) -> Lattice:
    """Allocate for the longest block, given ``Blocks.lengths``."""
    steps = int(lengths[0, 0]) if len(lengths) else 0
    memory = aligned(3 * steps + 1, padded(n_labels), LANES, fill=np.empty)
    memory[:, n_labels:] = 0
    cells, before, after = memory[:-1].reshape(3, steps, *memory.shape[1:])
    scales = np.empty((steps + 1, LANES), np.float32)
    return Lattice(cells, before, after, scales, memory[-1], np.empty(LANES))


@kernel
def read_step(tokens: np.ndarray, places: np.ndarray, steps: np.ndarray, step: int) -> None:
    """Fill a step from ``tokens[token, width]``; lane k reads at flat index ``places[k]``."""
    width = steps.shape[1]
    for j in range(0, width, LANES):
        transpose(tokens, j, places, steps, (step * width + j) * LANES, SQUARE)


@kernel
def write_step(steps: np.ndarray, step: int, tokens: np.ndarray, places: np.ndarray) -> None:
    """Do the reverse of ``read_step``."""
    width = steps.shape[1]
    for j in range(0, width, LANES):
        transpose(steps, (step * width + j) * LANES, SQUARE, tokens, j, places)


@kernel
def _forward(factors: Factors, lengths: np.ndarray, lattice: Lattice) -> None:
    cells, before, after, scales, carry, log_z = lattice
    n_labels, stride, spare = len(factors.start), carry.size, len(scales) - 1
    for lane in range(LANES):
        log_z[lane] = factors.log_edges + (lengths[lane] - 1.0) * factors.log_transition
    for j in range(n_labels):
        store(carry, j * LANES, splat(factors.start[j]))
    live, products = LANES, np.ones(LANES)  # Of the scales, whose logs would cost more.
    for t in range(int(lengths[0])):
        at = t * stride
        while lengths[live - 1] <= t:
            live -= 1
        if t:
            multiply(factors.forward, n_labels, before, at - stride, live, carry)
        peak = other = splat(-np.inf)
        for j in range(n_labels):
            peak, other = other, maximum(load(cells, at + j * LANES), peak)
        peak = maximum(peak, other)
        total = splat(0)
        for j in range(0, n_labels * LANES, LANES):
            emission = exp(load(cells, at + j) - peak)
            value = fma(load(carry, j), emission, splat(FLOOR))
            store(after, at + j, emission)
            store(before, at + j, value)
            total = total + value
        scale = splat(1) / total
        for j in range(at, at + n_labels * LANES, LANES):
            store(before, j, load(before, j) * scale)
        store(scales, t * LANES, scale)
        store(scales, spare * LANES, peak)
        for lane in range(live):
            log_z[lane] += scales[spare, lane]
            products[lane] *= scales[t, lane]
            if t % _SCALES_IN_A_PRODUCT == _SCALES_IN_A_PRODUCT - 1 or t + 1 == lengths[lane]:
                log_z[lane] -= np.log(products[lane])
                products[lane] = 1


@kernel
def _backward(factors: Factors, lengths: np.ndarray, lattice: Lattice) -> None:
    """Also leaves in the last row of ``scales`` the share of the floor, over ``FLOOR``."""
    cells, before, after, scales, carry, log_z = lattice
    n_labels, stride, spare = len(factors.start), carry.size, len(scales) - 1
    share, begun = splat(0), 0
    for j in range(n_labels):
        store(carry, j * LANES, splat(0))
    for t in range(int(lengths[0]) - 1, -1, -1):
        at = t * stride
        if begun:
            multiply(factors.backward, n_labels, after, at + stride, begun, carry)
        if begun < LANES and lengths[begun] == t + 1:
            total = splat(FLOOR)
            for j in range(n_labels):
                total = fma(load(before, at + j * LANES), splat(factors.end[j]), total)
            store(scales, spare * LANES, total)
            while begun < LANES and lengths[begun] == t + 1:
                log_z[begun] += np.log(scales[spare, begun])
                begun += 1
            distance = load(lengths, 0) - splat(t + 1)
            closing = where_less(distance * distance, splat(1), splat(1) / total, splat(0))
            share = share + closing
            for j in range(n_labels):
                store(carry, j * LANES, fma(splat(factors.end[j]), closing, load(carry, j * LANES)))
        scale = load(scales, t * LANES)
        floor, total = splat(FLOOR) * scale, splat(0)
        for j in range(0, n_labels * LANES, LANES):
            value = load(carry, j)
            store(cells, at + j, (load(before, at + j) - floor) * value)
            store(after, at + j, load(after, at + j) * scale * value)
            total = total + value
        share = fma(total, scale, share)
    store(scales, spare * LANES, share)


@kernel
def forward_backward(factors: Factors, lengths: np.ndarray, lattice: Lattice) -> None:
    """Turn the scores in ``lattice.cells`` into marginals, and fill the rest of the lattice.

    Steps past a row's end must hold finite scores, and get marginals of zero. A row that cannot be
    certified gets zeros throughout and a ``log_z`` of NaN.
    """
    _forward(factors, lengths, lattice)
    _backward(factors, lengths, lattice)
    cells, before, after, scales, _, log_z = lattice
    for lane in range(LANES):
        if not scales[len(scales) - 1, lane] < TOLERANCE / FLOOR:
            log_z[lane] = np.nan
            for t in range(int(lengths[0])):
                for j in range(cells.shape[1]):
                    cells[t, j, lane] = before[t, j, lane] = after[t, j, lane] = 0
