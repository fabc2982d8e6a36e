"""The encoder's linear layers as they are during training."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class TunedLinear(nn.Module):
    """Multiplies in ``dtype``. Its input, its output and what it learns stay in float32.

    With a ``rank``, the layer's own weights stay, and it learns a change of that rank to them (Hu
    et al. 2021). That needs a third fewer products, and leaves the optimiser little to do.
    """

    def __init__(self, linear: nn.Linear, dtype: torch.dtype, rank: int | None) -> None:
        super().__init__()
        self.linear, self.dtype, weight = linear, dtype, linear.weight
        self.change = nn.ParameterList()
        if rank and weight.requires_grad:
            n_outputs, n_inputs = weight.requires_grad_(False).shape
            down = torch.randn(n_inputs, rank).to(weight) / n_inputs**0.5
            self.change.extend([down, weight.new_zeros(rank, n_outputs)])
        self.fixed = None if weight.requires_grad else weight.detach().to(dtype)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2).to(self.dtype)
        weight = self.linear.weight.to(self.dtype) if self.fixed is None else self.fixed
        outputs = F.linear(rows, weight)
        if self.change:
            down, up = (part.to(self.dtype) for part in self.change)
            outputs.addmm_(rows @ down, up)
        return (outputs + self.linear.bias).unflatten(0, inputs.shape[:-1])

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        """Return the plain layer, with what has been learned."""
        if self.change:
            down, up = self.change
            self.linear.weight.addmm_(up.T, down.T)
        return self.linear


@contextmanager
def tuning(encoder: nn.Module, dtype: torch.dtype, rank: int | None) -> Iterator[None]:
    """Give an encoder, which is on its device, ``TunedLinear`` layers within the block."""
    layers = {
        name: TunedLinear(layer, dtype, rank)
        for name, layer in encoder.named_modules()
        if isinstance(layer, nn.Linear)
    }
    for name, layer in layers.items():
        encoder.set_submodule(name, layer)
    yield
    for name, layer in layers.items():
        encoder.set_submodule(name, layer.merged())
