"""The numba recursions of ``crosslu.chain``, on the unmasked tokens."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslu.chain import Chain, Posterior
from crosslu.chain.jit import kernel
from crosslu.neural.crf_layer.problem import Problem, loss_type, mask_of


class Packed(NamedTuple):
    """A problem as ``crosslu.chain`` takes it."""

    chain: Chain
    scores: np.ndarray
    offsets: np.ndarray
    mask: np.ndarray
    labels: np.ndarray | None


def pack(problem: Problem) -> Packed:
    """Gather the unmasked tokens, from any device."""
    dtype = loss_type(problem)
    emissions, *parts = (
        (part if part.dtype == dtype else part.to(dtype)).numpy(force=True) for part in problem[:4]
    )
    if problem.allowed is not None:
        allowed = problem.allowed.numpy(force=True)
        masks = allowed[:-2], allowed[-2], allowed[-1]
        parts = [np.where(mask, part, -np.inf) for mask, part in zip(masks, parts, strict=True)]
    mask = np.array(mask_of(problem).numpy(force=True), order="C")
    tags = None if problem.tags is None else problem.tags.long().numpy()
    scores, offsets, labels = _gather(emissions, mask, tags)
    return Packed(Chain(*parts), scores, offsets, mask, None if tags is None else labels)


@kernel
def _gather(emissions: np.ndarray, mask: np.ndarray, tags: np.ndarray | None) -> tuple:
    """Return scores, offsets and labels. A tag out of range becomes 0, with a score of NaN."""
    n_rows, n_steps, n_tags = emissions.shape
    offsets = np.empty(n_rows + 1, np.intp)
    offsets[0] = token = 0
    for row in range(n_rows):
        offsets[row + 1] = offsets[row]
        for step in range(n_steps):
            offsets[row + 1] += mask[row, step]
    scores, labels = (
        np.empty((offsets[-1], n_tags), emissions.dtype),
        np.empty(offsets[-1], np.intp),
    )
    for row in range(n_rows):
        for step in range(n_steps):
            if mask[row, step]:
                for j in range(n_tags):
                    scores[token, j] = emissions[row, step, j]
                if tags is not None:
                    labels[token] = tags[row, step]
                    if not 0 <= labels[token] < n_tags:
                        labels[token], scores[token, 0] = 0, np.nan
                token += 1
    return scores, offsets, labels


_State = tuple[Packed, Posterior]


def forward(problem: Problem, for_backward: bool) -> tuple[Tensor, _State]:
    """See ``Backend.forward``."""
    packed = chain, scores, offsets, _, labels = pack(problem)
    posterior = chain.posterior(scores, offsets)
    value = posterior.log_z
    if labels is not None:
        value = _difference(chain.path_scores(scores, offsets, labels), value).astype(scores.dtype)
    return torch.from_numpy(value), (packed, posterior)


@kernel
def _difference(gold: np.ndarray, log_z: np.ndarray) -> np.ndarray:
    """Subtract without numpy's warning for a row that has no path."""
    for row in range(len(gold)):
        gold[row] -= log_z[row]
    return gold


def backward(state: _State, upstream: Tensor) -> tuple[Tensor, Tensor]:
    """See ``Backend.backward``."""
    packed, posterior = state
    labels = packed.labels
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
