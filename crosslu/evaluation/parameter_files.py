"""The files that a model's parameters name."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from sklearn.base import clone

from crosslu.core.protocols import Model
from crosslu.tagger.estimator import parts_of
from crosslu.utils.files import PathLike, user_path

_SENT = ("vectors", "template", "glossary")  # The parameters whose files a worker needs.
_PATHS = (*_SENT, "path", "model")
_Change = Callable[[str, PathLike], PathLike]


def _with_paths(value: object, name: str, change: _Change) -> object:
    """Return a parameter's value with ``change(name, path)`` in the place of each path.

    It looks into lists and dicts, and a search's grid names its own parameters.
    """
    if name == "glossary" and not isinstance(value, (str, os.PathLike)):
        return value  # It holds terms.
    if isinstance(value, dict):
        is_grid = name.startswith("param_")
        return {
            key: _with_paths(item, key.rpartition("__")[2] if is_grid else name, change)
            for key, item in value.items()
        }
    if type(value) is list or type(value) is tuple:
        return type(value)(_with_paths(item, name, change) for item in value)
    if name in _PATHS and isinstance(value, (str, os.PathLike)):
        return change(name, value)
    return value


def _change_paths(model: Model, change: _Change) -> None:
    for part in list(parts_of(model)):
        for name, value in part.get_params(deep=False).items():
            if name in _PATHS or name.startswith("param_"):
                setattr(part, name, _with_paths(value, name, change))


def named_paths(model: Model) -> list[tuple[str, PathLike]]:
    """Return each parameter of a model that names a file or a folder, with that path."""
    found: list[tuple[str, PathLike]] = []

    def note(name: str, path: PathLike) -> PathLike:
        found.append((name, path))
        return path

    _change_paths(clone(model), note)
    return found


def files_to_send(models: Iterable[Model]) -> dict[str, bytes]:
    """Return the contents of the files that a worker without our disk needs."""
    named = {str(path) for model in models for name, path in named_paths(model) if name in _SENT}
    return {path: user_path(path).read_bytes() for path in named if os.path.isfile(user_path(path))}


def receive(model: Model, files: Mapping[str, bytes], folder: Path) -> None:
    """Write out the files that a model names, and point it at them."""

    def local(name: str, given: PathLike) -> PathLike:
        if str(given) not in files:
            return given
        path = folder / f"{list(files).index(str(given))}-{Path(given).name}"
        path.write_bytes(files[str(given)])
        return path

    _change_paths(model, local)
