"""What the languages of one network have in common (Li et al. 2018)."""

from torch import Tensor, nn

from crosslu.neural.blstm.architecture import Architecture


def shares_characters(architecture: Architecture) -> bool:
    """Tell whether one character encoder serves the branches of all languages (Model-I)."""
    return architecture.share.startswith("chars")


def shares_encoder(architecture: Architecture) -> bool:
    """Tell whether they also have a BLSTM in common, beside each one's own (Model-II)."""
    return architecture.share == "chars+encoder"


def mix_shared(specific: Tensor, shared: Tensor, gate: nn.Linear) -> Tensor:
    """Join the ``(batch, time, states)`` of a language's own BLSTM and of the shared one.

    With ``combined = specific + shared`` and ``g = sigmoid(W combined + b)``, the result is
    ``g * combined + (1 - g) * specific`` (equations 8 to 10).
    """
    return specific + gate(specific + shared).sigmoid() * shared
