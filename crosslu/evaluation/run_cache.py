"""Where a fitted model and its results are kept."""

import inspect
import os
import pickle
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import joblib

from crosslu import __version__
from crosslu.core.errors import CrossluError
from crosslu.core.protocols import Model
from crosslu.evaluation.parameter_files import named_paths
from crosslu.evaluation.runs import Data, Fitted, Fold, Logs, Test, takes_logs
from crosslu.tagger.estimator import parts_of
from crosslu.utils.digests import digest
from crosslu.utils.files import replacing, user_path

_LAYOUT = 3  # Of a kept result.


class Places(NamedTuple):
    """The files of a job. That of its model serves any tests, and a fold has none."""

    result: Path
    model: Path | None


def places_of(
    jobs: Sequence[tuple[Model, Fold | None, int | None]],
    train: Data,
    tests: Mapping[str, Test],
    logs: Logs | None,
    keep: Path,
) -> dict[int, Places]:
    """Name each result by all that it depends on. A job that cannot be hashed is not kept."""
    with suppress(OSError):  # The first result then says that it is not kept.
        keep.mkdir(mode=0o700, parents=True, exist_ok=True)  # Runs hold the user's text.
    paths: dict[int, Places] = {}
    of_data = [digest(train), digest({name: _described(test) for name, test in tests.items()})]
    of_logs = digest(logs)
    for number, (model, fold, n_rows) in enumerate(jobs):
        named = [user_path(path) for _, path in named_paths(model)]
        named = list(filter(os.path.exists, named))
        stats = [f.stat() for path in named for f in [path, *sorted(path.glob("*"))] if f.is_file()]
        stamps = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        values = [v for part in parts_of(model) for v in part.get_params(deep=False).values()]
        code = [_described(f) for value in values for f in _functions_in(value)]
        of_job = digest((__version__, _LAYOUT, model, fold, n_rows, stamps, code))
        keys = [of_job, *[of_logs] * takes_logs(model), *of_data[: 1 if fold else 2]]
        if all(keys):
            is_for_any_test = not (fold or takes_logs(model))  # Test rows are left out of logs.
            fitted = keep / f"{joblib.hash(keys[:2])}.model.pickle" if is_for_any_test else None
            paths[number] = Places(keep / f"{joblib.hash(keys)}.pickle", fitted)
    return paths


def keep_result(result: object, path: Path) -> bool:
    """Write a result, and tell whether that worked. A comparison goes on without it."""
    try:
        with replacing(path) as file:
            pickle.dump(result, file)
    except CrossluError as error:
        warnings.warn(f"Going on without keeping runs. {error}", stacklevel=1)
        return False
    return True


def fitted_once(fit: Callable[[], Fitted], path: Path | None) -> Fitted:
    """Return the model that is kept in a file, or else fit it, and keep it if that can be done."""
    if path is None:
        return fit()
    with suppress(Exception):  # Missing, or from other versions of the libraries.
        return pickle.loads(path.read_bytes())
    fitted = fit()
    with suppress(Exception), replacing(path) as file:  # A full disk, or a model of any class.
        pickle.dump(fitted, file)
    return fitted


def _functions_in(value: object) -> list[Callable[..., Any]]:
    if isinstance(value, (list, tuple, dict)):
        items = value.values() if isinstance(value, dict) else value
        return [function for item in items for function in _functions_in(item)]
    if callable(value) and type(value).__module__.startswith("sklearn.metrics"):  # A scorer.
        return _functions_in(list(vars(value).values()))
    return [value] if inspect.isroutine(value) or isinstance(value, partial) else []


def _described(test: Test) -> object:
    """Return what a function depends on: its code, what it calls, and the data that it reads."""
    if not callable(test):
        return test
    function: Any = getattr(test, "func", test)
    function = function if inspect.isroutine(function) else type(function).__call__
    found: list[object] = [test]
    if getattr(function, "__module__", None) == "__main__":
        try:
            return [*found, cloudpickle.dumps(function)]
        except pickle.PicklingError, TypeError:
            return lambda: None  # Which cannot be hashed, so that the run is not kept.
    module = inspect.getmodule(function)
    with suppress(OSError, TypeError, AttributeError):
        # A module's function is pickled by its name alone.
        codes, names = [function.__code__], set()
        for code in codes:
            codes += filter(inspect.iscode, code.co_consts)
            names.update(code.co_names)
        read = {name: function.__globals__.get(name) for name in sorted(names)}
        found.append({k: v for k, v in read.items() if not (inspect.ismodule(v) or callable(v))})
        found += [function.__defaults__, function.__kwdefaults__]
        found.append(inspect.getsource(module or function))
    return found
