"""An encoder's weights in 8 bits, and a large table of pieces in 4.

Weights go by the names that transformers gives them, except that the pieces' vectors are "table".
A packed array keeps its name, and what unpacks it stands under that name with a suffix.
"""

import re
from collections.abc import Mapping

import numpy as np

Weights = Mapping[str, np.ndarray]

TABLE = "table"
SCALE, _LEVELS, _CENTRE = ".scale", ".levels", ".centre"
_IN_A_LAYER = re.compile(r"(^|\.)layer\.\d+\.")
_LARGE_TABLE = 1 << 25  # Numbers. A multilingual table is four fifths of its encoder.
_ROWS_AT_ONCE, _SAMPLE = 512, 2000
_CELLS, _REACH = (
    1 << 14,
    32.0,
)  # The grid on which a number finds its level, in standard deviations.


def pack(weights: Weights) -> dict[str, np.ndarray]:
    """Return the weights with the table and the matrices of the layers as small integers."""
    packed = dict(weights)
    for name, array in weights.items():
        if array.dtype.kind != "f":
            continue
        if name == TABLE:
            packed |= _pack_table(array)
        elif array.ndim == 2 and _IN_A_LAYER.search(name):
            array = np.asarray(array, np.float32)
            scale = np.abs(array).max(axis=1).clip(min=1e-30) / 127
            packed |= {name: np.rint(array / scale[:, None]).astype(np.int8), name + SCALE: scale}
    return packed


def unpack(weights: Weights) -> dict[str, np.ndarray]:
    """Return the floats that packed weights stand for."""
    plain = {k: v for k, v in weights.items() if not k.endswith((SCALE, _LEVELS, _CENTRE))}
    for name, array in plain.items():
        if name == TABLE:
            plain[name] = look_up(weights, np.arange(len(array)))
        elif name + SCALE in weights:
            plain[name] = array * weights[name + SCALE][:, None]
    return plain


def look_up(weights: Weights, pieces: np.ndarray) -> np.ndarray:
    """Return the float32 vectors of some pieces."""
    rows = weights[TABLE][pieces]
    if TABLE + _LEVELS not in weights:
        return rows.astype(np.float32)
    vectors = weights[TABLE + _LEVELS].take(rows, axis=0).reshape(*pieces.shape, -1)
    vectors *= weights[TABLE + SCALE][pieces][..., None]
    vectors += weights[TABLE + _CENTRE]
    return vectors


def _pack_table(table: np.ndarray) -> dict[str, np.ndarray]:
    """Give each row a scale, and each byte the one or two levels that it stands for."""
    is_halved = table.size > _LARGE_TABLE and table.shape[1] % 2 == 0
    sample = table[:: max(1, len(table) // _SAMPLE)].astype(np.float32)
    centre = sample.mean(axis=0)
    codes = np.empty((len(table), table.shape[1] // (1 + is_halved)), np.uint8)
    scales = np.empty(len(table), np.float32)

    def scaled(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = rows - centre
        if is_halved:
            scale = np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1])
        else:
            scale = np.abs(rows).max(axis=1)
        rows /= scale.clip(min=1e-30)[:, None]
        return rows, scale

    levels = _levels(scaled(sample)[0].ravel(), 16) if is_halved else np.linspace(-1, 1, 256)
    reach = _REACH if is_halved else 1.0
    grid = ((np.arange(_CELLS) + 0.5) * 2 / _CELLS - 1) * reach
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, grid).astype(np.uint8)
    for first in range(0, len(table), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        rows, scales[some] = scaled(table[some])
        rows += reach
        rows *= _CELLS / 2 / reach
        found = nearest.take(rows.astype(np.intp), mode="clip")
        codes[some] = found[:, ::2] * 16 + found[:, 1::2] if is_halved else found
    numbers = np.stack(np.divmod(np.arange(256), 16), 1) if is_halved else np.arange(256)[:, None]
    parts = {"": codes, SCALE: scales, _LEVELS: levels[numbers].astype(np.float32), _CENTRE: centre}
    return {TABLE + suffix: array for suffix, array in parts.items()}


def _levels(values: np.ndarray, n: int) -> np.ndarray:
    """Return the ``n`` levels that are nearest to the values, by Lloyd's iteration."""
    values = np.sort(values)
    sums, levels = np.append(0, values.cumsum(dtype=np.float64)), np.linspace(-3, 3, n)
    for _ in range(100):
        borders = ((levels[1:] + levels[:-1]) / 2).astype(values.dtype)
        edges = np.r_[0, np.searchsorted(values, borders), len(values)]
        counts = np.diff(edges)
        levels = np.where(counts, np.diff(sums[edges]) / counts.clip(min=1), levels)
    return levels
