"""The probability that a span occurs with exactly its ends.

The posterior is a Markov chain, so that is a product of one step's probabilities each.
"""

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.rowwise import AFTER, BEFORE, MARGINALS


@kernel
def _pair(cells: np.ndarray, moves: np.ndarray, in_logs: bool, t: int, i: int, j: int) -> float:
    """Return the probability of label i at token t - 1 and j at t. A label of -1 never occurs."""
    if i < 0 or j < 0:
        return 0.0
    before, after = np.float64(cells[BEFORE, t, i]), np.float64(cells[AFTER, t, j])
    return np.exp(before + moves[i, j] + after) if in_logs else before * moves[i, j] * after


@kernel
def _step(cells: np.ndarray, moves: np.ndarray, in_logs: bool, t: int, i: int, j: int) -> float:
    """Return the probability of label j at token t + 1, given i at t."""
    pair, alone = _pair(cells, moves, in_logs, t + 1, i, j), cells[MARGINALS, t, i]
    return pair / alone if pair < alone else 1.0


@kernel
def fill_span_probabilities(
    cells: np.ndarray,
    moves: np.ndarray,
    in_logs: bool,
    path: np.ndarray,
    siblings: np.ndarray,
    ends: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write one for each span of a path. The first three arguments are ``Steps``.

    ``ends`` has the first token and the stop of one span after another. ``siblings`` has each
    label's ``B-`` and ``I-`` tags. It is empty for a scheme whose tags say where a span ends.
    """
    for span in range(len(out)):
        first, last = ends[2 * span], ends[2 * span + 1] - 1
        total = np.float64(cells[MARGINALS, first, path[first]])
        if len(siblings):
            begin, inside, total = siblings[path[first], 0], siblings[path[first], 1], np.float64(0)
            for kind in range(2):  # An I- tag that continues nothing also begins a span.
                head = siblings[path[first], kind]
                chance = np.float64(cells[MARGINALS, first, head]) if head >= 0 else 0.0
                if kind:
                    chance -= _pair(cells, moves, in_logs, first, begin, inside)
                    chance -= _pair(cells, moves, in_logs, first, inside, inside)
                if chance > 0:
                    if first < last:
                        chance *= _step(cells, moves, in_logs, first, head, inside)
                        head = inside
                    total += chance * (1 - _step(cells, moves, in_logs, last, head, inside))
        for t in range(first + (len(siblings) > 0), last):
            total *= _step(cells, moves, in_logs, t, path[t], path[t + 1])
        out[span] = total if 0 < total < 1 else 1.0 * (total > 0)
