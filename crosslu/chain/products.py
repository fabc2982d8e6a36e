"""Products with the transition factors, for a vector of rows at a time.

A step is ``[label, lane]``: each lane belongs to another row of the batch.
"""

from typing import NamedTuple

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.simd import (
    BREADTH,
    LANES,
    PANEL,
    SQUARE,
    fma,
    load,
    panel_product,
    splat,
    store,
    transpose,
)

CHUNK = 64
"""Tokens to give ``add_outer_products`` at once, so that they stay in the cache."""


class Matrix(NamedTuple):
    """A square matrix that multiplies steps.

    Dense if ``pointers`` is empty: ``values[i, j]``, flattened, leads from label ``i`` to label
    ``j``. Otherwise ``base`` everywhere plus, into label ``j``, the
    ``values[pointers[j]:pointers[j + 1]]`` from the labels at ``places``, which are times LANES.
    """

    values: np.ndarray
    pointers: np.ndarray
    places: np.ndarray
    base: np.float32


_NONE = np.zeros(0, np.uint32)


def dense_matrix(factors: np.ndarray) -> Matrix:
    """Wrap ``factors[n_labels, width]``, whose rows are padded with zeros to whole vectors."""
    return Matrix(factors.reshape(-1), _NONE, _NONE, np.float32(0))


def sparse_matrix(
    sources: np.ndarray, targets: np.ndarray, factors: np.ndarray, base: float, n_labels: int
) -> Matrix:
    """Lay out a matrix that is ``base`` except for the listed ``factors``."""
    order = np.argsort(targets, kind="stable")
    return Matrix(
        (factors[order] - base).astype(np.float32),
        np.searchsorted(targets[order], np.arange(n_labels + 1)).astype(np.uint32),
        (sources[order] * LANES).astype(np.uint32),
        np.float32(base),
    )


@kernel
def multiply(
    matrix: Matrix, n_labels: int, source: np.ndarray, at: int, n_lanes: int, out: np.ndarray
) -> None:
    """Write to ``out`` the step at flat index ``at`` of ``source``, times the matrix.

    Lanes from ``n_lanes`` on get their product or zero, whichever is quicker.
    """
    values, pointers, places, base = matrix
    if len(pointers) == 0:
        strides = LANES, len(values) // n_labels, LANES, LANES * LANES
        for j in range(0, n_labels, BREADTH * LANES):
            breadth = (n_labels - j + LANES - 1) // LANES
            for lane in range(0, LANES, PANEL):
                starts, depth = (at + lane, j, (j + lane) * LANES), n_labels * (lane < n_lanes)
                panel_product(source, values, out, starts, strides, depth, breadth, False)
        for j in range(0, n_labels, LANES):
            transpose(out, j * LANES, SQUARE, out, j * LANES, SQUARE)
        return
    even = odd = splat(0)
    for i in range(n_labels):
        even, odd = odd, even + load(source, at + i * LANES)
    common = (even + odd) * splat(base)
    for j in range(n_labels):
        total = common
        for p in range(pointers[j], pointers[j + 1]):
            total = fma(splat(values[p]), load(source, at + places[p]), total)
        store(out, j * LANES, total)


@kernel
def add_outer_products(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Add ``left.T @ right`` to ``out[width, width]``; both are ``[n_tokens, width]``."""
    width = len(out)
    for j in range(0, width, BREADTH * LANES):
        for i in range(0, width, PANEL):
            starts, strides = (i, j, i * width + j), (width, width, width, LANES)
            panel_product(left, right, out, starts, strides, len(left), (width - j) // LANES, True)


@kernel
def add_listed_products(
    matrix: Matrix, left: np.ndarray, at: int, right: np.ndarray, to: int, out: np.ndarray
) -> None:
    """Add ``left[i] * right[j]`` of two steps to ``out[entry, lane]``, for a sparse matrix."""
    pointers, places = matrix.pointers, matrix.places
    for j in range(len(pointers) - 1):
        factor = load(right, to + j * LANES)
        for p in range(pointers[j], pointers[j + 1]):
            cell = p * LANES
            store(out, cell, fma(load(left, at + places[p]), factor, load(out, cell)))
