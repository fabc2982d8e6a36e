"""Link probabilities under an alignment HMM.

Each token of one side is emitted by a token of the other, found by a jump from the last one, or
by nothing, which leaves the position as it is. Jumps longer than ``REACH`` are equally likely, so
a pair costs O(height * width).
"""

import numpy as np

from crosslu.chain.jit import kernel

REACH = 4
_UNALIGNED = 0.1


@kernel
def _jump(values: np.ndarray, jumps: np.ndarray, sign: int, out: np.ndarray) -> None:
    """Set ``out[k]`` to the sum over i of ``values[i]`` times the weight of ``sign * (k - i)``."""
    far, total = jumps[-1], 0.0
    for i in range(len(values)):
        total += values[i]
    for k in range(len(values)):
        out[k] = far * total
        for i in range(max(0, k - REACH), min(len(values), k + REACH + 1)):
            out[k] += values[i] * (jumps[sign * (k - i) + REACH] - far)


@kernel
def link_probabilities(
    emissions: np.ndarray,
    starts: np.ndarray,
    n_states: np.ndarray,
    n_steps: np.ndarray,
    states_are_rows: bool,
    jumps: np.ndarray,
) -> np.ndarray:
    """Return for each cell the probability that its step's token was emitted by its state's.

    ``emissions`` has each cell's probability, over that of its token being emitted by nothing.
    ``jumps`` has the weights from ``-REACH`` to ``REACH``, and then that of any longer one.
    """
    result = np.zeros(len(emissions))
    for pair in range(len(n_steps)):
        # State 0 is the position before the sentence, and the last one that after it.
        states, steps = n_states[pair] + 2, n_steps[pair]
        state_stride, step_stride = (steps, 1) if states_are_rows else (1, states - 2)
        alphas, scales = np.zeros((steps + 1, states)), np.empty(steps)
        sums, moved, work, beta = np.ones((4, states))
        _jump(work, jumps, -1, sums)
        alphas[0, 0] = 1
        for t in range(steps):
            for i in range(states):
                work[i] = alphas[t, i] / sums[i]
            _jump(work, jumps, 1, moved)
            total = 0.0
            for i in range(states):
                value = alphas[t, i] * _UNALIGNED
                if 0 < i < states - 1:
                    cell = starts[pair] + (i - 1) * state_stride + t * step_stride
                    result[cell] = moved[i] * emissions[cell]
                    value += result[cell]
                alphas[t + 1, i] = value
                total += value
            scales[t] = 1 / total
            for i in range(states):
                alphas[t + 1, i] *= scales[t]
        total = 0.0
        for i in range(states):
            beta[i] = jumps[min(states - 1 - i + REACH, len(jumps) - 1)] / sums[i]
            total += beta[i] * alphas[steps, i]
        for i in range(states):
            beta[i] /= total
        for t in range(steps - 1, -1, -1):
            work[0] = work[-1] = 0
            for i in range(1, states - 1):
                cell = starts[pair] + (i - 1) * state_stride + t * step_stride
                result[cell] *= beta[i] * scales[t]
                work[i] = beta[i] * emissions[cell]
            _jump(work, jumps, -1, moved)
            for i in range(states):
                stay = beta[i] * _UNALIGNED
                beta[i] = (moved[i] / sums[i] + stay) * scales[t]
    return result


@kernel
def count_jumps(
    links: np.ndarray,
    starts: np.ndarray,
    n_states: np.ndarray,
    n_steps: np.ndarray,
    states_are_rows: bool,
) -> np.ndarray:
    """Return how often each jump was taken, and how often it could have been, given soft links."""
    counts = np.zeros((2, 2 * REACH + 2))
    for pair in range(len(n_steps)):
        states, steps = n_states[pair], n_steps[pair]
        state_stride, step_stride = (steps, 1) if states_are_rows else (1, states)
        for t in range(1, steps):
            at, total = starts[pair] + t * step_stride, 0.0
            for k in range(states):
                total += links[at + k * state_stride]
            for i in range(states):
                before = links[at - step_stride + i * state_stride]
                counts[0, -1] += before * total
                counts[1, -1] += before * total * states
                for k in range(max(0, i - REACH), min(states, i + REACH + 1)):
                    for row, amount in enumerate(
                        (before * links[at + k * state_stride], before * total)
                    ):
                        counts[row, k - i + REACH] += amount
                        counts[row, -1] -= amount
    return counts
