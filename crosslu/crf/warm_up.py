"""A few stochastic epochs, which bring L-BFGS a start that would take it dozens of passes.

They follow Agarwal et al. 2014, with steps like Adam's. A step is divided by the fourth root of the
squared gradients, not by the second. Full adaptivity gives rare features weights that the penalty
then takes long to undo.
"""

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.crf.objective import Objective
from crosslu.utils.progress import task

_EPOCHS, _RISING_STEPS = 15, 8
_RATE, _MOMENTUM = 0.14, np.float32(0.7)
_FEWEST_BATCHES, _MOST_BATCHES, _STEADY_TOKENS = 12, 256, 30_000
_FEWEST_BLOCKS = 2  # In a batch.
_TINY = np.float32(1e-20)  # Keeps an idle weight's averages from becoming denormal, which is slow.


def warm_up(
    objective: Objective, ridge: np.ndarray, squares: np.ndarray, mean_weight: float
) -> np.ndarray:
    """Return a vector near the minimum of ``objective`` plus ``sum(ridge * vector ** 2) / 2``.

    ``squares`` are the mean squares of the features' values. A small corpus gets zeros.
    """
    vector, n_blocks = np.zeros(len(ridge), np.float32), len(objective.plan.lengths)
    affordable = objective.work // (2 * objective.overhead)
    n_batches = min(max(affordable, _FEWEST_BATCHES), _MOST_BATCHES, n_blocks // _FEWEST_BLOCKS)
    if n_batches < _FEWEST_BATCHES:
        return vector
    # These make the steps what they would be if all rows weighed 1 and all values were 1.
    gains = 1 / (objective.parameters.shares * np.float32(mean_weight) * squares)
    constants = gains * np.sqrt(squares), gains, ridge / n_batches, np.float32(1 - 1 / n_batches)
    averages, random = np.zeros((2, len(vector)), np.float32), np.random.default_rng(0)
    steps = np.arange(_EPOCHS * n_batches)
    shares = np.minimum((steps + 1) / _RISING_STEPS, 2 - 2 * steps / len(steps)).clip(max=1)
    # A step grows with its gradient, and so with the batch.
    shares *= min(1.0, _STEADY_TOKENS * n_batches / len(objective.plan.tokens)) ** 0.75
    rates = iter((_RATE * shares).astype(np.float32))
    with task("Starting the CRF", _EPOCHS) as advance:
        for _ in range(_EPOCHS):
            for blocks in np.array_split(random.permutation(n_blocks), n_batches):
                gradient = objective.batch_gradient(vector, np.sort(blocks))
                _step(vector, gradient, *averages, *constants, next(rates))
            advance()
    return vector


@kernel
def _step(
    vector: np.ndarray,
    gradient: np.ndarray,
    slopes: np.ndarray,
    energies: np.ndarray,
    units: np.ndarray,
    gains: np.ndarray,
    ridge: np.ndarray,
    memory: np.float32,
    rate: np.float32,
) -> None:
    one = np.float32(1)
    for k in range(len(vector)):
        unit = gradient[k] * units[k]
        energies[k] = memory * energies[k] + unit * unit + _TINY
        slopes[k] = _MOMENTUM * slopes[k] + (one - _MOMENTUM) * gradient[k] + _TINY
        size = rate * gains[k] / np.sqrt(np.sqrt(energies[k] + one))
        vector[k] = (vector[k] - size * slopes[k]) / (one + size * ridge[k])
