"""Attention over the tokens, for the intent (Li et al. 2018)."""

from torch import Tensor, nn


class AttentionHead(nn.Module):
    """Intent scores from ``c = sum(alpha * h)``, with ``alpha = softmax(u . tanh(W h + b))``."""

    def __init__(self, n_inputs: int, attention_dim: int, n_intents: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(n_inputs, attention_dim)
        self.context = nn.Linear(attention_dim, 1, bias=False)
        self.output = nn.Linear(n_inputs, n_intents)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return scores ``(batch, intents)`` and weights ``(batch, time)``."""
        energies = self.context(self.hidden(states).tanh())[..., 0]
        weights = energies.masked_fill(~mask, -1e30).softmax(1) * mask
        return self.output((weights[:, None] @ states)[:, 0]), weights
