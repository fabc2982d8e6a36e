"""The maps that turn the hypotheses of one language into calibrated ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.ranking import IntentRanking
from crosslu.metrics.confidence import outcomes_of
from crosslu.persist.registry import register
from crosslu.tagger.calibration.curve import Curve
from crosslu.tagger.calibration.familiarity import Quantiles

# What changes for each unit of log(rows of the model / rows of its twin), measured over corpora:
_ANSWER_DRIFT = -0.2  # the logit that an answer of a given probability is right,
_TAIL_DRIFT = -0.65  # and the logit of the share of input under a given strength.


@register("Scale")
@dataclass(frozen=True)
class Scale:
    """A rising map for each kind of confidence, so no order changes.

    Attributes
    ----------
    intent, span, path : Curve
        For the best intent, for each slot, and for the best tag sequence.
    familiarity : Curve
    quantiles : Quantiles or None
        Gives the familiarity. Without it, that of the hypotheses is taken.
    """

    intent: Curve = Curve()
    span: Curve = Curve()
    path: Curve = Curve()
    familiarity: Curve = Curve()
    quantiles: Quantiles | None = None

    @classmethod
    def fit(
        cls,
        rows: Sequence[tuple[Frame, Hypothesis]],
        growth: float,
        off_topic: str | None,
        drifts: bool = True,
    ) -> Scale:
        """Fit to held-out answers, for a model with ``growth`` times the rows of their own.

        ``drifts`` says whether input looks stronger to a model of more rows.
        """
        outcomes, growth = outcomes_of(rows), math.log(growth)
        intent, span, path = (Curve.fit(some, _ANSWER_DRIFT * growth) for some in outcomes)
        in_scope = [
            (best, off_topic is not None and best.frame.intent == off_topic)
            for gold, best in rows
            if off_topic is None or gold.intent != off_topic
        ]
        quantiles = Quantiles.fit(in_scope, _TAIL_DRIFT * growth * drifts) if in_scope else None
        return cls(intent, span, path, Curve(), quantiles)

    def apply(self, ranked: list[Hypothesis], off_topic: str | None) -> list[Hypothesis]:
        """Return a row's hypotheses with calibrated confidences."""
        best = ranked[0]
        familiarity = self.quantiles.share_under(best) if self.quantiles else best.familiarity
        if familiarity == 0 or (off_topic is not None and best.frame.intent == off_topic):
            familiarity = 0.0
        else:
            familiarity = self.familiarity(familiarity)
        spans = [tuple(map(self.span, each.span_confidences)) for each in ranked]
        intent = None if best.intent_confidence is None else self.intent(best.intent_confidence)
        return restated(ranked, self.path(best.probability), spans, intent, familiarity)


def restated(
    ranked: list[Hypothesis],
    path: float,
    spans: Sequence[Sequence[float]],
    intent: float | None,
    familiarity: float,
) -> list[Hypothesis]:
    """Give the best path and intent new probabilities. The others share the rest, in order."""
    best, paths = ranked[0], [path]
    if len(ranked) > 1:
        others = [each.probability for each in ranked[1:]]
        factor = (1 - path) / max(1 - best.probability, sum(others), 1e-300)
        paths += [min(path, factor * other) for other in others]
    ranking = best.intent_ranking
    if intent is not None and intent != best.intent_confidence and len(ranking) > 1:
        ranking = IntentRanking.of(ranking).led_with(intent)
        intent = ranking.best[1]
    else:
        intent = best.intent_confidence
    return [
        Hypothesis(h.frame, p, own, intent, h.span_translations, ranking, familiarity)
        for h, p, own in zip(ranked, paths, spans, strict=True)
    ]
