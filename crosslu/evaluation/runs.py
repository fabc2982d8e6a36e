"""Fitting one model and measuring it."""

import math
import pickle
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.validation import as_frames
from crosslu.evaluation.curves import Curve, curves_of
from crosslu.metrics.frames import row_ratios
from crosslu.tagger.inference import splitter_of, taggers_in
from crosslu.text.inputs import split_as_labelled

Scores = dict[str, float]
Data = tuple[list[Any], list[Frame]]
Test = Data | Callable[[Any], Scores]
MOST_ERRORS = 300
"""For each model and test, the errors that a report lists."""

_COLUMNS = ("model", "test", "seeds", "rows", "failure")
_TIMED_CALLS, _TIMED_SECONDS = 20, 1.0


class Mistake(NamedTuple):
    """A test row that a model got wrong. ``links`` go from its translation's tokens to its own."""

    row: int
    tokens: Sequence[str]
    translation: Sequence[str] = ()
    links: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True)
class Run:
    """One model, fitted with one seed and scored on one test set.

    Attributes
    ----------
    seed : int or None
        ``None`` for a model that has no ``random_state``, which is fitted once.
    latency_ms : float or None
        The median time of ``predict`` on one utterance, with its translation cached.
    model_bytes : int or None
        The size of the model's pickle.
    predictions : list of Frame
    ratios : dict of str to array
        For each metric, each row's numerator and denominator.
    mistakes : list of Mistake
        Up to 300, spread evenly over the test set.
    curves : list of Curve
    """

    model: str
    test: str
    seed: int | None
    scores: Scores
    fit_seconds: float
    test_seconds: float
    latency_ms: float | None = None
    model_bytes: int | None = None
    predictions: list[Frame] = field(default_factory=list, repr=False, compare=False)
    ratios: dict[str, np.ndarray] = field(default_factory=dict, repr=False, compare=False)
    mistakes: list[Mistake] = field(default_factory=list, repr=False, compare=False)
    curves: list[Curve] = field(default_factory=list, repr=False, compare=False)


def measure(model: Any, train: Data, tests: Mapping[str, Test]) -> dict[str, dict[str, Any]]:
    """Fit a model, and return for each test the fields of a ``Run`` that need it."""
    _, fit_seconds = _timed(model.fit, *train)
    shared = {"fit_seconds": fit_seconds, "model_bytes": _size(model), "curves": curves_of(model)}
    results = {}
    for name, test in tests.items():
        if not callable(test):
            results[name] = shared | _predict(model, *test)
            continue
        scores, seconds = _timed(test, model)
        if not isinstance(scores, Mapping):
            raise InputError(f"The test {name!r} must return a dict of scores, got {scores!r:.60}.")
        scores = {str(metric): float(score) for metric, score in scores.items()}
        for metric, score in scores.items():
            if metric in _COLUMNS or not math.isfinite(score):
                raise InputError(
                    f"The test {name!r} gave {metric} = {score}: a score must be finite, and not "
                    f"be called {', '.join(_COLUMNS)}."
                )
        results[name] = shared | {"scores": scores, "test_seconds": seconds}
    return results


def wrong_rows(ratios: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the rows on which any metric is less than perfect."""
    return np.flatnonzero(np.any([parts[:, 0] < parts[:, 1] for parts in ratios.values()], axis=0))


def evenly(items: Any) -> list[Any]:
    """Return up to ``MOST_ERRORS`` items, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(len(items), MOST_ERRORS))
    return [items[place] for place in places.round().astype(int)]


def _predict(model: Any, X: list[Any], y: list[Frame]) -> dict[str, Any]:
    if any(isinstance(row, str) for row in X):
        X = split_as_labelled(X, y, splitter_of(model))
    answer, seconds = _timed(model.predict, X)
    predictions = as_frames(answer)
    rows = list(map(int, evenly(wrong_rows(row_ratios(y, predictions)))))
    translating = next((t for t in taggers_in(model) if hasattr(t, "translations")), None)
    found = (
        translating.translations([X[row] for row in rows]) if translating else [None] * len(rows)
    )
    mistakes = [
        Mistake(row, _tokens(X[row]), *((pair[0].tokens, pair[1]) if pair else ()))
        for row, pair in zip(rows, found, strict=True)
    ]
    times: list[float] = []
    for row in X[:: -(-len(X) // _TIMED_CALLS)]:
        if sum(times) < _TIMED_SECONDS:
            times.append(_timed(model.predict, [row])[1])
    latency = 1e3 * statistics.median(times)
    return {
        "predictions": predictions,
        "mistakes": mistakes,
        "test_seconds": seconds,
        "latency_ms": latency,
    }


def _tokens(row: Any) -> list[str]:
    """Return a row's words, or the positions of a row of features."""
    tokens = getattr(row, "tokens", row)
    return [token if isinstance(token, str) else f"#{k}" for k, token in enumerate(tokens, 1)]


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def _size(model: Any) -> int | None:
    sizes: list[int] = []
    try:
        pickle.dump(
            model, SimpleNamespace(write=lambda part: sizes.append(memoryview(part).nbytes))
        )
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return sum(sizes)
