"""Several models, fitted to one training set and scored on several test sets."""

import os
import pickle
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import joblib
from sklearn.base import clone
from tabulate import tabulate

from crosslu import __version__
from crosslu.core.checks import as_frames, as_rows, check_scheme
from crosslu.core.errors import InputError
from crosslu.core.progress import task
from crosslu.evaluation.metrics import (
    both_have_intents,
    frame_accuracy,
    intent_accuracy,
    slot_f1,
    token_accuracy,
)

Scores = dict[str, float]


@dataclass(frozen=True)
class Run:
    """One model, fitted with one seed and scored on one test set.

    ``seed`` is ``None`` for a model that has no ``random_state``, which is fitted once.
    """

    model: str
    test: str
    seed: int | None
    scores: Scores
    fit_seconds: float
    test_seconds: float


@dataclass(frozen=True)
class Comparison:
    """The result of ``compare``. It prints as a table."""

    runs: list[Run]

    def scores(self, model: str, test: str, metric: str = "slot_f1") -> list[float]:
        """Return a score for each seed."""
        found = [r.scores for r in self.runs if (r.model, r.test) == (model, test)]
        if not found or metric not in found[0]:
            raise InputError(f"The comparison has no {metric} of {model!r} on {test!r}.")
        return [scores[metric] for scores in found]

    def mean(self, model: str, test: str, metric: str = "slot_f1") -> float:
        """Return a score's mean over the seeds."""
        return statistics.fmean(self.scores(model, test, metric))

    def to_dict(self) -> dict[str, Any]:
        """Return the runs, ready for ``json.dumps``."""
        return asdict(self)

    def __str__(self) -> str:
        metrics = list(dict.fromkeys(metric for run in self.runs for metric in run.scores))
        groups: dict[tuple[str, str], list[Run]] = {}
        for run in self.runs:
            groups.setdefault((run.model, run.test), []).append(run)
        rows = [
            [
                *names,
                *(spread([r.scores[m] for r in runs if m in r.scores]) for m in metrics),
                f"{statistics.fmean(r.fit_seconds for r in runs):.1f}",
                f"{statistics.fmean(r.test_seconds for r in runs):.2f}",
            ]
            for names, runs in groups.items()
        ]
        header = ["model", "test", *metrics, "fit, s", "test, s"]
        return tabulate(rows, header, disable_numparse=True)


def spread(values: list[float], digits: int = 4) -> str:
    """Return the mean and, of several values, the standard deviation."""
    if not values:
        return "-"
    mean = f"{statistics.fmean(values):.{digits}f}"
    return mean if len(values) == 1 else f"{mean} ± {statistics.stdev(values):.{digits}f}"


def compare(
    models: Mapping[str, Any],
    train: tuple[Any, Any],
    tests: Mapping[str, tuple[Any, Any] | Callable[[Any], Scores]],
    seeds: Iterable[int] = (0,),
    *,
    n_jobs: int | None = None,
    keep: str | PathLike[str] | None = None,
) -> Comparison:
    """Fit a clone of each model with each seed, and score it on each test set.

    Parameters
    ----------
    models : dict of str to estimator
    train : (X, y)
    tests : dict of str to (X, y)
        In place of a data set, a function may take the fitted model and return scores by name.
    seeds : iterable of int, default=(0,)
        Given to every ``random_state`` in a model.
    n_jobs : int, optional
        Fits to run at once, through joblib.
    keep : folder, optional
        Where finished runs are kept, by data and parameters, so that a second call resumes.
    """
    for name, given in (("models", models), ("tests", tests)):
        if not isinstance(given, Mapping) or not given:
            raise InputError(f"{name} must be a dict by name, and not empty.")
    seeds = list(map(int, seeds)) if isinstance(seeds, Iterable) else []
    if not seeds:
        raise InputError("seeds must be a list of numbers such as [0, 1, 2].")
    data = (
        _data_set("train", train),
        {n: t if callable(t) else _data_set(n, t) for n, t in tests.items()},
    )
    jobs = []
    for name, model in models.items():
        random = [key for key in model.get_params() if key.rpartition("__")[2] == "random_state"]
        for seed in seeds if random else [None]:
            jobs.append((name, seed, clone(model).set_params(**dict.fromkeys(random, seed))))
    run = joblib.Memory(keep, verbose=0).cache(_run, ignore=["data"])
    try:
        key = joblib.hash((__version__, data)) if keep else None
    except pickle.PicklingError:
        raise InputError(
            "With keep, a test function must be defined with def, not lambda."
        ) from None
    runs = []
    with task("Comparing", len(jobs)) as advance:
        parallel = joblib.Parallel(n_jobs, return_as="generator")
        results = parallel(
            joblib.delayed(run)(m, data, [key, *_file_stamps(m)]) for _, _, m in jobs
        )
        for (name, seed, _), result in zip(jobs, results, strict=True):
            runs += [Run(name, test, seed, *figures) for test, figures in result.items()]
            advance()
    return Comparison(runs)


def _data_set(name: str, given: Any) -> tuple[list[Any], list[Any]]:
    if not isinstance(given, (tuple, list)) or len(given) != 2:
        raise InputError(f"The data set {name!r} must be a pair (X, y).")
    X, y = as_rows(given[0], f"X of {name!r}"), as_rows(given[1], f"y of {name!r}")
    if len(X) != len(y) or not X:
        raise InputError(f"The data set {name!r} has {len(X)} utterances and {len(y)} label rows.")
    return X, y


def _file_stamps(value: Any) -> Iterator[tuple[int, int]]:
    """Yield the size and time of each file that a parameter names, at any depth."""
    if isinstance(value, (str, PathLike)):
        if os.path.isfile(value):
            yield os.stat(value).st_size, os.stat(value).st_mtime_ns
    elif hasattr(value, "get_params") or isinstance(value, dict):
        yield from _file_stamps(
            list((value if isinstance(value, dict) else value.get_params(deep=False)).values())
        )
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _file_stamps(item)


def _run(model: Any, data: Any, key: Any) -> dict[str, tuple[Scores, float, float]]:
    """``key`` stands in the cache for the data, and for the files that the model names."""
    train, tests = data
    start = time.perf_counter()
    model.fit(*train)
    fit_seconds, results = time.perf_counter() - start, {}
    for name, test in tests.items():
        start = time.perf_counter()
        answer = test(model) if callable(test) else model.predict(test[0])
        seconds = time.perf_counter() - start
        if callable(test) and not isinstance(answer, Mapping):
            raise InputError(f"The test {name!r} must return a dict of scores, got {answer!r:.60}.")
        results[name] = answer if callable(test) else _scores(test[1], answer), fit_seconds, seconds
    return results


def _scores(y_true: Any, y_pred: Any) -> Scores:
    gold, predicted = as_frames(y_true), as_frames(y_pred)
    metrics: list[Callable[..., float]] = [slot_f1 if check_scheme(gold) else token_accuracy]
    if both_have_intents(gold, predicted):
        metrics += [intent_accuracy, frame_accuracy]
    return {metric.__name__: metric(gold, predicted) for metric in metrics}
