"""Folds that keep groups and repeated utterances together, for scikit-learn's searches."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosslu.core.checks import as_frames, as_rows
from crosslu.core.groups import content_of, group_folds, split_groups


@dataclass(frozen=True)
class UtteranceFolds:
    """A ``cv`` under which no test row, copy of it or row of its ``Frame.group`` is trained on."""

    n_splits: int = 5

    def split(self, X: Any, y: Any, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training and test rows of each fold. Any ``groups`` stay together too."""
        frames = as_frames(y)
        together = split_groups(list(map(content_of, as_rows(X, "X"))), frames, groups)
        yield from group_folds(self.n_splits, together, frames)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits
