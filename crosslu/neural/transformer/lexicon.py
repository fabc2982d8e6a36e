"""Rows as the word pieces of a pretrained encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslu.core.utterance import Utterance
from crosslu.hub.pieces import Pieces
from crosslu.persist.registry import register


class PieceBatch(NamedTuple):
    """Padded rows. A long one has several windows."""

    mask: Tensor  # [row, time]
    places: Tensor  # [row, time]: each token's place in its rows.
    pieces: Tensor  # [window, piece]
    attended: Tensor  # [window, piece]
    counted: Tensor  # [window, piece]: whether its state goes into a word's.
    owners: Tensor  # [counted piece]: the place of its word in the flattened ``mask``.


@register("PieceLexicon")
@dataclass(frozen=True, eq=False)
class PieceLexicon:
    """The inputs and outputs of a ``TransformerCRF``."""

    pieces: Pieces
    labels: list[str]
    intents: list[str]

    def encode(self, utterances: Sequence[Utterance], device: torch.device) -> "PieceRows":
        """Return the utterances as pieces."""
        return PieceRows(self.pieces, self.pieces.split([u.tokens for u in utterances]), device)


class PieceRows:
    """Utterances as the pieces of each word."""

    def __init__(self, pieces: Pieces, words: list[list[list[int]]], device: torch.device) -> None:
        self.pieces, self.words, self.device = pieces, words, device
        self.starts = np.cumsum([0, *map(len, words)])

    def batch(self, rows: Tensor, n_steps: int) -> PieceBatch:
        """Gather some rows. Padding reads the place after the last token."""
        chosen = np.array(rows.tolist())
        sentences = [self.words[row] for row in chosen]
        windows = [window for words in sentences for window in self.pieces.windows(words)]
        steps, across = np.arange(n_steps), np.arange(max(len(w.pieces) for w in windows))
        mask = steps < np.array(list(map(len, sentences)))[:, None]
        places = np.where(mask, self.starts[chosen, None] + steps, self.starts[-1])
        sizes, firsts, stops = np.array([(len(p), a, b) for p, a, b in windows]).T[..., None]
        attended = across < sizes
        pieces = np.zeros(attended.shape, np.int64)
        pieces[attended] = [piece for window in windows for piece in window.pieces]
        owners = np.flatnonzero(mask).repeat([len(word) for words in sentences for word in words])
        arrays = mask, places, pieces, attended, (firsts <= across) & (across < stops), owners
        return PieceBatch(*(torch.from_numpy(array).to(self.device) for array in arrays))
