"""What every tagger shares: the scikit-learn contract, on top of two methods of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.utterance import Utterance
from crosslu.core.validation import Labels, as_frames
from crosslu.metrics.frames import both_have_intents, intent_accuracy, slot_f1, token_accuracy
from crosslu.text.inputs import as_utterances, split_as_labelled


def object_array(rows: Sequence[Any]) -> np.ndarray:
    """Return a 1-D object array, also for rows of equal length."""
    return np.fromiter(rows, dtype=object, count=len(rows))


def parts_of(value: Any) -> Iterator[Any]:
    """Yield an estimator and all that its parameters hold, at any depth."""
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        yield from parts_of(list(value.get_params(deep=False).values()))


def frame_score(
    gold: list[Frame], predicted: list[Frame], scheme: str | None, sample_weight: Any = None
) -> float:
    """Return what ``BaseTagger.score`` describes."""
    metrics: list[Any] = [slot_f1 if scheme else token_accuracy]
    if both_have_intents(gold, predicted):
        has_slots = not scheme or any(frame.spans for frame in gold + predicted)
        metrics = [*metrics, intent_accuracy] if has_slots else [intent_accuracy]
    return fmean(metric(gold, predicted, sample_weight=sample_weight) for metric in metrics)


class TextEstimator(BaseEstimator):
    """An estimator whose rows are utterances."""

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


class BaseTagger(TextEstimator, ABC):
    """Base of the models.

    A subclass gives ``_decode`` and ``_hypotheses``, and calls ``_remember`` as the last step of
    ``fit``. One that takes utterances also sets ``splitter_``, which splits raw text for it.

    Attributes
    ----------
    returns_frames_ : bool
        Whether ``predict`` gives frames rather than tag lists.
    scheme_ : str or None
        The span scheme of the training tags.
    has_intents_ : bool
        Whether the model predicts intents.
    """

    @abstractmethod
    def _decode(self, X: Any) -> list[Frame]:
        """Return the best frame of each row."""

    @abstractmethod
    def _hypotheses(self, X: Any, n: int) -> list[list[Hypothesis]]:
        """Return up to ``n`` hypotheses per row, best first, and at least one."""

    def _decode_like(self, X: Any, gold: list[Frame]) -> list[Frame]:
        """Return the best frames on the tokens that the gold frames label."""
        return self._decode(X)

    def _utterances(self, X: Any) -> list[Utterance]:
        self._check_fitted()
        return as_utterances(X, getattr(self, "splitter_", None))

    def _remember(self, labels: Labels, *, has_intents: bool) -> None:
        self.returns_frames_ = labels.given_frames
        self.scheme_ = labels.scheme
        self.has_intents_ = has_intents

    def predict(self, X: Any) -> np.ndarray:
        """Return a 1-D object array: tag lists if fitted on tag lists, else frames."""
        self._check_fitted()
        frames = self._decode(X)
        return object_array(frames if self.returns_frames_ else [list(f.tags) for f in frames])

    def hypotheses(self, X: Any, n: int = 1) -> list[list[Hypothesis]]:
        """Return the ``n`` best frames of each row with their confidences, best first."""
        self._check_fitted()
        check_number("n", n, 1, whole=True)
        return self._hypotheses(X, n)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return span F1, averaged with intent accuracy if the model and ``y`` have intents.

        Token accuracy stands in for span F1 where the training labels are no span scheme.
        Where neither ``y`` nor the model has a slot, the intents count alone.
        """
        self._check_fitted()
        gold = as_frames(y)
        if hasattr(self, "splitter_"):
            X = split_as_labelled(X, gold, self.splitter_)
        return frame_score(gold, self._decode_like(X, gold), self.scheme_, sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "returns_frames_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
