"""Labelled rows through one or two translations, with links back to where they began."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import pairwise

from crosslu.align.lexical import fit_aligner
from crosslu.align.projection import Links
from crosslu.augment.boundaries import with_collocations, within_markers
from crosslu.augment.edits import Row
from crosslu.augment.faults import has_new_marks, is_loop
from crosslu.augment.term_links import with_terms_linked
from crosslu.core.limits import MAX_ALIGNED_TOKENS
from crosslu.core.protocols import AnyAligner, AnyTranslator
from crosslu.core.utterance import Utterance
from crosslu.mt.base import as_translator
from crosslu.mt.calls import text_of, translate
from crosslu.mt.copies import is_copy
from crosslu.mt.marks import Marked, mark, slots_at, unmark
from crosslu.mt.terms import Finder
from crosslu.text.splitter import Splitter


@dataclass(slots=True)
class Outcome:
    """What became of one row. ``links`` is set unless there is a ``fault``.

    ``places`` says where each token stands in the translator's output.
    """

    utterance: Utterance
    places: Sequence[tuple[int, int]]
    is_copy: bool
    fault: str | None
    links: Links = field(default_factory=list)


@dataclass(frozen=True)
class Route:
    """The languages that rows pass through, the first being their own, and the means."""

    languages: Sequence[str]
    translator: AnyTranslator
    aligner: AnyAligner | None
    splitter: Splitter
    filter: bool
    phrasal: frozenset[str]
    terms: Mapping[str, str]  # The glossary's, for the second language.

    def follow(self, rows: list[Row], scheme: str | None, n_best: int) -> list[list[Outcome]]:
        """Return an outcome for each row: of the best translation, and of any next best ones."""
        ranked = self._outcomes(rows, scheme, n_best)
        is_round_trip = len(self.languages) > 2
        finder = Finder((term, term if is_round_trip else new) for term, new in self.terms.items())
        for outcomes in ranked if self.terms and scheme else ():
            for (u, frame), outcome in zip(rows, outcomes, strict=True):
                sides = u.tokens, frame.spans, outcome.utterance.tokens
                outcome.links = with_terms_linked(outcome.links, *sides, finder)
        return ranked

    def _outcomes(self, rows: list[Row], scheme: str | None, n_best: int) -> list[list[Outcome]]:
        translator = as_translator(self.translator)
        can_mark = scheme and self.aligner is None and translator.carries_markers
        if can_mark and not any(u.columns or {*map(type, f.tags)} - {str} for u, f in rows):
            return [self._with_markers(rows)]
        texts = [text_of(u) for u, _ in rows]
        if n_best > 1 and translator.ranks_translations:
            ranked = translator.translate_n_best(
                texts, self.languages[0], self.languages[1], n_best
            )
            firsts = [list(outputs) for outputs in zip(*ranked, strict=True)]
        else:
            firsts = [translate(self.translator, texts, *self.languages[:2])]
        outcomes = []
        for outputs in firsts:
            stages = [texts, outputs]
            for pair in pairwise(self.languages[1:]):
                stages.append(translate(self.translator, stages[-1], *pair))
            outcomes.append(self._judge(rows, stages))
        self._align([(u, o) for some in outcomes for (u, _), o in zip(rows, some, strict=True)])
        spans = [frame.spans for _, frame in rows] if scheme and self.aligner is None else []
        sound = [p for some in outcomes for p in zip(some, spans, strict=False) if not p[0].fault]
        found = with_collocations([(o.utterance.tokens, o.links, own) for o, own in sound])
        for (outcome, _), links in zip(sound, found, strict=True):
            outcome.links = links
        return outcomes

    def _with_markers(self, rows: list[Row]) -> list[Outcome]:
        spans = [frame.spans for _, frame in rows]
        located = [(u if u.text else replace(u, text=text_of(u))).located() for u, _ in rows]
        stages: list[list[Marked]] = [[mark(*p, s) for p, s in zip(located, spans, strict=True)]]
        for pair in pairwise(self.languages):
            stages.append(as_translator(self.translator).translate_marked(stages[-1], *pair))
        outcomes = self._judge(rows, [list(map(unmark, stage)) for stage in stages])
        self._align([(u, outcome) for (u, _), outcome in zip(rows, outcomes, strict=True)])
        owners = [
            slots_at(marked, outcome.places)
            for marked, outcome in zip(stages[-1], outcomes, strict=True)
        ]
        outside = {
            token.lower()
            for outcome, of_row in zip(outcomes, owners, strict=True)
            for token, slots in zip(outcome.utterance.tokens, of_row, strict=True)
            if not slots
        }
        for outcome, of_row, own in zip(outcomes, owners, spans, strict=True):
            marked = [[j for j, slots in enumerate(of_row) if k in slots] for k in range(len(own))]
            is_common = [token.lower() in outside for token in outcome.utterance.tokens]
            outcome.links = within_markers(own, marked, outcome.links, is_common, self.phrasal)
        return outcomes

    def _judge(self, rows: list[Row], stages: list[list[str]]) -> list[Outcome]:
        known: dict[object, Outcome] = {}
        keys = list(zip([u.tokens for u, _ in rows], zip(*stages, strict=True), strict=True))
        for tokens, texts in dict.fromkeys(keys):
            new = self.splitter.reading(texts[-1], self.languages[-1])
            copied = any(is_copy(*pair) for pair in pairwise(texts))
            fault = self._fault(tokens, new.utterance, texts[0], texts[-1])
            known[tokens, texts] = Outcome(new.utterance, new.places, copied, fault)
        return [copy(known[key]) for key in keys]

    def _fault(self, old: Sequence[str], new: Utterance, text: str, output: str) -> str | None:
        if not new.tokens:
            return "empty"
        if len(old) <= MAX_ALIGNED_TOKENS < len(new) or (self.filter and is_loop(old, new.tokens)):
            return "loop"
        return "unknown_token" if self.filter and has_new_marks(text, output) else None

    def _align(self, outcomes: list[tuple[Utterance, Outcome]]) -> None:
        sound = [((old.tokens, o.utterance.tokens), o) for old, o in outcomes if not o.fault]
        pairs = list(dict.fromkeys(pair for pair, _ in sound))
        sides = [old for old, _ in pairs], [new for _, new in pairs]
        links = dict(zip(pairs, fit_aligner(self.aligner, *sides).align(*sides), strict=True))
        for pair, outcome in sound:
            outcome.links = links[pair]
