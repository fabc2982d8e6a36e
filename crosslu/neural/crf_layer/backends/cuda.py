"""Launches the Triton kernels. Nothing here waits for the device."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from crosslu.neural.crf_layer.backends import kernels
from crosslu.neural.crf_layer.problem import Problem, value_type


class _Prepared(NamedTuple):
    """What every kernel reads. ``P`` is the number of tags, rounded up to a power of two.

    Attributes
    ----------
    tables : (2, 2 * P + 2, P) float32
        For the forward and the backward direction: the transition scores ``[from, to]``; their
        exponentials over each column's largest; those largest scores; the scores of the first step.
    scores : (batch, time, P) float32
        The emissions of each row's unmasked steps, moved to its front.
    places : (batch, 2 * time + 1) int32, the kernels' ``index``
        Each row's length; the step that each position became, or -1; the tag of each step.
    """

    tables: Tensor
    scores: Tensor
    places: Tensor


_State = tuple[_Prepared, Tensor, int, bool]


@cache
def _recursion_layout(n_rows: int, width: int) -> dict[str, int]:
    """Share the matrix between rows once there are more programs than the device runs at once."""
    if width <= 128:
        return {"ROWS": 1, "DEPTH": min(width, 32), "num_warps": max(1, width // 32)}
    return {"ROWS": 1 if n_rows <= 128 else 2, "DEPTH": 16, "num_warps": width // 64}


def _prepare(problem: Problem) -> _Prepared:
    emissions, transitions, start, end, allowed, mask, tags = problem
    batch, time, n_tags = emissions.shape
    width = max(16, 1 << (n_tags - 1).bit_length())
    prepared = _Prepared(
        emissions.new_empty((2, 2 * width + 2, width), dtype=torch.float32),
        emissions.new_empty((batch, time, width), dtype=torch.float32),
        emissions.new_empty((batch, 2 * time + 1), dtype=torch.int32),
    )
    kernels.prepare[(batch + width // 4,)](
        emissions,
        transitions.contiguous(),
        start.contiguous(),
        end.contiguous(),
        allowed,
        mask,
        tags,
        *prepared,
        batch,
        time,
        *emissions.stride(),
        *((0, 0) if mask is None else mask.stride()),
        *((0, 0) if tags is None else tags.stride()),
        n_tags,
        width,
        min(32, 8192 // width),
    )
    return prepared


def forward(problem: Problem, for_backward: bool) -> tuple[Tensor, _State]:
    """See ``Backend.forward``. Both recursions run side by side in one launch."""
    with torch.cuda.device_of(problem.emissions):
        prepared = _, scores, _ = _prepare(problem)
        batch, time, width = scores.shape
        n_tags, has_tags = len(problem.start), problem.tags is not None
        layout = _recursion_layout(batch * 2, width)
        programs = -(-batch // layout["ROWS"])
        inflows = scores.new_empty((2 * for_backward, batch, time, width), dtype=torch.float64)
        scratch = inflows.new_empty((programs, 4, layout["ROWS"], width))
        values = scores.new_empty(batch, dtype=value_type(problem))
        buffers = inflows if for_backward else None, scratch, values
        kernels.sweep[programs, 1 + for_backward](
            *prepared, *buffers, batch, time, n_tags, width, GOLD=has_tags, **layout
        )
    return values, (prepared, inflows, n_tags, has_tags)


def backward(state: _State, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """See ``Backend.backward``. The sums are taken in a fixed order, without atomics."""
    prepared, inflows, n_tags, has_tags = state
    scores = prepared.scores
    batch, time, width = scores.shape
    size, chunk, tile = batch * time, max(2, 1024 // width), min(width, 32 if width <= 128 else 64)
    tiles = -(-n_tags // tile)
    share = max(64, -(-size * tiles**2 // 512))
    parts = -(-size // share)
    with torch.cuda.device_of(scores):
        d_emissions = scores.new_empty((batch, time, n_tags))
        d_tables = scores.new_empty((parts, n_tags + 2, n_tags))
        # Each token's left and right factor; its weight, and its log partition if it is extreme.
        work = d_emissions, scores.new_empty((2, size, width)), inflows.new_empty((2, size))
        constants = n_tags, width, chunk, has_tags
        kernels.token_gradients[(-(-size // chunk),)](
            *prepared, inflows, upstream, *work, batch, time, upstream.stride(0), *constants
        )
        kernels.table_gradients[tiles, tiles, parts](
            *prepared,
            inflows,
            *work,
            d_tables,
            batch,
            time,
            share,
            n_tags,
            width,
            tile,
            16,
            has_tags,
            num_warps=tile // 8,
        )
    return d_emissions, d_tables.sum(0) if parts > 1 else d_tables[0]


def viterbi(problem: Problem) -> Tensor:
    """See ``Backend.viterbi``."""
    with torch.cuda.device_of(problem.emissions):
        prepared = _, scores, _ = _prepare(problem)
        batch, time, width = scores.shape
        layout = _recursion_layout(batch, width)
        programs = -(-batch // layout["ROWS"])
        scratch = scores.new_empty((programs, layout["ROWS"], width))
        paths = scores.new_empty((batch, time), dtype=torch.int64)
        kernels.viterbi[(programs,)](
            *prepared, scratch, paths, batch, time, len(problem.start), width, **layout
        )
    return paths
