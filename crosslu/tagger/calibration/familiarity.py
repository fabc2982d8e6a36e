"""Where a row's strength stands among those of in-scope input."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crosslu.core.frame import Hypothesis
from crosslu.core.ranking import IntentRanking
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure
from crosslu.tagger.calibration.curve import logit, sigmoid

_LEVELS = np.arange(-4, 3.5, 0.5)  # The logits of the shares at which quantiles are taken.
_LEAST_SPREAD = 1.0  # Of strengths under the median, for each unit of those logits.
_BESIDE_INTENTS, _ALONE = 4.0, 8.0


@register("Quantiles")
@dataclass(frozen=True)
class Quantiles(Saved):
    """The distribution of in-scope strengths, and how a strength is reckoned.

    Attributes
    ----------
    strengths, levels : tuple of float
        Rising quantiles, and the logit of the share of in-scope input under each.
    known_weight : float
        How much a row's share of known words adds to the strength of its best intent.
    """

    strengths: tuple[float, ...]
    levels: tuple[float, ...]
    known_weight: float

    @classmethod
    def fit(cls, rows: Sequence[tuple[Hypothesis, bool]], shift: float) -> Quantiles:
        """Fit to in-scope rows, each with whether it was lost to the off-topic intent.

        ``shift`` is added to each level.
        """
        weight = _BESIDE_INTENTS if len(rows[0][0].intent_ranking) > 1 else _ALONE
        found = np.array([_strength(best, weight) for best, _ in rows])
        found[[is_lost for _, is_lost in rows]] = found.min() - 1
        quantiles = np.quantile(found, list(map(sigmoid, _LEVELS)), method="weibull")
        # Rows from templates are all alike, and real input is not: leave it some room.
        room = np.median(found) + _LEAST_SPREAD * _LEVELS
        quantiles = np.where(_LEVELS < 0, np.minimum(quantiles, room), quantiles) + 1e-3 * _LEVELS
        return cls(tuple(quantiles.tolist()), tuple((_LEVELS + shift).tolist()), weight)

    def share_under(self, best: Hypothesis) -> float:
        """Return the share of in-scope input that is weaker than a row."""
        strength, known, levels = _strength(best, self.known_weight), self.strengths, self.levels
        k = bisect(known, strength)
        if k in (0, len(known)):
            return sigmoid(levels[-bool(k)] + strength - known[-bool(k)])
        part = (strength - known[k - 1]) / (known[k] - known[k - 1])
        return sigmoid(levels[k - 1] + part * (levels[k] - levels[k - 1]))

    def check_state(self) -> None:
        numbers = (*self.strengths, *self.levels, self.known_weight)
        is_sound = len(self.strengths) == len(self.levels) > 0 and all(map(math.isfinite, numbers))
        ensure(is_sound and all(a < b for a, b in pairwise(self.strengths)), self, "the numbers")


def _strength(best: Hypothesis, known_weight: float) -> float:
    strength = known_weight * best.known_share
    if len(best.intent_ranking) < 2:
        return strength
    ranking = IntentRanking.of(best.intent_ranking)
    return strength + (logit(ranking.best[1]) if ranking.strength is None else ranking.strength)
