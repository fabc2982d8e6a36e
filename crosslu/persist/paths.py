"""Paths of the machine that trained a model, which its file leaves out."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosslu.core.errors import InputError
from crosslu.persist.registry import register

PATH_PARAMETERS = (
    "checkpoint",
    "dictionary",
    "encoder",
    "glossary",
    "model",
    "path",
    "template",
    "vectors",
)
"""The parameters that may name a file or a folder."""


@register("WithheldPath")
@dataclass(frozen=True)
class WithheldPath:
    """Stands for an absolute path, of which only the last part is known. It cannot be opened."""

    name: str

    def __fspath__(self) -> str:
        raise InputError(
            f"A model file does not keep {self.name} or its place, as prediction needs neither. "
            "To fit again, give the path with set_params, or a table with load(..., translator=)."
        )

    def __str__(self) -> str:
        return self.name


def withhold(name: object, value: Any) -> Any:
    """Return the value of a parameter, or of an entry in a search's grid, without its places."""
    if not (
        isinstance(name, str) and name.removeprefix("param_").split("__")[-1] in PATH_PARAMETERS
    ):
        return value
    if name.endswith("glossary") and not isinstance(value, (str, os.PathLike)):
        return value  # It holds terms.
    if type(value) in (list, tuple):
        return type(value)(withhold(name, item) for item in value)
    if isinstance(value, dict):
        return {key: withhold(name, item) for key, item in value.items()}
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "OU":  # Of a search's results.
        items = np.fromiter(withhold(name, value.data.tolist()), object, len(value))
        return np.ma.MaskedArray(items, value.mask)
    is_path = isinstance(value, (str, os.PathLike)) and not isinstance(value, WithheldPath)
    if is_path and os.path.isabs(value):
        return WithheldPath(os.path.basename(os.path.normpath(value)))
    return value
