"""Holding any translator to a glossary, in both directions."""

from collections import Counter
from collections.abc import Callable, Sequence

from crosslu.align.lexical import LexicalAligner
from crosslu.align.projection import project_frame
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.limits import MAX_ALIGNED_TOKENS
from crosslu.core.protocols import AnyTranslator
from crosslu.core.tags import spell_spans
from crosslu.mt.base import Translator, as_translator
from crosslu.mt.calls import translate
from crosslu.mt.marks import Marked, cut, in_case_of, splice, tidy, unmark
from crosslu.mt.terms import Finder, Found, Terms, terms_for
from crosslu.text.folding import fold_case
from crosslu.text.splitter import Splitter

_Run = Callable[[list[Marked]], list[Marked]]
_LETTERS = str.maketrans("0123456789", "BCDFGHJKLM")
_PAIRS_TO_LEARN_FROM = 5000
_SPLITTER = Splitter(normalises=True, scripts=frozenset())


def with_glossary(translator: AnyTranslator, terms: Terms, primary: str) -> AnyTranslator:
    """Return a translator that follows a glossary whose terms are in the ``primary`` language."""
    return GlossaryTranslator(translator, terms, primary) if any(terms.values()) else translator


class GlossaryTranslator(Translator):
    """Mends the translations in which a term came out otherwise than the glossary says.

    An engine gets such a text again, with a code word for each term. If it loses one of those, it
    gets the parts between the terms one by one. A table has nothing else to offer, so there the
    words that an aligner links to the term are replaced.
    """

    warns_of_copies = True

    def __init__(self, translator: AnyTranslator, terms: Terms, primary: str) -> None:
        self.translator = translator
        self.terms = terms
        self.primary = primary
        self._inner = as_translator(translator)
        self._finders: dict[tuple[str, str], Finder] = {}
        self._aligners: dict[tuple[str, str], LexicalAligner] = {}
        for ability in ("carries_markers", "ranks_translations"):
            setattr(self, ability, getattr(self._inner, ability))

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        outputs = translate(self.translator, texts, source, target)
        return self._mend_plain(texts, outputs, source, target)

    def translate_marked(self, texts: Sequence[Marked], source: str, target: str) -> list[Marked]:
        def run(some: Sequence[Marked]) -> list[Marked]:
            return self._inner.translate_marked(some, source, target)

        return self._mend(list(texts), run(texts), run, source, target)

    def translate_n_best(
        self, texts: Sequence[str], source: str, target: str, n: int
    ) -> list[list[str]]:
        ranks = zip(*self._inner.translate_n_best(texts, source, target, n), strict=True)
        mended = [self._mend_plain(texts, outputs, source, target) for outputs in ranks]
        return [list(outputs) for outputs in zip(*mended, strict=True)]

    def languages(self, target: str) -> list[str]:
        return self._inner.languages(target)

    def known(self, texts: list[str], source: str, target: str) -> dict[str, str] | None:
        if (found := self._inner.known(texts, source, target)) is None:
            return None
        mended = self._mend_plain(list(found), list(found.values()), source, target)
        return dict(zip(found, mended, strict=True))

    def pairs(self, source: str, target: str) -> list[tuple[str, str]]:
        texts = [text for text, _ in self._inner.pairs(source, target)]
        return list((self.known(texts, source, target) or {}).items())

    def _mend_plain(
        self, texts: Sequence[str], outputs: Sequence[str], source: str, target: str
    ) -> list[str]:
        def run(some: list[Marked]) -> list[Marked]:
            return _plain(translate(self.translator, list(map(unmark, some)), source, target))

        return list(map(unmark, self._mend(_plain(texts), _plain(outputs), run, source, target)))

    def _mend(
        self, texts: list[Marked], outputs: list[Marked], run: _Run, source: str, target: str
    ) -> list[Marked]:
        finder, outputs = self._finder(source, target), list(outputs)
        wrong: dict[int, list[Found]] = {}
        for row, (text, output) in enumerate(zip(texts, outputs, strict=True)):
            found = finder.find(unmark(text))
            if found and unmark(output) and _lacking(found, unmark(output)):
                wrong[row] = found
        if not wrong:
            return outputs
        if self._inner.known([], source, target) is not None:
            aligner = self._aligner(source, target)
            for row, found in wrong.items():
                outputs[row] = _through_links(texts[row], outputs[row], found, aligner)
            return outputs
        coded = run([splice(texts[row], _code_words(found)) for row, found in wrong.items()])
        for (row, found), output in zip(list(wrong.items()), coded, strict=True):
            if decoded := _decoded(in_case_of(unmark(texts[row]), output), found):
                outputs[row] = decoded
                del wrong[row]
        parts = {row: _between(texts[row], found) for row, found in wrong.items()}
        distinct = list(dict.fromkeys(part for some in parts.values() for part in some if part))
        translated = dict(zip(distinct, run(distinct) if distinct else [], strict=True))
        for row, found in wrong.items():
            terms = [splice(cut(texts[row], a, b), [(0, b - a, wanted)]) for a, b, wanted in found]
            pairs = zip(
                [translated.get(part, ()) for part in parts[row]], [*terms, ()], strict=True
            )
            outputs[row] = tidy(p for pair in pairs for part in pair for p in (*part, (" ", ())))
        return outputs

    def _finder(self, source: str, target: str) -> Finder:
        if (source, target) not in self._finders:
            if base_language(source) == base_language(self.primary):
                entries = list(terms_for(self.terms, target).items())
            else:
                entries = [(new, term) for term, new in terms_for(self.terms, source).items()]
            self._finders[source, target] = Finder(entries)
        return self._finders[source, target]

    def _aligner(self, source: str, target: str) -> LexicalAligner:
        """Learn from a sample of the table's rows with a term, and from one of all its rows."""
        if (source, target) not in self._aligners:
            pairs, finder = self._inner.pairs(source, target), self._finder(source, target)
            sample = [
                [_SPLITTER.read(text).tokens[:MAX_ALIGNED_TOKENS] for text in pair]
                for some in ([pair for pair in pairs if finder.find(pair[0])], pairs)
                for pair in some[:: 1 + len(some) // _PAIRS_TO_LEARN_FROM]
            ]
            sides = [old for old, _ in sample], [new for _, new in sample]
            self._aligners[source, target] = LexicalAligner().fit(*sides)
        return self._aligners[source, target]


def _plain(texts: Sequence[str]) -> list[Marked]:
    return [((text, ()),) for text in texts]


def _lacking(found: list[Found], output: str) -> list[Found]:
    """Return the terms whose translation an output has too few times."""
    present = Finder((term.wanted, fold_case(term.wanted) + " ") for term in found).find(output)
    short = Counter(fold_case(term.wanted) + " " for term in found)
    short -= Counter(term.wanted for term in present)
    return [term for term in found if fold_case(term.wanted) + " " in short]


def _code_words(found: list[Found]) -> list[Found]:
    """Give each term letters that pass for an acronym, which engines copy into any script."""
    return [
        term._replace(wanted=f"ZQ{str(number).translate(_LETTERS)}X")
        for number, term in enumerate(found)
    ]


def _decoded(output: Marked, found: list[Found]) -> Marked | None:
    """Put the terms in the place of their code words, if each of those came through once."""
    text, changes = unmark(output), []
    capitals = "".join(letter.upper() if letter.isascii() else letter for letter in text)
    for term, (_, _, code) in zip(found, _code_words(found), strict=True):
        if capitals.count(code) != 1:
            return None
        changes.append((start := capitals.index(code), start + len(code), term.wanted))
    return splice(output, sorted(changes))


def _between(text: Marked, found: list[Found]) -> list[Marked]:
    starts, ends = [0, *(t.end for t in found)], [*(t.start for t in found), len(unmark(text))]
    return [tidy(cut(text, start, end)) for start, end in zip(starts, ends, strict=True)]


def _through_links(
    text: Marked, output: Marked, found: list[Found], aligner: LexicalAligner
) -> Marked:
    """Replace the words that are linked to each term. One that the table left out stays out."""
    old, new = (_SPLITTER.reading(unmark(side)) for side in (text, output))
    if max(len(old.places), len(new.places)) > MAX_ALIGNED_TOKENS:
        return output
    spans, free = [], 0
    for number, (start, end, _) in enumerate(lacking := _lacking(found, new.text)):
        tokens = [k for k, (a, b) in enumerate(old.places) if a < end and start < b and k >= free]
        if tokens:
            spans.append((str(number), tokens[0], free := tokens[-1] + 1))
    links = aligner.align([old.utterance], [new.utterance])[0]
    frame = Frame(spell_spans(spans, len(old.places), "bio"))
    moved = project_frame(frame, links, len(new.places), "bio")[0].spans
    return splice(
        output,
        [(new.places[a][0], new.places[b - 1][1], lacking[int(n)].wanted) for n, a, b in moved],
    )
