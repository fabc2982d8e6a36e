"""Several models, fitted to one training set and scored on several test sets."""

import statistics
import warnings
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import replace
from functools import partial
from os import PathLike

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator

import crosslu as cl
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.parameters import check_choice, check_estimator
from crosslu.core.protocols import Annotations, Model, Texts
from crosslu.core.validation import as_rows, check_labels
from crosslu.evaluation.comparison import Comparison
from crosslu.evaluation.intervals import ratio
from crosslu.evaluation.jobs import CROSS_VALIDATION, Job, run_jobs
from crosslu.evaluation.learning_curve import learning_curve, with_labelled
from crosslu.evaluation.perturbations import perturbed
from crosslu.evaluation.runs import Data, Logs, Row, Run, Scores, Test, evenly, takes_logs
from crosslu.evaluation.scoreboard import TestRows
from crosslu.metrics.confidence_report import ConfidenceReport
from crosslu.metrics.frames import row_ratios
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.folds import UtteranceFolds, group_folds, split_groups
from crosslu.text.identity import content_of
from crosslu.utils.digests import digest


def compare(
    models: Mapping[str, Model],
    train: tuple[Texts, Annotations],
    tests: Mapping[str, tuple[Texts, Annotations] | Callable[[Model], Scores]] | None = None,
    seeds: Iterable[int] = (0,),
    *,
    cv: int | BaseCrossValidator | UtteranceFolds | None = None,
    baseline: str | None = None,
    n_jobs: int | None = None,
    keep: str | PathLike[str] | None = None,
    perturb: bool = False,
    labelled: tuple[Texts, Annotations] | None = None,
    unlabelled: Texts | None = None,
    lang: str | None = None,
) -> Comparison:
    """Fit a clone of each model with each seed, and score it on each test set.

    A model that fails is listed in ``failures``, with a warning, and the others go on.

    Parameters
    ----------
    models : dict of str to estimator
        Unfitted models by name. Pipelines and searches serve too.
    train : (X, y)
        The training set.
    tests : dict of str to (X, y), optional
        Test sets by name. A function that takes the fitted model and returns scores also serves.
    seeds : iterable of int, default=(0,)
        Given to every ``random_state`` in a model.
    cv : int or splitter, optional
        Adds the test "cross-validation", of each training row by a model that has seen neither it
        nor a copy. Without ``tests``, it is 5 by default.
    baseline : str, optional
        The model that the others are tested against. By default the first.
    n_jobs : int, optional
        Fits to run at once, through joblib.
    keep : folder, optional
        Where finished runs are kept, by data and parameters, so that a second call resumes.
        They are pickles: use no folder that others can write to.
    perturb : bool, default=False
        Also score each test set as people might type it: in capitals, with an emoji, with a typo
        and so on. Each change is a test of its own, named as in "dev, capitals".
    labelled : (X, y), optional
        Labelled rows in the target language, which join the training set. The model that is best
        on the first test is also fitted with none, an eighth, a quarter and half of them, for
        ``plot_learning``.
    unlabelled : sequence of str, token lists or Utterance, optional
        Logs for each ``SelfTraining``. Texts that are also test rows are left out of them.
    lang : str, optional
        The language of the logs that state none.

    Returns
    -------
    Comparison
        Every score, with its interval, its gain over the baseline and its cost.

    See Also
    --------
    on_dask : Runs the fits on a cluster.
    plot_scores : Draws the result.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests)
    >>> result.mean("crf", "new", "slot_f1")
    1.0
    """
    _check_names("models", models)
    for model in models.values():
        check_estimator(model)
    if tests is not None:
        _check_names("tests", tests)
    baseline = next(iter(models)) if baseline is None else baseline
    check_choice("baseline", baseline, models)
    seeds = list(dict.fromkeys(map(int, seeds))) if isinstance(seeds, Iterable) else []
    if not seeds:
        raise InputError("seeds must be a list of numbers such as [0, 1, 2].")
    data, added = _data_set("train", train), labelled and _data_set("labelled", labelled)
    X, y = data = with_labelled(data, added) if added else data
    logs = None if unlabelled is None else Logs(as_rows(unlabelled, "unlabelled"), lang)
    if logs and not any(map(takes_logs, models.values())):
        raise InputError("No model learns from unlabelled: add a SelfTraining.")
    sets = {n: t if callable(t) else _data_set(n, t) for n, t in (tests or {}).items()}
    plain = [name for name, test in sets.items() if not callable(test)]
    if added and not plain:
        raise InputError("labelled needs a test set in its language: give one.")
    if perturb:
        sets = _with_perturbations(sets)
    contents = list(map(content_of, X))
    known = {content for content, frame in zip(contents, y, strict=True) if frame.weight}
    rows = {name: _test_rows(*test, known) for name, test in sets.items() if not callable(test)}
    folds = []
    if cv is not None or not sets:
        if CROSS_VALIDATION in sets:
            raise InputError(f"With cv, no test may be called {CROSS_VALIDATION!r}.")
        groups = split_groups(X, y)
        folds = group_folds(5 if cv is None else cv, groups, y)
        tested = np.concatenate([test for _, test in folds])
        langs = [getattr(X[row], "lang", None) for row in tested]
        rows[CROSS_VALIDATION] = TestRows([y[row] for row in tested], langs, groups[tested], [])

    labels, jobs = [], []
    for name, model in models.items():
        has_chance = bool(_random_parts(model))
        for seed in seeds if has_chance else [None]:
            for fold in [None] * bool(sets) + folds:
                labels.append((name, seed))
                jobs.append(Job(_seeded(model, seed), fold))
    parts: dict[tuple[str, str, int | None], list[Run]] = {}
    failures: dict[str, str] = {}
    run_all = partial(run_jobs, train=data, n_jobs=n_jobs, keep=keep, logs=logs)
    for (name, seed), result in zip(labels, run_all(jobs, tests=sets), strict=True):
        if isinstance(result, str):
            failures.setdefault(name, result)
            continue
        for test, run in result.items():
            parts.setdefault((name, test, seed), []).append(replace(run, model=name, seed=seed))
    for name, reason in failures.items():
        warnings.warn(f"The model {name!r} failed: {reason}", stacklevel=2)
    runs = [
        _scored(found, rows[test].y) if test in rows else found[0]
        for (name, test, _), found in parts.items()
        if name not in failures
    ]
    curve = []
    if added:
        seeded = {name: _seeded(model, seeds[0]) for name, model in models.items()}
        run_more = partial(run_all, tests={name: sets[name] for name in plain})
        curve = learning_curve(runs, seeded, data, len(added[0]), plain, run_more)
    return Comparison(runs, failures, baseline, rows, _noise_shares(models), curve)


def _check_names(what: str, given: object) -> None:
    if not (isinstance(given, Mapping) and given and all(isinstance(name, str) for name in given)):
        raise InputError(f"{what} must be a dict by name, and not empty.")


def _data_set(name: str, given: object) -> Data:
    if not isinstance(given, (tuple, list)) or len(given) != 2:
        raise InputError(f"The data set {name!r} must be a pair (X, y).")
    X = as_rows(given[0], f"X of {name!r}")
    # How many tokens a text has depends on the model, so any number of tags may be right.
    lengths = [
        len(row) if isinstance(row, Sized) and not isinstance(row, str) else None for row in X
    ]
    try:
        return X, check_labels(given[1], lengths).frames
    except InputError as error:
        raise InputError(f"In the data set {name!r}: {error}") from None


def _with_perturbations(sets: Mapping[str, Test]) -> dict[str, Test]:
    if all(map(callable, sets.values())):
        raise InputError("Perturbing needs a test set of labelled rows: give one.")
    found: dict[str, Test] = {}
    for name, test in sets.items():
        found[name] = test
        for change, (X, y) in ({} if callable(test) else perturbed(*test)).items():
            found[f"{name}, {change}"] = list(X), y
    return found


def _test_rows(X: list[Row], y: list[Frame], known: set[str]) -> TestRows:
    seen = [row for row, content in enumerate(map(content_of, X)) if content in known]
    langs = [getattr(row, "lang", None) for row in X]
    return TestRows(y, langs, split_groups(range(len(y)), y), seen)


def _random_parts(model: Model) -> list[BaseEstimator]:
    """Return the parts that take a seed, with the splitters that shuffle."""
    parts = list(parts_of(model))
    splitters = [p.cv for p in parts if hasattr(p, "cv") and getattr(p.cv, "shuffle", True)]
    return [part for part in parts + splitters if hasattr(part, "random_state")]


def _seeded(model: Model, seed: int | None) -> Model:
    model = clone(model)
    for part in _random_parts(model):
        part.random_state = seed
    return model


def _scored(folds: list[Run], y: list[Frame]) -> Run:
    """Join the runs on the folds of a test, and score them."""
    predictions: list[Frame] = []
    mistakes = []
    for fold in folds:
        mistakes += [m._replace(row=len(predictions) + m.row) for m in fold.mistakes]
        predictions += fold.predictions
    if all(fold.ratios.keys() == folds[0].ratios.keys() for fold in folds):
        ratios = {key: np.concatenate([f.ratios[key] for f in folds]) for key in folds[0].ratios}
    else:  # Some fold has no slots, or no intents.
        ratios = row_ratios(y, predictions)
    judged = [fold.confidences for fold in folds if fold.confidences]
    return replace(
        folds[0],
        scores={metric: ratio(parts) for metric, parts in ratios.items()},
        fit_seconds=statistics.fmean(fold.fit_seconds for fold in folds),
        test_seconds=sum(fold.test_seconds for fold in folds),
        predictions=predictions,
        ratios=ratios,
        mistakes=evenly(mistakes),
        confidences=ConfidenceReport.joined(judged) if judged else None,
    )


def _noise_shares(models: Mapping[str, Model]) -> list[dict[str, float]]:
    """Return each set of models that differ in nothing but the share of augmented rows."""
    families: dict[str, dict[str, float]] = {}
    for name, model in models.items():
        twin = clone(model)
        mixing = next((p for p in parts_of(twin) if isinstance(p, cl.MultiStyle)), None)
        if mixing is not None and isinstance(share := mixing.ratio, (int, float)):
            mixing.set_params(ratio=None)
            families.setdefault(digest(twin) or name, {})[name] = float(share)
    return [family for family in families.values() if len(family) > 1]
