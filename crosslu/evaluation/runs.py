"""Fitting one model and measuring it."""

import math
import pickle
import statistics
import time
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

import crosslu as cl
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.protocols import Model
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames
from crosslu.evaluation.confidences import judge
from crosslu.evaluation.curves import Curve, curves_of
from crosslu.metrics.confidence_report import ConfidenceReport
from crosslu.metrics.frames import row_ratios
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.inference import splitter_of, taggers_in
from crosslu.text.identity import origin_of
from crosslu.text.inputs import split_as_labelled
from crosslu.utils.cache import keeping_text

Scores = dict[str, float]
Row = str | Sequence[str] | Utterance
Data = tuple[list[Row], list[Frame]]
Fold = tuple[np.ndarray, np.ndarray]
Test = Data | Callable[[Model], Scores]
MOST_ERRORS = 300
"""For each model and test, the errors that a report lists."""

_COLUMNS = ("model", "test", "seeds", "rows", "failure")
_TIMED_CALLS, _TIMED_SECONDS = 20, 1.0


class Logs(NamedTuple):
    """Unlabelled texts, and the language of those that state none."""

    texts: list[Row]
    lang: str | None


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
        The median time of ``predict`` on one utterance, translation included.
    model_bytes : int or None
        The size of the model's pickle.
    predictions : list of Frame
    ratios : dict of str to array
        For each metric, each row's numerator and denominator.
    mistakes : list of Mistake
        Up to 300, spread evenly over the test set.
    curves : list of Curve
    confidences : ConfidenceReport or None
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
    confidences: ConfidenceReport | None = field(default=None, repr=False, compare=False)


def takes_logs(model: Model) -> bool:
    """Tell whether a model learns from unlabelled texts."""
    return any(isinstance(part, cl.SelfTraining) for part in parts_of(model))


class Fitted(NamedTuple):
    """A model after its fit, and what its runs on all tests share."""

    model: Model
    run: Run


def timed_fit(model: Model, train: Data, tests: Mapping[str, Test], logs: Logs | None) -> Fitted:
    """Fit a model. It learns from no log that is among the tests."""
    fit = model.fit
    if logs and takes_logs(model):
        tested = {
            origin_of(row) for test in tests.values() if not callable(test) for row in test[0]
        }
        unseen = [
            row for row in logs.texts if not isinstance(row, Sized) or origin_of(row) not in tested
        ]
        fit = partial(fit, unlabelled=unseen, lang=logs.lang)
    with keeping_text(True):
        _, fit_seconds = _timed(fit, *train)
    run = Run("", "", None, {}, fit_seconds, 0.0, None, _size(model), curves=curves_of(model))
    return Fitted(model, run)


def measure(model: Model, fitted: Run, tests: Mapping[str, Test]) -> dict[str, Run]:
    """Return a fitted model's run on each test. The caller knows their model and seed."""
    results = {}
    for name, test in tests.items():
        if not callable(test):
            results[name] = _predict(replace(fitted, test=name), model, *test)
            continue
        with keeping_text(True):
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
        results[name] = replace(fitted, test=name, scores=scores, test_seconds=seconds)
    return results


def wrong_rows(ratios: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the rows on which any metric is less than perfect."""
    return np.flatnonzero(np.any([parts[:, 0] < parts[:, 1] for parts in ratios.values()], axis=0))


def evenly[T](items: Sequence[T]) -> list[T]:
    """Return up to ``MOST_ERRORS`` items, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(len(items), MOST_ERRORS))
    return [items[place] for place in places.round().astype(int)]


def _predict(run: Run, model: Model, X: list[Row], y: list[Frame]) -> Run:
    if any(isinstance(row, str) for row in X):
        X = list(split_as_labelled(X, y, splitter_of(model)))
    with keeping_text(True):
        answer, seconds = _timed(model.predict, X)
        predictions = as_frames(answer)
        ratios = row_ratios(y, predictions)
        mistakes = _mistakes(model, X, evenly(wrong_rows(ratios).tolist()))
        confidences = judge(model, X, y)[1] if any(taggers_in(model)) else None
    return replace(
        run,
        test_seconds=seconds,
        latency_ms=_latency(model, X),
        predictions=predictions,
        ratios=ratios,
        mistakes=mistakes,
        confidences=confidences,
    )


def _mistakes(model: Model, X: list[Row], rows: list[int]) -> list[Mistake]:
    translating = next((t for t in taggers_in(model) if isinstance(t, cl.TranslateTest)), None)
    found = (
        translating.translations([X[row] for row in rows]) if translating else [None] * len(rows)
    )
    return [
        Mistake(row, _tokens(X[row]), *((pair[0].tokens, pair[1]) if pair else ()))
        for row, pair in zip(rows, found, strict=True)
    ]


def _latency(model: Model, X: list[Row]) -> float:
    times: list[float] = []
    with keeping_text(False):
        model.predict(X[:1])  # The cache may have spared the translator its start so far.
        for row in X[:: -(-len(X) // _TIMED_CALLS)]:
            if sum(times) < _TIMED_SECONDS:
                times.append(_timed(model.predict, [row])[1])
    return 1e3 * statistics.median(times)


def _tokens(row: Row) -> list[str]:
    """Return a row's words, or the positions of a row of features."""
    tokens = row.tokens if isinstance(row, Utterance) else row
    return [token if isinstance(token, str) else f"#{k}" for k, token in enumerate(tokens, 1)]


def _timed[T](function: Callable[..., T], *arguments: object) -> tuple[T, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def _size(model: Model) -> int | None:
    sizes: list[int] = []
    try:
        pickle.dump(
            model, SimpleNamespace(write=lambda part: sizes.append(memoryview(part).nbytes))
        )
    except pickle.PicklingError, AttributeError, TypeError:
        return None
    return sum(sizes)
