"""New training rows from machine translation."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from crosslu.align.projection import project_columns, project_frame
from crosslu.core.checks import check_training
from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, primary_language
from crosslu.core.limits import MAX_ALIGNED_TOKENS
from crosslu.core.tokenizing import Splitter
from crosslu.core.utterance import Utterance
from crosslu.transfer.augmentation import Augmentation, AugmentationReport
from crosslu.transfer.faults import has_new_marks, is_loop
from crosslu.transfer.translating import fit_aligner, text_of, translate

_REASONS = ("empty", "loop", "unknown_token", "lost_slot")


class TranslatingAugmenter(BaseEstimator, ABC):
    """Rewrites each utterance, aligns the result with it, and projects the labels."""

    translator: Any
    aligner: Any
    source: str | None
    filter: bool

    @abstractmethod
    def _route(self, source: str) -> list[str]:
        """Return the languages that a text passes through after ``source``."""

    def augment(self, X: Any, y: Any) -> Augmentation:
        """Return a new row for each usable row in the source language."""
        utterances, labels = check_training(X, y)
        source = primary_language(utterances, self.source, "source")
        route = self._route(source)
        rows = [
            row for row, u in enumerate(utterances) if base_language(u.lang or source) == source
        ]
        outputs = inputs = [text_of(utterances[row]) for row in rows]
        for first, second in zip([source, *route], route, strict=False):
            outputs = translate(self.translator, outputs, first, second)
        is_round_trip = route[-1] == source
        split = Splitter.learn([utterances[row] for row in rows]).split
        new = {text: split(text, route[-1]) for text in dict.fromkeys(outputs)}

        dropped, candidates = Counter(dict.fromkeys(_REASONS, 0)), {}
        for row, text, output in zip(rows, inputs, outputs, strict=True):
            if reason := self._fault(utterances[row], text, new[output], output):
                dropped[reason] += 1
            else:
                candidates[row] = new[output]
        pairs = list(
            dict.fromkeys((utterances[row].tokens, u.tokens) for row, u in candidates.items())
        )
        sides = [old for old, _ in pairs], [tokens for _, tokens in pairs]
        aligner = fit_aligner(self.aligner, *sides)
        links_of = dict(zip(pairs, aligner.align(*sides), strict=True))

        X_new, y_new, kept, unchanged = [], [], [], 0
        for row, utterance in candidates.items():
            old, old_frame = utterances[row], labels.frames[row]
            links = links_of[old.tokens, utterance.tokens]
            frame, origins = project_frame(old_frame, links, len(utterance), labels.scheme)
            if self.filter and labels.scheme and len(origins) < len(old_frame.spans):
                dropped["lost_slot"] += 1
                continue
            if old.columns:
                columns = project_columns(old.columns, links, len(utterance))
                utterance = replace(utterance, columns=columns)
            X_new.append(utterance)
            y_new.append(frame)
            kept.append(row)
            unchanged += " ".join(old.tokens).lower() == " ".join(utterance.tokens).lower()
        bleu = None
        if is_round_trip:
            bleu = corpus_bleu([new[text] for text in outputs], [utterances[row] for row in rows])
        report = AugmentationReport(len(rows), len(kept), unchanged, dict(dropped), bleu)
        return Augmentation(X_new, y_new, np.array(kept, np.intp), report)

    def _fault(self, old: Utterance, text: str, new: Utterance, output: str) -> str | None:
        if not new.tokens:
            return "empty"
        if len(old) <= MAX_ALIGNED_TOKENS < len(new) or (
            self.filter and is_loop(old.tokens, new.tokens)
        ):
            return "loop"
        return "unknown_token" if self.filter and has_new_marks(text, output) else None


class RoundTrip(TranslatingAugmenter):
    """Translates into another language and back, which adds MT noise (He et al. 2013).

    Parameters
    ----------
    translator : translator
    pivot : str
        The other language.
    aligner : aligner, optional
        By default a ``LexicalAligner``, which learns the translator's habitual word swaps.
    source : str, optional
        The language of the rows to augment. By default, the one that the utterances state.
    filter : bool, default=True
        Drop rows that lost a slot, ran into a loop or hold marks for unknown tokens. Empty rows
        are always dropped.
    """

    def __init__(
        self,
        translator: Any,
        pivot: str,
        aligner: Any = None,
        source: str | None = None,
        filter: bool = True,
    ) -> None:
        self.translator = translator
        self.pivot = pivot
        self.aligner = aligner
        self.source = source
        self.filter = filter

    def _route(self, source: str) -> list[str]:
        return [_other_language("pivot", self.pivot, source), source]


class Translate(TranslatingAugmenter):
    """Translates the training data into the target language.

    Parameters
    ----------
    translator : translator
    target : str
    aligner : aligner, optional
        By default a ``LexicalAligner``, which learns from the translations.
    source, filter
        As for ``RoundTrip``.
    """

    def __init__(
        self,
        translator: Any,
        target: str,
        aligner: Any = None,
        source: str | None = None,
        filter: bool = True,
    ) -> None:
        self.translator = translator
        self.target = target
        self.aligner = aligner
        self.source = source
        self.filter = filter

    def _route(self, source: str) -> list[str]:
        return [_other_language("target", self.target, source)]


def _other_language(name: str, code: Any, source: str) -> str:
    if not (isinstance(code, str) and code) or base_language(code) == source:
        raise InputError(
            f"{name} must be the code of a language other than {source!r}, got {code!r}."
        )
    return code


def corpus_bleu(outputs: list[Utterance], references: list[Utterance]) -> float:
    """Return sacrebleu's BLEU over the tokens, from 0 to 1, ignoring case."""
    from sacrebleu.metrics import BLEU

    hypotheses, gold = ([" ".join(u.tokens) for u in side] for side in (outputs, references))
    metric = BLEU(lowercase=True, force=True, tokenize="none")
    return min(1.0, metric.corpus_score(hypotheses, [gold]).score / 100) if outputs else 0.0
