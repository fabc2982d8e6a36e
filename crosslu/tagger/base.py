"""The contract of a tagger, and the scikit-learn interface that follows from it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from crosslu.core.frame import Frame, Hypothesis, with_known_share
from crosslu.core.parameters import check_number
from crosslu.core.parse import Parse
from crosslu.core.protocols import Annotations, Model, Texts
from crosslu.core.tags import Scheme
from crosslu.core.utterance import Utterance
from crosslu.core.validation import Labels, as_frames
from crosslu.metrics.frames import (
    both_have_intents,
    intent_accuracy,
    slot_f1,
    token_accuracy,
)
from crosslu.persist.registry import register
from crosslu.persist.state import Role
from crosslu.tagger.calibration.calibration import (
    Calibration,
    Deferred,
    is_calibrating,
    languages_of,
)
from crosslu.tagger.estimator import TextEstimator, object_array
from crosslu.text.inputs import Batch, Readings, check_training, read_rows, split_as_labelled
from crosslu.text.splitter import Splitter
from crosslu.utils.cache import keeping_text


def frame_score(
    gold: list[Frame],
    predicted: list[Frame],
    scheme: str | None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Return what ``BaseTagger.score`` describes."""
    metrics: list[Any] = [slot_f1 if scheme else token_accuracy]
    if both_have_intents(gold, predicted):
        has_slots = not scheme or any(frame.spans for frame in gold + predicted)
        metrics = [*metrics, intent_accuracy] if has_slots else [intent_accuracy]
    scores = [metric(gold, predicted, sample_weight=sample_weight) for metric in metrics]
    return float(sum(scores) / len(scores))


@register("BaseTagger")
class BaseTagger(TextEstimator, ABC):
    """The base of every model that gives intents and slots, and of one of your own.

    A subclass provides ``learn``, ``tag`` and ``classes_``. It gets ``fit``, ``predict``, ``score``
    and the rest, which check their input and split raw text. For confidences other than 1, it also
    provides ``rank`` and ``marginals``. One that holds other taggers lists them in ``children``.

    Attributes
    ----------
    returns_frames_ : bool
        Whether ``predict`` gives frames rather than tag lists.
    scheme_ : str or None
        The span scheme of the training tags.
    has_intents_ : bool
        Whether the model predicts intents.
    splitter_ : Splitter
        Turns text into the tokens that the model sees.
    calibration_ : Calibration or None
        Maps the confidences of ``rank`` to those that the model states.

    See Also
    --------
    check_tagger : Test a subclass.
    register : Let a subclass be saved.

    Examples
    --------
    >>> class Memory(BaseTagger):
    ...     tags_: dict[str, str]
    ...     def learn(self, utterances, frames):
    ...         rows = zip(utterances, frames)
    ...         self.tags_ = {w: tag for u, f in rows for w, tag in zip(u.tokens, f.tags)}
    ...     def tag(self, utterances):
    ...         return [Frame([self.tags_.get(w, "O") for w in u.tokens]) for u in utterances]
    ...     @property
    ...     def classes_(self):
    ...         return sorted({"O", *self.tags_.values()})
    >>> Memory().fit(["to oslo"], [["O", "B-city"]]).predict(["oslo please"])[0]
    ['B-city', 'O']
    """

    returns_frames_: bool
    scheme_: Scheme | None
    has_intents_: bool
    splitter_: Splitter
    calibration_: Calibration | Deferred | None

    def learn(self, utterances: list[Utterance], frames: list[Frame]) -> None:
        """Set the fitted attributes from checked rows. Each frame carries its row's weight."""
        raise NotImplementedError(f"{type(self).__name__} must provide learn, or fit.")

    @abstractmethod
    def tag(self, utterances: list[Utterance]) -> list[Frame]:
        """Return the best frame of each utterance, whatever the other utterances are."""

    @property
    @abstractmethod
    def classes_(self) -> list[str]:
        """The tags that the model may give."""

    def rank(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        """Return from one to ``n`` hypotheses for each utterance, that of ``tag`` first."""
        return [
            [Hypothesis(f, 1.0, (1.0,) * len(f.spans), None if f.intent is None else 1.0)]
            for f in self.tag(utterances)
        ]

    def marginals(self, utterances: list[Utterance]) -> list[np.ndarray]:
        """Return each utterance's ``(n_tokens, n_labels)`` probabilities, as in ``classes_``."""
        labels = np.array(self.classes_, object)
        return [1.0 * (object_array(f.tags)[:, None] == labels) for f in self.tag(utterances)]

    def resolve(
        self, parses: list[Parse], langs: Sequence[str | None], now: datetime | None
    ) -> list[Parse]:
        """Return the answers of ``parse`` with ``Slot.resolved`` set, from the user's own words."""
        return parses

    def children(self) -> Sequence[Model]:
        """Return the fitted models that this one holds."""
        return ()

    def predicts_intents(self, frames: list[Frame]) -> bool:
        """Tell whether the model that has just learned from these frames gives intents."""
        return any(frame.intent is not None and frame.weight for frame in frames)

    def fit(
        self, X: Texts, y: Annotations, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Self:
        """Fit to strings, token lists or utterances, and their tag lists or frames."""
        utterances, labels = check_training(X, y, sample_weight)
        with keeping_text(True):
            self.learn(utterances, labels.frames, **fit_params)
            self._remember(labels, utterances.splitter)
            if is_calibrating():
                self.calibration_ = self._calibrate(utterances, labels.frames)
        return self

    def for_saving(self, role: Role) -> Self:
        if not isinstance(deferred := vars(self).get("calibration_"), Deferred):
            return self
        settled = copy(self)
        settled.calibration_ = deferred.result
        return settled

    @keeping_text(False)
    def predict(self, X: Texts) -> np.ndarray:
        """Return a 1-D object array: tag lists if fitted on tag lists, else frames."""
        return self._as_fitted(self._frames(X))

    @keeping_text(False)
    def predict_proba(self, X: Texts) -> np.ndarray:
        """Return one ``(n_tokens, n_labels)`` array of marginals per row, as in ``classes_``."""
        batch, readings = self._read(X)
        return object_array(self._marginals_back(self.marginals(batch), readings))

    @keeping_text(False)
    def hypotheses(self, X: Texts, n: int = 1) -> list[list[Hypothesis]]:
        """Return the ``n`` best frames of each row with their confidences, best first."""
        check_number("n", n, 1, whole=True)
        batch, readings = self._read(X)
        return self._ranked_back(self._stated(self.rank(batch, n), batch), readings)

    @keeping_text(True)
    def score(self, X: Texts, y: Annotations, sample_weight: ArrayLike | None = None) -> float:
        """Return span F1, averaged with intent accuracy if the model and ``y`` have intents.

        Token accuracy stands in for span F1 where the training labels are no span scheme.
        Where neither ``y`` nor the model has a slot, the intents count alone.
        """
        self._check_fitted()
        gold = as_frames(y)
        return frame_score(gold, self._predict_like(X, gold), self.scheme_, sample_weight)

    def _calibrate(
        self, utterances: list[Utterance], frames: list[Frame]
    ) -> Calibration | Deferred | None:
        """Return the calibration of a model that has just learned from these rows."""
        return None

    def _known_shares(self, rows: Any) -> Sequence[float] | None:
        """Return how much of each row is known from training, if that matters to the model."""
        return None

    def _stated(self, ranked: list[list[Hypothesis]], rows: Any) -> list[list[Hypothesis]]:
        """Return the hypotheses of ``rank`` as the model states them."""
        if self.calibration_ is None and is_calibrating():
            return ranked
        for row, share in zip(ranked, self._known_shares(rows) or (), strict=False):
            row[0] = with_known_share(row[0], share)
        if self.calibration_ is None or not is_calibrating():
            return ranked
        return self.calibration_.apply(ranked, languages_of(rows))

    def _predict_like(self, X: Texts, gold: list[Frame]) -> list[Frame]:
        """Return the best frames on the tokens that the gold frames label."""
        return self._frames(split_as_labelled(X, gold, self.splitter_))

    def _read(self, X: Texts) -> tuple[Batch, Readings]:
        self._check_fitted()
        return read_rows(X, self.splitter_)

    def _frames(self, X: Texts) -> list[Frame]:
        batch, readings = self._read(X)
        return self._frames_back(self.tag(batch), readings)

    def _frames_back(self, frames: list[Frame], readings: Readings) -> list[Frame]:
        for row, reading in readings.items():
            frames[row] = reading.onto_given(frames[row], self.scheme_)[0]
        return frames

    def _ranked_back(
        self, ranked: list[list[Hypothesis]], readings: Readings
    ) -> list[list[Hypothesis]]:
        for row, reading in readings.items():
            ranked[row] = reading.ranked_on_given(ranked[row], self.scheme_)
        return ranked

    def _marginals_back(self, marginals: list[np.ndarray], readings: Readings) -> list[np.ndarray]:
        labels = self.classes_ if readings else []
        for row, reading in readings.items():
            marginals[row] = reading.marginals_on_given(marginals[row], labels)
        return marginals

    def _as_fitted(self, frames: list[Frame]) -> np.ndarray:
        return object_array(frames if self.returns_frames_ else [list(f.tags) for f in frames])

    def _remember(self, labels: Labels, splitter: Splitter) -> None:
        """Take the last step of fitting."""
        self.splitter_, self.scheme_ = splitter, labels.scheme
        self.has_intents_ = self.predicts_intents(labels.frames)
        self.returns_frames_, self.calibration_ = labels.given_frames, None

    def __sklearn_is_fitted__(self) -> bool:
        return "returns_frames_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
