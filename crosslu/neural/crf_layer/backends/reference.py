"""Batched plain torch in log space: runs on any device, and checks the other back ends.

``forward`` and ``viterbi`` are also what ``torch.jit.script`` and ``torch.export`` record, and
autograd then finds the gradients by itself.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from crosslu.neural.crf_layer.problem import Problem, mask_of, table_of, value_type, widest_type


class _Batch(NamedTuple):
    """A problem with each row's unmasked steps moved to its front."""

    emissions: Tensor  # Zero past a row's end.
    table: Tensor
    mask: Tensor
    order: Tensor  # Where each step was.
    tags: Tensor | None


def _compact(problem: Problem) -> _Batch:
    mask, order = mask_of(problem).to(torch.uint8).sort(dim=1, descending=True, stable=True)
    mask, tags = mask != 0, problem.tags
    places = order[:, :, None].expand_as(problem.emissions)
    emissions = problem.emissions.gather(1, places).to(widest_type(problem))
    if tags is not None:
        tags = tags.gather(1, order).long() * mask
    table = table_of(problem, widest_type(problem))
    return _Batch(emissions.where(mask[:, :, None], 0), table, mask, order, tags)


def _combine(scores: Tensor, best: bool) -> Tensor:
    """Return the largest score along axis 1, or the log-sum, with no NaN in its gradient."""
    if best:
        return scores.amax(1)
    is_dead = (scores == -torch.inf).all(1)
    return scores.masked_fill(is_dead[:, None], 0).logsumexp(1).masked_fill(is_dead, -torch.inf)


def _sweep(batch: _Batch, best: bool) -> tuple[Tensor, Tensor]:
    """Return ``alpha[batch, time, tags]``, each step less its largest, and the row totals."""
    emissions, table, mask, _, _ = batch
    alphas: list[Tensor] = []
    total = emissions.new_zeros(emissions.shape[0])
    last = emissions.new_zeros(emissions.shape[0], emissions.shape[2])
    for t, step in enumerate(emissions.unbind(1)):
        alpha = step + (_combine(last[:, :, None] + table[:-2], best) if t else table[-2])
        peak = alpha.detach().amax(1).nan_to_num(neginf=0.0, posinf=0.0)
        last = (alpha - peak[:, None]).where(mask[:, t, None], last)
        alphas.append(last)
        total = total + peak.where(mask[:, t], 0)
    total = (total + _combine(last + table[-1], best)).where(mask.any(1), 0)
    return torch.stack(alphas, 1) if alphas else emissions, total


def _is_last(mask: Tensor) -> Tensor:
    return mask & ~torch.nn.functional.pad(mask[:, 1:], (0, 1))


def forward(problem: Problem, for_backward: bool) -> tuple[Tensor, tuple[_Batch, Tensor]]:
    """See ``Backend.forward``."""
    batch = _compact(problem)
    emissions, table, mask, _, tags = batch
    alphas, value = _sweep(batch, best=False)
    if tags is not None and tags.shape[1] > 0:
        n_tags = emissions.shape[2]
        known = tags.clamp(0, n_tags - 1)
        previous = torch.nn.functional.pad(known[:, :-1], (1, 0), value=float(n_tags))
        steps = emissions.gather(2, known[:, :, None])[:, :, 0] + table[previous, known]
        steps = steps + table[-1][known].where(_is_last(mask), 0)
        value = steps.where(known == tags, torch.nan).where(mask, 0).sum(1) - value
    return value.to(value_type(problem)), (batch, alphas)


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
    batch = _compact(problem)
    _, table, mask, order, _ = batch
    alphas, totals = _sweep(batch, best=True)
    tags = torch.empty_like(order)
    following = table[-1].expand(tags.shape[0], -1)
    for t in range(tags.shape[1] - 1, -1, -1):
        tags[:, t] = (alphas[:, t] + following).argmax(1)
        following = table[:-2].T[tags[:, t]].where(mask[:, t, None], following)
    tags = tags.where(mask & totals.isfinite()[:, None], -1)
    return torch.empty_like(tags).scatter_(1, order, tags)
