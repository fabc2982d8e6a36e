"""From training rows to lexicons and a network with its first weights."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_number
from crosslu.core.tags import OUTSIDE, openers
from crosslu.core.validation import tag_set
from crosslu.neural.blstm.architecture import Architecture
from crosslu.neural.blstm.lexicon import Lexicon, count_words, extended, runs_of, spelling, word_key
from crosslu.neural.blstm.network import Network
from crosslu.neural.blstm.sharing import shares_characters, shares_encoder
from crosslu.neural.blstm.vectors import read_vectors
from crosslu.neural.tag_head import prime_transitions
from crosslu.neural.training.corpus import EVERY_LANGUAGE, Corpus

_WORD_DIM, _MOST_RUNS = 100, 10_000
_EMPTY = Lexicon([], [], [], [], [], 0)
Vectors = dict[str, np.ndarray]


def by_language(
    name: str, value: Any, languages: Sequence[str], stated: set[str]
) -> dict[str, list[Any]]:
    """Return what a parameter, which is one value or a dict by language, gives to each lexicon."""
    if not isinstance(value, Mapping):
        return {lang: [] if value is None else [value] for lang in languages}
    given = {base_language(code): item for code, item in value.items()}
    for code in sorted(given.keys() - stated) if stated else ():
        raise InputError(
            f"{name} names the language {code!r}, but the training utterances are in "
            f"{', '.join(sorted(stated))}."
        )
    return {
        lang: [v for code, v in given.items() if lang in (code, EVERY_LANGUAGE)]
        for lang in languages
    }


def load_vectors(paths: Sequence[Any], words: set[str], n_others: int) -> Vectors:
    """Read one lexicon's files. Where two have a word, the first counts."""
    merged: Vectors = {}
    for path in paths:
        if not isinstance(path, (str, os.PathLike)):
            raise InputError(
                f"vectors must be a path, or a dict of paths by language; got {path!r:.60}."
            )
        vectors = read_vectors(path, word_key, words, n_others)
        if merged and _size(vectors) != _size(merged):
            raise InputError(
                f"{path} has vectors of {_size(vectors)} numbers, and others have {_size(merged)}: "
                "one vocabulary needs one size. Use share='chars'."
            )
        merged = vectors | merged
    return merged


def _size(vectors: Vectors) -> int:
    return len(next(iter(vectors.values()), ()))


def build(
    architecture: Architecture,
    corpora: Mapping[str, Corpus],
    paths: Mapping[str, list[Any]],
    word_dims: Mapping[str, list[Any]],
    n_others: int,
    old: Mapping[str, Lexicon],
    old_weights: Mapping[str, np.ndarray],
    seed: int,
) -> tuple[dict[str, Lexicon], Network]:
    """Return lexicons and a network. What an ``old`` model knew keeps its number and weights."""
    languages = extended(list(old), corpora)
    corpora = {lang: corpora.get(lang, Corpus()) for lang in languages}
    words = {lang: set(count_words(corpus.utterances)) for lang, corpus in corpora.items()}
    vectors, sizes = {}, {}
    for k, lang in enumerate(languages):
        known = old.get(lang, _EMPTY)
        kept = dict(
            zip(known.other_words, old_weights.get(f"branches.{k}.other_words", ()), strict=True)
        )
        has_news = not words[lang] <= {*known.words, *kept}
        found = load_vectors(paths[lang] if has_news else [], words[lang], n_others)
        sizes[lang] = known.word_dim or _size(found)
        if _size(found) not in (0, sizes[lang]):
            raise InputError(
                f"The vectors have {_size(found)} numbers, but the model's have {sizes[lang]}."
            )
        vectors[lang] = found | kept
    usual, lexicons = max(sizes.values()) or _WORD_DIM, {}
    for lang, corpus in corpora.items():
        known, asked = old.get(lang, _EMPTY), word_dims.get(lang, [])
        if any(size != asked[0] for size in asked):
            raise InputError("One vocabulary needs one word_dim: use share='chars'.")
        size = asked[0] if asked else sizes[lang] or usual
        check_number("word_dim", size, 1, whole=True)
        if size != (sizes[lang] or size):
            raise InputError(
                f"word_dim is {size}, but the vectors have {sizes[lang]}: leave it out."
            )
        sharers = corpora.values() if shares_characters(architecture) else [corpus]
        if shares_characters(architecture) and old:
            known_characters = next(iter(old.values())).characters
        else:
            known_characters = known.characters
        tokens = {token for sharer in sharers for u in sharer.utterances for token in u.tokens}
        frames = corpus.frames + corpus.held_out
        tags, trained = tag_set(frames), {*known.words, *words[lang]}
        lexicons[lang] = Lexicon(
            extended(known.words, trained),
            [word for word in vectors[lang] if word not in trained],
            extended(known_characters, (c for token in tokens for c in spelling(token))),
            extended(known.labels, tags | openers(tags)) or [OUTSIDE],
            extended(known.intents, (f.intent for f in frames if f.intent is not None)),
            int(size),
            runs=extended(
                known.runs, _commonest_runs(words[lang]) if architecture.shortcuts else ()
            ),
        )
    if shares_encoder(architecture) and len({x.word_dim for x in lexicons.values()}) > 1:
        dims = ", ".join(f"{lang} {lexicon.word_dim}" for lang, lexicon in lexicons.items())
        raise InputError(
            f"A shared encoder needs one word dimension, got {dims}: use share='chars'."
        )
    network = Network(architecture, list(lexicons.values()), seed)
    for branch, (lang, lexicon) in zip(network.branches, lexicons.items(), strict=True):
        if architecture.shortcuts and architecture.crf:
            prime_transitions(branch.crf, lexicon.labels, corpora[lang].frames)
    _set_weights(network, lexicons, vectors, old_weights)
    return lexicons, network


def _commonest_runs(words: set[str]) -> list[str]:
    counts = Counter(run for word in sorted(words) for run in runs_of(word))
    return [run for run, _ in counts.most_common(_MOST_RUNS)]


@torch.no_grad()
def _set_weights(
    network: Network,
    lexicons: dict[str, Lexicon],
    vectors: dict[str, Vectors],
    old: Mapping[str, np.ndarray],
) -> None:
    for branch, (lang, lexicon) in zip(network.branches, lexicons.items(), strict=True):
        for table, first, words in (
            (branch.words.weight, 1, lexicon.words),
            (branch.other_words, 0, lexicon.other_words),
        ):
            rows = [row for row, word in enumerate(words) if word in vectors[lang]]
            if rows:
                values = np.array([vectors[lang][words[row]] for row in rows])
                table[torch.tensor(rows) + first] = torch.from_numpy(values)
    for name, parameter in network.named_parameters():
        if name in old:
            parameter[tuple(map(slice, old[name].shape))] = torch.tensor(old[name])
