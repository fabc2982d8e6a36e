"""New training rows from machine translation."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from crosslu.align.lexical import check_aligner
from crosslu.align.projection import project_columns, project_frame
from crosslu.augment.augmentation import (
    MOST_VARIANTS,
    Augmentation,
    AugmentationReport,
    corpus_bleu,
    has_same_words,
)
from crosslu.augment.base import Augmenter
from crosslu.augment.edits import Row, function_words, python_random, rewrite, vary
from crosslu.augment.route import Outcome, Route
from crosslu.augment.slot_values import Values
from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, primary_language
from crosslu.core.parameters import as_list, check_number
from crosslu.core.protocols import Annotations, AnyAligner, AnyTranslator, Texts
from crosslu.core.utterance import Utterance
from crosslu.text.inputs import check_training

_ROWS_FOR_VARIANTS = 1000  # Enough to tell which words are function words.
_REASONS = ("empty", "loop", "unknown_token", "lost_slot")


@dataclass
class _Work:
    """The rows in the source language, and what has become of them so far."""

    rows: list[Row]
    scheme: str | None
    n_variants: int
    values: Values
    rng: random.Random
    outputs: list[Utterance] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class TranslatingAugmenter(Augmenter):
    """Translates each utterance, and moves its labels onto the result."""

    translator: AnyTranslator
    aligner: AnyAligner | None
    source: str | None
    filter: bool
    n_variants: int | None
    protect: Any
    substitute: Any
    random_state: Any

    _is_round_trip: bool

    @abstractmethod
    def _others(self) -> tuple[str, Any]:
        """Return the name and the value of the parameter that has the other languages."""

    def for_corpus(self, n_rows: int) -> Self:
        twin = copy(self)
        if self.n_variants is None and n_rows >= _ROWS_FOR_VARIANTS:
            twin.n_variants = 2
        return twin

    def augment(self, X: Texts, y: Annotations) -> Augmentation:
        """Return new rows for each usable row in the source language."""
        n_variants = 1 if self.n_variants is None else self.n_variants
        check_number("n_variants", n_variants, 1, MOST_VARIANTS, whole=True)
        utterances, labels = check_training(X, y)
        name, others = self._others()
        source = primary_language(utterances, self.source, "source", as_list(others))
        own, is_round_trip = self.source or source, self._is_round_trip
        routes = [
            [own, code, *[own] * is_round_trip] for code in other_languages(name, others, source)
        ]
        check_aligner(self.aligner)
        places = [k for k, u in enumerate(utterances) if base_language(u.lang or source) == source]
        rows = [(utterances[k], labels.frames[k]) for k in places]
        originals = [u for u, _ in rows]
        splitter = utterances.splitter
        values = Values(self.protect, self.substitute, labels.frames, splitter)
        work = _Work(rows, labels.scheme, n_variants, values, python_random(self.random_state))
        made = [
            found
            for languages in routes
            for found in self._make(
                work, Route(languages, self.translator, self.aligner, splitter, self.filter)
            )
        ]
        counts = work.counts
        report = AugmentationReport(
            len(work.outputs),
            counts["kept"],
            counts["unchanged"],
            {reason: counts[reason] for reason in _REASONS},
            corpus_bleu(work.outputs, originals * len(routes)) if is_round_trip else None,
            counts["copied"],
            len(made) - counts["kept"],
            **values.report(digits_only=not is_round_trip),
        )
        sources = np.array([places[k] for k, _ in made], np.intp)
        return Augmentation([u for _, (u, _) in made], [f for _, (_, f) in made], sources, report)

    def _make(self, work: _Work, route: Route) -> Iterator[tuple[int, Row]]:
        """Yield the new rows of one route, each with the number of its old row."""
        ranked = route.follow(work.rows, work.scheme, work.n_variants)
        work.outputs += [outcome.utterance for outcome in ranked[0]]
        words = function_words([o.utterance for o in ranked[0]]) if work.n_variants > 1 else []
        for number, (old, *outcomes) in enumerate(zip(work.rows, *ranked, strict=True)):
            moved = [self._move(work, old, outcome) for outcome in outcomes]
            work.counts["copied"] += outcomes[0].is_copy
            if moved[0] is None:
                work.counts[outcomes[0].fault or "lost_slot"] += 1
                continue
            usable = [found for found in moved if found]
            for variant in range(work.n_variants):
                row, origins = usable[variant % len(usable)]
                changes = work.values.settle(old, row, origins, work.rng, count=not variant)
                row = rewrite(row, changes, work.scheme)
                if variant:
                    row = rewrite(row, vary(row, words, work.rng, work.values.is_free), work.scheme)
                else:
                    work.counts["kept"] += 1
                    work.counts["unchanged"] += has_same_words(old[0], row[0])
                yield number, row

    def _move(self, work: _Work, old: Row, outcome: Outcome) -> tuple[Row, list[int]] | None:
        if outcome.fault:
            return None
        utterance, links = outcome.utterance, outcome.links
        frame, origins = project_frame(old[1], links, len(utterance), work.scheme)
        if self.filter and work.scheme and len(origins) < len(old[1].spans):
            return None
        if old[0].columns:
            columns = project_columns(old[0].columns, links, len(utterance))
            utterance = replace(utterance, columns=columns)
        return (utterance, frame), origins


def other_languages(name: str, given: Any, source: str) -> list[str]:
    for code in as_list(given) or [given]:
        if not (isinstance(code, str) and code) or base_language(code) == source:
            raise InputError(
                f"{name} must be the code of a language other than {source!r}, got {code!r}."
            )
    return list(dict.fromkeys(as_list(given)))
