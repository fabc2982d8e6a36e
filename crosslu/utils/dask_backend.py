"""A joblib backend for Dask, under which no lost worker or unsendable job stops a search.

joblib's own scatters data, which dies with its worker, and waits for ever for a job that Dask has
given up on.
"""

import concurrent.futures
import io
import pickle
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

import cloudpickle
from distributed import Client, Future
from joblib import ParallelBackendBase

from crosslu.core.errors import InputError

_WAIT = 60
Outcome = Future | concurrent.futures.Future[object]


class DaskBackend(ParallelBackendBase):
    """Sends each job to the least busy worker, and each shared value to the cluster once.

    A shared value is a task, which the scheduler can run again. Those in ``data`` last as long as
    the backend does.
    """

    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, client: Client, data: Iterable[object]) -> None:
        super().__init__()
        self.client = client
        self._lasting = {id(value): value for value in data}
        self._shared = dict(self._lasting)
        self._sent: dict[int, Future] = {}
        self._running: dict[Outcome, str | None] = {}

    def share(self, value: object) -> None:
        """Keep a value out of the jobs of the next call that hold it."""
        self._shared[id(value)] = value

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        """Return the number of threads, but never one, for which joblib would work here."""
        if not self.client.nthreads():
            try:  # An adaptive cluster starts a worker when it has a task.
                self.client.submit(int, pure=False).result(_WAIT)
            except TimeoutError:
                message = f"The Dask cluster has had no worker for {_WAIT} seconds."
                raise InputError(message) from None
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Callable[[], object], callback: Callable[[Outcome], object]) -> Outcome:
        """Start a job. A failure to do so is the job's outcome, since no caller would hear it."""
        try:
            payload, values = self._pack(func)
            # Left to itself, Dask would start every job on the worker that has the values.
            threads, load = self.client.nthreads(), Counter(self._running.copy().values())
            worker = min(threads, key=lambda name: load[name] / threads[name], default=None)
            where = {"workers": [worker], "allow_other_workers": True} if worker else {}
            future = self.client.submit(_run, payload, *values, pure=False, **where)
        except Exception as error:
            failed: concurrent.futures.Future[object] = concurrent.futures.Future()
            failed.set_exception(InputError(f"Cannot send a job to Dask: {error}"))
            failed.add_done_callback(callback)
            return failed
        self._running[future] = worker
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Outcome) -> object:
        """Return the result of a finished job, or raise its error."""
        self._running.pop(out, None)
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        """Cancel the jobs that have not finished."""
        running, self._running = self._running, {}
        with suppress(Exception):  # The scheduler may be what has failed.
            self.client.cancel(list(running))

    def stop_call(self) -> None:
        """Let the cluster forget the values that were shared for this call."""
        self._shared = dict(self._lasting)
        self._sent = {key: sent for key, sent in self._sent.items() if key in self._lasting}

    def _pack(self, job: Callable[[], object]) -> tuple[bytes, list[Future]]:
        """Pickle a job with a number in the place of each shared value; return those too."""
        places: dict[int, int] = {}
        shared, file = self._shared, io.BytesIO()

        class Pickler(cloudpickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                return places.setdefault(id(value), len(places)) if id(value) in shared else None

        Pickler(file).dump(job)
        for key in places.keys() - self._sent.keys():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                payload = cloudpickle.dumps(shared[key])
                self._sent[key] = self.client.submit(pickle.loads, payload, pure=False)
        return file.getvalue(), [self._sent[key] for key in places]


def _run(payload: bytes, *values: object) -> object:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return values[place]

    return Unpickler(io.BytesIO(payload)).load()()
