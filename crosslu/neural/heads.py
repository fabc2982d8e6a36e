"""The output layers, and what training and prediction ask of a network."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from crosslu.neural.attention import AttentionHead
from crosslu.neural.crf_layer.layer import CRFLayer


class Outputs(NamedTuple):
    """Scores ``(batch, time, tags)`` and ``(batch, intents)``, and attention ``(batch, time)``.

    In training, the intents may have a last axis, for heads that each have a loss.
    """

    emissions: Tensor
    intents: Tensor | None
    attention: Tensor | None


class Heads(nn.Module):
    """From the states of tokens to the scores of tags and of intents."""

    tags: nn.Module

    def add_heads(self, n_states: int, lexicon: Any, has_crf: bool, attention_dim: int) -> None:
        """Make the layers for a lexicon's labels and intents."""
        self.tags = nn.Linear(n_states, len(lexicon.labels))
        self.crf = CRFLayer(len(lexicon.labels), batch_first=True) if has_crf else None
        self.intents = None
        if lexicon.intents:
            self.intents = AttentionHead(n_states, attention_dim, len(lexicon.intents))

    def read(self, states: Tensor, mask: Tensor) -> Outputs:
        """Score states ``(batch, time, n_states)``."""
        intents = self.intents(states, mask) if self.intents else (None, None)
        return Outputs(self.tags(states), *intents)


class Tagging(nn.Module):
    """What is trained and read: ``forward(branch, batch, noise)`` gives ``Outputs``."""

    branches: Any
    has_fixed_shapes = True  # On a GPU, so that a step can be captured as a graph.
    pads_rows = True  # So that a batch is quickest with rows of like length.

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        """Return the trained parameters in groups, each with its multiple of the learning rate."""
        return [(list(self.parameters()), 1.0)]
