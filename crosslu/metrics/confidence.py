"""How well stated confidences agree with how often the answers are right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crosslu.core.frame import Frame, Hypothesis
from crosslu.metrics.frames import are_slots_right, is_intent_right, matched_spans

Outcome = tuple[float, bool, float]
"""A stated confidence, whether the answer was right, and the row's weight."""

_N_BINS = 10


class Outcomes(NamedTuple):
    """Those of the best intents, of each slot that was found, and of the best tag sequences."""

    intents: list[Outcome]
    spans: list[Outcome]
    paths: list[Outcome]


def outcomes_of(rows: Iterable[tuple[Frame, Hypothesis]]) -> Outcomes:
    """Judge each best hypothesis by its gold frame. What that leaves unlabelled is left out."""
    outcomes = Outcomes([], [], [])
    for gold, best in rows:
        guess, weight = best.frame, gold.weight
        if gold.intent is not None and best.intent_confidence is not None:
            outcomes.intents.append((best.intent_confidence, is_intent_right(gold, guess), weight))
        _, counted, right = matched_spans(gold, guess)
        for span, confidence in zip(guess.spans, best.span_confidences, strict=True):
            if span in counted:
                outcomes.spans.append((confidence, span in right, weight))
        if None not in gold.tags:
            outcomes.paths.append((best.probability, are_slots_right(gold, guess, False), weight))
    return outcomes


def reliability(outcomes: Sequence[Outcome] | np.ndarray) -> np.ndarray:
    """Return the mean confidence, the accuracy and the weight of each tenth that has answers."""
    stated, right, weights = np.reshape(outcomes, (-1, 3)).astype(np.float64).T
    bins = (stated * _N_BINS).astype(np.intp).clip(max=_N_BINS - 1)
    sums = np.array([np.bincount(bins, weights * each) for each in (stated, right, 1)], np.float64)
    sums = sums[:, sums[2] > 0]
    sums[:2] /= sums[2]
    return sums.T


def calibration_error(outcomes: Sequence[Outcome] | np.ndarray) -> float:
    """Return the mean gap between confidence and accuracy, over ten bins of equal width."""
    stated, right, weights = reliability(outcomes).T
    return float(np.abs(stated - right) @ weights / weights.sum()) if len(weights) else 0.0
