"""Steps of a fit that a search would repeat for each of its candidates."""

import inspect
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

import joblib

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.utils.digests import digest

_MOST_BYTES = 768 << 20  # For each kind of step. The first folds stay: a search visits all in turn.
_BYTES_OF_A_TOKEN = 100


class _Store:
    def __init__(self) -> None:
        self.results: dict[Hashable, Any] = {}
        self.sizes: Counter[str] = Counter()


_stores: WeakKeyDictionary[joblib.Parallel, _Store] = WeakKeyDictionary()


def once_in_a_search[T](
    step: str,
    compute: Callable[[], T],
    settings: object,
    rows: Sequence[Utterance],
    frames: Sequence[Frame] = (),
    size: Callable[[T], int] = lambda _: 0,
) -> T:
    """Return ``compute()``, or its result for an earlier candidate of the running search.

    It may depend only on ``settings``, ``rows`` and ``frames``, and nobody may change the result.
    ``size`` gives the bytes of one that is much larger than its rows. All is let go when the search
    ends, so a file or a service that changes between searches is read again.
    """
    store = _running_store()
    if store is None or not (of_settings := digest((settings, getattr(rows, "splitter", None)))):
        return compute()
    key = (
        step,
        of_settings,
        tuple(rows),
        tuple((f.tags, f.intent, f.weight, f.group) for f in frames),
    )
    if (found := store.results.get(key)) is not None:
        return found
    result = compute()
    needed = size(result) + _BYTES_OF_A_TOKEN * sum(map(len, rows))
    if store.sizes[step] + needed <= _MOST_BYTES:
        store.sizes[step] += needed
        store.results[key] = result
    return result


def is_in_a_job() -> bool:
    """Tell whether scikit-learn runs this as one of many jobs, such as the folds of a search."""
    return any(f.f_globals.get("__name__") == "sklearn.utils.parallel" for f in _callers())


def _running_store() -> _Store | None:
    """Return the store of the search that runs its candidates in this thread, if there is one."""
    jobs = None
    for frame in _callers():
        if frame.f_globals.get("__name__", "").startswith("sklearn."):
            owner = frame.f_locals.get("self")
            if isinstance(owner, joblib.Parallel):
                jobs = owner
            elif jobs is not None and hasattr(owner, "refit"):
                return _stores.setdefault(jobs, _Store())
    return None


def _callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None and (frame := frame.f_back) is not None:
        yield frame
