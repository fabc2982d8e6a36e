"""The CRF layer's back ends. Each is a module with the functions of ``Backend``."""

import os
from functools import cache
from importlib import import_module
from typing import NamedTuple, Protocol, cast

import torch
from torch import Tensor

from crosslu.core.errors import InputError
from crosslu.utils.optional import is_installed

MAX_TRITON_TAGS = 512
_MODULES = {"torch": "reference", "numba": "cpu", "triton": "cuda"}
NAMES = ("auto", *_MODULES)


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

    @property
    def dtype(self) -> torch.dtype:
        """The type of a loss: float32, or float64 if the emissions or the layer are."""
        is_double = torch.float64 in (self.emissions.dtype, self.transitions.dtype)
        return torch.float64 if is_double else torch.float32

    @property
    def widest_dtype(self) -> torch.dtype:
        """float64 on every device that has it."""
        return torch.float32 if self.emissions.device.type == "mps" else torch.float64

    @property
    def value_dtype(self) -> torch.dtype:
        """Log partitions stay wide, since they may yet be subtracted from each other."""
        return self.widest_dtype if self.tags is None else self.dtype

    def table(self, dtype: torch.dtype) -> Tensor:
        """Return the scores laid out as ``allowed`` is, with ``-inf`` where they are forbidden."""
        table = torch.cat([self.transitions, self.start[None], self.end[None]]).to(dtype)
        return table if self.allowed is None else table.masked_fill(~self.allowed, -torch.inf)

    def full_mask(self) -> Tensor:
        """Return the mask, also where none was given."""
        if self.mask is not None:
            return self.mask
        return self.emissions.new_ones(self.emissions.shape[:2], dtype=torch.bool)


class Backend(Protocol):
    """What a back end computes. None of it is tracked by autograd."""

    def forward(self, problem: Problem, for_backward: bool) -> tuple[Tensor, object]:
        """Return each row's value, and the state for ``backward``.

        The value is the log-likelihood of the tags or, without tags, the log partition. It is not
        finite for a row with a tag out of range.
        """

    def backward(self, state: object, upstream: Tensor) -> tuple[Tensor, Tensor]:
        """Return the gradients of ``upstream @ value``: of the emissions, and of the table."""

    def viterbi(self, problem: Problem) -> Tensor:
        """Return ``(batch, time)`` tags: -1 where masked, and in a row without a finite path."""


@cache
def get(name: str) -> Backend:
    """Import a back end."""
    return cast(Backend, import_module(f"{__name__}.{_MODULES[name]}"))


def choose(name: str, problem: Problem) -> str:
    """Return the name of the back end that is to solve a problem."""
    emissions = problem.emissions
    if emissions.numel() == 0:
        return "torch"
    fits_triton = emissions.shape[2] <= MAX_TRITON_TAGS and problem.dtype == torch.float32
    if name == "auto":
        if emissions.is_cuda:
            return "triton" if fits_triton and _runs_triton(emissions.device) else "torch"
        return "numba" if emissions.is_cpu else "torch"
    if name == "triton" and not fits_triton:
        raise InputError(
            f"backend='triton' takes up to {MAX_TRITON_TAGS} tags and no float64: use 'auto'."
        )
    runs_kernels = emissions.is_cuda or os.environ.get("TRITON_INTERPRET") == "1"
    if (name == "numba" and not emissions.is_cpu) or (name == "triton" and not runs_kernels):
        raise InputError(f"backend={name!r} does not run on {emissions.device}: use 'auto'.")
    return name


@cache
def _runs_triton(device: torch.device) -> bool:
    is_recent_nvidia = (
        torch.version.hip is None and torch.cuda.get_device_capability(device)[0] >= 8
    )
    return is_recent_nvidia and is_installed("triton")
