"""Links from a matrix of similarities, by the methods of Jalili Sabet et al. 2020 (SimAlign)."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

_DISCOUNT = 0.9  # In the second round, for a cell whose row or column is taken.


def _best_of_row(alike: np.ndarray) -> np.ndarray:
    return alike.argmax(axis=1)[:, None] == np.arange(alike.shape[1])


def _mutual(alike: np.ndarray) -> np.ndarray:
    return _best_of_row(alike) & _best_of_row(alike.T).T


def _two_rounds(alike: np.ndarray) -> np.ndarray:
    linked = _mutual(alike)
    free_rows, free_columns = linked.sum(axis=1)[:, None] == 0, linked.sum(axis=0) == 0
    if min(alike.shape) <= 2 or not (free_rows.any() and free_columns.any()):
        return linked
    worth = np.where(free_rows & free_columns, 1, _DISCOUNT * (free_rows | free_columns))
    return linked | (_mutual(alike * worth) & (worth > 0))


def _assignment(alike: np.ndarray) -> np.ndarray:
    linked = np.zeros(alike.shape, bool)
    linked[linear_sum_assignment(alike, maximize=True)] = True
    return linked


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "itermax": _two_rounds,
    "inter": _mutual,
    "mwmf": _assignment,
    "fwd": _best_of_row,
    "rev": lambda alike: _best_of_row(alike.T).T,
}
