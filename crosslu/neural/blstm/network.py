"""The network of Li et al. 2018."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from crosslu.neural.blstm.architecture import Architecture
from crosslu.neural.blstm.encoders import BLSTM, CharCNN, CharLSTM, look_up
from crosslu.neural.blstm.lexicon import FIRST_CHARACTER, Batch, Lexicon
from crosslu.neural.blstm.sharing import mix_shared, shares_characters, shares_encoder
from crosslu.neural.blstm.shortcuts import Shortcuts
from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Heads, Outputs, Tagging


def _char_encoder(architecture: Architecture, lexicon: Lexicon) -> CharCNN | CharLSTM | None:
    a, n_characters = architecture, FIRST_CHARACTER + len(lexicon.characters)
    if a.char_encoder == "cnn":
        return CharCNN(n_characters, a.char_dim, a.n_filters, a.filter_width)
    return CharLSTM(n_characters, a.char_dim, a.hidden_size) if a.char_encoder else None


class Branch(Heads):
    """What belongs to one lexicon."""

    other_words: Tensor

    def __init__(self, architecture: Architecture, lexicon: Lexicon, shared_chars: Any) -> None:
        super().__init__()
        a, n_states = architecture, 2 * architecture.hidden_size
        self.words = nn.Embedding(1 + len(lexicon.words), lexicon.word_dim)
        self.register_buffer("other_words", torch.zeros(len(lexicon.other_words), lexicon.word_dim))
        self.chars = None if shared_chars else _char_encoder(a, lexicon)
        self.n_inputs = lexicon.word_dim + getattr(shared_chars or self.chars, "size", 0)
        self.blstm = BLSTM(self.n_inputs, a.hidden_size)
        self.gate = nn.Linear(n_states, n_states) if shares_encoder(a) else None
        self.add_heads(n_states, lexicon, a.crf, a.attention_dim)
        self.shortcuts = Shortcuts(lexicon, n_states) if a.shortcuts else None

    def embed(self, words: Tensor) -> Tensor:
        """Return the vectors of words. Training meets only those that are trained."""
        n_trained = self.words.num_embeddings
        if torch.is_grad_enabled() or not len(self.other_words):
            return look_up(self.words.weight, words)
        trained = look_up(self.words.weight, words.clamp(max=n_trained - 1))
        others = look_up(self.other_words, (words - n_trained).clamp(min=0))
        return trained.where((words < n_trained)[..., None], others)


class Network(Tagging):
    """Characters and words, a BLSTM, and heads for tags and intents; one branch per lexicon."""

    def __init__(
        self, architecture: Architecture, lexicons: Sequence[Lexicon], seed: int = 0
    ) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):  # The constructors draw from the global generator.
            shares_chars = shares_characters(architecture)
            self.chars = _char_encoder(architecture, lexicons[0]) if shares_chars else None
            branches = [Branch(architecture, lexicon, self.chars) for lexicon in lexicons]
            self.branches = nn.ModuleList(branches)
            self.blstm = None
            if shares_encoder(architecture):
                self.blstm = BLSTM(branches[0].n_inputs, architecture.hidden_size)
        self.float()._initialise(torch.Generator().manual_seed(seed))

    def forward(self, branch: Branch, batch: Batch, noise: Noise) -> Outputs:
        inputs, chars = branch.embed(batch.words), self.chars or branch.chars
        if branch.shortcuts is not None:
            inputs = inputs + look_up(branch.shortcuts.embed(batch.runs), batch.spelled_as)
        if chars is not None:
            inputs = torch.cat(
                [inputs, look_up(chars(batch.spellings, noise), batch.spelled_as)], 2
            )
        inputs = noise(inputs)
        states = branch.blstm(inputs, batch.mask)
        if self.blstm is not None and branch.gate is not None:
            states = mix_shared(states, self.blstm(inputs, batch.mask), branch.gate)
        outputs = branch.read(states := noise(states), batch.mask)
        if branch.shortcuts is None:
            return outputs
        words = inputs[..., : branch.words.embedding_dim]
        return branch.shortcuts(outputs, words, states, batch.mask)

    @torch.no_grad()
    def _initialise(self, generator: torch.Generator) -> None:
        for module in self.modules():
            for name, parameter in module.named_parameters(recurse=False):
                parameter.zero_()
                if isinstance(module, nn.Embedding):
                    parameter.normal_(0, 1 / math.sqrt(parameter.shape[1]), generator=generator)
                elif name.startswith("weight"):
                    nn.init.xavier_uniform_(parameter, generator=generator)
                elif name.startswith("bias_ih"):
                    parameter.chunk(4)[1].fill_(1)  # The forget gate begins open.
