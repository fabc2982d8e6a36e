"""Intents from a text classifier and a frozen encoder together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

from crosslu.core.protocols import Model
from crosslu.hub.frozen import FrozenEncoder
from crosslu.intents.prototypes import Prototypes
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure

_WEIGHT_OF_ONE_ROW = 0.08
_WORD_OF_NAME = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?[^\p{Lu}\P{L}][\p{Ll}\p{Lo}\p{M}]*")


@register("Blend")
@dataclass(frozen=True, eq=False)
class Blend(Saved):
    """A fitted classifier of strings, whose margins gain the cosines to the intents' prototypes.

    Attributes
    ----------
    classifier : scikit-learn classifier of strings
    encoder : FrozenEncoder
    prototypes : Prototypes
    margin_weight, cosine_weight : float
        The first grows with the rows that an intent has, as the classifier gets better.
    sharpness : float
        The logits in a unit of margin, for a classifier that gives probabilities.
    """

    classifier: Model
    encoder: FrozenEncoder
    prototypes: Prototypes
    margin_weight: float
    cosine_weight: float = 4.0
    sharpness: float = 4.0

    @classmethod
    def learn(
        cls,
        classifier: Any,
        encoder: FrozenEncoder,
        texts: Sequence[str],
        intents: np.ndarray,
        weights: np.ndarray,
    ) -> Blend:
        """Add prototypes to a classifier that was fitted to these rows."""
        numbers = {intent: number for number, intent in enumerate(classifier.classes_)}
        classes = np.array([numbers[intent] for intent in intents])
        vectors = encoder.sentences([text.split() for text in texts])
        weight = min(1.0, _WEIGHT_OF_ONE_ROW * (len(set(texts)) / len(numbers)) ** 0.5)
        return cls(classifier, encoder, Prototypes.learn(vectors, classes, weights), weight)

    @property
    def classes_(self) -> np.ndarray:
        """The intents."""
        return self.classifier.classes_  # type: ignore[attr-defined]

    def cosines(self, texts: Sequence[str]) -> np.ndarray:
        """Return ``[text, intent]``: how near each text is to each prototype."""
        return self.prototypes.cosines(self.encoder.sentences([text.split() for text in texts]))

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        """Return ``[text, intent]``, also with two intents."""
        classifier: Any = self.classifier
        if hasattr(classifier, "predict_proba"):
            own = np.log(classifier.predict_proba(texts).clip(min=1e-6)) / self.sharpness
        else:
            own = classifier.decision_function(texts)
            own = np.column_stack([-own, own]) if own.ndim == 1 else own
        return self.margin_weight * own + self.cosine_weight * self.cosines(texts)

    def check_state(self) -> None:
        shape = len(getattr(self.classifier, "classes_", ())), self.encoder.sentence_width
        ensure(self.prototypes.means.shape == shape, self, "the parts")


def words_of_name(intent: str) -> str:
    """Return an intent's name as a text: "add to playlist" for ``AddToPlaylist``."""
    return " ".join(_WORD_OF_NAME.findall(intent)).lower()
