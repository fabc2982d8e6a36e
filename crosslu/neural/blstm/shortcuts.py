"""Linear paths around the BLSTM, which learn from far fewer rows than it does."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from crosslu.core.tags import split_tag
from crosslu.neural.blstm.encoders import look_up
from crosslu.neural.blstm.lexicon import FIRST_RUN, PADDING, Lexicon
from crosslu.neural.heads import Outputs

_INTENT_SCALE = 10.0  # An intent is one input beside hundreds, so it needs longer steps.


class Shortcuts(nn.Module):
    """Adds to a word's vector those of its runs of letters, and four scores to the heads' own.

    The tags get one from the vectors of three words, one from the intent, and one that tags with
    the same slot or prefix share. The intents get one from the sum of the words' vectors.
    """

    parts: Tensor  # [part, tag]

    def __init__(self, lexicon: Lexicon, n_states: int) -> None:
        super().__init__()
        n_tags, n_intents, size = len(lexicon.labels), len(lexicon.intents), lexicon.word_dim
        own = [(f"{prefix}-", f"-{name}") for prefix, name in map(split_tag, lexicon.labels)]
        parts = dict.fromkeys(
            part for pair in own for part in pair
        )  # A warm start adds at the end.
        table = torch.tensor(
            [[part in pair for pair in own] for part in parts], dtype=torch.float32
        )
        self.register_buffer("parts", table, persistent=False)
        self.runs = nn.Embedding(FIRST_RUN + len(lexicon.runs), size)
        self.window = nn.Parameter(torch.empty(3 * size, n_tags))
        self.shared = nn.Parameter(torch.empty(n_states, len(parts)))
        self.given_intent = nn.Parameter(torch.empty(n_intents, n_tags)) if n_intents else None
        self.bag = nn.Linear(size, n_intents) if n_intents else None

    def embed(self, runs: Tensor) -> Tensor:
        """From ``(words, runs)`` to ``(words, word_dim)``. An unknown run adds nothing."""
        weights = (runs >= FIRST_RUN) / (runs != PADDING).sum(1, keepdim=True).clamp(min=1).sqrt()
        return (weights.float()[:, None] @ look_up(self.runs.weight, runs))[:, 0]

    def forward(self, outputs: Outputs, words: Tensor, states: Tensor, mask: Tensor) -> Outputs:
        words = words * mask[..., None]
        padded = F.pad(words, (0, 0, 1, 1))
        windows = torch.cat([padded[:, :-2], words, padded[:, 2:]], 2)
        emissions = outputs.emissions + windows @ self.window + states @ self.shared @ self.parts
        if outputs.intents is None or self.bag is None or self.given_intent is None:
            return outputs._replace(emissions=emissions)
        bag = self.bag(words.sum(1) / mask.sum(1, keepdim=True).clamp(min=1).float().sqrt())
        both = torch.stack([outputs.intents, bag], 2)
        chances = both.detach().sum(2).softmax(1)
        emissions = emissions + (_INTENT_SCALE * chances @ self.given_intent)[:, None]
        # Each has a loss of its own, or the one that memorises first would stop the other.
        intents = both if torch.is_grad_enabled() else both.mean(2)
        return Outputs(emissions, intents, outputs.attention)
