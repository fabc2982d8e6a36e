"""From a model's token scores to frames and their confidences."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from crosslu.chain import Chain
from crosslu.chain.rowwise import MARGINALS, RowSolver, Steps
from crosslu.core.errors import InputError
from crosslu.core.frame import Hypothesis, unchecked_frame
from crosslu.core.tags import allowed_transitions, broken_tags, detect_scheme
from crosslu.tagger.span_probabilities import fill_span_probabilities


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
        log_z, steps, _ = self._solver.solve(scores, offsets)
        if not np.isfinite(log_z).all():
            self._check_paths(self.chain.viterbi(scores, offsets), offsets, names)
        marginals = steps.cells[MARGINALS, :-1, : len(self.labels)].clip(min=0).astype(np.float64)
        marginals /= marginals.sum(axis=1, keepdims=True).clip(min=1e-30)
        return [marginals[first:stop] for first, stop in pairwise(offsets.tolist())]

    def hypotheses(
        self, scores: np.ndarray, offsets: np.ndarray, n: int, names: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """Return up to ``n`` frames per row, with exact sequence and span probabilities."""
        if n == 1:
            best = self.chain.viterbi(scores, offsets)
            paths, totals = [best], [self.chain.path_scores(scores, offsets, best).tolist()]
        else:
            found, by_row = self.chain.nbest(scores, offsets, n)
            paths, totals = list(found), by_row.T.tolist()
        self._check_paths(paths[0], offsets, names)
        log_z, steps, exact = self._solver.solve(scores, offsets)
        bounds, sums = offsets.tolist(), log_z.tolist()
        ranked: list[list[Hypothesis]] = [[] for _ in sums]
        for path, own in zip(paths, totals, strict=True):
            if not (rows := [row for row, total in enumerate(own) if total > -math.inf]):
                break
            tags, cuts = self.labels[path].tolist(), [0]
            ends: list[int] = []
            frames = [unchecked_frame(tags[bounds[row] : bounds[row + 1]]) for row in rows]
            for row, frame in zip(rows, frames, strict=True):
                for _, start, end in frame.spans:
                    ends += bounds[row] + start, bounds[row] + end
                cuts.append(len(ends) // 2)
            chances = self._span_probabilities(path, ends, bounds, steps, exact)
            for k, (row, frame) in enumerate(zip(rows, frames, strict=True)):
                probability = math.exp(min(own[row] - sums[row], 0.0))
                ranked[row].append(Hypothesis(frame, probability, chances[cuts[k] : cuts[k + 1]]))
        return ranked

    def _check_paths(self, best: np.ndarray, offsets: np.ndarray, names: Sequence[int]) -> None:
        if len(best) and best[best.argmin()] < 0:
            row = names[int(np.searchsorted(offsets, best.argmin(), side="right")) - 1]
            raise InputError(
                f"Row {row} has no valid sequence of the tags that it may take: allow more "
                "tags, or use constrain=False."
            )

    @cached_property
    def _solver(self) -> RowSolver:
        return RowSolver(self.chain.transitions, self.chain.start, self.chain.end)

    @cached_property
    def _siblings(self) -> np.ndarray:
        """For each BIO label, the numbers of its slot's ``B-`` and ``I-`` tags, or -1."""
        labels: list[str] = self.labels.tolist() if self.scheme == "bio" else []
        numbers = [self.numbers.get(prefix + label[1:], -1) for label in labels for prefix in "BI"]
        return np.array(numbers, np.intp).reshape(-1, 2)

    def _span_probabilities(
        self,
        path: np.ndarray,
        ends: list[int],
        bounds: list[int],
        steps: Steps,
        exact: dict[int, Steps],
    ) -> tuple[float, ...]:
        """``ends`` has the first token and the stop of one span after another."""
        places, out = np.array(ends, np.intp), np.empty(len(ends) // 2)
        fill_span_probabilities(*steps, path, self._siblings, places, out)
        starts = ends[::2] if exact else []
        for row, own in exact.items():
            a, b = (bisect_left(starts, bound) for bound in bounds[row : row + 2])
            spans = places[2 * a : 2 * b] - bounds[row], out[a:b]
            fill_span_probabilities(*own, path[bounds[row] :], self._siblings, *spans)
        return tuple(out.tolist())
