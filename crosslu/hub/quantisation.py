"""An encoder's weights in 8 bits, and a large table of pieces in 6.

Weights go by the names that transformers gives them, except that the pieces' vectors are "table".
A packed array keeps its name, and what unpacks it stands under that name with a suffix.
"""

import re
from collections.abc import Mapping

import numpy as np

Weights = Mapping[str, np.ndarray]

TABLE = "table"
SCALE, _CENTRE = ".scale", ".centre"
_IN_A_LAYER = re.compile(r"(^|\.)layer\.\d+\.")
_LARGE_TABLE = 1 << 25  # Numbers. A multilingual table is four fifths of its encoder.
_ROWS_AT_ONCE, _SAMPLE = 512, 2000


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
    plain = {k: v for k, v in weights.items() if not k.endswith((SCALE, _CENTRE))}
    for name, array in plain.items():
        if name == TABLE:
            plain[name] = look_up(weights, np.arange(len(array)))
        elif name + SCALE in weights:
            plain[name] = array * weights[name + SCALE][:, None]
    return plain


def look_up(weights: Weights, pieces: np.ndarray) -> np.ndarray:
    """Return the float32 vectors of some pieces."""
    rows = weights[TABLE][pieces]
    if (centre := weights.get(TABLE + _CENTRE)) is None:
        return rows.astype(np.float32)
    if rows.shape[-1] < len(centre):
        low = (rows & 3).reshape(*pieces.shape, 3, -1)
        fourth = low[..., 0, :] << 6 | low[..., 1, :] << 4 | low[..., 2, :] << 2
        rows = np.concatenate([rows & -4, fourth], axis=-1)
    return rows * weights[TABLE + SCALE][pieces][..., None] + centre


def _pack_table(table: np.ndarray) -> dict[str, np.ndarray]:
    """Round each row, less the mean row, on a scale of its own.

    In 6 bits the numbers are multiples of 4, and the last quarter of a row lies in the two spare
    bits of the other three quarters.
    """
    width = table.shape[1]
    step = 4 if table.size > _LARGE_TABLE and width % 4 == 0 else 1
    centre = table[:: max(1, len(table) // _SAMPLE)].mean(axis=0, dtype=np.float32)
    codes = np.empty((len(table), width if step == 1 else width // 4 * 3), np.int8)
    scales = np.empty(len(table), np.float32)
    for first in range(0, len(table), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        rows = np.subtract(table[some], centre, dtype=np.float32)
        scales[some] = np.abs(rows).max(axis=1).clip(min=1e-30) / (128 - step)
        rows /= step * scales[some, None]
        whole = np.rint(rows, out=rows).astype(np.int8) * step
        codes[some], fourth = np.split(whole, [codes.shape[1]], axis=1)
        if step > 1:
            codes[some] |= np.hstack([fourth >> shift & 3 for shift in (6, 4, 2)])
    return {TABLE: codes, TABLE + SCALE: scales, TABLE + _CENTRE: centre}
