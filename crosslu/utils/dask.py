"""Running joblib's jobs on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

import joblib

from crosslu.core.errors import CrossluError, InputError
from crosslu.utils.optional import require

if TYPE_CHECKING:
    from distributed import Client

    from crosslu.utils.dask_backend import DaskBackend

_backend: ContextVar[DaskBackend | None] = ContextVar("backend", default=None)


@contextmanager
def on_dask(cluster: str | Client, *data: object) -> Iterator[None]:
    """Run ``compare``, ``CRFCV`` and scikit-learn's searches inside the block on a cluster.

    Scores equal those of a serial run, and the fits of a lost worker run again. Workers need
    crosslu, but no shared disk. This needs the ``dask`` extra.

    Parameters
    ----------
    cluster : str or distributed.Client
        The scheduler's address, such as ``tcp://host:8786``, or a client of your own.
    *data : object
        The ``X`` and ``y`` of a search, to send once and not with each fit.

    Returns
    -------
    context manager
        For a ``with`` statement.

    See Also
    --------
    compare : Its ``n_jobs`` uses the cores of this machine, with no cluster.

    Examples
    --------
    >>> import crosslu as cl
    >>> from sklearn.model_selection import GridSearchCV
    >>> search = GridSearchCV(cl.JointTagger(), {"tagger__crf__c2": [0.1, 1]})
    >>> with cl.on_dask("tcp://scheduler:8786", X, y):  # doctest: +SKIP
    ...     search.fit(X, y)
    """
    require("distributed", "Dask")
    from distributed import Client

    from crosslu.utils.dask_backend import DaskBackend

    with ExitStack() as stack:
        if isinstance(cluster, Client):
            client = cluster
        elif not (isinstance(cluster, str) and cluster):
            raise InputError(f"Wanted a scheduler's address or a Client, got {cluster!r}.")
        else:
            try:
                client = stack.enter_context(Client(cluster, timeout=10, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None
        backend = DaskBackend(client, data)
        stack.enter_context(joblib.parallel_config(backend, n_jobs=-1))
        stack.callback(_backend.reset, _backend.set(backend))
        try:
            yield
        except CrossluError:
            raise
        except Exception:
            check_scheduler()
            raise


def is_on_dask() -> bool:
    """Tell whether jobs now go to workers that may share no disk with this process."""
    return _backend.get() is not None


def check_scheduler() -> None:
    """Raise an error if the scheduler has gone, and with it whatever was running."""
    try:
        if backend := _backend.get():
            backend.client.nthreads()
    except Exception as error:
        raise InputError(f"The Dask scheduler no longer answers: {error}") from None


def shared[T](value: T) -> T:
    """Return a large value, which a cluster will get only once for the next set of jobs."""
    if backend := _backend.get():
        backend.share(value)
    return value
