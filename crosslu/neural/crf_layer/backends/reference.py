"""Batched plain torch in log space: runs on any device, and checks the other back ends."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from crosslu.neural.crf_layer.backends import Problem


class _Batch(NamedTuple):
    """A problem with each row's unmasked steps moved to its front."""

    emissions: Tensor  # Zero past a row's end.
    table: Tensor
    mask: Tensor
    order: Tensor  # Where each step was.
    tags: Tensor | None


def _compact(problem: Problem) -> _Batch:
    mask, order = problem.full_mask().to(torch.uint8).sort(dim=1, descending=True, stable=True)
    mask = mask.bool()
    emissions = problem.emissions.take_along_dim(order[..., None], 1).to(problem.widest_dtype)
    tags = None if problem.tags is None else problem.tags.gather(1, order).long() * mask
    table = problem.table(problem.widest_dtype)
    return _Batch(emissions.where(mask[..., None], 0), table, mask, order, tags)


def _sweep(batch: _Batch, combine: Callable[[Tensor, int], Tensor]) -> tuple[Tensor, Tensor]:
    """Return ``alpha[batch, time, tags]``, each step less its largest, and the row totals."""
    emissions, table, mask, _, _ = batch
    alphas = torch.empty_like(emissions)
    total = emissions.new_zeros(len(emissions))
    last = emissions.new_zeros(len(emissions), len(table) - 2)
    for t in range(emissions.shape[1]):
        alpha = emissions[:, t] + (combine(last[:, :, None] + table[:-2], 1) if t else table[-2])
        peak = alpha.amax(1).nan_to_num(neginf=0, posinf=0)
        alphas[:, t] = last = (alpha - peak[:, None]).where(mask[:, t, None], last)
        total += peak.where(mask[:, t], 0)
    return alphas, (total + combine(last + table[-1], 1)).where(mask.any(1), 0)


def _is_last(mask: Tensor) -> Tensor:
    return mask & ~torch.nn.functional.pad(mask[:, 1:], (0, 1))


def forward(problem: Problem, for_backward: bool) -> tuple[Tensor, tuple[_Batch, Tensor]]:
    """See ``Backend.forward``."""
    batch = emissions, table, mask, _, tags = _compact(problem)
    alphas, value = _sweep(batch, torch.logsumexp)
    if tags is not None and tags.numel():
        n_tags = emissions.shape[2]
        known = tags.clamp(0, n_tags - 1)
        previous = torch.nn.functional.pad(known[:, :-1], (1, 0), value=n_tags)
        steps = emissions.gather(2, known[..., None])[..., 0] + table[previous, known]
        steps += table[-1][known].where(_is_last(mask), 0)
        value = steps.where(known == tags, torch.nan).where(mask, 0).sum(1) - value
    return value.to(problem.value_dtype), (batch, alphas)


def backward(state: tuple[_Batch, Tensor], upstream: Tensor) -> tuple[Tensor, Tensor]:
    """See ``Backend.backward``.

    The probability of tag i before a step with tag j is the softmax over i of
    ``alpha[i] + transitions[i, j]``, which carries the marginals from the last step to the first.
    """
    (emissions, table, mask, order, tags), alphas = state
    n_steps, n_tags = emissions.shape[1:]
    weights = upstream.to(emissions.dtype)[:, None] * (1 if tags is None else -1)
    d_emissions, d_table = torch.zeros_like(emissions), torch.zeros_like(table)
    is_last = _is_last(mask)
    for t in reversed(range(n_steps)):
        closing = _softmax(alphas[:, t] + table[-1]) * weights
        d_emissions[:, t] += closing.where(is_last[:, t, None], 0)
        if t:
            pairs = _softmax(alphas[:, t - 1, :, None] + table[:-2]) * d_emissions[:, t, None]
            d_emissions[:, t - 1] = pairs.sum(2)
            d_table[:-2] += pairs.sum(0)
    if tags is not None:
        gold = (tags[..., None] == torch.arange(n_tags, device=tags.device)) & mask[..., None]
        weighted = gold * weights[..., None]
        d_emissions -= weighted
        d_table[:-2] -= torch.einsum("bti,btj->ij", gold[:, :-1].to(table.dtype), weighted[:, 1:])
    d_table[-2] = d_emissions[:, :1].sum((0, 1))
    d_table[-1] = d_emissions.where(is_last[..., None], 0).sum((0, 1))
    places = order[..., None].expand_as(emissions)
    return torch.empty_like(emissions).scatter_(1, places, d_emissions), d_table


def _softmax(scores: Tensor) -> Tensor:
    return scores.softmax(1).masked_fill(scores == -torch.inf, 0)


def viterbi(problem: Problem) -> Tensor:
    """See ``Backend.viterbi``."""
    batch = _, table, mask, order, _ = _compact(problem)
    alphas, totals = _sweep(batch, torch.amax)
    tags = torch.empty_like(order)
    following = table[-1].expand(len(tags), -1)
    for t in reversed(range(tags.shape[1])):
        tags[:, t] = (alphas[:, t] + following).argmax(1)
        following = table[:-2].T[tags[:, t]].where(mask[:, t, None], following)
    tags = tags.where(mask & totals.isfinite()[:, None], -1)
    return torch.empty_like(tags).scatter_(1, order, tags)
