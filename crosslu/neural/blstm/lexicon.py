"""What a network knows by number, and rows as tensors."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.text.folding import fold_case, fold_digits

UNKNOWN_WORD = 0
PADDING, UNKNOWN_CHARACTER, FIRST_CHARACTER = 0, 1, 2
UNKNOWN_RUN, FIRST_RUN = 1, 2
_EDGE = 10  # A long word is spelled by this many of its first and of its last characters.


def word_key(token: str) -> str:
    """Return the form under which a token has a vector."""
    return fold_digits(fold_case(token))


def spelling(token: str, edge: int = _EDGE) -> list[str]:
    """Return a token's characters without case, between marks that tell of a capital."""
    key = word_key(token)
    key = key if len(key) <= 2 * edge else key[:edge] + key[-edge:]
    return ["<W>" if token[:1].isupper() else "<w>", *key, "</w>"]


def runs_of(key: str, edge: int = _EDGE) -> list[str]:
    """Return a word's runs of three and of four characters, where a space marks each end."""
    edged = f" {key if len(key) <= 2 * edge else key[:edge] + key[-edge:]} "
    return [edged[k : k + n] for n in (3, 4) for k in range(len(edged) - n + 1)]


def extended(known: Sequence[str], seen: Iterable[str]) -> list[str]:
    """Return the known items, and then the new ones in order."""
    return [*known, *sorted(set(seen).difference(known))]


@register("Lexicon")
@dataclass(frozen=True, eq=False)
class Lexicon:
    """The inputs and outputs of one language, or of all where they share everything.

    Attributes
    ----------
    words : list of str
        Numbered from 1. Their vectors are trained.
    other_words : list of str
        Numbered after those. They keep their pretrained vectors.
    characters, labels, intents : list of str
    word_dim, edge : int
    runs : list of str
        The runs of letters that have a vector, numbered from 2.
    """

    words: list[str]
    other_words: list[str]
    characters: list[str]
    labels: list[str]
    intents: list[str]
    word_dim: int
    edge: int = _EDGE
    runs: list[str] = field(default_factory=list)

    @cached_property
    def _run_numbers(self) -> dict[str, int]:
        return dict(zip(self.runs, count(FIRST_RUN)))

    @cached_property
    def _word_numbers(self) -> dict[str, int]:
        return dict(zip(self.words + self.other_words, count(1)))

    @cached_property
    def _character_numbers(self) -> dict[str, int]:
        numbers = dict(zip(self.characters, count(FIRST_CHARACTER)))
        # A model that saw one case only reads the other as that.
        mark = numbers.get("<w>", numbers.get("<W>", UNKNOWN_CHARACTER))
        return {"<w>": mark, "<W>": mark} | numbers

    def known_share(self, utterance: Utterance) -> float:
        """Return the share of the tokens that have a vector."""
        known = [word_key(token) in self._word_numbers for token in utterance.tokens]
        return sum(known) / max(1, len(known))

    def encode(self, utterances: Sequence[Utterance], device: torch.device) -> Rows:
        """Return the utterances as tensors."""
        tokens = list(chain.from_iterable(u.tokens for u in utterances))
        types = dict(zip(dict.fromkeys([*tokens, ""]), count()))
        words = [self._word_numbers.get(word_key(token), UNKNOWN_WORD) for token in types]
        get = self._character_numbers.get
        spelled = [
            [get(c, UNKNOWN_CHARACTER) for c in spelling(token, self.edge)] for token in types
        ]
        get, keys = self._run_numbers.get, map(word_key, types)
        runs = [
            [get(r, UNKNOWN_RUN) for r in runs_of(k, self.edge)] if self.runs else [] for k in keys
        ]
        lengths = np.array([len(u.tokens) for u in utterances], np.int64)
        arrays = (
            [*map(types.__getitem__, tokens), types[""]],
            lengths.cumsum() - lengths,
            lengths,
            words,
            _padded(spelled),
            _padded(runs),
        )
        return Rows(*(torch.from_numpy(np.asarray(a, np.int64)).to(device) for a in arrays))


def _padded(rows: list[list[int]]) -> list[list[int]]:
    width = max(1, *map(len, rows))
    return [row + [PADDING] * (width - len(row)) for row in rows]


class Batch(NamedTuple):
    """Padded rows. The last two are ``(n, width)``, and the others ``(batch, time)``."""

    mask: Tensor
    places: Tensor  # Each token's place in its ``Rows``.
    words: Tensor
    spelled_as: Tensor  # Each token's row in ``spellings``.
    spellings: Tensor
    runs: Tensor


class Rows(NamedTuple):
    """Utterances as numbers. One spare token stands at the end, for padding to read."""

    types: Tensor  # [token]: which distinct token it is.
    starts: Tensor  # [row]
    lengths: Tensor  # [row]
    words: Tensor  # [type]
    spellings: Tensor  # [type, character]
    runs: Tensor  # [type, run]

    def batch(self, rows: Tensor, n_steps: int) -> Batch:
        """Gather some rows. On a GPU, the shapes depend on nothing but the arguments'."""
        steps = torch.arange(n_steps, device=rows.device)
        mask = steps < self.lengths[rows, None]
        places = torch.where(mask, self.starts[rows, None] + steps, len(self.types) - 1)
        types = self.types[places]
        if rows.is_cuda:
            spellings, runs = self.spellings[types.flatten()], self.runs[types.flatten()]
            spelled_as = torch.arange(types.numel(), device=rows.device).view_as(types)
        else:
            distinct, spelled_as = types.unique(return_inverse=True)
            spellings, runs = self.spellings[distinct], self.runs[distinct]
            spellings = spellings[:, : int(spellings.any(0).sum())]
            runs = runs[:, : max(1, int(runs.any(0).sum()))]
        return Batch(mask, places, self.words[types], spelled_as, spellings, runs)


def count_words(utterances: Iterable[Utterance]) -> Counter[str]:
    """Count in how many distinct utterances each word occurs, so that repeats hide no rare word."""
    tokens = Counter(chain.from_iterable(map(set, {u.tokens for u in utterances})))
    counts: Counter[str] = Counter()
    for token, n in tokens.items():
        counts[word_key(token)] += n
    return counts
