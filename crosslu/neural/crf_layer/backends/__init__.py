"""The CRF layer's back ends. Each is a module with the functions of ``Backend``."""

import os
import shutil
from functools import cache
from importlib import import_module
from typing import Protocol, cast

import torch
from torch import Tensor

from crosslu.core.errors import InputError
from crosslu.neural.crf_layer.problem import Problem, loss_type
from crosslu.utils.optional import is_installed

MAX_TRITON_TAGS = 512
_MODULES = {"torch": "reference", "numba": "cpu", "triton": "cuda"}
NAMES = ("auto", *_MODULES)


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
    fits_triton = emissions.shape[2] <= MAX_TRITON_TAGS and loss_type(problem) == torch.float32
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
    # Triton builds a launcher in C for each new kind of call, so a filled cache is not enough.
    compilers = [os.environ["CC"]] if os.environ.get("CC") else ["gcc", "clang"]
    if not (is_recent_nvidia and is_installed("triton") and any(map(shutil.which, compilers))):
        return False
    try:
        from crosslu.neural.crf_layer.backends import kernels

        with torch.cuda.device(device):
            kernels.nothing[(1,)]()
    except Exception:  # Missing headers or libcuda, a read-only cache: each has its own kind.
        return False
    return True
