"""The metrics as scorers for scikit-learn's searches and cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from crosslu.core.parameters import check_choice
from crosslu.core.validation import as_rows
from crosslu.metrics.frames import frame_accuracy, intent_accuracy, slot_f1, token_accuracy
from crosslu.persist.registry import register
from crosslu.tagger.inference import splitter_of
from crosslu.text.inputs import split_as_labelled
from crosslu.utils.cache import keeping_text

METRICS: dict[str, Callable[..., float]] = {
    "slot_f1": slot_f1,
    "strict_slot_f1": partial(slot_f1, strict=True),
    "token_accuracy": token_accuracy,
    "intent_accuracy": intent_accuracy,
    "any_intent_accuracy": partial(intent_accuracy, any_of=True),
    "frame_accuracy": frame_accuracy,
}


@register("Scorer")
@dataclass(frozen=True)
class Scorer:
    """Scores a fitted model on labelled data with the metric called ``name``."""

    name: str

    def __post_init__(self) -> None:
        check_choice("The scorer's name", self.name, METRICS)

    @keeping_text(True)
    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        y = as_rows(y, "y")
        if not hasattr(X, "vocabulary"):  # Token features go on as they are.
            X = as_rows(X, "X")
            if any(isinstance(row, str) for row in X) and not any(
                isinstance(row, str) for row in y
            ):
                X = split_as_labelled(X, y, splitter_of(estimator))
        return METRICS[self.name](y, estimator.predict(X), sample_weight=sample_weight)

    def _accept_sample_weight(self) -> bool:
        # A search with weights and several scorers calls this, and has no public way to ask.
        return True


def scorer(name: str) -> Scorer:
    """Return a metric in the form that ``scoring=`` takes.

    Parameters
    ----------
    name : str
        ``"slot_f1"``, ``"strict_slot_f1"``, ``"token_accuracy"``, ``"intent_accuracy"``,
        ``"any_intent_accuracy"`` or ``"frame_accuracy"``.

    Returns
    -------
    callable
        It takes a fitted model, ``X``, ``y`` and any ``sample_weight``, and gives a number from 0
        to 1. A search that holds it can be saved.

    See Also
    --------
    slot_f1, intent_accuracy, frame_accuracy : The metrics, for predictions that you already have.
    UtteranceFolds : Folds that keep copies of a text together.

    Examples
    --------
    >>> import crosslu as cl
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = ["to oslo", "to lima", "to bern", "to graz"], [["O", "B-city"]] * 4
    >>> cross_val_score(cl.JointTagger(), X, y, cv=2, scoring=cl.scorer("slot_f1")).tolist()
    [1.0, 1.0]
    """
    return Scorer(name)
