"""Lists of the words for each canonical value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from crosslu.augment.translate import Translate
from crosslu.core.languages import base_language
from crosslu.core.parameters import as_list
from crosslu.core.protocols import Model
from crosslu.mt.base import as_translator
from crosslu.mt.calls import translate
from crosslu.mt.glossary import with_glossary
from crosslu.mt.terms import read_glossary
from crosslu.tagger.estimator import parts_of
from crosslu.text.folding import plain
from crosslu.text.normaliser import normal_form
from crosslu.transfer.translate_test import TranslateTest

Synonyms = Mapping[str, Sequence[str]]
Table = dict[str, str | None]
"""By its spelling, the canonical value of a phrase, or ``None`` if it has several."""

_IDLE = regex.compile(r"(?<=\D|^)[\s_-]+(?=\D|$)|(?<=\p{L})[\s_-]+|[\s.!?。]+$")


def table_of(pairs: Iterable[tuple[str, str]]) -> Table:
    """Index phrases and their canonical values."""
    table: Table = {}
    for phrase, canonical in pairs:
        for key in _keys(phrase):
            table[key] = canonical if table.get(key, canonical) == canonical else None
    return table


def look_up(phrase: str, tables: Sequence[Table]) -> str | None:
    """Return a canonical value from the first table that has a phrase, in its closest spelling."""
    return next((table[key] for key in _keys(phrase) for table in tables if key in table), None)


def pairs_in(synonyms: Synonyms) -> list[tuple[str, str]]:
    """Return each phrase with its canonical value, which is a phrase too."""
    return [(phrase, value) for value, others in synonyms.items() for phrase in (value, *others)]


def translations(
    estimator: Model, phrases: list[str], source: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each language that a model is ported to, with what its translator makes of phrases."""
    parts = {
        code: part
        for part in parts_of(estimator)
        if isinstance(part, (Translate, TranslateTest))
        for code in as_list(part.target if isinstance(part, Translate) else part.languages)
    }
    for code, part in parts.items() if phrases else ():
        if base_language(code) != (primary := base_language(source)):
            terms = read_glossary(part.glossary, [code], primary)
            translator = with_glossary(part.translator, terms, primary)
            found = as_translator(translator).known(phrases, primary, code)
            if found is None:
                found = dict(
                    zip(phrases, translate(translator, phrases, primary, code), strict=True)
                )
            yield base_language(code), {old: new for old, new in found.items() if new.strip()}


def _keys(phrase: str) -> list[str]:
    """Return a phrase as it is, then without case and spaces, then without accents too."""
    folded = _IDLE.sub("", normal_form(phrase).casefold())
    return [f"={phrase}", f"~{folded}", f"?{plain(folded)}"]
