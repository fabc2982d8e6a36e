"""Fitting the intent's weights anew, on the finished encoder."""

import torch
from torch import Tensor
from torch.nn import functional as F

from crosslu.neural.attention import AttentionHead
from crosslu.neural.training.corpus import Corpus
from crosslu.neural.transformer.lexicon import PieceLexicon
from crosslu.neural.transformer.network import PretrainedNetwork
from crosslu.utils.progress import task

_PENALTY = 0.01  # On the squared weights, beside the mean loss on states of unit variance.
_ITERATIONS = 60
_ROWS_AT_ONCE = 64


@torch.no_grad()
def probe_intents(network: PretrainedNetwork, lexicon: PieceLexicon, corpus: Corpus) -> None:
    """Make the intent a logistic regression on the mean of the words' states.

    A head that trains along with the encoder for a few hundred steps is far from its optimum.
    """
    device, means = network.table.device, []
    rows = lexicon.encode(corpus.utterances, device)
    with task("Fitting the intents", len(corpus.frames)) as advance:
        for some in torch.arange(len(corpus.frames)).split(_ROWS_AT_ONCE):
            batch = rows.batch(some, max(1, *(len(corpus.utterances[row]) for row in some)))
            means.append(network.states(batch).sum(1) / batch.mask.sum(1, True).clamp(min=1))
            advance(len(some))
    numbers = {intent: number for number, intent in enumerate(lexicon.intents)}
    intents = torch.tensor([numbers[str(frame.intent)] for frame in corpus.frames], device=device)
    _regress(network.branches[0].intents, torch.cat(means), intents)


def _regress(head: AttentionHead, states: Tensor, intents: Tensor) -> None:
    centre = states.mean(0)
    scale = (states - centre).square().mean().sqrt().clamp(min=1e-6)
    inputs = (states - centre) / scale
    weight, bias = (torch.zeros_like(p, requires_grad=True) for p in head.output.parameters())
    search = torch.optim.LBFGS(
        [weight, bias], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        search.zero_grad()
        value = F.cross_entropy(F.linear(inputs, weight, bias), intents)
        value = value + _PENALTY * weight.square().sum()
        value.backward()
        return value

    search.step(loss)
    head.context.weight.zero_()
    head.output.weight.copy_(weight / scale)
    head.output.bias.copy_(bias - weight @ centre / scale)
