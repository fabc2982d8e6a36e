"""How far a score could be off, by a Bayesian bootstrap over test rows and a t draw over seeds.

Every metric is a ratio of sums over rows. The bootstrap gives each unit (a row, or a group of
rows) a random weight. Half a unit that is all right and half a unit that is all wrong join them, so
that a perfect score on few rows still gets an interval.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEVEL = 0.95
_DRAWS = 4000
_CELLS_AT_ONCE = 1 << 22


class Estimate(NamedTuple):
    """A mean over seeds, and its 95% interval."""

    value: float
    low: float
    high: float


class Difference(NamedTuple):
    """A model's score less the baseline's, its 95% interval, and the two-sided p-value."""

    value: float
    low: float
    high: float
    p: float


def ratio(parts: np.ndarray) -> float:
    """Return a metric, given the ``(rows, 2)`` numerators and denominators."""
    top, bottom = parts.sum(axis=0).tolist()
    return top / bottom if bottom else 0.0


def estimate(seeds: Sequence[np.ndarray], units: np.ndarray) -> Estimate:
    """Return the interval of one model. ``units`` numbers the rows that are drawn together."""
    (value,), (draws,) = _draw([seeds], units)
    low, high = _ends(draws, value)
    return Estimate(value, max(0.0, low), min(1.0, high))


def difference(
    seeds: Sequence[np.ndarray], baseline: Sequence[np.ndarray], units: np.ndarray
) -> Difference:
    """Compare two models on the same draws of rows."""
    values, draws = _draw([seeds, baseline], units)
    value, gains = values[0] - values[1], draws[0] - draws[1]
    against = np.count_nonzero(gains * np.sign(value) <= 0)
    return Difference(value, *_ends(gains, value), min(1.0, 2 * (int(against) + 1) / (_DRAWS + 1)))


def holm(ps: Sequence[float]) -> list[float]:
    """Adjust p-values for there being several, by Holm's method."""
    order, adjusted = np.argsort(ps), np.empty(len(ps))
    adjusted[order] = np.maximum.accumulate(np.sort(ps) * np.arange(len(ps), 0, -1))
    return adjusted.clip(max=1).tolist()


def _ends(draws: np.ndarray, value: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
    return min(low, value), max(high, value)


def _draw(
    models: Sequence[Sequence[np.ndarray]], units: np.ndarray
) -> tuple[list[float], list[np.ndarray]]:
    random = np.random.default_rng(0)
    columns = np.concatenate([parts for seeds in models for parts in seeds], axis=1)
    table = np.stack([np.bincount(units, column) for column in columns.T], axis=1)
    size = table[:, 1].mean() or 1.0
    # In each made-up unit, one model is right and the other is wrong.
    owner = np.arange(len(models)).repeat(list(map(len, models)))
    made_up = np.full((2, table.shape[1]), size)
    made_up[:, ::2] *= np.arange(2)[:, None] == owner
    # The weights of equal units add up to one gamma draw.
    kinds, counts = np.unique(table, axis=0, return_counts=True)
    kinds, shapes = np.concatenate([kinds, made_up]), np.append(counts, [0.5, 0.5])
    blocks = np.array_split(np.arange(_DRAWS), 1 + _DRAWS * len(shapes) // _CELLS_AT_ONCE)
    sums = np.concatenate(
        [random.gamma(shapes, size=(len(b), len(shapes))) @ kinds for b in blocks]
    )
    ratios = sums[:, ::2] / sums[:, 1::2]
    values, draws = [], []
    for number, seeds in enumerate(models):
        scores, drawn = np.array(list(map(ratio, seeds))), ratios[:, owner == number].mean(axis=1)
        if len(scores) > 1:
            error = scores.std(ddof=1) / np.sqrt(len(scores))
            drawn += error * random.standard_t(len(scores) - 1, _DRAWS)
        values.append(float(scores.mean()))
        draws.append(drawn)
    return values, draws
