"""64-bit hashes, and a table that finds a feature from its integer key.

Hashes exist at run time only; a model file holds the keys.
"""

from typing import NamedTuple

import numpy as np

from crosslu.chain.jit import kernel

ABSENT = -1
"""The number of a value that gives no feature."""


@kernel
def mix(state: np.uint64, number: int) -> np.uint64:
    """Return a hash extended by one number."""
    x = (np.uint64(state) + np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return x ^ (x >> np.uint64(32))


class Program(NamedTuple):
    """Templates as arrays. Template k reads the cells ``pointers[k]:pointers[k + 1]``."""

    patterns: np.ndarray
    pointers: np.ndarray
    views: np.ndarray
    shifts: np.ndarray
    edges: np.ndarray  # [template, distance]: the value that far before (-) or after (+) a row.


@kernel
def _slot(table: np.ndarray, code: np.uint64) -> np.uint64:
    """Return the row of ``table[slot] = (hash, feature + 1)`` that has, or would take, a hash."""
    mask = np.uint64(len(table) - 1)
    slot = code & mask
    while table[slot, 0] != code and table[slot, 1]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _hash(keys: np.ndarray, row: int) -> np.uint64:
    code = np.uint64(0)
    for k in range(keys.shape[1]):
        if keys[row, k] != ABSENT:
            code = mix(code, keys[row, k])
    return code


def make_table(keys: np.ndarray, size: int | None = None) -> np.ndarray:
    """Return a table of ``keys[feature] = (pattern, values..., ABSENT...)``.

    Its size is a power of two, by default over twice their number.
    """
    table = np.zeros((size or 2 << len(keys).bit_length(), 2), np.uint64)
    _fill_table(np.array(keys, order="C"), table)
    return table


@kernel
def find_keys(keys: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """Write the feature of each key, or ABSENT."""
    for row in range(len(keys)):
        out[row] = np.intp(table[_slot(table, _hash(keys, row)), 1]) - 1


@kernel
def _fill_table(keys: np.ndarray, table: np.ndarray) -> None:
    for feature in range(len(keys)):
        code = _hash(keys, feature)
        slot = _slot(table, code)
        table[slot, 0], table[slot, 1] = code, feature + 1


@kernel
def find_features(
    patterns: np.ndarray,
    pointers: np.ndarray,
    views: np.ndarray,
    shifts: np.ndarray,
    edges: np.ndarray,
    values: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    keys: np.ndarray,
    n_features: int,
    token: int,
    indptr: np.ndarray,
    indices: np.ndarray,
) -> tuple[int, int]:
    """Write the features of ``values[token, view]`` from ``token`` on, by a ``Program``.

    Unless ``keys`` is empty, new features are entered there and in the table. Returns the next
    token and the number of features: early, if ``keys`` may not have room for another token.
    """
    key = np.empty(len(views) + 1, np.int32)
    codes, templates = np.empty(len(patterns), np.uint64), np.empty(len(patterns), np.uint32)
    seeds = np.empty(len(patterns), np.uint64)
    for k in range(len(patterns)):
        seeds[k] = mix(np.uint64(0), patterns[k])
    row, n_entries = 0, indptr[token]
    while token < len(values) and not 0 < len(keys) < n_features + len(patterns):
        while offsets[row + 1] <= token:
            row += 1
        first, stop, n_codes = offsets[row], offsets[row + 1], 0
        for k in range(len(patterns)):
            code, lowest = seeds[k], 0
            for cell in range(pointers[k], pointers[k + 1]):
                place = token + shifts[cell]
                if first <= place < stop:
                    value = values[np.uint64(place), views[cell]]
                else:
                    value = edges[k, place - first if place < first else place - stop + 1]
                key[cell], code, lowest = value, mix(code, value), min(lowest, value)
            codes[n_codes], templates[n_codes] = code, k
            n_codes += lowest != ABSENT
        for n in range(n_codes):
            slot = _slot(table, codes[n])
            if len(keys) and not table[slot, 1]:
                k = templates[n]
                keys[n_features, 0] = patterns[k]
                for cell in range(pointers[k], pointers[k + 1]):
                    keys[n_features, np.intp(cell) - np.intp(pointers[k]) + 1] = key[cell]
                n_features += 1
                table[slot, 0], table[slot, 1] = codes[n], n_features
            indices[n_entries] = np.intp(table[slot, 1]) - 1
            n_entries += table[slot, 1] != 0
        token += 1
        indptr[token] = n_entries
    return token, n_features
