"""Training on clean and augmented rows together."""

import math
from collections import defaultdict
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.languages import base_language
from crosslu.core.parameters import as_list, check_estimator, check_number
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames, as_rows
from crosslu.tagger.base import BaseTagger, parts_of
from crosslu.tagger.inference import nbest, splitter_of, unwrap
from crosslu.text.inputs import check_training

_ROWS_FOR_VARIANTS = 1000  # Enough to tell which words are function words.


class MultiStyle(BaseTagger):
    """Fits an estimator to the clean rows and to augmented copies of them (He et al. 2013).

    The copies are made inside ``fit``, so a cross-validation around it never tests on the source
    of a training row. Each copy has its source's weight, and shares a group with it.

    Parameters
    ----------
    estimator : tagger or Pipeline
        May hold a ``CRFCV``, but no stock search: put that outside.
    augmenter : augmenter or list of augmenters
    ratio : float, default=1.0
        The share of the rows that each augmenter is given. Above 1, it is given all, and its rows
        weigh that much more.
    keep_clean : bool, default=True
        Labelled rows in a language that an augmenter translates into are always kept.
    random_state : int, RandomState or None, default=0
        Draws the share. With one seed, a larger share contains a smaller one.
    target_weight : float or "auto", default="auto"
        Multiplies the weight of labelled rows in a language that an augmenter translates into.
        "auto" is the square root of how many times the translations outweigh them, from 1 up.

    Attributes
    ----------
    estimator_ : the fitted estimator
    reports_ : list of AugmentationReport
        One for each augmenter.
    target_weights_ : dict of str to float
        By language.
    """

    def __init__(
        self,
        estimator: Any,
        augmenter: Any,
        ratio: float = 1.0,
        keep_clean: bool = True,
        random_state: Any = 0,
        target_weight: float | str = "auto",
    ) -> None:
        self.estimator = estimator
        self.augmenter = augmenter
        self.ratio = ratio
        self.keep_clean = keep_clean
        self.random_state = random_state
        self.target_weight = target_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Augment, then fit a clone of the estimator, which gets any ``X_val`` and ``y_val``."""
        augmenters = self._check_parameters()
        utterances, labels = check_training(X, y, sample_weight)
        taken = {frame.group for frame in labels.frames}
        free = (group for group in range(len(utterances) + len(taken)) if group not in taken)
        frames = [
            f if f.group is not None else Frame(f.tags, f.intent, f.weight, next(free))
            for f in labels.frames
        ]
        X_all: list[Utterance] = []
        y_all: list[Frame] = []
        random, reports = check_random_state(self.random_state), []
        targets = {
            base_language(code)
            for augmenter in augmenters
            for code in as_list(getattr(augmenter, "target", []))
            if isinstance(code, str)
        }
        native = [base_language(u.lang) if u.lang else None for u in utterances]
        native = [lang if lang in targets else None for lang in native]
        if all(native):  # Each augmenter then names its source, or says what is wrong.
            native = [None] * len(native)
        counted = np.flatnonzero([f.weight and not n for f, n in zip(frames, native, strict=True)])
        stated = {utterances[row].lang or "" for row in counted} - {""}
        for augmenter in augmenters if self.ratio and len(counted) else []:
            rows = np.sort(random.permutation(counted)[: max(1, round(self.ratio * len(counted)))])
            drawn = [utterances[row] for row in rows]
            if len(stated) == 1 and getattr(augmenter, "source", None) is None:
                # The language may be stated only on rows that were not drawn.
                drawn = [u if u.lang else replace(u, lang=min(stated)) for u in drawn]
            if getattr(augmenter, "n_variants", 1) is None and len(counted) >= _ROWS_FOR_VARIANTS:
                augmenter = copy(augmenter)
                augmenter.n_variants = 2
            new = augmenter.augment(drawn, [frames[row] for row in rows])
            X_new = as_rows(new.X, "The augmenter's X")
            X_new, checked = (
                check_training(X_new, new.y) if X_new else ([], replace(labels, frames=[]))
            )
            X_all += X_new
            for frame, row in zip(checked.frames, new.source, strict=True):
                source = frames[rows[row]]
                weight = source.weight * max(1, self.ratio)
                y_all.append(Frame(frame.tags, frame.intent, weight, source.group))
            reports.append(new.report)
        factors = self._target_weights(native, frames, X_all, y_all)
        clean = [row for row, lang in enumerate(native) if lang or self.keep_clean]
        X_all[:0] = [utterances[row] for row in clean]
        y_all[:0] = [
            replace(frames[r], weight=frames[r].weight * factors[n])
            if (n := native[r])
            else frames[r]
            for r in clean
        ]
        if not X_all:
            detail = "; ".join(map(str, reports)) or "ratio is 0"
            raise InputError(f"No rows are left to train on ({detail}): use keep_clean=True.")
        self.estimator_ = clone(self.estimator).fit(X_all, y_all, **fit_params)
        self.reports_, self.target_weights_ = reports, factors
        self.splitter_ = splitter_of(self.estimator_)
        self._remember(labels, has_intents=unwrap(self.estimator_)[1].has_intents_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the estimator's marginals."""
        utterances = self._utterances(X)
        return self.estimator_.predict_proba(utterances)

    @property
    def classes_(self) -> list[str]:
        """The labels."""
        self._check_fitted()
        return unwrap(self.estimator_)[1].classes_

    def _decode(self, X: Any) -> list[Frame]:
        return as_frames(self.estimator_.predict(self._utterances(X)))

    def _hypotheses(self, X: Any, n: int) -> list[list[Hypothesis]]:
        return nbest(self.estimator_, self._utterances(X), n)

    def _target_weights(
        self,
        native: list[str | None],
        frames: list[Frame],
        X_new: list[Utterance],
        y_new: list[Frame],
    ) -> dict[str, float]:
        own: defaultdict[str, float] = defaultdict(float)
        made: defaultdict[str | None, float] = defaultdict(float)
        for lang, frame in zip(native, frames, strict=True):
            if lang:
                own[lang] += frame.weight
        if self.target_weight != "auto":
            return dict.fromkeys(own, float(self.target_weight))
        for utterance, frame in zip(X_new, y_new, strict=True) if own else ():
            made[utterance.lang and base_language(utterance.lang)] += frame.weight
        return {lang: max(1.0, made[lang] / (n or math.inf)) ** 0.5 for lang, n in own.items()}

    def _check_parameters(self) -> list[Any]:
        check_estimator(self.estimator)
        check_number("ratio", self.ratio, 0)
        if self.target_weight != "auto":
            check_number("target_weight", self.target_weight, 0)
        for part in parts_of(self.estimator):
            if hasattr(part, "param_grid") or hasattr(part, "param_distributions"):
                name = type(part).__name__
                raise InputError(
                    f"A {name} inside MultiStyle would test on the sources of its training rows. "
                    f"Put it outside, as in {name}(MultiStyle(...), ...), or use CRFCV inside."
                )
        augmenters = as_list(self.augmenter)
        for augmenter in augmenters:
            if not hasattr(augmenter, "augment"):
                raise InputError(f"Wanted an augmenter such as RoundTrip(...), got {augmenter!r}.")
        return augmenters
