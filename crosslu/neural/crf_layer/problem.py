"""A batch and the chain that scores it. TorchScript compiles this file, and takes no methods."""

from typing import NamedTuple

import torch
from torch import Tensor


class Problem(NamedTuple):
    """A batch and the chain that scores it.

    Attributes
    ----------
    emissions : (batch, time, tags) float
    transitions : (tags, tags) float
    start, end : (tags,) float
    allowed : (tags + 2, tags) bool or None
        The rows of ``transitions``, then ``start``, then ``end``.
    mask : (batch, time) bool or None
    tags : (batch, time) int or None
    """

    emissions: Tensor
    transitions: Tensor
    start: Tensor
    end: Tensor
    allowed: Tensor | None
    mask: Tensor | None
    tags: Tensor | None


def loss_type(problem: Problem) -> torch.dtype:
    """Return float32, or float64 if the emissions or the layer are."""
    is_double = torch.float64 in (problem.emissions.dtype, problem.transitions.dtype)
    return torch.float64 if is_double else torch.float32


def widest_type(problem: Problem) -> torch.dtype:
    """Return float64 on every device that has it."""
    return torch.float32 if problem.emissions.is_mps else torch.float64


def value_type(problem: Problem) -> torch.dtype:
    """Return the type of the rows' values. Log partitions stay wide, as they may be subtracted."""
    return widest_type(problem) if problem.tags is None else loss_type(problem)


def table_of(problem: Problem, dtype: torch.dtype) -> Tensor:
    """Return the scores laid out as ``allowed`` is, with ``-inf`` where they are forbidden."""
    table = torch.cat([problem.transitions, problem.start[None], problem.end[None]]).to(dtype)
    allowed = problem.allowed
    return table if allowed is None else table.masked_fill(~allowed, -torch.inf)


def mask_of(problem: Problem) -> Tensor:
    """Return the mask, also where none was given."""
    mask, emissions = problem.mask, problem.emissions
    return emissions.new_ones(emissions.shape[:2], dtype=torch.bool) if mask is None else mask
