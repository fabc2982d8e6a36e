"""Intents from a scikit-learn text classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.validation import has_fit_parameter

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.intents.sentence_features import SentenceFeatures
from crosslu.text.folding import fold_case

_LOGITS_PER_MARGIN = 4.0  # Gave a support vector machine its best held-out log loss.


def default_classifier() -> Pipeline:
    """Return a linear SVM over word and character n-grams."""
    return make_pipeline(SentenceFeatures(), LinearSVC(C=2.0, random_state=0, max_iter=10_000))


def fit_classifier(
    classifier: Any, utterances: Sequence[Utterance], frames: Sequence[Frame]
) -> Any:
    """Return a classifier fitted to the rows that have an intent, or ``None`` if none has."""
    rows = [row for row, f in enumerate(frames) if f.intent is not None and f.weight]
    if not rows:
        return None
    texts = _texts([utterances[row] for row in rows])
    intents = np.array([frames[row].intent for row in rows], object)
    weights = np.array([frames[row].weight for row in rows], np.float64)
    if len(set(intents)) == 1 or not any(texts):
        return DummyClassifier().fit(texts, intents, weights)
    if classifier is None:
        # Repeats become weights, so that a weight of 2 is a repeat to the vectoriser too.
        merged: dict[tuple[str, str], float] = {}
        for key, weight in zip(zip(texts, intents, strict=True), weights, strict=True):
            merged[key] = merged.get(key, 0.0) + weight
        texts, intents = [text for text, _ in merged], np.array([i for _, i in merged], object)
        weights = np.array(list(merged.values()))
    model = default_classifier() if classifier is None else clone(classifier)
    options = {} if (weights == 1).all() else {_weight_parameter(model): weights}
    return model.fit(texts, intents, **options)


def classify(classifier: Any, utterances: Sequence[Utterance]) -> tuple[list[str], list[float]]:
    """Return each utterance's intent and its probability."""
    if not utterances:
        return [], []
    texts = _texts(utterances)
    if hasattr(classifier, "predict_proba"):
        probabilities = classifier.predict_proba(texts)
    else:
        margins = classifier.decision_function(texts)
        margins = np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        probabilities = softmax(_LOGITS_PER_MARGIN * margins, axis=1)
    intents = np.asarray(classifier.classes_)[probabilities.argmax(axis=1)]
    return intents.tolist(), probabilities.max(axis=1).tolist()


def _texts(utterances: Sequence[Utterance]) -> list[str]:
    return [fold_case(" ".join(u.tokens)).strip() for u in utterances]


def _weight_parameter(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if not (has_fit_parameter(model, "sample_weight") or hasattr(model, "refit")):
        raise InputError(
            f"The rows have weights, but {type(model).__name__} takes no sample_weight: "
            "use another classifier."
        )
    return "sample_weight"
