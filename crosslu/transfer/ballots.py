"""From several models' hypotheses for one utterance to one ranking."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.tags import Span, spell_spans

Ballots = Sequence[tuple[float, list[Hypothesis]]]
"""Each model's weight, of 1 in all, and its best hypotheses."""

# A span is worth taking from about half of the F1 that is expected, which is below one half.
_THRESHOLD = 0.4
_SHARPNESS = 8.0
_BELIEVED = 0.1  # The confidence from which a span lends its translation.


def elect_intent(ballots: Ballots) -> tuple[str | None, float | None]:
    """Return the intent with the most weighted confidence, among the models that have one."""
    votes: defaultdict[str, float] = defaultdict(float)
    total = 0.0
    for weight, (best, *_) in ballots:
        if best.frame.intent is not None:
            votes[best.frame.intent] += weight * (best.intent_confidence or 0.0)
            total += weight
    winner = max(votes, key=votes.__getitem__, default=None)
    return winner, None if winner is None else min(1.0, votes[winner] / total)


def elect_spans(ballots: Ballots, scheme: str, n: int) -> list[Hypothesis]:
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
                values[span] = value if own[span] >= _BELIEVED else values.get(span)
        for span, confidence in own.items():
            support[span] += weight * confidence
    n_tokens = len(ballots[0][1][0].frame.tags)
    ranked, log_z = _best_sets(support, n_tokens, n)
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


def _best_sets(
    support: dict[Span, float], n_tokens: int, n: int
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
            gain = _SHARPNESS * (support[span] - _THRESHOLD)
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
