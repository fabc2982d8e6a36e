"""Where a network runs."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from crosslu.core.errors import InputError

_AMPERE = (8, 0)


def choose_device(name: Any, *, must_exist: bool) -> torch.device:
    """Read a ``device`` parameter. Unless it must exist, a missing one gives the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        exists = (
            device.type == "cpu"
            or (device.index or 0) < torch.get_device_module(device).device_count()
        )
    except RuntimeError, TypeError:
        raise InputError(
            f"device must be 'auto', 'cpu', 'cuda' or the like; got {name!r}."
        ) from None
    if must_exist and not exists:
        raise InputError(f"This machine has no device {name!r}: use device='auto'.")
    return device if exists else torch.device("cpu")


def fastest_type(device: torch.device) -> torch.dtype:
    """Return bfloat16 where the hardware multiplies in it. An emulation is slower than float32."""
    if device.type == "cuda":
        has_it = torch.cuda.get_device_capability(device) >= _AMPERE
    else:
        abilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
        has_it = torch.backends.mkldnn.is_available() and abilities.get("avx512_bf16", False)
    return torch.bfloat16 if has_it else torch.float32


@contextmanager
def running_on(device: torch.device) -> Iterator[None]:
    """Make a GPU the current one, as CUDA graphs need, and set aside the caller's torch modes."""
    with (
        torch.cuda.device(device) if device.type == "cuda" else nullcontext(),
        torch.autocast(device.type, enabled=False),
        torch.inference_mode(False),
    ):
        yield


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's own generators for code that draws from them, and then put them back."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield
