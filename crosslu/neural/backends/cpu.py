"""The numba recursions of ``crosslu.chain``, on the unmasked tokens."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslu.chain import Chain, Posterior
from crosslu.chain.jit import kernel
from crosslu.neural.backends import Problem


class Packed(NamedTuple):
    """A problem as ``crosslu.chain`` takes it."""

    chain: Chain
    scores: np.ndarray
    offsets: np.ndarray
    mask: np.ndarray


def pack(problem: Problem) -> Packed:
    """Gather the unmasked tokens, from any device."""
    dtype = problem.dtype
    emissions, *parts = (
        (part if part.dtype == dtype else part.to(dtype)).numpy(force=True) for part in problem[:4]
    )
    if problem.allowed is not None:
        allowed = problem.allowed.numpy(force=True)
        masks = allowed[:-2], allowed[-2], allowed[-1]
        parts = [np.where(mask, part, -np.inf) for mask, part in zip(masks, parts, strict=True)]
    mask = np.array(problem.full_mask().numpy(force=True), order="C")
    offsets = np.zeros(len(mask) + 1, np.intp)
    mask.sum(axis=1).cumsum(out=offsets[1:])
    return Packed(Chain(*parts), emissions[mask], offsets, mask)


_State = tuple[Packed, Posterior, np.ndarray | None]


def forward(problem: Problem, for_backward: bool) -> tuple[Tensor, _State]:
    """See ``Backend.forward``."""
    packed = chain, scores, offsets, mask = pack(problem)
    posterior = chain.posterior(scores, offsets)
    value, labels = posterior.log_z, None
    if problem.tags is not None:
        given = problem.tags.numpy()[mask].astype(np.intp, copy=False)
        labels = np.minimum(np.maximum(given, 0), scores.shape[1] - 1)
        if (is_wrong := given != labels).any():
            scores[is_wrong] = np.nan
        with np.errstate(invalid="ignore"):
            value = (chain.path_scores(scores, offsets, labels) - value).astype(scores.dtype)
    return torch.from_numpy(value), (packed, posterior, labels)


def backward(state: _State, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """See ``Backend.backward``."""
    packed, posterior, labels = state
    (n_rows, n_steps), dtype, n_tags = (
        packed.mask.shape,
        packed.scores.dtype,
        packed.scores.shape[1],
    )
    weights = upstream.numpy(force=True).astype(dtype)
    if labels is not None:
        weights = -weights
    d_emissions, d_table = (
        np.zeros((n_rows, n_steps, n_tags), dtype),
        np.zeros((n_tags + 2, n_tags)),
    )
    posterior.add_transition_counts(weights, d_table[:-2])
    _add_gradients(posterior.marginals, labels, weights, packed.mask, d_emissions, d_table)
    return torch.from_numpy(d_emissions), torch.from_numpy(d_table.astype(dtype))


@kernel
def _add_gradients(
    marginals: np.ndarray,
    labels: np.ndarray | None,
    weights: np.ndarray,
    mask: np.ndarray,
    d_emissions: np.ndarray,
    d_table: np.ndarray,
) -> None:
    """Add all but the expected transitions: the marginals, less the counts of any gold labels."""
    token, n_tags = 0, marginals.shape[1]
    for row in range(len(mask)):
        weight, first, last = weights[row], -1, -1
        for step in range(mask.shape[1]):
            if mask[row, step]:
                for j in range(n_tags):
                    d_emissions[row, step, j] = marginals[token, j] * weight
                if labels is not None:
                    d_emissions[row, step, labels[token]] -= weight
                    if last >= 0:
                        d_table[labels[token - 1], labels[token]] -= weight
                first, last, token = first if last >= 0 else step, step, token + 1
        for j in range(n_tags if last >= 0 else 0):
            d_table[n_tags, j] += d_emissions[row, first, j]
            d_table[n_tags + 1, j] += d_emissions[row, last, j]


def viterbi(problem: Problem) -> Tensor:
    """See ``Backend.viterbi``."""
    packed = pack(problem)
    tags = np.full(packed.mask.shape, -1, np.int64)
    tags[packed.mask] = packed.chain.viterbi(packed.scores, packed.offsets)
    return torch.from_numpy(tags)
