"""New training rows from machine translation."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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
from crosslu.augment.edits import (
    Row,
    function_words,
    phrasal_slots,
    python_random,
    rewrite,
    vary,
    with_groups,
)
from crosslu.augment.route import Outcome, Route
from crosslu.augment.slot_values import Moved, Values
from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, primary_language
from crosslu.core.parameters import as_list, check_number
from crosslu.core.protocols import Annotations, AnyAligner, AnyTranslator, Texts
from crosslu.core.utterance import Utterance
from crosslu.mt.glossary import with_glossary
from crosslu.mt.terms import Glossary, read_glossary, terms_for
from crosslu.text.inputs import Batch, check_training
from crosslu.utils.cache import keeping_text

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
    protect: bool | Sequence[str]
    substitute: Mapping[str, Sequence[str]] | None
    glossary: Glossary | None
    names: Sequence[str] = ()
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

    @keeping_text(True)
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
        terms = read_glossary(self.glossary, [languages[1] for languages in routes], source)
        translator = with_glossary(self.translator, terms, source)
        places = [k for k, u in enumerate(utterances) if base_language(u.lang or source) == source]
        rows = with_groups((utterances[k], labels.frames[k]) for k in places)
        originals = [u for u, _ in rows]
        splitter = utterances.splitter
        values = Values(self.protect, self.substitute, self.names, labels.frames, splitter)
        work = _Work(rows, labels.scheme, n_variants, values, python_random(self.random_state))
        phrasal = phrasal_slots(rows if labels.scheme else [], function_words(originals))
        means = translator, self.aligner, splitter, self.filter, phrasal
        made = [
            found
            for languages in routes
            for found in self._make(work, Route(languages, *means, terms_for(terms, languages[1])))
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
        X_new = Batch([u for _, (u, _) in made], splitter)
        return Augmentation(X_new, [f for _, (_, f) in made], sources, report)

    def _make(self, work: _Work, route: Route) -> Iterator[tuple[int, Row]]:
        """Yield the new rows of one route, each with the number of its old row."""
        ranked = route.follow(work.rows, work.scheme, work.n_variants)
        work.outputs += [outcome.utterance for outcome in ranked[0]]
        each = [
            [self._move(work, old, outcome) for outcome in outcomes]
            for old, *outcomes in zip(work.rows, *ranked, strict=True)
        ]
        varied = [best.row for best, *_ in each if best and work.n_variants > 1 and work.scheme]
        words = function_words([u for u, _ in varied])
        phrasal = route.phrasal & phrasal_slots(varied, words)
        for number, (old, first, moved) in enumerate(zip(work.rows, ranked[0], each, strict=True)):
            work.counts["copied"] += first.is_copy
            if moved[0] is None:
                work.counts[first.fault or "lost_slot"] += 1
                continue
            usable = [found for found in moved if found]
            for variant in range(work.n_variants):
                found, keep = usable[variant % len(usable)], variant % 2 == 1
                changes = work.values.settle(old, found, work.rng, count=not variant, keep=keep)
                row = rewrite(found.row, changes, work.scheme)
                if variant:
                    others = vary(row, words, work.rng, work.values.is_free, phrasal)
                    row = rewrite(row, others, work.scheme)
                else:
                    work.counts["kept"] += 1
                    work.counts["unchanged"] += has_same_words(old[0], row[0])
                yield number, row

    def _move(self, work: _Work, old: Row, outcome: Outcome) -> Moved | None:
        if outcome.fault:
            return None
        utterance, links = outcome.utterance, outcome.links
        frame, origins = project_frame(old[1], links, len(utterance), work.scheme)
        if self.filter and work.scheme and len(origins) < len(old[1].spans):
            return None
        if old[0].columns:
            columns = project_columns(old[0].columns, links, len(utterance))
            utterance = replace(utterance, columns=columns)
        return Moved((utterance, frame), origins, links)


def other_languages(name: str, given: Any, source: str) -> list[str]:
    for code in as_list(given) or [given]:
        if not (isinstance(code, str) and code) or base_language(code) == source:
            raise InputError(
                f"{name} must be the code of a language other than {source!r}, got {code!r}."
            )
    return list(dict.fromkeys(as_list(given)))
