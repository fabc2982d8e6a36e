"""Dropout that leaves torch's own generators alone."""

from typing import NamedTuple

import torch
from torch import Tensor


class Noise(NamedTuple):
    """Dropout from a generator of its own. The default is none."""

    rate: float = 0.0
    generator: torch.Generator | None = None

    def uniform(self, like: Tensor) -> Tensor:
        """Draw from 0 to 1."""
        return torch.rand(like.shape, generator=self.generator, device=like.device)

    def __call__(self, values: Tensor) -> Tensor:
        if not self.rate:
            return values
        # One draw of 64 bits serves four values.
        bits = torch.empty(-(-values.numel() // 4), dtype=torch.int64, device=values.device)
        draws = bits.random_(-(2**63), None, generator=self.generator).view(torch.int16)
        is_kept = draws[: values.numel()].view(values.shape) >= round((self.rate - 0.5) * 2**16)
        return values * is_kept.view(torch.uint8).to(values.dtype).div_(1 - self.rate)
