"""From an estimator to a JSON tree and a set of arrays."""

import math
from collections import Counter
from collections.abc import Collection
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_NESTING
from crosslu.persist.paths import withhold
from crosslu.persist.registry import entry_named, entry_of
from crosslu.persist.state import Role, Saved, Schema, schema_of
from crosslu.persist.stock import PREFIX, stock_schema

PLAIN = {str, int, bool, type(None)}
DISTRIBUTIONS = ("beta", "expon", "gamma", "lognorm", "loguniform", "norm", "randint", "uniform")
"""The distributions of ``scipy.stats`` that a randomised search may draw from."""


class _Place(NamedTuple):
    """Where a value is in the model."""

    path: str = "model"
    depth: int = 0
    role: Role = Role.ALONE


class Encoder:
    """Turns values into JSON, and collects their numeric arrays in ``arrays``."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._written: dict[tuple[int, Role], tuple[Any, dict[str, Any]]] = {}

    def encode(self, value: Any, role: Role) -> Any:
        """Return the JSON of a value."""
        return self._encode(value, _Place(role=role))

    def _encode(self, value: Any, place: _Place) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if type(value) in PLAIN:
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
        if place.depth >= MAX_NESTING:
            raise InputError(
                f"Cannot save {place.path:.200}: nested over {MAX_NESTING} levels deep."
            )
        place = place._replace(depth=place.depth + 1)
        if type(value) is list:
            return self._each(value, place)
        if entry := entry_of(type(value)):
            return self._object(value, entry.name, schema_of(entry.cls), place)
        if (stock := stock_schema(type(value).__name__)) and stock.cls is type(value):
            return self._object(value, PREFIX + stock.name, stock, place)
        node = self._container(value, place) or self._special(value, place)
        if node is None:
            what = getattr(value, "__name__", type(value).__name__)
            raise InputError(
                f"Cannot save {place.path}: {what} is not among the classes that a model file may "
                "hold. Give a class of your own a name with @crosslu.register, use one that "
                "docs/model-files.md lists, or use joblib.dump for a file that only you will open."
            )
        return node

    def _each(self, values: Collection[Any], place: _Place) -> list[Any]:
        if set(map(type, values)) <= PLAIN:
            return list(values)
        return [self._encode(value, place) for value in values]

    def _object(self, value: Any, name: str, schema: Schema, place: _Place) -> dict[str, Any]:
        key = id(value), place.role
        if key in self._written:
            return {"type": "same", "id": self._written[key][1]["id"]}
        try:
            state = schema.read(value.for_saving(place.role) if isinstance(value, Saved) else value)
        except InputError as error:
            raise InputError(f"Cannot save {place.path}: {error}") from None
        encoded = {}
        for entry, item in state.items():
            role = schema.role_of(entry, state, place.role)
            item = withhold(entry, item) if role is Role.RECIPE else item
            item = _known_translator(item) if entry == "translator" else item
            encoded[entry] = self._encode(item, _Place(f"{place.path}.{entry}", place.depth, role))
        node: dict[str, Any] = {"type": "object", "class": name, "versions": schema.versions}
        node["state"] = encoded
        if not isinstance(value, tuple):
            node["id"] = len(self._written)
            self._written[key] = value, node  # Holding the value keeps its id from being reused.
        return node

    def _container(self, value: Any, place: _Place) -> dict[str, Any] | None:
        if type(value) is tuple:
            return {"type": "tuple", "items": self._each(value, place)}
        if type(value) in (set, frozenset):
            return {
                "type": type(value).__name__,
                "items": self._each(sorted(value, key=repr), place),
            }
        if isinstance(value, dict):
            items = list(value.values())
            if place.role is Role.RECIPE:
                items = list(map(withhold, value, items, strict=False))
            kind = "counter" if isinstance(value, Counter) else "dict"
            return {
                "type": kind,
                "keys": self._each(value, place),
                "values": self._each(items, place),
            }
        if isinstance(value, np.ma.MaskedArray):
            parts = [np.asarray(value), np.ma.getmaskarray(value)]
            return {"type": "masked", "items": self._each(parts, place)}
        if isinstance(value, np.ndarray):
            return self._array(value, place)
        if sparse.issparse(value):
            matrix = value if value.format in ("csr", "csc") else value.tocsr()
            parts = [matrix.data, matrix.indices, np.diff(matrix.indptr), matrix.shape]
            kind = f"{matrix.format}_{'matrix' if sparse.isspmatrix(matrix) else 'array'}"
            return {"type": "compressed", "class": kind, "items": self._each(parts, place)}
        return None

    def _array(self, array: np.ndarray, place: _Place) -> dict[str, Any] | None:
        if array.dtype.kind in "OU":
            items = self._each(array.ravel().tolist(), place)
            kind = "objects" if array.dtype.kind == "O" else "strings"
            return {"type": kind, "shape": list(array.shape), "items": items}
        if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
            return None
        key, transposed = str(len(self.arrays)), np.isfortran(array)
        # safetensors writes an array's memory as it lies, whatever its strides.
        stored = array.T if transposed else array
        self.arrays[key] = np.asarray(stored, _narrowest(array), order="C")
        return {"type": "array", "key": key, "transposed": transposed, "dtype": array.dtype.name}

    def _special(self, value: Any, place: _Place) -> dict[str, Any] | None:
        if isinstance(value, PurePath):
            return {"type": "path", "value": value.as_posix()}
        if isinstance(value, range):
            return {"type": "range", "items": [value.start, value.stop, value.step]}
        if isinstance(value, np.dtype) and value.kind in "biuf":
            return {"type": "dtype", "value": value.name}
        if isinstance(value, type) and np.dtype(value).kind in "biuf":
            return {"type": "scalar_type", "value": np.dtype(value).name}
        if isinstance(value, np.random.RandomState):
            return {"type": "random", "items": self._each(value.get_state(), place)}
        distribution = getattr(getattr(value, "dist", None), "name", None)
        if type(value).__module__.startswith("scipy.stats") and distribution in DISTRIBUTIONS:
            items = self._each([value.args, value.kwds], place)
            return {"type": "distribution", "name": distribution, "items": items}
        return None


def _known_translator(translator: Any) -> Any:
    """Return a translator or, if it is not registered, a stand-in that has its name."""
    absent = entry_named("AbsentTranslator")
    if translator is None or entry_of(type(translator)) or absent is None:
        return translator
    return absent.cls(type(translator).__name__)


def _narrowest(array: np.ndarray) -> np.dtype:
    """Return the smallest type that holds an array exactly."""
    if array.size and array.dtype.kind in "iu":
        low, high = int(array.min()), int(array.max())
        return np.min_scalar_type(high if low >= 0 else min(low, -high - 1))
    if array.dtype == np.float32:
        with np.errstate(over="ignore"):
            if all((part.astype(np.float16) == part).all() for part in (array.flat[:64], array)):
                return np.dtype(np.float16)
    return array.dtype.newbyteorder("=")
