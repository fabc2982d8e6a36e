"""From a model's token scores to frames and their confidences."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice, pairwise

import numpy as np

from crosslu.chain import Chain, Posterior
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.tags import Span, allowed_transitions, broken_tags, detect_scheme


class Decoder:
    """Reads ``scores[n_tokens, n_labels]`` and ``offsets[n_rows + 1]`` with a model's chain.

    Parameters
    ----------
    labels : sequence of str
    chain : Chain
    constrain : bool
        Whether invalid tag sequences are forbidden, in the probabilities too.
    """

    def __init__(self, labels: Sequence[str], chain: Chain, constrain: bool) -> None:
        self.labels, self.scheme = (
            np.array(labels, object),
            None if broken_tags(labels) else detect_scheme(labels),
        )
        self.numbers = {label: number for number, label in enumerate(labels)}
        if constrain and not broken_tags(labels):
            parts = zip(
                allowed_transitions(labels),
                (chain.transitions, chain.start, chain.end),
                strict=True,
            )
            chain = Chain(*(np.where(allowed, scores, -np.inf) for allowed, scores in parts))
        self.chain = chain

    def tags(
        self, scores: np.ndarray, offsets: np.ndarray, names: Sequence[int]
    ) -> list[list[str]]:
        """Return the best tags of each row. ``names`` has the rows' numbers, for an error."""
        best = self.chain.viterbi(scores, offsets)
        self._check_paths(best, offsets, names)
        tags = self.labels[best].tolist()
        return [tags[first:stop] for first, stop in pairwise(offsets.tolist())]

    def marginals(
        self, scores: np.ndarray, offsets: np.ndarray, names: Sequence[int]
    ) -> list[np.ndarray]:
        """Return each row's ``(n_tokens, n_labels)`` probabilities."""
        posterior = self.chain.posterior(scores, offsets)
        if not np.isfinite(posterior.log_z).all():
            self._check_paths(self.chain.viterbi(scores, offsets), offsets, names)
        marginals = posterior.marginals.astype(np.float64)
        marginals /= marginals.sum(axis=1, keepdims=True).clip(min=1e-30)
        return [marginals[first:stop] for first, stop in pairwise(offsets.tolist())]

    def hypotheses(
        self, scores: np.ndarray, offsets: np.ndarray, n: int, names: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """Return up to ``n`` frames per row, with exact sequence and span probabilities."""
        posterior = self.chain.posterior(scores, offsets)
        if n == 1:
            paths = self.chain.viterbi(scores, offsets)[None]
            totals = self.chain.path_scores(scores, offsets, paths[0])[:, None]
        else:
            paths, totals = self.chain.nbest(scores, offsets, n)
        self._check_paths(paths[0], offsets, names)
        probabilities = np.exp(totals - posterior.log_z[:, None]).clip(max=1).tolist()
        bounds = offsets.tolist()
        ranked: list[list[Hypothesis]] = [[] for _ in totals]
        for rank, path in enumerate(paths[: np.isfinite(totals).sum(axis=1).max(initial=0)]):
            rows = np.flatnonzero(np.isfinite(totals[:, rank])).tolist()
            tags = self.labels[path].tolist()
            frames = [Frame(tags[bounds[row] : bounds[row + 1]]) for row in rows]
            spans = [frame.spans for frame in frames]
            confidences = iter(self._span_probabilities(posterior, path, offsets, rows, spans))
            for row, frame, found in zip(rows, frames, spans, strict=True):
                of_spans = tuple(islice(confidences, len(found)))
                ranked[row].append(Hypothesis(frame, probabilities[row][rank], of_spans))
        return ranked

    def _check_paths(self, best: np.ndarray, offsets: np.ndarray, names: Sequence[int]) -> None:
        if len(best) and best[best.argmin()] < 0:
            row = names[int(np.searchsorted(offsets, best.argmin(), side="right")) - 1]
            raise InputError(
                f"Row {row} has no valid sequence of the tags that it may take: allow more "
                "tags, or use constrain=False."
            )

    @cached_property
    def _siblings(self) -> np.ndarray:
        """For each BIO label, the numbers of its slot's ``B-`` and ``I-`` tags, or -1."""
        return np.array(
            [[self.numbers.get(prefix + label[1:], -1) for label in self.labels] for prefix in "BI"]
        )

    def _span_probabilities(
        self,
        posterior: Posterior,
        path: np.ndarray,
        offsets: np.ndarray,
        rows: list[int],
        spans: list[list[Span]],
    ) -> list[float]:
        """Return the probability that each span occurs with exactly its ends.

        The posterior is a Markov chain, so that is a product of one step's probabilities each.
        """
        found = [(row, s.start, s.end) for row, some in zip(rows, spans, strict=True) for s in some]
        if not found:
            return []
        row, start, end = np.array(found).T
        start, end = start + offsets[row], end + offsets[row]
        last_token = len(path) - 1

        def marginal(token: np.ndarray, label: np.ndarray) -> np.ndarray:
            return np.where(label >= 0, posterior.marginals[token, label].astype(np.float64), 0)

        def pair(token: np.ndarray, previous: np.ndarray, label: np.ndarray) -> np.ndarray:
            exists = (previous >= 0) & (label >= 0)
            return posterior.pair_probabilities(token, previous * exists, label * exists) * exists

        def step(token: np.ndarray, label: np.ndarray, following: np.ndarray) -> np.ndarray:
            joint = pair(np.minimum(token + 1, last_token), label, following) * (token < last_token)
            return joint / marginal(token, label).clip(min=1e-300)

        # The steps from a span's second token on. Its first may have two spellings.
        steps = step(np.arange(len(path)), path, np.roll(path, -1))
        logs = np.concatenate([[0], np.log(steps.clip(1e-300, 1)).cumsum()])
        is_single, second = end - start == 1, np.minimum(start + 1, end - 1)
        inner = np.exp(logs[end - 1] - logs[second])
        if self.scheme != "bio":
            head = np.where(is_single, 1, steps[start]) * marginal(start, path[start])
            return (head * inner).clip(0, 1).tolist()
        begin, inside = self._siblings[:, path[start]]
        stray = marginal(start, inside) - pair(start, begin, inside) - pair(start, inside, inside)
        total = np.zeros(len(start))
        for head, opening in ((begin, marginal(start, begin)), (inside, stray.clip(min=0))):
            closing = 1 - step(end - 1, np.where(is_single, head, inside), inside)
            total += opening * np.where(is_single, 1, step(start, head, inside)) * closing
        return (total * inner).clip(0, 1).tolist()
