"""Intents from a scikit-learn text classifier."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.protocols import Model
from crosslu.core.ranking import IntentRanking, rankings
from crosslu.core.utterance import Utterance
from crosslu.hub.frozen import FrozenEncoder
from crosslu.intents.blend import Blend, words_of_name
from crosslu.intents.sentence_features import SentenceFeatures
from crosslu.intents.svm import SparseSVC
from crosslu.persist.hints import conforms
from crosslu.persist.state import ensure
from crosslu.text.folding import fold_case

_MOST_COPIES = 4
SHARPNESS = 4.0  # Logits for each unit of an SVM's margin; gave the best held-out log loss.


def default_classifier() -> Pipeline:
    """Return a linear SVM over word and character n-grams."""
    machine = SparseSVC(C=2.0, tol=0.1, random_state=0, max_iter=10_000)
    return Pipeline([("sentencefeatures", SentenceFeatures()), ("linearsvc", machine)])


def fit_classifier(
    classifier: Model | None,
    utterances: Sequence[Utterance],
    frames: Sequence[Frame],
    encoder: FrozenEncoder | None = None,
) -> Model | Blend | None:
    """Return a classifier fitted to the rows that have an intent, or ``None`` if none has.

    With an encoder, each intent's name is one more example of it.
    """
    rows = [row for row, f in enumerate(frames) if f.intent is not None and f.weight]
    if not rows:
        return None
    texts = _texts([utterances[row] for row in rows])
    intents = np.array([frames[row].intent for row in rows], object)
    weights = np.array([frames[row].weight for row in rows], np.float64)
    if classifier is None:
        # A row's copies tell little more than it does, so they must not outweigh the penalty.
        groups = [frames[row].group for row in rows]
        weights /= min(len(rows) / (len({*groups} - {None}) + groups.count(None)), _MOST_COPIES)
    if len(set(intents)) == 1 or not any(texts):
        return DummyClassifier().fit(texts, intents, weights)
    if encoder is not None:
        named = {intent: words for intent in sorted({*intents}) if (words := words_of_name(intent))}
        texts, intents = [*texts, *named.values()], np.array([*intents, *named], object)
        weights = np.append(weights, [min(1.0, weights.mean())] * len(named))
    if classifier is None:
        # Repeats become weights, so that a weight of 2 is a repeat to the vectoriser too.
        merged: dict[tuple[str, str], float] = {}
        for key, weight in zip(zip(texts, intents, strict=True), weights, strict=True):
            merged[key] = merged.get(key, 0.0) + weight
        texts, intents = [text for text, _ in merged], np.array([i for _, i in merged], object)
        weights = np.array(list(merged.values()))
    model = default_classifier() if classifier is None else clone(classifier)
    options = {} if (weights == 1).all() else {_weight_parameter(model): weights}
    fitted = model.fit(texts, intents, **options)
    return fitted if encoder is None else Blend.learn(fitted, encoder, texts, intents, weights)


def classify(
    classifier: Any, utterances: Sequence[Utterance], sharpness: float
) -> list[IntentRanking]:
    """Return each utterance's distribution over the intents."""
    if not utterances:
        return []
    texts = _texts(utterances)
    if parts := _default_parts(classifier):  # A Pipeline's own checks cost more than one text does.
        classifier = parts[1]
        margins = classifier.margins(parts[0].rows(texts))
    elif hasattr(classifier, "predict_proba"):
        return rankings(np.asarray(classifier.classes_).tolist(), classifier.predict_proba(texts))
    else:
        margins = classifier.decision_function(texts)
    logits = sharpness * (
        np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
    )
    return rankings(np.asarray(classifier.classes_).tolist(), _softmax(logits), logits)


def check_classifier(classifier: Any) -> None:
    """Refuse a classifier from a file whose parts do not belong together."""
    classifier = classifier.classifier if isinstance(classifier, Blend) else classifier
    if parts := _default_parts(classifier):
        is_sound = len(parts[0].names_) == parts[1].weights_.shape[0]
    else:
        is_sound = len(classify(classifier, [Utterance(["a"])], 1.0)[0][:])
    ensure(is_sound and conforms(list(classifier.classes_), list[str]), classifier, "the parts")


def _default_parts(classifier: Any) -> list[Any]:
    """Return the features and the machine of a classifier like the default one, or nothing."""
    parts = [step for _, step in classifier.steps] if isinstance(classifier, Pipeline) else []
    return parts if list(map(type, parts)) == [SentenceFeatures, SparseSVC] else []


def _softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - np.maximum.reduce(logits, 1, keepdims=True))
    return powers / np.add.reduce(powers, 1, keepdims=True)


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
