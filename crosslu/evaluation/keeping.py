"""Where the result of a fit is kept."""

import inspect
import os
import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from crosslu import __version__
from crosslu.core.errors import CrossluError
from crosslu.evaluation.named_files import named_paths
from crosslu.evaluation.runs import Data, Test


def result_paths(
    jobs: Sequence[Any], train: Data, tests: Mapping[str, Test], keep: Path
) -> dict[int, Path]:
    """Name each result by all that it depends on. A job that cannot be hashed is not kept."""
    paths: dict[int, Path] = {}
    of_data = [digest(train), digest({name: _described(test) for name, test in tests.items()})]
    for number, job in enumerate(jobs):
        named = [Path(path) for _, path in named_paths(job.model) if os.path.exists(path)]
        stats = [f.stat() for path in named for f in [path, *sorted(path.glob("*"))] if f.is_file()]
        stamps = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        keys = [digest((__version__, job, stamps)), *of_data[: 1 if job.fold else 2]]
        if all(keys):
            paths[number] = keep / f"{joblib.hash(keys)}.pickle"
    return paths


def _described(test: Test) -> Any:
    if not callable(test):
        return test
    function: Any = getattr(test, "func", test)
    function = function if inspect.isroutine(function) else function.__call__
    # Its text, and the data that it reads from outside itself.
    found: list[Any] = [test]
    with suppress(OSError, TypeError):
        outer = inspect.getclosurevars(function)
        values = [*outer.globals.items(), *outer.nonlocals.items()]
        found.append({k: v for k, v in values if not (inspect.ismodule(v) or callable(v))})
        found.append(inspect.getsource(function))
    return found


def digest(value: Any) -> str:
    """Return a hash of a value, or nothing if it cannot be pickled."""
    try:
        return joblib.hash(value)
    except (pickle.PicklingError, AttributeError, TypeError, CrossluError):
        return ""
