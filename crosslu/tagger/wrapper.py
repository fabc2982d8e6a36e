"""Taggers that hold other taggers."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parse import Parse
from crosslu.core.protocols import Model
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames
from crosslu.persist.state import ensure
from crosslu.tagger.base import BaseTagger
from crosslu.tagger.inference import nbest, unwrap


class Wrapper(BaseTagger):
    """Answers as its first child does, unless a subclass says otherwise."""

    @abstractmethod
    def children(self) -> Sequence[Model]:
        """Return the fitted models that this one holds."""

    @property
    def classes_(self) -> list[str]:
        """The tags."""
        self._check_fitted()
        return unwrap(self.children()[0])[1].classes_

    def tag(self, utterances: list[Utterance]) -> list[Frame]:
        return as_frames(self.children()[0].predict(utterances))

    def rank(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        return nbest(self.children()[0], utterances, n)

    def marginals(self, utterances: list[Utterance]) -> list[np.ndarray]:
        return marginals_of(self.children()[0], utterances)

    def resolve(
        self, parses: list[Parse], langs: Sequence[str | None], now: datetime | None
    ) -> list[Parse]:
        for child in self.children():
            parses = unwrap(child)[1].resolve(parses, langs, now)
        return parses

    def predicts_intents(self, frames: list[Frame]) -> bool:
        return any(unwrap(child)[1].has_intents_ for child in self.children())

    def check_state(self) -> None:
        ensure([unwrap(child) for child in self.children()], self, "the models")


def marginals_of(model: Model, utterances: list[Utterance]) -> list[np.ndarray]:
    """Return the marginals of a tagger, a Pipeline or a search."""
    return list(model.predict_proba(utterances))  # type: ignore[attr-defined]
