"""Many fits through joblib, with each result kept as soon as it is there."""

import inspect
import os
import pickle
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
from sklearn.base import clone

from crosslu import __version__
from crosslu.base import parts_of
from crosslu.core.errors import CrossluError
from crosslu.core.progress import task
from crosslu.evaluation.cluster import is_on_dask
from crosslu.evaluation.runs import Data, Test, measure
from crosslu.evaluation.warming import warm_up
from crosslu.io.files import replacing

CROSS_VALIDATION = "cross-validation"
Result = dict[str, dict[str, Any]] | str
"""What ``measure`` returns, or why it failed."""

_SENT = ("vectors", "template")  # The parameters whose files a worker needs.
_PATHS = (*_SENT, "path", "model")


@dataclass(frozen=True)
class Job:
    """An unfitted model. With ``fold``, it is fitted and tested on those training rows."""

    model: Any
    fold: tuple[np.ndarray, np.ndarray] | None = None


def run_jobs(
    jobs: list[Job], train: Data, tests: Mapping[str, Test], n_jobs: int | None, keep: Any
) -> list[Result]:
    """Return the result of each job."""
    paths = _paths(jobs, train, tests, Path(keep).expanduser()) if keep else {}
    results: dict[int, Result] = {}
    for number, path in paths.items():
        with suppress(Exception):  # Missing, or from other versions of the libraries.
            results[number] = pickle.loads(path.read_bytes())
    is_remote = is_on_dask()
    data: Any = train, tests, _files(jobs) if is_remote else {}
    if len(results) < len(jobs) and (is_remote or joblib.effective_n_jobs(n_jobs) > 1):
        # joblib sends one array only once: through shared memory, or scattered over a cluster.
        data = np.frombuffer(cloudpickle.dumps(data), np.uint8)

    def attempt(numbers: list[int]) -> str:
        """Run the jobs that have no result, and return what broke the workers if anything did."""
        calls = (
            joblib.delayed(_work)(k, jobs[k], data, is_remote) for k in numbers if k not in results
        )
        try:
            for number, result in joblib.Parallel(
                n_jobs,
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch="all" if is_remote else "2*n_jobs",
            )(calls):
                results[number] = result
                if number in paths and not isinstance(result, str):
                    with replacing(paths[number]) as file:
                        pickle.dump(result, file)
                advance()
        except (BrokenExecutor, CancelledError, pickle.PicklingError) as error:
            return _reason(error)
        except Exception as error:
            if not is_remote or isinstance(error, CrossluError):
                raise
            return _reason(error)
        return ""

    with task("Comparing", len(jobs) - len(results)) as advance:
        everything = list(range(len(jobs)))
        # A lost worker is no model's fault, so try again; then find the models that kill workers.
        if len(results) < len(jobs) and attempt(everything) and attempt(everything):
            for number in everything:
                if number not in results and (fault := attempt([number])):
                    results[number] = fault
    return [results[number] for number in everything]


def _work(number: int, job: Job, data: Any, is_remote: bool) -> tuple[int, Result]:
    train, tests, files = pickle.loads(data.data) if isinstance(data, np.ndarray) else data
    if job.fold is not None:
        train, test = (tuple([side[row] for row in rows] for side in train) for rows in job.fold)
        tests = {CROSS_VALIDATION: test}
    with ExitStack() as stack:
        try:
            model = clone(job.model)
            if is_remote:
                stack.enter_context(joblib.parallel_config("sequential"))
                _receive(model, files, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            warm_up(model)
            return number, measure(model, train, tests)
        except Exception as error:
            return number, _reason(error)


def _reason(error: BaseException) -> str:
    text = str(error).strip()
    if "Traceback (most recent call last)" in text:  # A search tells of its fits' errors so.
        text = text.rpartition("\n")[2]
    text = " ".join(text.split())[:500]
    return text if isinstance(error, CrossluError) else f"{type(error).__name__}: {text}"


def _with_paths(value: Any, name: str, change: Callable[[str, Any], Any]) -> Any:
    """Return a parameter's value with ``change(name, path)`` in the place of each path.

    It looks into lists and dicts, and a search's grid names its own parameters.
    """
    if isinstance(value, dict):
        is_grid = name.startswith("param_")
        return {
            key: _with_paths(item, key.rpartition("__")[2] if is_grid else name, change)
            for key, item in value.items()
        }
    if type(value) in (list, tuple):
        return type(value)(_with_paths(item, name, change) for item in value)
    is_path = name in _PATHS and isinstance(value, (str, os.PathLike))
    return change(name, value) if is_path else value


def _change_paths(model: Any, change: Callable[[str, Any], Any]) -> None:
    for part in list(parts_of(model)):
        for name, value in part.get_params(deep=False).items():
            if name in _PATHS or name.startswith("param_"):
                setattr(part, name, _with_paths(value, name, change))


def named_paths(model: Any) -> list[tuple[str, Any]]:
    """Return each parameter of a model that names a file or a folder, with that path."""
    found: list[tuple[str, Any]] = []

    def note(name: str, path: Any) -> Any:
        found.append((name, path))
        return path

    _change_paths(clone(model), note)
    return found


def _files(jobs: list[Job]) -> dict[str, bytes]:
    named = {str(path) for job in jobs for name, path in named_paths(job.model) if name in _SENT}
    return {path: Path(path).read_bytes() for path in named if os.path.isfile(path)}


def _receive(model: Any, files: Mapping[str, bytes], folder: Path) -> None:
    """Write out the files that a model names, and point it at them."""

    def local(name: str, given: Any) -> Any:
        if str(given) not in files:
            return given
        path = folder / f"{list(files).index(str(given))}-{Path(given).name}"
        path.write_bytes(files[str(given)])
        return path

    _change_paths(model, local)


def _paths(jobs: list[Job], train: Data, tests: Mapping[str, Test], keep: Path) -> dict[int, Path]:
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
