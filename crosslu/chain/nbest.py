"""The exact n best paths of each row, in float64.

Every path but the best is a detour from a better one: it shares that path's labels after some
token, takes another label there, and reaches it in the best way. So each path found offers one
candidate per label and per token before its own detour, and the best candidate is the next path.
"""

import numpy as np

from crosslu.chain.jit import kernel


@kernel
def _best_prefixes(scores: np.ndarray, transitions: np.ndarray, start: np.ndarray) -> np.ndarray:
    n_tokens, n_labels = scores.shape
    best = np.empty((n_tokens, n_labels))
    for t in range(n_tokens):
        for j in range(n_labels):
            best[t, j] = -np.inf if t else start[j]
        for i in range(n_labels if t else 0):
            score = best[t - 1, i]
            for j in range(n_labels):
                through = score + transitions[i, j]
                best[t, j] = through if through > best[t, j] else best[t, j]
        for j in range(n_labels):
            best[t, j] += scores[t, j]
    return best


@kernel
def _offer(totals: np.ndarray, detours: np.ndarray, total: float, detour: tuple) -> None:
    """Insert a candidate, which must beat the last one, in order."""
    k = len(totals) - 1
    while k > detour[0] + 1 and totals[k - 1] < total:
        totals[k] = totals[k - 1]
        for field in range(3):
            detours[k, field] = detours[k - 1, field]
        k -= 1
    totals[k] = total
    for field in range(3):
        detours[k, field] = detour[field]


@kernel
def _search(
    best: np.ndarray,
    transitions: np.ndarray,
    end: np.ndarray,
    paths: np.ndarray,
    totals: np.ndarray,
) -> None:
    n_tokens, n_labels = best.shape
    n = len(totals)
    detours = np.empty((n, 3), np.intp)  # The parent path, the token and the label taken there.
    for j in range(n_labels):
        if best[-1, j] + end[j] > totals[-1]:
            _offer(totals, detours, best[-1, j] + end[j], (-1, n_tokens - 1, j))
    for k in range(n):
        if totals[k] == -np.inf:
            return
        parent, turn = detours[k, 0], detours[k, 1]
        paths[k, turn] = detours[k, 2]
        for t in range(turn + 1, n_tokens):
            paths[k, t] = paths[parent, t]
        for t in range(turn - 1, -1, -1):
            following, peak = paths[k, t + 1], -np.inf
            for i in range(n_labels):
                if best[t, i] + transitions[i, following] > peak:
                    paths[k, t], peak = i, best[t, i] + transitions[i, following]
            for i in range(n_labels if k + 1 < n else 0):
                total = totals[k] + (best[t, i] + transitions[i, following] - peak)
                if i != paths[k, t] and total > totals[-1]:
                    _offer(totals, detours, total, (k, t, i))


def n_best_paths(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    n: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``labels[n, n_tokens]`` and ``totals[n_rows, n]``; -1 and ``-inf`` past the last."""
    scores, transitions, start, end = (
        np.array(a, np.float64, order="C") for a in (scores, transitions, start, end)
    )
    labels = np.full((n, len(scores)), -1, np.intp)
    totals = np.full((len(offsets) - 1, n), -np.inf)
    _search_rows(scores, offsets, transitions, start, end, labels, totals)
    return labels, totals


@kernel
def _search_rows(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
) -> None:
    for row in range(len(totals)):
        first, stop = offsets[row], offsets[row + 1]
        if first == stop:
            totals[row, 0] = 0
        elif (scores[first:stop] < np.inf).all():
            best = _best_prefixes(scores[first:stop], transitions, start)
            _search(best, transitions, end, labels[:, first:stop], totals[row])
