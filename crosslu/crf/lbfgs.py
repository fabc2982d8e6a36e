"""Preconditioned L-BFGS in float32, orthant-wise where there is an L1 penalty."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.chain.simd import LANES, fma, lane_sum, load, splat, store

_SUFFICIENT_DECREASE = 1e-4
_MAX_TRIALS = 12

Operator = Callable[[np.ndarray], np.ndarray]


class Point(NamedTuple):
    """An iterate, its whole objective, and the steepest slope there."""

    vector: np.ndarray
    value: float
    slope: np.ndarray


@kernel
def _add_and_dot(target: np.ndarray, factor: float, step: np.ndarray, other: np.ndarray) -> float:
    """Add ``factor * step`` to ``target``, and return ``target @ other``, the same on any run."""
    whole, total = len(target) - len(target) % LANES, 0.0
    for first in range(0, whole, 64 * LANES):
        partial = splat(0)
        for at in range(first, min(first + 64 * LANES, whole), LANES):
            value = load(target, at)
            if factor:
                value = fma(splat(factor), load(step, at), value)
                store(target, at, value)
            partial = fma(value, load(other, at), partial)
        total += lane_sum(partial)
    for at in range(whole, len(target)):
        target[at] += factor * step[at] if factor else 0
        total += np.float64(target[at]) * other[at]
    return total


def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return a dot product that does not depend on any thread count."""
    return _add_and_dot(a, 0.0, a, b)


def _direction(slope: np.ndarray, history: deque, inverse: Operator) -> np.ndarray:
    """Return the inverse Hessian's estimate times the slope, by the two-loop recursion."""
    result, alphas = slope.copy(), []
    factor, pending = 0.0, slope
    for step, change, curvature in reversed(history):
        alphas.append(_add_and_dot(result, factor, pending, step) / curvature)
        factor, pending = -alphas[-1], change
    _add_and_dot(result, factor, pending, result)
    _, change, curvature = history[-1]
    result = inverse(result)
    result *= curvature / dot(inverse(change), change)
    factor = 0.0
    for step, change, curvature in history:
        factor = alphas.pop() - _add_and_dot(result, factor, pending, change) / curvature
        pending = step
    _add_and_dot(result, factor, pending, result)
    return result


def iterates(
    smooth: Callable[[np.ndarray], tuple[float, np.ndarray]],
    precondition: Callable[[np.ndarray], Operator],
    vector: np.ndarray,
    c1: float,
    memory: int,
) -> Iterator[Point]:
    """Minimise ``smooth(x) + c1 * sum(abs(x))``: yield the start, then each better point.

    ``precondition(x)`` stands for the inverse Hessian, and is asked at growing intervals. The
    points end when rounding hides any further gain.
    """

    def evaluate(x: np.ndarray) -> tuple[Point, np.ndarray]:
        value, gradient = smooth(x)
        if not c1:
            return Point(x, value, gradient), gradient
        signs = np.sign(x)
        slope = gradient + signs * c1
        slope -= (x == 0) * gradient.clip(-c1, c1)
        return Point(x, value + c1 * dot(signs, x), slope), gradient

    def search(direction: np.ndarray, length: float) -> tuple[Point, np.ndarray] | None:
        if c1:
            orthant = np.where(here.vector == 0, -here.slope, here.vector)
            direction *= (here.vector != 0) | (direction * orthant < 0)
        rate = dot(here.slope, direction)
        for _ in range(_MAX_TRIALS if rate > 0 else 0):
            x = here.vector - np.float32(length) * direction
            if c1:
                x *= x * orthant > 0
            there, its_gradient = evaluate(x)
            excess = there.value - here.value + length * rate
            if there.value < here.value - _SUFFICIENT_DECREASE * length * rate:
                return there, its_gradient
            length *= min(0.5, max(0.1, length * rate / (2 * excess))) if excess > 0 else 0.1
        return None

    here, gradient = evaluate(vector)
    history: deque = deque(maxlen=memory)
    iteration = refresh = 0
    while True:
        yield here
        if iteration == refresh:
            inverse, refresh = precondition(here.vector), 2 * refresh + 10
        found = search(_direction(here.slope, history, inverse), 1.0) if history else None
        if found is None:
            history.clear()
            direction = inverse(here.slope)
            rate = dot(direction, here.slope)
            found = search(direction, min(1.0, abs(here.value) / rate)) if rate > 0 else None
            if found is None:
                return
        step, change = found[0].vector - here.vector, found[1] - gradient
        if c1:
            change *= step != 0  # Learn the curvature among the weights that move.
        if 0 < (curvature := dot(step, change)) < math.inf:
            history.append((step, change, curvature))
        (here, gradient), iteration = found, iteration + 1
