"""Rows as the word pieces of a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crosslu.core.utterance import Utterance
from crosslu.hub.pieces import Pieces, Spelling
from crosslu.persist.registry import register

if TYPE_CHECKING:  # A model may predict where there is no torch.
    import torch
    from torch import Tensor

_LANE = 64  # Pieces. Attention across a longer one costs more than it saves in padding.


class PieceBatch(NamedTuple):
    """Rows whose windows lie end to end in a few lanes, with next to no padding."""

    mask: Tensor  # [row, time]
    places: Tensor  # [row, time]: each token's place in its rows.
    pieces: Tensor  # [lane, piece]
    windows: Tensor  # [lane, piece]: the number of its window, within which it attends.
    positions: Tensor  # [lane, piece]: its place in that window.
    members: Tensor  # The pieces of one word after another, as places in the flattened lanes.
    firsts: Tensor  # [row * time]: where each word's members begin.


@register("PieceLexicon")
@dataclass(frozen=True, eq=False)
class PieceLexicon:
    """The inputs and outputs of a ``TransformerCRF``. See ``Pieces.spell`` for ``as_written``."""

    pieces: Pieces
    labels: list[str]
    intents: list[str]
    as_written: bool = True

    def encode(self, utterances: Sequence[Utterance], device: torch.device) -> PieceRows:
        """Return the utterances as pieces."""
        rows = self.pieces.spell([u.tokens for u in utterances], self.as_written)
        return PieceRows(self.pieces, rows, device)


class PieceRows:
    """Utterances as pieces."""

    def __init__(self, pieces: Pieces, rows: list[Spelling], device: torch.device) -> None:
        self.pieces, self.rows, self.device = pieces, rows, device
        self.starts = np.cumsum([0, *(len(row.runs) for row in rows)])

    def batch(self, rows: Tensor, n_steps: int) -> PieceBatch:
        """Gather some rows. Padding reads the place after the last token."""
        import torch

        chosen, steps = np.array(rows.tolist()), np.arange(n_steps)
        spellings = [self.rows[row] for row in chosen]
        mask = steps < np.array([len(row.runs) for row in spellings])[:, None]
        places = np.where(mask, self.starts[chosen, None] + steps, self.starts[-1])
        windows = [window for row in spellings for window in self.pieces.windows([row.pieces])]
        starts, shape = _pack([len(window.pieces) for window in windows])
        lanes = np.zeros((3, shape[0] * shape[1]), np.int64)
        counted: list[int] = []
        for number, (start, (pieces, first, stop)) in enumerate(zip(starts, windows, strict=True)):
            size = len(pieces)
            lanes[:, start : start + size] = pieces, [1 + number] * size, range(size)
            counted += range(start + first, start + stop)
        members, before = [], 0
        for row in spellings:
            members += [counted[before + piece] for run in row.runs for piece in run]
            before += len(row.pieces)
        sizes = np.zeros(mask.size, np.int64)
        sizes[mask.ravel()] = [len(run) for row in spellings for run in row.runs]
        pooling = np.array(members, np.int64), sizes.cumsum() - sizes
        arrays = mask, places, *lanes.reshape(3, *shape), *pooling
        return PieceBatch(*(torch.from_numpy(array).to(self.device) for array in arrays))


def _pack(sizes: list[int]) -> tuple[list[int], tuple[int, int]]:
    """Return where each window starts in the flattened lanes, and their number and width."""
    n_lanes = -(-sum(sizes) // max(_LANE, *sizes))
    filled, placed = np.zeros(n_lanes, np.int64), {}
    for window in sorted(range(len(sizes)), key=lambda window: -sizes[window]):
        lane = int(filled.argmin())
        placed[window] = lane, int(filled[lane])
        filled[lane] += sizes[window]
    width = int(filled.max())
    return [placed[k][0] * width + placed[k][1] for k in range(len(sizes))], (n_lanes, width)
