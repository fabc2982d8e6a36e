"""What taggers and feature steps share as scikit-learn estimators."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from crosslu.persist.state import Saved


def object_array(rows: Sequence[object]) -> np.ndarray:
    """Return a 1-D object array, also for rows of equal length."""
    return np.fromiter(rows, dtype=object, count=len(rows))


def parts_of(value: object) -> Iterator[Any]:
    """Yield an estimator and all that its parameters hold, at any depth."""
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value
        yield from parts_of(list(value.get_params(deep=False).values()))


class TextEstimator(Saved, BaseEstimator):
    """An estimator whose rows are utterances."""

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags
