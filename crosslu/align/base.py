"""What the aligners share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from crosslu.align.grid import Grid, batches, check_pairs
from crosslu.align.projection import Links
from crosslu.core.protocols import Texts
from crosslu.persist.state import Saved


class Aligner(Saved, BaseEstimator, ABC):
    """The base of all that links the tokens of a sentence to those of its translation.

    A subclass provides ``align``, and ``fit`` too if it learns from parallel text.

    Attributes
    ----------
    needs_fit : bool
        Declares that ``align`` works only after ``fit``. It is set where a subclass has a ``fit``.

    See Also
    --------
    LexicalAligner, SimAligner, StringAligner : The aligners of crosslu.
    project : Moves labels over links.

    Examples
    --------
    >>> class InOrder(Aligner):
    ...     def align(self, sources, targets):
    ...         sizes = [min(len(s), len(t)) for s, t in zip(sources, targets)]
    ...         return [[(k, k) for k in range(size)] for size in sizes]
    >>> InOrder().align([["to", "Lima"]], [["a", "Lima"]])
    [[(0, 0), (1, 1)]]
    """

    needs_fit: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.needs_fit = vars(cls).get("needs_fit", cls.needs_fit or "fit" in vars(cls))

    def fit(self, sources: Texts, targets: Texts) -> Self:
        """Learn from pairs of token lists, if this aligner learns."""
        check_pairs(sources, targets)
        return self

    @abstractmethod
    def align(self, sources: Texts, targets: Texts) -> list[Links]:
        """Return the sorted ``(source, target)`` links of each pair, whatever the other pairs."""


class GridAligner(Aligner):
    """An aligner that scores each couple of words by itself."""

    def align(self, sources: Texts, targets: Texts) -> list[Links]:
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
