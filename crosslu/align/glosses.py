"""Alignment with no training, through a translation of each word by itself."""

from collections.abc import Mapping, Sequence

import numpy as np

from crosslu.align.grid import Grid
from crosslu.align.projection import Links
from crosslu.align.strings import StringAligner
from crosslu.core.limits import MAX_ALIGNED_TOKENS

_CONTEXT, _REACH = 0.2, 3


class _Reordering(StringAligner):
    """Settles ties by neighbours on either side, since languages order their words differently."""

    def _in_context(self, alike: np.ndarray, grid: Grid) -> np.ndarray:
        scores = alike.copy()
        for first, stop, width in zip(grid.starts, grid.starts[1:], grid.widths, strict=False):
            cells = scores[first:stop].reshape(-1, max(1, width))
            own = cells.copy()
            for _ in range(_REACH):
                near = np.pad(cells, 1)
                around = near[:-2, :-2] + near[:-2, 2:] + near[2:, :-2] + near[2:, 2:]
                cells[:] = own * (1 + _CONTEXT * around)
        return scores + 1e-3 * super()._in_context(alike, grid)


def align_by_glosses(
    sources: Sequence[Sequence[str]],
    targets: Sequence[Sequence[str]],
    glosses: Mapping[str, Sequence[str]],
) -> list[Links]:
    """Link each source word to the target word whose gloss is spelled most like it.

    ``glosses`` gives the words of the source language for a target word; without, it is its own.
    """
    glossed = [
        [(j, word) for j, token in enumerate(tokens) for word in glosses.get(token) or [token]][
            :MAX_ALIGNED_TOKENS
        ]
        for tokens in targets
    ]
    found = _Reordering().align(sources, [[word for _, word in row] for row in glossed])
    return [
        sorted({(i, row[k][0]) for i, k in links})
        for row, links in zip(glossed, found, strict=True)
    ]
