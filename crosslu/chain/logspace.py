"""Forward-backward for one row in float64 log space: slow, and right for any scores."""

from typing import NamedTuple

import numpy as np

from crosslu.chain.jit import kernel

_NEGLIGIBLE = -45.0  # The log of a term that float64 cannot add to 1, even thousands of times.


class LogRow(NamedTuple):
    """One row's recursions. The log probability of label i at t - 1 and j at t is
    ``before[t - 1, i] + transitions[i, j] + after[t, j]``."""

    log_z: float
    marginals: np.ndarray
    before: np.ndarray
    after: np.ndarray


@kernel
def _inflow(scores: np.ndarray, into: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Return the log sum over all ways to reach each label; ``into[j, i]`` leads from i to j."""
    n_tokens, n_labels = scores.shape
    inflow, previous = np.empty((n_tokens, n_labels)), np.empty(n_labels)
    for t in range(n_tokens):
        for j in range(n_labels):
            if t == 0:
                inflow[t, j] = first[j]
                continue
            peak, total = -np.inf, 0.0
            for i in range(n_labels):
                peak = max(peak, previous[i] + into[j, i])
            for i in range(n_labels):
                term = previous[i] + into[j, i]
                if not term <= peak + _NEGLIGIBLE or term == peak > -np.inf:
                    total += np.exp(term - peak)
            inflow[t, j] = peak + np.log(total)
        for j in range(n_labels):
            previous[j] = inflow[t, j] + scores[t, j]
    return inflow


def solve_row(
    scores: np.ndarray, transitions: np.ndarray, start: np.ndarray, end: np.ndarray
) -> LogRow:
    """Run both recursions over a row that is not empty. With no path, the marginals are zero."""
    scores, transitions, start, end = (
        np.array(a, np.float64, order="C") for a in (scores, transitions, start, end)
    )
    with np.errstate(invalid="ignore"):
        forward = _inflow(scores, transitions.T.copy(), start)
        after = scores + _inflow(scores[::-1].copy(), transitions, end)[::-1]
        log_z = float(np.logaddexp.reduce(start + after[0]))
        if log_z != -np.inf:
            after -= log_z
        return LogRow(log_z, np.exp(forward + after), forward + scores, after)


@kernel
def add_pair_counts(row: LogRow, transitions: np.ndarray, weight: float, out: np.ndarray) -> None:
    """Add to ``out[i, j]`` the expected number of transitions from i to j, times ``weight``."""
    n_tokens, n_labels = row.before.shape
    for t in range(1, n_tokens):
        for i in range(n_labels):
            for j in range(n_labels):
                term = row.before[t - 1, i] + transitions[i, j] + row.after[t, j]
                if not term < _NEGLIGIBLE:
                    out[i, j] += weight * np.exp(term)
