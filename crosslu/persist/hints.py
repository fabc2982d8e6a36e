"""Whether a value is what a type annotation says."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from crosslu.core.protocols import Model
from crosslu.persist.paths import WithheldPath
from crosslu.persist.registry import entry_of

_FAMILIES: dict[Any, str] = (
    dict.fromkeys([bool, int, float], "number")
    | dict.fromkeys([str, PathLike], "text")
    | dict.fromkeys([list, tuple, set, dict], "items")
)


def conforms(value: Any, hint: Any) -> bool:
    """Tell whether a value has a type, and its items theirs."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(conforms(value, option) for option in arguments)
    if origin is Literal:
        return value in arguments
    if origin is Any or not isinstance(origin, type):
        return True
    accepted: Any = {float: (float, int), int: (int, np.integer)}.get(origin, origin)
    if not isinstance(value, accepted):
        return False
    if origin is np.ndarray:
        kinds = [
            kind for part in arguments[1:] for kind in get_args(part) if isinstance(kind, type)
        ]
        return all(kind is Any or np.issubdtype(value.dtype, kind) for kind in kinds)
    if isinstance(value, Mapping) and len(arguments) == 2:
        return _all(value, arguments[0]) and _all(value.values(), arguments[1])
    if origin is tuple and arguments and arguments[-1] is not ...:
        return len(value) == len(arguments) and all(map(conforms, value, arguments, strict=False))
    return not (arguments and isinstance(value, Iterable)) or _all(value, arguments[0])


def _all(values: Iterable[Any], hint: Any) -> bool:
    return set(map(type, values)) <= {hint} or all(conforms(value, hint) for value in values)


def suits(value: Any, hint: Any) -> bool:
    """Tell whether a parameter may have a value.

    Many forms work, such as a list for a tuple, so only its family and any parts in it are tested.
    """
    if type(value) in _FAMILIES and _excludes(hint, type(value)):
        return False
    classes = set(_classes_in(hint))
    if Any in classes:
        return True
    if all(cls is NoneType or cls.__module__.startswith("crosslu") for cls in classes):
        return isinstance(value, tuple(classes))
    return all(isinstance(part, (WithheldPath, *classes)) for part in _parts_in(value))


def _excludes(hint: Any, kind: type) -> bool:
    """Tell whether no value of a built-in type can stand for what an annotation asks."""
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return all(_excludes(option, kind) for option in get_args(hint))
    if origin in _FAMILIES:
        return _FAMILIES[origin] != _FAMILIES[kind]
    if origin in (Iterable, Sequence, Mapping):
        if kind is str:  # A text is a sequence of texts.
            return origin is Mapping or any(_excludes(item, str) for item in get_args(hint))
        return _FAMILIES[kind] == "number"
    return origin is NoneType or getattr(origin, "__module__", "") == Model.__module__


def _classes_in(hint: Any) -> Iterator[Any]:
    origin = get_origin(hint) or hint
    if origin not in (Union, UnionType):
        yield origin if isinstance(origin, type) else Any
    for argument in get_args(hint):
        if argument is not ...:
            yield from _classes_in(argument)


def _parts_in(value: Any) -> Iterator[Any]:
    if entry_of(type(value)) or hasattr(value, "get_params"):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts_in(item)
