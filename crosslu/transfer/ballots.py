"""From several models' hypotheses for one utterance to one ranking."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.ranking import IntentRanking
from crosslu.core.tags import Span, spell_spans
from crosslu.persist.registry import register
from crosslu.tagger.calibration.curve import logit, sigmoid
from crosslu.tagger.calibration.scale import restated

Ballots = Sequence[tuple[float, list[Hypothesis]]]
"""Each model's weight, of 1 in all, and its best hypotheses."""


@register("VotingRules")
@dataclass(frozen=True)
class VotingRules:
    """How spans are elected. A fitted vote keeps its own.

    Attributes
    ----------
    paths : int
        The tag sequences taken from each model. A span in none of them gets no vote from it.
    threshold : float
        The confidence from which a span is worth taking: about half of the F1 that is expected.
    sharpness : float
        Turns the score of a set of spans into a logit.
    believed : float
        The confidence from which a span lends its translation.
    """

    paths: int = 3
    threshold: float = 0.4
    sharpness: float = 8.0
    believed: float = 0.1

    def __post_init__(self) -> None:
        check_number("paths", self.paths, 1, 1000, whole=True)


def elect_intents(ballots: Ballots) -> Sequence[tuple[str, float]]:
    """Return the weighted mean of the distributions, among the models that have one."""
    cast = [
        (w, IntentRanking.of(best.intent_ranking))
        for w, (best, *_) in ballots
        if best.intent_ranking
    ]
    if not cast:
        return ()
    names, columns = _union(tuple(ranking.names for _, ranking in cast))
    means, total = np.zeros(len(names)), sum(weight for weight, _ in cast)
    for (weight, ranking), own in zip(cast, columns, strict=True):
        means[own] += weight / total * ranking.confidences
    return IntentRanking(names, np.minimum(means, 1))


@lru_cache(maxsize=64)
def _union(lists: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """Return all the names, and the places of each list's among them."""
    places = {name: k for k, name in enumerate(dict.fromkeys(n for names in lists for n in names))}
    return tuple(places), [np.array([places[name] for name in names]) for names in lists]


def elect_spans(ballots: Ballots, scheme: str, n: int, rules: VotingRules) -> list[Hypothesis]:
    """Return the ``n`` best sets of spans that do not overlap.

    A set scores the sum of its spans' mean confidences, less a threshold for each. Its probability
    is the softmax of that score over all such sets.
    """
    support: defaultdict[Span, float] = defaultdict(float)
    values: dict[Span, str | None] = {}
    for weight, hypotheses in ballots:
        own: dict[Span, float] = {}
        for hypothesis in reversed(hypotheses):
            spans = hypothesis.frame.spans
            own.update(zip(spans, hypothesis.span_confidences, strict=True))
            for span, value in zip(spans, hypothesis.span_translations or (), strict=False):
                values[span] = value if own[span] >= rules.believed else values.get(span)
        for span, confidence in own.items():
            support[span] += weight * confidence
    n_tokens = len(ballots[0][1][0].frame.tags)
    ranked, log_z = _best_sets(support, n_tokens, n, rules)
    return [
        Hypothesis(
            Frame(spell_spans(spans, n_tokens, scheme)),
            min(1.0, math.exp(score - log_z)),
            tuple(min(1.0, support[span]) for span in spans),
            None,
            tuple(map(values.get, spans)) if values else None,
        )
        for score, spans in ranked
    ]


def with_mean_confidences(elected: list[Hypothesis], ballots: Ballots) -> list[Hypothesis]:
    """Return the elected hypotheses, with the mean confidence that some ballots have in them."""
    best, support = elected[0].frame, defaultdict[Span, float](float)
    path = intent = intent_weight = 0.0
    for weight, hypotheses in ballots:
        own: dict[Span, float] = {}
        for hypothesis in reversed(hypotheses):
            own.update(zip(hypothesis.frame.spans, hypothesis.span_confidences, strict=True))
            path += weight * hypothesis.probability * (hypothesis.frame.tags == best.tags)
        for span, confidence in own.items():
            support[span] += weight * confidence
        if ranking := IntentRanking.of(hypotheses[0].intent_ranking):
            intent_weight += weight
            if best.intent in ranking.names:
                intent += weight * float(ranking.confidences[ranking.names.index(best.intent)])
    spans = [tuple(min(1.0, support[span]) for span in each.frame.spans) for each in elected]
    mean = min(1.0, intent / intent_weight) if intent_weight else None
    return restated(elected, min(1.0, path), spans, mean, _mean_familiarity(best, ballots))


def _mean_familiarity(elected: Frame, ballots: Ballots) -> float:
    """Average the logits, of the models that tell. An intent that is off topic stays so."""
    told = [(weight, best) for weight, (best, *_) in ballots if best.familiarity < 1]
    if any(best.familiarity == 0 and best.frame.intent == elected.intent for _, best in told):
        return 0.0
    total = sum(weight for weight, _ in told)
    return sigmoid(sum(w * logit(best.familiarity) for w, best in told) / total) if told else 1.0


def _best_sets(
    support: dict[Span, float], n_tokens: int, n: int, rules: VotingRules
) -> tuple[list[tuple[float, list[Span]]], float]:
    ending_at: defaultdict[int, list[Span]] = defaultdict(list)
    for span in sorted(support):
        ending_at[span.end].append(span)
    # For each prefix: its best sets, as a score and a linked list, and the log of their total.
    best: list[list[tuple[float, tuple]]] = [[(0.0, ())]]
    log_z = [0.0]
    for end in range(1, n_tokens + 1):
        options, total = best[-1], log_z[-1]
        for span in ending_at.get(end, ()):
            gain = rules.sharpness * (support[span] - rules.threshold)
            options = options + [(score + gain, (span, rest)) for score, rest in best[span.start]]
            total = float(np.logaddexp(total, log_z[span.start] + gain))
        best.append(heapq.nlargest(n, options, key=lambda option: option[0]))
        log_z.append(total)
    ranked = []
    for score, rest in best[-1]:
        spans = []
        while rest:
            span, rest = rest
            spans.append(span)
        ranked.append((score, spans[::-1]))
    return ranked, log_z[-1]
