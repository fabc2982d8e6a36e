"""Running joblib's jobs on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib

from crosslu.core.errors import InputError
from crosslu.core.optional import require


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
        options = {"client": cluster, "scatter": list(data), "wait_for_workers_timeout": 60}
        stack.enter_context(joblib.parallel_config("dask", n_jobs=-1, **options))
        backend = _backend()
        # joblib would keep the jobs here if it saw that the cluster has a single thread.
        count = backend.effective_n_jobs
        backend.effective_n_jobs = lambda n_jobs: max(2, count(n_jobs))
        yield


def is_on_dask() -> bool:
    """Tell whether jobs now go to workers that may share no disk with this process."""
    return "Dask" in type(_backend()).__name__ and joblib.effective_n_jobs(-1) > 1


def shared(value: Any) -> Any:
    """Return what to pass to each of several jobs in place of a large value.

    Dask starts a job where its arguments are, so a value on one worker would leave the rest idle.
    """
    if not is_on_dask():
        return value
    return _backend().client.scatter([value], broadcast=True, hash=False)[0]


def _backend() -> Any:
    return joblib.parallel.get_active_backend()[0]
