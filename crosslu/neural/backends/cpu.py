"""The numba recursions of ``crosslu.chain``, on the unmasked tokens."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslu.chain import Chain, Posterior
from crosslu.neural.backends import Problem


class Packed(NamedTuple):
    """A problem as ``crosslu.chain`` takes it."""

    chain: Chain
    scores: np.ndarray
    offsets: np.ndarray
    mask: np.ndarray

    def spread(self, values: np.ndarray, fill: int) -> Tensor:
        """Put one value or vector per token back at its place in ``(batch, time)``."""
        result = np.full(self.mask.shape + values.shape[1:], fill, values.dtype)
        result[self.mask] = values
        return torch.from_numpy(result)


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
    mask = problem.full_mask().numpy(force=True)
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
        scores[given != labels] = np.nan
        with np.errstate(invalid="ignore"):
            value = (chain.path_scores(scores, offsets, labels) - value).astype(scores.dtype)
    return torch.from_numpy(value), (packed, posterior, labels)


def backward(state: _State, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """See ``Backend.backward``."""
    packed, posterior, labels = state
    offsets, (n_tokens, n_tags) = packed.offsets, packed.scores.shape
    weights = upstream.numpy(force=True).astype(packed.scores.dtype)
    if labels is not None:
        weights = -weights
    lengths = offsets[1:] - offsets[:-1]
    firsts, lasts = offsets[:-1][lengths > 0], offsets[1:][lengths > 0] - 1
    token_weights = weights.repeat(lengths)
    d_scores = posterior.marginals * token_weights[:, None]
    d_table = np.empty((n_tags + 2, n_tags), weights.dtype)
    d_table[:-2] = posterior.transition_counts(weights)
    if labels is not None:
        d_scores[np.arange(n_tokens), labels] -= token_weights
        token_weights[firsts] = 0
        gold = np.bincount(labels[:-1] * n_tags + labels[1:], token_weights[1:], n_tags**2)
        d_table[:-2] -= gold.reshape(n_tags, n_tags)
    d_table[-2], d_table[-1] = d_scores[firsts].sum(axis=0), d_scores[lasts].sum(axis=0)
    return packed.spread(d_scores, 0), torch.from_numpy(d_table)


def viterbi(problem: Problem) -> Tensor:
    """See ``Backend.viterbi``."""
    packed = pack(problem)
    return packed.spread(packed.chain.viterbi(packed.scores, packed.offsets), -1)
