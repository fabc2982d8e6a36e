"""Alignment within one language, by spelling."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from crosslu.align.base import GridAligner
from crosslu.align.grid import Grid
from crosslu.chain.jit import kernel
from crosslu.core.parameters import check_number
from crosslu.persist.registry import register

_CONTEXT = 0.1  # The worth of alike neighbours, beside 1 for equal words.
_DISTANCE = 0.05
_WIDEST_GAP = 3


@register("StringAligner")
class StringAligner(GridAligner):
    """Aligns a sentence with a noisy copy of it, in any word order. It needs no fitting.

    Words are paired one to one so that their spellings agree best, with neighbours and position
    settling ties. Words left over that took the place of others are then linked to those.

    Parameters
    ----------
    threshold : float, default=0.6
        The least similarity of two spellings, from 0 to 1, that pairs them.

    See Also
    --------
    LexicalAligner, SimAligner : For two languages.

    Examples
    --------
    >>> StringAligner().align([["cheap", "flights"]], [["flight", "cheaper"]])
    [[(0, 1), (1, 0)]]
    """

    def __init__(self, threshold: float = 0.6) -> None:
        self.threshold = threshold

    def _choose(self, grid: Grid) -> np.ndarray:
        check_number("threshold", self.threshold, 0, 1)
        alike = grid.similarities()
        alike = np.where(alike >= self.threshold, alike, 0)[grid.cells]
        scores = self._in_context(alike, grid)
        chosen = np.zeros(len(scores), bool)
        for first, stop, width in zip(
            *(a.tolist() for a in (grid.starts[:-1], grid.starts[1:], grid.widths)), strict=True
        ):
            if first < stop:
                i, j = linear_sum_assignment(scores[first:stop].reshape(-1, width), True)
                chosen[first + i * width + j] = True
        chosen &= alike > 0
        _link_replacements(chosen, grid.starts, grid.heights, grid.widths)
        return chosen

    def _in_context(self, alike: np.ndarray, grid: Grid) -> np.ndarray:
        return _with_context(alike, grid.starts, grid.heights, grid.widths)


@kernel
def _with_context(
    alike: np.ndarray, starts: np.ndarray, heights: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    scores = np.zeros(len(alike))
    for pair in range(len(widths)):
        height, width = heights[pair], widths[pair]
        for i in range(height):
            for j in range(width):
                cell = starts[pair] + i * width + j
                if alike[cell]:
                    before = alike[cell - width - 1] if i and j else 0.0
                    after = alike[cell + width + 1] if i + 1 < height and j + 1 < width else 0.0
                    distance = abs((i + 0.5) / height - (j + 0.5) / width)
                    scores[cell] = alike[cell] * (
                        1 + _CONTEXT * (before + after) - _DISTANCE * distance
                    )
    return scores


@kernel
def _free_run(partners: np.ndarray, first: int, step: int) -> int:
    """Count the unpaired tokens from ``first`` on, in one direction."""
    count = 0
    while 0 <= first + count * step < len(partners) and partners[first + count * step] < 0:
        count += 1
    return count


@kernel
def _link_replacements(
    chosen: np.ndarray, starts: np.ndarray, heights: np.ndarray, widths: np.ndarray
) -> None:
    """Link each run of unpaired source tokens to the unpaired run beside the same neighbour.

    Runs that share both neighbours go first, then those that share one.
    """
    for pair in range(len(widths)):
        height, width, at = heights[pair], widths[pair], starts[pair]
        of_source, of_target = np.full(height, -1), np.full(width, -1)
        for cell in range(height * width):
            if chosen[at + cell]:
                of_source[cell // width], of_target[cell % width] = cell % width, cell // width
        for attempt in range(3):
            i = 0
            while i < height:
                n = _free_run(of_source, i, 1)
                if n:
                    left = of_source[i - 1] + 1 if i else 0
                    right = of_source[i + n] if i + n < height else width
                    m = (
                        _free_run(of_target, right - 1, -1)
                        if attempt == 2
                        else _free_run(of_target, left, 1)
                    )
                    j = right - m if attempt == 2 else left
                    fits = m > 0 and (attempt > 0 or left + m == right)
                    if fits and (n == m or max(n, m) <= _WIDEST_GAP + (attempt == 0)):
                        for k in range(max(n, m)):
                            a, b = i + k * n // max(n, m), j + k * m // max(n, m)
                            chosen[at + a * width + b] = True
                            of_source[a], of_target[b] = b, a
                i += n + 1
