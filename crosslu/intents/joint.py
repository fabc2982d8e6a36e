"""Whole frames from a text classifier and a tagger."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.tags import OUTSIDE
from crosslu.core.utterance import Utterance, with_fitting
from crosslu.core.validation import as_frames, tag_set
from crosslu.crf.estimator import CRF
from crosslu.features.window import WindowFeatures
from crosslu.intents.classifier import classify, default_classifier, fit_classifier
from crosslu.tagger.base import BaseTagger, parts_of
from crosslu.tagger.inference import nbest, splitter_of, unwrap
from crosslu.text.inputs import check_training

INTENT_COLUMN = "intent"


def default_tagger() -> Pipeline:
    """Return the recipe that did best in held-out tests over several corpora."""
    return make_pipeline(WindowFeatures(conditions=(INTENT_COLUMN,)), CRF(c2=0.3, margin=5.0))


class JointTagger(BaseTagger):
    """Predicts the intent with a text classifier, and then the slots with a tagger.

    It takes utterances directly. Without intents in ``y`` it fills slots only. Parameters of the
    default parts can be set like any others, as in ``tagger__crf__c2``.

    Parameters
    ----------
    tagger : tagger or Pipeline, optional
        By default ``WindowFeatures(conditions=["intent"])`` and ``CRF(c2=0.3, margin=5)``. A
        tagger that names "intent" in its ``conditions`` gets the intent as a column.
    classifier : scikit-learn classifier of strings, optional
        By default a linear SVM over TF-IDF of word and character n-grams. It sees each
        utterance's tokens in lower case, with spaces between them.

    Attributes
    ----------
    tagger_, classifier_ : the fitted parts; the second is ``None`` without intents.

    Examples
    --------
    >>> y = [Frame(["O", "B-day"], "alarm"), Frame(["O", "B-city"], "weather")]
    >>> JointTagger().fit(["wake monday", "rain oslo"], y).predict(["wake monday"])[0].intent
    'alarm'
    """

    def __init__(self, tagger: Any = None, classifier: Any = None) -> None:
        self.tagger = tagger
        self.classifier = classifier

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One of a part that is ``None`` applies to the default part."""
        for name, default in (("tagger", default_tagger), ("classifier", default_classifier)):
            is_nested = any(key.startswith(f"{name}__") for key in params)
            if is_nested and params.get(name, getattr(self, name)) is None:
                params[name] = default()
        return super().set_params(**params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit both parts. Rows without an intent train the slots only."""
        utterances, labels = check_training(X, y, sample_weight)
        tagger = default_tagger() if self.tagger is None else clone(self.tagger)
        classifier = fit_classifier(self.classifier, utterances, labels.frames)
        conditioned = [
            p for p in parts_of(tagger) if INTENT_COLUMN in (getattr(p, "conditions", None) or ())
        ]
        if classifier is None:
            for part in conditioned:
                part.set_params(conditions=[c for c in part.conditions if c != INTENT_COLUMN])
        elif conditioned:
            unknown = [
                u for u, f in zip(utterances, labels.frames, strict=True) if f.intent is None
            ]
            guesses = iter(classify(classifier, unknown)[0])
            intents = [next(guesses) if f.intent is None else f.intent for f in labels.frames]
            utterances = _with_intents(utterances, intents)
        frames = labels.frames
        if classifier is not None and not tag_set(frames):  # Intents alone.
            frames = [replace(frame, tags=[OUTSIDE] * len(frame.tags)) for frame in frames]
        self.tagger_, self.classifier_ = tagger.fit(utterances, frames), classifier
        self.passes_intent_ = classifier is not None and bool(conditioned)
        self.splitter_ = splitter_of(self.tagger_)
        self._remember(labels, has_intents=classifier is not None)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the tagger's marginals, given the predicted intents."""
        utterances = self._classify(X)[0]
        return self.tagger_.predict_proba(utterances)

    @property
    def classes_(self) -> list[str]:
        """The tags."""
        self._check_fitted()
        return unwrap(self.tagger_)[1].classes_

    def _decode(self, X: Any) -> list[Frame]:
        utterances, intents, _ = self._classify(X)
        frames = as_frames(self.tagger_.predict(utterances))
        if self.classifier_ is None:
            return frames
        return [Frame(frame.tags, intent) for frame, intent in zip(frames, intents, strict=True)]

    def _hypotheses(self, X: Any, n: int) -> list[list[Hypothesis]]:
        utterances, intents, confidences = self._classify(X)
        return [
            [h.with_intent(intent, p) for h in row]
            for row, intent, p in zip(
                nbest(self.tagger_, utterances, n), intents, confidences, strict=True
            )
        ]

    def _classify(self, X: Any) -> tuple[list[Utterance], Sequence[Any], Sequence[Any]]:
        utterances = self._utterances(X)
        if self.classifier_ is None:
            return utterances, [None] * len(utterances), [None] * len(utterances)
        intents, confidences = classify(self.classifier_, utterances)
        return (
            _with_intents(utterances, intents) if self.passes_intent_ else utterances,
            intents,
            confidences,
        )


def _with_intents(utterances: list[Utterance], intents: Sequence[str]) -> list[Utterance]:
    return [
        with_fitting(
            Utterance(u.tokens, u.lang, u.text),
            u.offsets,
            {**(u.columns or {}), INTENT_COLUMN: (intent,) * len(u)},
        )
        for u, intent in zip(utterances, intents, strict=True)
    ]
