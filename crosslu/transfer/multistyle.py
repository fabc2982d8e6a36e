"""Training on clean and augmented rows together."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from crosslu.augment.augmentation import AugmentationReport
from crosslu.augment.base import Augmenter, as_augmenter
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, unchecked_frame
from crosslu.core.languages import base_language
from crosslu.core.parameters import as_list, check_estimator, check_number
from crosslu.core.protocols import AnyAugmenter, Model
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_rows
from crosslu.persist.registry import register
from crosslu.tagger.calibration.calibration import UNSTATED, Calibration
from crosslu.tagger.calibration.foreign import TRANSLATED_TRAINING, for_other_languages
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.reuse import once_in_a_search
from crosslu.tagger.wrapper import Wrapper
from crosslu.text.inputs import Batch, check_training, like, splitter_in


@register("MultiStyle")
class MultiStyle(Wrapper):
    """Fits an estimator to the clean rows and to augmented copies of them (He et al. 2013).

    The copies are made inside ``fit``, so a cross-validation around it never tests on the source
    of a training row. Each copy has its source's weight, and shares a group with it.

    Parameters
    ----------
    estimator : tagger or Pipeline
        May hold a ``CRFCV``, but no stock search: put that outside.
    augmenter : Augmenter or list of Augmenter
        What makes the copies.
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
    estimator_ : estimator
        The fitted clone.
    reports_ : list of AugmentationReport
        One for each augmenter.
    target_weights_ : dict of str to float
        By language.

    See Also
    --------
    Translate, RoundTrip, SpeechNoise : The augmenters.
    make_ported : Ready combinations.

    Examples
    --------
    >>> import crosslu as cl
    >>> model = cl.MultiStyle(cl.JointTagger(), cl.SpeechNoise(rate=0, source="en"))
    >>> model.fit(["gate 21"], [["O", "B-gate"]]).predict(["gate twenty one"])[0]
    ['O', 'B-gate', 'I-gate']
    """

    estimator_: Model
    reports_: list[AugmentationReport]
    target_weights_: dict[str, float]

    def __init__(
        self,
        estimator: Model,
        augmenter: AnyAugmenter | Sequence[AnyAugmenter],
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

    def learn(self, utterances: list[Utterance], frames: list[Frame], **fit_params: Any) -> None:
        """Augment, then fit a clone of the estimator, which gets any ``X_val`` and ``y_val``."""
        augmenters = self._check_parameters()
        settings = self.get_params(deep=False) | {"estimator": None}
        X_all, y_all, reports, factors = once_in_a_search(
            "rows", lambda: self._rows(augmenters, utterances, frames), settings, utterances, frames
        )
        rows = like(X_all, X_all), list(y_all)
        self.estimator_ = clone(self.estimator).fit(*rows, **fit_params)
        self.reports_, self.target_weights_ = reports, factors

    def _rows(
        self, augmenters: list[Augmenter], utterances: list[Utterance], frames: list[Frame]
    ) -> tuple[Batch, list[Frame], list[AugmentationReport], dict[str, float]]:
        """Return all the training rows, with the reports and the weights of the targets."""
        splitter = splitter_in(utterances)
        taken = {frame.group for frame in frames}
        free = (group for group in range(len(utterances) + len(taken)) if group not in taken)
        frames = [
            f if f.group is not None else unchecked_frame(f.tags, f.intent, f.weight, next(free))
            for f in frames
        ]
        X_all: list[Utterance] = []
        y_all: list[Frame] = []
        random, reports = check_random_state(self.random_state), []
        targets = {base_language(code) for each in augmenters for code in each.target_languages()}
        native = [base_language(u.lang) if u.lang else None for u in utterances]
        native = [lang if lang in targets else None for lang in native]
        if all(native):  # Each augmenter then names its source, or says what is wrong.
            native = [None] * len(native)
        counted = np.flatnonzero([f.weight and not n for f, n in zip(frames, native, strict=True)])
        stated = {utterances[row].lang or "" for row in counted} - {""}
        for augmenter in augmenters if self.ratio and len(counted) else []:
            rows = np.sort(random.permutation(counted)[: max(1, round(self.ratio * len(counted)))])
            drawn = [utterances[row] for row in rows]
            if len(stated) == 1:  # The language may be stated only on rows that were not drawn.
                drawn = [u if u.lang else replace(u, lang=min(stated)) for u in drawn]
            given = Batch(drawn, splitter), [frames[row] for row in rows]
            new = augmenter.for_corpus(len(counted)).augment(*given)
            if X_new := as_rows(new.X, "The augmenter's X"):
                made, checked = check_training(
                    new.X if type(new.X) is Batch else X_new, new.y, splitter=splitter
                )
                X_all += made
                for frame, row in zip(checked.frames, new.source, strict=True):
                    source = frames[rows[row]]
                    weight = source.weight * max(1, self.ratio)
                    y_all.append(unchecked_frame(frame.tags, frame.intent, weight, source.group))
            reports.append(
                new.report or AugmentationReport(len(rows), len(set(new.source)), 0, {}, None)
            )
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
        return Batch(X_all, splitter), y_all, reports, factors

    def children(self) -> list[Model]:
        return [self.estimator_]

    def _calibrate(self, utterances: list[Utterance], frames: list[Frame]) -> Calibration | None:
        augmenters = self._check_parameters() if self.reports_ else []
        targets = {base_language(code) for each in augmenters for code in each.target_languages()}
        stated = {base_language(u.lang) if u.lang else UNSTATED for u in utterances}
        sources = stated | {getattr(each, "source", None) or min(stated) for each in augmenters}
        own = {lang and base_language(lang) for lang in sources} - targets
        return for_other_languages(TRANSLATED_TRAINING, own) if targets else None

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

    def _check_parameters(self) -> list[Augmenter]:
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
        return list(map(as_augmenter, as_list(self.augmenter)))
