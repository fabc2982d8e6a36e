"""An estimator as a JSON tree and a set of arrays."""

import dataclasses
import math
from collections import Counter
from collections.abc import Collection
from pathlib import PurePath
from typing import Any

import numpy as np
from scipy import sparse

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_NESTING
from crosslu.persist.registry import DISTRIBUTIONS, AbsentTranslator, is_allowed

PLAIN = {str, int, bool, type(None)}
TRANSLATOR_KEYS = ("translator", "translator_")
# Objects of scikit-learn's private classes. The first is rebuilt in loading, the second in fitting.
_DERIVED = ("scorer_", "_loss_function_")


def check_state(name: str, state: dict[str, Any]) -> None:
    """Refuse a vectoriser that would take each utterance for the name of a file to read."""
    if name.endswith("Vectorizer") and state.get("input", "content") != "content":
        raise InputError(f"A model file may hold a {name} only with input='content'.")


class Encoder:
    """Turns values into JSON, and collects their numeric arrays in ``arrays``."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def encode(self, value: Any, where: str = "model", depth: int = 0) -> Any:
        """Return the JSON of a value. ``where`` names it in an error."""
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if type(value) in PLAIN:
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
        if depth >= MAX_NESTING:
            raise InputError(f"Cannot save {where:.200}: nested over {MAX_NESTING} levels deep.")
        if type(value) is list:
            return self._each(value, where, depth)
        if is_allowed(value):
            return self._object(value, where, depth)
        node = self._container(value, where, depth) or self._special(value, where, depth)
        if node is None:
            what = getattr(value, "__name__", type(value).__name__)
            raise InputError(
                f"Cannot save {where}: {what} is not among the classes that a model file may "
                "hold. Use crosslu's own or one that docs/model-files.md lists, save a search's "
                "best_estimator_ alone, or use joblib.dump for a file that only you will open."
            )
        return node

    def _each(self, values: Collection[Any], where: str, depth: int) -> list[Any]:
        if set(map(type, values)) <= PLAIN:
            return list(values)
        return [self.encode(value, where, depth + 1) for value in values]

    def _object(self, value: Any, where: str, depth: int) -> dict[str, Any]:
        name = type(value).__name__
        if dataclasses.is_dataclass(value):
            state = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        elif isinstance(value, tuple):
            state = value._asdict()  # type: ignore[attr-defined]
        else:
            state = dict(value.__getstate__() or {})
        check_state(name, state)
        for key in _DERIVED:
            if key in state:
                state[key] = None
        for key in TRANSLATOR_KEYS:
            if hasattr(state.get(key), "translate") and not is_allowed(state[key]):
                state[key] = AbsentTranslator(type(state[key]).__name__)
        encoded = {k: self.encode(v, f"{where}.{k}", depth + 1) for k, v in state.items()}
        return {"type": "object", "class": name, "state": encoded}

    def _container(self, value: Any, where: str, depth: int) -> dict[str, Any] | None:
        if type(value) is tuple:
            return {"type": "tuple", "items": self._each(value, where, depth)}
        if type(value) in (set, frozenset):
            items = self._each(sorted(value, key=repr), where, depth)
            return {"type": type(value).__name__, "items": items}
        if isinstance(value, dict):
            keys, values = (self._each(v, where, depth) for v in (value.keys(), value.values()))
            kind = "counter" if isinstance(value, Counter) else "dict"
            return {"type": kind, "keys": keys, "values": values}
        if isinstance(value, np.ma.MaskedArray):
            parts = [np.asarray(value), np.ma.getmaskarray(value)]
            return {"type": "masked", "items": self._each(parts, where, depth)}
        if isinstance(value, np.ndarray):
            return self._array(value, where, depth)
        if sparse.issparse(value):
            matrix = value if value.format in ("csr", "csc") else value.tocsr()
            parts = [matrix.data, matrix.indices, matrix.indptr, matrix.shape]
            kind = f"{matrix.format}_{'matrix' if sparse.isspmatrix(matrix) else 'array'}"
            return {"type": "sparse", "class": kind, "items": self._each(parts, where, depth)}
        return None

    def _array(self, array: np.ndarray, where: str, depth: int) -> dict[str, Any] | None:
        if array.dtype.kind in "OU":
            items = self._each(array.ravel().tolist(), where, depth)
            kind = "objects" if array.dtype.kind == "O" else "strings"
            return {"type": kind, "shape": list(array.shape), "items": items}
        if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
            return None
        key, transposed = str(len(self.arrays)), np.isfortran(array)
        # safetensors writes an array's memory as it lies, whatever its strides.
        stored = array.T if transposed else array
        self.arrays[key] = np.asarray(stored, array.dtype.newbyteorder("="), order="C")
        return {"type": "array", "key": key, "transposed": transposed}

    def _special(self, value: Any, where: str, depth: int) -> dict[str, Any] | None:
        if isinstance(value, PurePath):
            return {"type": "path", "value": value.as_posix()}
        if isinstance(value, range):
            return {"type": "range", "items": [value.start, value.stop, value.step]}
        if isinstance(value, np.dtype) and value.kind in "biuf":
            return {"type": "dtype", "value": value.name}
        if isinstance(value, type) and np.dtype(value).kind in "biuf":
            return {"type": "scalar_type", "value": np.dtype(value).name}
        if isinstance(value, np.random.RandomState):
            return {"type": "random", "items": self._each(value.get_state(), where, depth)}
        distribution = getattr(getattr(value, "dist", None), "name", None)
        if type(value).__module__.startswith("scipy.stats") and distribution in DISTRIBUTIONS:
            items = self._each([value.args, value.kwds], where, depth)
            return {"type": "distribution", "name": distribution, "items": items}
        return None
