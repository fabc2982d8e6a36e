"""The parts of the network. None lets padding reach a real token."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosslu.neural.blstm.lexicon import PADDING
from crosslu.neural.dropout import Noise


class BLSTM(nn.Module):
    """``(batch, time, inputs)`` to ``(batch, time, 2 * hidden)``, for rows padded on the right.

    The backward LSTM reads each row reversed within its own length, so no packing is needed.
    """

    def __init__(self, n_inputs: int, hidden_size: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(n_inputs, hidden_size, batch_first=True)
        self.back = nn.LSTM(n_inputs, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        n_rows, n_steps = mask.shape
        steps = torch.arange(n_steps, device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        places = (mirrored + torch.arange(n_rows, device=mask.device)[:, None] * n_steps).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, places).view(values.shape)

        return torch.cat([self.onward(inputs)[0], reverse(self.back(reverse(inputs))[0])], 2)


class CharCNN(nn.Module):
    """``(words, characters)`` to ``(words, filters)``: embed, convolve, and take the maximum.

    Each character's product with each filter column is computed once, and then looked up.
    """

    def __init__(self, n_characters: int, char_dim: int, n_filters: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(n_characters, char_dim)
        self.filters = nn.Linear(char_dim, width * n_filters, bias=False)
        self.bias = nn.Parameter(torch.zeros(n_filters))
        self.width, self.size = width, n_filters

    def forward(self, spellings: Tensor, noise: Noise) -> Tensor:
        products = self.filters(noise(self.embedding.weight[1:]))
        table = F.pad(products, (0, 0, 1, 0)).view(-1, self.size)  # Padding adds nothing.
        windows = F.pad(spellings, ((self.width - 1) // 2, self.width // 2)).unfold(
            1, self.width, 1
        )
        rows = windows * self.width + torch.arange(self.width, device=spellings.device)
        sums = look_up(table, rows).sum(2)
        return (
            sums.masked_fill((spellings == PADDING)[..., None], -torch.inf).max(1)[0] + self.bias
        ).tanh()


class CharLSTM(nn.Module):
    """``(words, characters)`` to ``(words, 2 * hidden)``: the last state of each direction."""

    def __init__(self, n_characters: int, char_dim: int, hidden_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(n_characters, char_dim)
        self.blstm, self.size = BLSTM(char_dim, hidden_size), 2 * hidden_size

    def forward(self, spellings: Tensor, noise: Noise) -> Tensor:
        mask = spellings != PADDING
        onward, back = self.blstm(look_up(noise(self.embedding.weight), spellings), mask).chunk(
            2, 2
        )
        last = onward.take_along_dim(mask.sum(1)[:, None, None] - 1, 1)
        return torch.cat([last[:, 0], back[:, 0]], 1)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """Return ``table[rows]``, in the form whose gradient is quickest."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, -1)
