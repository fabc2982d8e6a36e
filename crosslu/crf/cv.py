"""The feature CRF with its L2 penalty chosen by cross-validation."""

import time
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import joblib
import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import check_scoring

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_number
from crosslu.core.validation import Labels
from crosslu.crf.estimator import CRF, TrainableCRF
from crosslu.crf.training import thread_map
from crosslu.crf.training_set import row_hashes
from crosslu.features.token_features import TokenFeatures
from crosslu.persist.registry import register
from crosslu.tagger.folds import group_folds, split_groups
from crosslu.tagger.scorer import Scorer
from crosslu.utils.dask import shared
from crosslu.utils.progress import show_progress, task


@register("CRFCV")
class CRFCV(TrainableCRF):
    """A ``CRF`` that picks ``c2`` by cross-validation, and is then fitted to all the data.

    The features are built once, each fold is prepared once, and each value begins from the
    weights of the next larger one. Rows with one ``Frame.group``, or with the same features, stay
    in one fold. The folds run through joblib, so ``on_dask`` spreads them over a cluster.

    Parameters
    ----------
    c2s : sequence of float, default=(0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
        The values to try.
    cv : int, splitter or iterable of (train, test) indices, default=5
        A splitter is given the groups. A training row whose group is being tested is left out.
    scoring : str or callable, optional
        A scorer, or a name that ``scorer`` takes. The default is ``score``.
    c1, margin, tie, constrain, n_jobs, min_freq, all_possible_states, all_possible_transitions
        As for ``CRF``.
    max_iterations, num_memories, epsilon, period, delta, verbose
        As for ``CRF``.

    Attributes
    ----------
    c2_ : float
        The value with the best mean score; the largest, of equals.
    cv_results_, best_params_, best_score_, best_index_, n_splits_
        As in ``GridSearchCV``.

    See Also
    --------
    CRF : With a fixed ``c2``.

    Examples
    --------
    >>> cities = ["oslo", "lima", "bern", "rome"]
    >>> X = [[{"word": "to"}, {"word": city, "after": "to"}] for city in cities]
    >>> CRFCV([0.1, 1.0], cv=2).fit(X, [["O", "B-city"]] * 4).c2_
    1.0
    """

    c2_: float
    cv_results_: dict[str, Any]
    best_params_: dict[str, float]
    best_score_: float
    best_index_: int
    n_splits_: int

    def __init__(
        self,
        c2s: Sequence[float] = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0),
        cv: Any = 5,
        *,
        scoring: Any = None,
        c1: float = 0.0,
        margin: float = 0.0,
        tie: float = 0.0,
        constrain: bool = True,
        n_jobs: int | None = None,
        min_freq: float | None = None,
        all_possible_states: bool = False,
        all_possible_transitions: bool = False,
        max_iterations: int | None = None,
        num_memories: int = 10,
        epsilon: float = 1e-5,
        period: int = 5,
        delta: float = 2e-4,
        verbose: bool = False,
    ) -> None:
        self.c2s = c2s
        self.cv = cv
        self.scoring = scoring
        self.c1 = c1
        self.margin = margin
        self.tie = tie
        self.constrain = constrain
        self.n_jobs = n_jobs
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # type: ignore[override]
        """Cross-validate every value, then fit the best."""
        if np.ndim(self.c2s) != 1 or len(self.c2s) == 0:
            raise InputError(f"c2s must be a list of penalties such as [0.1, 1], got {self.c2s!r}.")
        for c2 in self.c2s:
            check_number("Each of c2s", c2, 0)
        c2s = np.array(self.c2s, np.float64)
        features, labels = self._check_training(X, y, sample_weight)
        hashes = row_hashes(features, np.zeros(features.offsets[-1], np.int32)).tolist()
        groups = split_groups(features.utterances or hashes, labels.frames, hashes)
        folds = group_folds(self.cv, groups, labels.frames, ", or use CRF")
        results = np.empty((3, len(c2s), len(folds)))
        path = np.argsort(-c2s, kind="stable")
        walk, data = joblib.delayed(copy(self).set_params(cv=2)._walk), shared((features, labels))
        with show_progress(self.verbose), task("Cross-validating", len(folds) + 1) as advance:
            jobs = (walk(data, c2s[path], *rows, rows is folds[-1]) for rows in folds)
            for fold, (found, weights) in enumerate(joblib.Parallel(return_as="generator")(jobs)):
                results[:, path, fold], starts = found, weights
                advance()
            step = int(results[0].mean(axis=1)[path].argmax())
            best, trainer = int(path[step]), self._trainer(self._training_set(features, labels))
            with thread_map(self.n_jobs) as map_shards:
                fit = trainer.fit(self.c1, c2s[best], self._stopping(), starts[step], map_shards)
        self.cv_results_ = _tabulate(c2s, *results)
        self.c2_, self.best_index_, self.n_splits_ = float(c2s[best]), best, len(folds)
        self.best_params_, self.best_score_ = {"c2": self.c2_}, float(results[0, best].mean())
        return self._keep(fit, labels)._calibrated_as(self.chosen(), features, labels)

    def chosen(self) -> CRF:
        """Return an unfitted ``CRF`` with these settings and the best ``c2``."""
        self._check_fitted()
        own = self.get_params(deep=False)
        return CRF(c2=self.c2_, **{k: own[k] for k in own.keys() - {"c2s", "cv", "scoring"}})

    def _scorer(self) -> Any:
        return (
            Scorer(self.scoring)
            if isinstance(self.scoring, str)
            else check_scoring(self, self.scoring)
        )

    def _walk(
        self,
        data: tuple[TokenFeatures, Labels],
        c2s: np.ndarray,
        train: np.ndarray,
        test: np.ndarray,
        keeps_weights: bool,
    ) -> tuple[np.ndarray, list[Any]]:
        """Return a fold's score, fit time and score time for each value; and maybe its weights."""
        features, labels = data
        clock, weights, found, kept = time.perf_counter(), None, [], []
        part = replace(labels, frames=[labels.frames[row] for row in train])
        trainer = self._trainer(self._training_set(features[train], part))
        scorer, held_out = self._scorer(), (features[test], [labels.frames[row] for row in test])
        with thread_map(self.n_jobs) as map_shards:
            for c2 in c2s:
                fit = trainer.fit(self.c1, c2, self._stopping(), weights, map_shards)
                weights, fitted = fit.weights, time.perf_counter()
                score = scorer(copy(self)._keep(fit, labels), *held_out)
                found.append((score, fitted - clock, time.perf_counter() - fitted))
                kept += [weights] * keeps_weights
                clock = time.perf_counter()
        return np.transpose(found), kept


def _tabulate(
    c2s: np.ndarray, scores: np.ndarray, fit_times: np.ndarray, score_times: np.ndarray
) -> dict[str, Any]:
    table: dict[str, Any] = {"param_c2": c2s, "params": [{"c2": c2} for c2 in c2s.tolist()]}
    table |= {f"split{fold}_test_score": column.copy() for fold, column in enumerate(scores.T)}
    for name, values in (
        ("test_score", scores),
        ("fit_time", fit_times),
        ("score_time", score_times),
    ):
        table[f"mean_{name}"], table[f"std_{name}"] = values.mean(axis=1), values.std(axis=1)
    table["rank_test_score"] = rankdata(-scores.mean(axis=1), method="min").astype(np.int32)
    return table
