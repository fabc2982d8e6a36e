"""Many fits through joblib, with each result kept as soon as it is there."""

import pickle
import signal
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import joblib
import numpy as np
from sklearn.base import clone

from crosslu.core.errors import CrossluError
from crosslu.core.protocols import Model
from crosslu.evaluation.parameter_files import files_to_send, receive
from crosslu.evaluation.run_cache import fitted_once, keep_result, places_of
from crosslu.evaluation.runs import Data, Fitted, Fold, Logs, Run, Test, measure, timed_fit
from crosslu.evaluation.warm_up import warm_up
from crosslu.utils.dask import check_scheduler, is_on_dask, shared
from crosslu.utils.files import PathLike, user_path
from crosslu.utils.progress import task

CROSS_VALIDATION = "cross-validation"
Result = dict[str, Run] | str
"""What ``measure`` returns, or why it failed."""

_Inputs = tuple[Data, Mapping[str, Test], Logs | None, dict[str, bytes]]


@dataclass(frozen=True)
class Job:
    """An unfitted model, to be fitted to the first ``n_rows`` training rows, by default all.

    With ``fold``, it is fitted and tested on those training rows.
    """

    model: Model
    fold: Fold | None = None
    n_rows: int | None = None


def run_jobs(
    jobs: list[Job],
    train: Data,
    tests: Mapping[str, Test],
    n_jobs: int | None,
    keep: PathLike | None,
    logs: Logs | None = None,
) -> list[Result]:
    """Return the result of each job."""
    keys = [(job.model, job.fold, job.n_rows) for job in jobs]
    paths = places_of(keys, train, tests, logs, user_path(keep)) if keep else {}
    results: dict[int, Result] = {}
    for number, (path, _) in paths.items():
        with suppress(Exception):  # Missing, or from other versions of the libraries.
            results[number] = pickle.loads(path.read_bytes())
    is_remote = is_on_dask()
    model_paths = {} if is_remote else {number: places.model for number, places in paths.items()}
    packed: list[Job | bytes] = list(jobs)
    data: _Inputs | np.ndarray = (
        train,
        tests,
        logs,
        files_to_send(job.model for job in jobs) if is_remote else {},
    )
    if len(results) < len(jobs) and (is_remote or joblib.effective_n_jobs(n_jobs) > 1):
        # joblib sends one array only once: through shared memory, or scattered over a cluster.
        data = np.frombuffer(cloudpickle.dumps(data), np.uint8)
        for number in set(range(len(jobs))) - results.keys():
            try:
                packed[number] = cloudpickle.dumps(jobs[number])
            except Exception as error:
                results[number] = _reason(error)

    def attempt(numbers: list[int]) -> str:
        """Run the jobs that have no result, and return what broke the workers if anything did."""
        try:
            sent, work = shared(data), joblib.delayed(_work)
            parallel = joblib.Parallel(
                n_jobs,
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch="all" if is_remote else "2*n_jobs",
            )
            with _workers_ignoring_interrupts():
                done = parallel(
                    work(k, packed[k], sent, is_remote, model_paths.get(k))
                    for k in numbers
                    if k not in results
                )
            for number, result in done:
                results[number] = result
                is_kept = number in paths and not isinstance(result, str)
                if is_kept and not keep_result(result, paths[number].result):
                    paths.clear()
                advance()
        except Exception as error:
            is_passing = is_remote or isinstance(error, (BrokenExecutor, pickle.PicklingError))
            if not is_passing or isinstance(error, CrossluError):
                raise
            if is_remote:
                check_scheduler()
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


@contextmanager
def _workers_ignoring_interrupts() -> Iterator[None]:
    """Start processes that leave Ctrl-C to this one, which stops them without their tracebacks."""
    with ExitStack() as stack:
        with suppress(ValueError):  # Only the main thread may handle signals.
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def _work(
    number: int, sent: Job | bytes, data: _Inputs | np.ndarray, is_remote: bool, kept: Path | None
) -> tuple[int, Result]:
    job = sent if isinstance(sent, Job) else pickle.loads(sent)
    train, tests, logs, files = pickle.loads(data.data) if isinstance(data, np.ndarray) else data
    train = train[0][: job.n_rows], train[1][: job.n_rows]
    if job.fold is not None:
        X, y = train
        train, test = (([X[row] for row in rows], [y[row] for row in rows]) for rows in job.fold)
        tests = {CROSS_VALIDATION: test}
    with ExitStack() as stack:

        def fit() -> Fitted:
            model = clone(job.model)
            if is_remote:
                receive(model, files, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            return timed_fit(model, train, tests, logs)

        try:
            warm_up(job.model)
            return number, measure(*fitted_once(fit, kept), tests)
        except Exception as error:
            return number, _reason(error)


def _reason(error: BaseException) -> str:
    text = str(error).strip()
    if "Traceback (most recent call last)" in text:  # A search tells of its fits' errors so.
        text = text.rpartition("\n")[2]
    text = " ".join(text.split())[:500]
    return text if isinstance(error, CrossluError) else f"{type(error).__name__}: {text}"
