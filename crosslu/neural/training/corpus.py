"""Dividing labelled rows: among languages, and between training and early stopping."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_number
from crosslu.core.utterance import Utterance
from crosslu.tagger.folds import hold_out, split_groups

EVERY_LANGUAGE = ""
"""The name of the one lexicon of a model that does not depend on the language."""

_FEWEST_TO_HOLD_OUT, _MOST_HELD_OUT = 1000, 1500
Rows = list[tuple[Utterance, Frame]]


@dataclass
class Corpus:
    """The rows of one lexicon: those to train on, and the labels of any held-out ones."""

    utterances: list[Utterance] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    held_out: list[Frame] = field(default_factory=list)


def stated_languages(utterances: Sequence[Utterance]) -> list[str]:
    """Return the languages that the utterances state, the commonest first."""
    return [
        lang
        for lang, _ in Counter(base_language(u.lang) for u in utterances if u.lang).most_common()
    ]


def choose_lexicons(share: str, utterances: Sequence[Utterance], old: Sequence[str]) -> list[str]:
    """Return the names of a model's lexicons, given those that it already has."""
    stated = stated_languages(utterances)
    if share == "all" or not (stated or old) or (EVERY_LANGUAGE in old and len(stated) < 2):
        return [EVERY_LANGUAGE]
    if EVERY_LANGUAGE in old:
        raise InputError(
            "This model was fitted to utterances without a language, so warm_start cannot add "
            "one: fit it again with lang on every utterance."
        )
    for row in (row for row, u in enumerate(utterances) if not u.lang and len(stated) > 1):
        raise InputError(
            f"Row {row} states no language, and the others are in {', '.join(stated)}: with "
            f"share={share!r}, give each utterance its lang."
        )
    return list(dict.fromkeys([*old, *stated]))


def lexicon_names(utterances: Sequence[Utterance], known: Sequence[str], primary: str) -> list[str]:
    """Return the lexicon of each utterance."""
    if EVERY_LANGUAGE in known:
        return [EVERY_LANGUAGE] * len(utterances)
    names = [base_language(u.lang or primary) for u in utterances]
    for row in (row for row, name in enumerate(names) if name not in known):
        raise InputError(
            f"Row {row} is in {names[row]!r}, and this model knows {', '.join(known)}: train it "
            "on that language too, or with share='all'."
        )
    return names


def apart_from(rows: Rows, *corpora: Corpus) -> Rows:
    """Return the rows of which some corpora, that were drawn from them, have no copy."""
    drawn = {id(utterance) for corpus in corpora for utterance in corpus.utterances}
    groups = split_groups([u for u, _ in rows], [f for _, f in rows]).tolist()
    seen = {group for (u, _), group in zip(rows, groups, strict=True) if id(u) in drawn}
    return [row for row, group in zip(rows, groups, strict=True) if group not in seen]


def arrange(rows: Rows, names: list[str], share: Any, seed: int) -> tuple[dict[str, Corpus], Rows]:
    """Return each lexicon's corpus, and the rows held out: a ``share`` of them, or "auto"."""
    if share == "auto":
        share = min(0.1, _MOST_HELD_OUT / len(rows)) * (len(rows) >= _FEWEST_TO_HOLD_OUT)
    check_number("validation_fraction", share, 0, 0.9)
    is_held = hold_out([u for u, _ in rows], [f for _, f in rows], float(share), seed)
    trained = {name for name, held in zip(names, is_held, strict=True) if not held}
    corpora, dev = {name: Corpus() for name in dict.fromkeys(names)}, []
    for (utterance, frame), name, held in zip(rows, names, is_held, strict=True):
        if held and name in trained:  # Every language needs rows to train on.
            corpora[name].held_out.append(frame)
            dev.append((utterance, frame))
        else:
            corpora[name].utterances.append(utterance)
            corpora[name].frames.append(frame)
    if share and not dev:
        warnings.warn(
            "No group of rows is small enough to hold out, so training will not stop early: "
            "raise validation_fraction, or pass X_val and y_val.",
            stacklevel=3,
        )
    return corpora, dev
