"""From a JSON tree and a set of arrays to plain values and records."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_MODEL_BYTES, MAX_NESTING
from crosslu.persist.encoder import DISTRIBUTIONS, PLAIN
from crosslu.persist.record import Record

_SPARSE = {
    kind.__name__: kind
    for kind in (sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix)
}


class Decoder:
    """Reads what an ``Encoder`` wrote."""

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.arrays = arrays
        self._records: dict[int, Record] = {}

    def decode(self, node: Any, depth: int = 0) -> Any:
        """Return the value of a JSON node."""
        if not isinstance(node, (list, dict)):
            return node
        if depth > MAX_NESTING:
            raise InputError(f"It is nested over {MAX_NESTING} levels deep.")
        if isinstance(node, list):
            return self._each(node, depth)
        kind = node["type"]
        if kind == "object":
            return self._object(node, depth)
        if kind == "same":
            return self._records[node["id"]]
        if kind == "array":
            stored = self.arrays.pop(node["key"])
            array = np.require(stored, _numeric_type(node.get("dtype", stored.dtype)), ["A", "W"])
            return array.T if node["transposed"] else array
        if kind in ("dict", "counter"):
            keys, values = self._each(node["keys"], depth), self._each(node["values"], depth)
            mapping = dict(zip(keys, values, strict=True))
            return mapping if kind == "dict" else Counter(mapping)
        return _BUILDERS[kind](node, self._each(node.get("items", []), depth))

    def _each(self, nodes: list[Any], depth: int) -> list[Any]:
        if set(map(type, nodes)) <= PLAIN:
            return nodes
        return [self.decode(node, depth + 1) for node in nodes]

    def _object(self, node: dict[str, Any], depth: int) -> Record:
        state = {key: self.decode(value, depth + 1) for key, value in node["state"].items()}
        record = Record(node["class"], node.get("versions", {}), state)
        if "id" in node:
            self._records[node["id"]] = record
        return record


def _strings(node: dict[str, Any], items: list[Any]) -> np.ndarray:
    if 4 * len(items) * max(map(len, items), default=0) > MAX_MODEL_BYTES:
        raise InputError(f"It unpacks to more than the limit of {MAX_MODEL_BYTES:,} bytes.")
    return np.array(items, dtype=str).reshape(node["shape"])


def _sparse(node: dict[str, Any], items: list[Any]) -> Any:
    matrix = _SPARSE[node["class"]](tuple(items[:3]), shape=items[3])
    matrix.check_format(full_check=True)
    return matrix


def _compressed(node: dict[str, Any], items: list[Any]) -> Any:
    values, indices, lengths, shape = items
    pointers = np.concatenate([[0], lengths.cumsum()]).astype(lengths.dtype)
    return _sparse(node, [values, indices, pointers, shape])


def _numeric_type(name: str) -> np.dtype:
    dtype = np.dtype(name)
    if dtype.kind not in "biuf":
        raise ValueError(f"{dtype} is no numeric type")
    return dtype


def _random_state(node: dict[str, Any], items: list[Any]) -> np.random.RandomState:
    if not 0 <= items[2] <= len(items[1]):
        raise ValueError("the position of a random state lies outside it")
    random = np.random.RandomState(0)
    random.set_state(tuple(items))
    return random


def _distribution(node: dict[str, Any], items: list[Any]) -> Any:
    from scipy import stats

    known = {name: getattr(stats, name) for name in DISTRIBUTIONS}
    return known[node["name"]](*items[0], **items[1])


_BUILDERS: dict[str, Callable[[dict[str, Any], list[Any]], Any]] = {
    "float": lambda node, _: float(node["value"]),
    "path": lambda node, _: Path(node["value"]),
    "dtype": lambda node, _: _numeric_type(node["value"]),
    "scalar_type": lambda node, _: _numeric_type(node["value"]).type,
    "tuple": lambda _, items: tuple(items),
    "set": lambda _, items: set(items),
    "frozenset": lambda _, items: frozenset(items),
    "range": lambda _, items: range(*items),
    "masked": lambda _, items: np.ma.MaskedArray(items[0], items[1]),
    "objects": lambda node, items: np.fromiter(items, object, len(items)).reshape(node["shape"]),
    "strings": _strings,
    "sparse": _sparse,
    "compressed": _compressed,
    "random": _random_state,
    "distribution": _distribution,
}
