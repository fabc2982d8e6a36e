"""Many fits through joblib, with each result kept as soon as it is there."""

import inspect
import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
from sklearn.base import clone

from crosslu import __version__
from crosslu.base import parts_of
from crosslu.core.errors import CrossluError
from crosslu.core.parameters import as_list
from crosslu.core.progress import task
from crosslu.evaluation.cluster import is_on_dask
from crosslu.evaluation.runs import Data, Test, measure
from crosslu.io.files import replacing

CROSS_VALIDATION = "cross-validation"
Result = dict[str, dict[str, Any]] | str
"""What ``measure`` returns, or why it failed."""

_SENT = ("vectors", "template")  # The parameters whose files a worker needs.


@dataclass(frozen=True)
class Job:
    """An unfitted model. With ``fold``, it is fitted and tested on those training rows."""

    model: Any
    fold: tuple[np.ndarray, np.ndarray] | None = None


def run_jobs(
    jobs: list[Job], train: Data, tests: Mapping[str, Test], n_jobs: int | None, keep: Any
) -> list[Result]:
    """Return the result of each job."""
    paths = _paths(jobs, train, tests, Path(keep)) if keep else {}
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
                n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="all"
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
            return number, measure(model, train, tests)
        except Exception as error:
            return number, _reason(error)


def _reason(error: BaseException) -> str:
    text = " ".join(str(error).split())[:500]
    return text if isinstance(error, CrossluError) else f"{type(error).__name__}: {text}"


def _named_files(model: Any) -> Iterator[tuple[Any, str, Any]]:
    """Yield each part, parameter and value that names a file, also within a dict or a list."""
    for part in parts_of(model):
        for name, given in part.get_params(deep=False).items():
            values = given.values() if isinstance(given, Mapping) else as_list(given)
            for value in chain.from_iterable(map(as_list, values)):
                if isinstance(value, (str, os.PathLike)) and os.path.isfile(value):
                    yield part, name, value


def _files(jobs: list[Job]) -> dict[str, bytes]:
    named = {
        str(path) for job in jobs for _, name, path in _named_files(job.model) if name in _SENT
    }
    return {path: Path(path).read_bytes() for path in named}


def _receive(model: Any, files: Mapping[str, bytes], folder: Path) -> None:
    """Write out the files that a model names, and point it at them."""

    def local(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: local(item) for key, item in value.items()}
        if str(value) not in files:
            return value
        path = folder / f"{list(files).index(str(value))}-{Path(value).name}"
        path.write_bytes(files[str(value)])
        return path

    for part in parts_of(model) if files else ():
        params = part.get_params(deep=False)
        for name in set(_SENT).intersection(params):
            part.set_params(**{name: local(params[name])})


def _paths(jobs: list[Job], train: Data, tests: Mapping[str, Test], keep: Path) -> dict[int, Path]:
    """Name each result by all that it depends on. A job that cannot be hashed is not kept."""
    paths: dict[int, Path] = {}
    of_data = [digest(train), digest({name: _described(test) for name, test in tests.items()})]
    for number, job in enumerate(jobs):
        stats = [os.stat(path) for _, _, path in _named_files(job.model)]
        stamps = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        keys = [digest((__version__, job, stamps)), *of_data[: 1 if job.fold else 2]]
        if all(keys):
            paths[number] = keep / f"{joblib.hash(keys)}.pickle"
    return paths


def _described(test: Test) -> Any:
    if not callable(test):
        return test
    function = getattr(test, "func", test)
    with suppress(OSError, TypeError):
        return test, inspect.getsource(function if inspect.isroutine(function) else type(function))
    return test


def digest(value: Any) -> str:
    """Return a hash of a value, or nothing if it cannot be pickled."""
    try:
        return joblib.hash(value)
    except (pickle.PicklingError, AttributeError, TypeError, CrossluError):
        return ""
