"""A rising map of probabilities: a straight line between logits (Platt scaling)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosslu.core.parameters import check_number
from crosslu.persist.registry import register

_EDGE = 1e-5  # Nearer to 0 or 1, a probability in single precision is mostly rounding.
_PRIOR = 1.0  # The precision of the belief that the probabilities are right as they are.
_FLATTEST, _STEEPEST, _FARTHEST = 0.1, 20, 50
_MOST_STEPS = 50


def logit(probability: float) -> float:
    """Return the log of the odds, which stays finite at 0 and 1."""
    if not _EDGE < probability < 1 - _EDGE:
        probability = min(max(probability, _EDGE), 1 - _EDGE)
    return math.log(probability / (1 - probability))


def sigmoid(score: float) -> float:
    """Return the probability that has a logit."""
    return 1 / (1 + math.exp(700 if score < -700 else -score))


@register("Curve")
@dataclass(frozen=True)
class Curve:
    """Maps ``p`` to ``sigmoid(slope * logit(p) + bias)``."""

    slope: float = 1.0
    bias: float = 0.0

    def __post_init__(self) -> None:
        check_number("slope", self.slope, _FLATTEST, _STEEPEST)
        check_number("bias", self.bias, -_FARTHEST, _FARTHEST)

    def __call__(self, probability: float) -> float:
        if self.slope == 1 and self.bias == 0:
            return probability
        return sigmoid(self.slope * logit(probability) + self.bias)

    @classmethod
    def fit(cls, outcomes: Sequence[tuple[float, bool, float]], shift: float = 0.0) -> Curve:
        """Fit to probabilities, each with whether it came true and its weight.

        This is logistic regression with a pull toward the identity, which few outcomes leave.
        ``shift`` is added to the bias.
        """
        if not outcomes:
            return cls()
        stated, came_true, weights = np.array(outcomes, np.float64).T
        inputs = np.column_stack([list(map(logit, stated.tolist())), np.ones(len(stated))])
        weights, identity = weights / weights.mean(), np.array([1.0, 0.0])
        line = np.zeros(2)  # Where the curvature is greatest, so that Newton's steps fall short.
        for _ in range(_MOST_STEPS):
            chances = (1 + np.tanh(inputs @ line / 2)) / 2
            gradient = inputs.T @ (weights * (chances - came_true)) + _PRIOR * (line - identity)
            curvature = (inputs.T * weights * chances * (1 - chances)) @ inputs + _PRIOR * np.eye(2)
            line -= (step := np.linalg.solve(curvature, gradient))
            if np.abs(step).max() < 1e-6:
                break
        slope = float(np.clip(line[0], _FLATTEST, _STEEPEST))
        bias = shift + line[1] + (line[0] - slope) * np.average(inputs[:, 0], weights=weights)
        return cls(slope, float(np.clip(bias, -_FARTHEST / 2, _FARTHEST / 2)))
