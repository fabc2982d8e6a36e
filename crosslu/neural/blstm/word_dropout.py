"""Hiding rare words in training."""

import torch
from torch import Tensor

from crosslu.neural.blstm.lexicon import UNKNOWN_WORD, Batch, Lexicon, count_words
from crosslu.neural.dropout import Noise
from crosslu.neural.training.corpus import Corpus
from crosslu.neural.training.joint_loss import Task
from crosslu.neural.training.recipe import Recipe

_FAMILIAR = 20  # How often a word is taken to have been seen before a warm start.


class WordTask(Task):
    """A task that sometimes hides rare words, so that the network learns to read unknown ones."""

    def __init__(
        self,
        branch: int,
        lexicon: Lexicon,
        old: Lexicon | None,
        corpus: Corpus,
        recipe: Recipe,
        device: torch.device,
    ) -> None:
        super().__init__(branch, lexicon, corpus, recipe, device)
        counts, odds = count_words(corpus.utterances), recipe.word_dropout
        counts.update(dict.fromkeys(old.words if old else (), _FAMILIAR))
        rarity = [odds / (odds + max(1, counts[word])) for word in lexicon.words]
        self.rarity = torch.tensor([0.0, *rarity], device=device)

    def batch(self, rows: Tensor, n_steps: int, noise: Noise) -> Batch:
        batch = self.rows.batch(rows, n_steps)
        is_hidden = noise.uniform(batch.words) < self.rarity[batch.words]
        return batch._replace(words=batch.words.masked_fill(is_hidden, UNKNOWN_WORD))
