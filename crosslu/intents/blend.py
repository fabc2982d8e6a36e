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
    margin_weight, cosine_weight, logit_weight : float
        The last is for a classifier that gives probabilities.
    """

    classifier: Model
    encoder: FrozenEncoder
    prototypes: Prototypes
    margin_weight: float = 0.5
    cosine_weight: float = 4.0
    logit_weight: float = 0.125

    @classmethod
    def learn(
        cls,
        classifier: Any,
        encoder: FrozenEncoder,
        texts: Sequence[str],
        intents: np.ndarray,
        weights: np.ndarray,
    ) -> "Blend":
        """Add prototypes to a classifier that was fitted to these rows."""
        numbers = {intent: number for number, intent in enumerate(classifier.classes_)}
        classes = np.array([numbers[intent] for intent in intents])
        vectors = encoder.sentences([text.split() for text in texts])
        return cls(classifier, encoder, Prototypes.learn(vectors, classes, weights))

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
            own = self.logit_weight * np.log(classifier.predict_proba(texts).clip(min=1e-6))
        else:
            own = self.margin_weight * classifier.decision_function(texts)
            own = np.column_stack([-own, own]) if own.ndim == 1 else own
        return own + self.cosine_weight * self.cosines(texts)

    def check_state(self) -> None:
        shape = len(getattr(self.classifier, "classes_", ())), self.encoder.sentence_width
        ensure(self.prototypes.means.shape == shape, self, "the parts")


def words_of_name(intent: str) -> str:
    """Return an intent's name as a text: "add to playlist" for ``AddToPlaylist``."""
    return " ".join(_WORD_OF_NAME.findall(intent)).lower()
