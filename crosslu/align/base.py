"""What the aligners share."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from crosslu.align.grid import Grid, batches, check_pairs
from crosslu.align.projection import Links


class Aligner(BaseEstimator, ABC):
    """Links the tokens of a sentence to those of its translation or paraphrase."""

    def fit(self, sources: Any, targets: Any) -> Self:
        """Learn from pairs of token lists, if this aligner learns."""
        check_pairs(sources, targets)
        return self

    @abstractmethod
    def align(self, sources: Any, targets: Any) -> list[Links]:
        """Return the sorted ``(source, target)`` links of each pair, whatever the other pairs."""


class GridAligner(Aligner):
    """An aligner that scores each couple of words by itself."""

    def align(self, sources: Any, targets: Any) -> list[Links]:
        """Return the sorted ``(source, target)`` links of each pair, whatever the other pairs."""
        sources, targets = check_pairs(sources, targets)
        links = []
        for part in batches(sources, targets):
            grid = Grid.of(sources[part], targets[part])
            links += grid.links(self._choose(grid))
        return links

    @abstractmethod
    def _choose(self, grid: Grid) -> np.ndarray:
        """Return which cells are linked."""
