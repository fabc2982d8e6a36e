"""Running joblib's jobs on a Dask cluster."""

import asyncio
import pickle
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle
import joblib

from crosslu.core.errors import CrossluError, InputError
from crosslu.utils.optional import require

_WAIT = 60


@contextmanager
def on_dask(cluster: Any, *data: Any) -> Iterator[None]:
    """Run ``compare``, ``CRFCV`` and scikit-learn's searches inside the block on a cluster.

    Parameters
    ----------
    cluster : str or Client
        The scheduler's address, such as ``tcp://host:8786``, or a client of your own.
    *data
        The ``X`` and ``y`` of a search, to send once to each worker and not with each fit.
    """
    require("distributed", "Dask")
    from distributed import Client

    with ExitStack() as stack:
        if not isinstance(cluster, Client):
            if not (isinstance(cluster, str) and cluster):
                raise InputError(f"Wanted a scheduler's address or a Client, got {cluster!r}.")
            try:
                cluster = stack.enter_context(Client(cluster, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None
        options = {"client": _Sending(cluster), "scatter": data, "wait_for_workers_timeout": _WAIT}
        stack.enter_context(joblib.parallel_config("dask", n_jobs=-1, **options))
        _mend(_backend())
        try:
            yield
        except CrossluError:
            raise
        except Exception:
            check_scheduler()
            raise


def is_on_dask() -> bool:
    """Tell whether jobs now go to workers that may share no disk with this process."""
    return "Dask" in type(_backend()).__name__ and joblib.effective_n_jobs(-1) > 1


def check_scheduler() -> None:
    """Raise an error if the scheduler has gone, and with it whatever was running."""
    try:
        _backend().client.nthreads()
    except Exception as error:
        raise InputError(f"The Dask scheduler no longer answers: {error}") from None


def shared(value: Any) -> Any:
    """Return what to pass to each of several jobs in place of a large value."""
    if is_on_dask():
        from distributed import get_worker

        try:
            get_worker()  # A job that waited here for other workers could block them all.
        except ValueError:
            return _share(_backend().client, value)
    return value


def _share(client: Any, value: Any) -> Any:
    """Put a value on every worker, since Dask starts a job where its arguments are.

    It goes as a task, which the scheduler can run again. Scattered data dies with its worker.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        future = client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)
    try:
        client.wait_for_workers(1, _WAIT)
    except TimeoutError:
        raise InputError(f"The Dask cluster has had no worker for {_WAIT} seconds.") from None
    client.replicate([future])
    return future


class _Sending:
    """A client for joblib, under which no lost worker or unsendable job stops a search."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def scatter(self, values: Any, asynchronous: bool = False, **options: Any) -> Any:
        if asynchronous:  # An argument that nobody declared, such as a fold's rows, goes as it is.
            return asyncio.sleep(0)
        return [_share(self._client, value) for value in values]

    def submit(self, *arguments: Any, **options: Any) -> Any:
        try:
            return self._client.submit(*arguments, **options)
        except Exception as error:  # joblib would wait for this job for ever.
            reason = f"Cannot send a job to Dask: {error.__cause__ or error}"
            return self._client.submit(_fail, reason, pure=False)


def _mend(backend: Any) -> None:
    """Make joblib use a cluster of one thread, and notice a job that Dask has given up on."""
    count, submit = backend.effective_n_jobs, backend.submit

    def submit_and_watch(job: Any, callback: Any) -> Any:
        future = submit(job, callback)
        future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
        return future

    backend.effective_n_jobs = lambda n_jobs: max(2, count(n_jobs))
    backend.submit = submit_and_watch


def _fail(reason: str) -> None:
    raise InputError(reason)


def _backend() -> Any:
    return joblib.parallel.get_active_backend()[0]
