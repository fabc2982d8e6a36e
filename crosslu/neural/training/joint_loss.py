"""The joint loss of tags and intent (Li et al. 2018), over one branch's labelled rows."""

from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from crosslu.core.tag_numbers import number_tags
from crosslu.core.utterance import Utterance
from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Tagging
from crosslu.neural.training.corpus import Corpus
from crosslu.neural.training.recipe import Recipe

_NO_INTENT = -100


class Task:
    """The training rows of one lexicon, on the device. An empty row at the end fills batches."""

    def __init__(
        self, branch: int, lexicon: Any, corpus: Corpus, recipe: Recipe, device: torch.device
    ) -> None:
        utterances, frames = corpus.utterances, corpus.frames
        self.branch, self.lengths = branch, np.array([len(u) for u in utterances])
        self.rows = lexicon.encode([*utterances, Utterance([])], device)
        _, targets, candidates = number_tags([f.tags for f in frames], None, lexicon.labels)
        self.is_partial = bool((targets >= len(lexicon.labels)).any())
        numbers: dict[str | None, int] = dict(zip(lexicon.intents, count()))
        self.intent_weight = recipe.intent_weight
        self.targets = torch.tensor(np.append(targets, 0), dtype=torch.int64, device=device)
        self.candidates = torch.tensor(candidates, device=device)
        intents = [numbers.get(frame.intent, _NO_INTENT) for frame in frames]
        self.intents = torch.tensor([*intents, _NO_INTENT], device=device)
        weights = [frame.weight for frame in frames]
        self.weights = torch.tensor([*weights, 0], dtype=torch.float32, device=device)

    def batch(self, rows: Tensor, n_steps: int, noise: Noise) -> Any:
        """Return the network's input in training."""
        return self.rows.batch(rows, n_steps)

    def loss(self, network: Tagging, rows: Tensor, n_steps: int, noise: Noise) -> Tensor:
        """Return the weighted sum of the rows' negative log-likelihoods, of tags and intents."""
        batch, branch = self.batch(rows, n_steps, noise), network.branches[self.branch]
        emissions, intents, _ = network(branch, batch, noise)
        targets = self.targets[batch.places]
        if branch.crf is not None:
            gold = self.candidates[targets] if self.is_partial else targets
            losses = -branch.crf(emissions, gold, batch.mask, "none")
        else:
            fitting = emissions.log_softmax(2).masked_fill(~self.candidates[targets], -torch.inf)
            losses = -(fitting.logsumexp(2) * batch.mask).sum(1)
        if intents is not None:
            heads = intents.view(*intents.shape[:2], -1)
            wanted = self.intents[rows, None].expand(-1, heads.shape[2])
            of_intents = F.cross_entropy(heads, wanted, reduction="none").sum(1)
            losses = losses.add(of_intents, alpha=self.intent_weight)
        return losses @ self.weights[rows]
