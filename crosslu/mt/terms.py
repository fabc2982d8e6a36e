"""The terms of a glossary, from a dict, a list or a file, and finding them in a text."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, closest_code
from crosslu.text.atoms import UNSPACED_LETTER
from crosslu.text.folding import fold_case
from crosslu.utils.files import PathLike, read_text, user_path
from crosslu.utils.spreadsheets import is_workbook, read_workbook
from crosslu.utils.tables import DELIMITERS, find_header, read_table, rows_of

Entries = Mapping[str, str] | Sequence[str]
Glossary = Entries | Mapping[str, Entries] | str | os.PathLike[str]
"""Translations by term, terms to keep, one of those for each language, or a file."""

Terms = dict[str, dict[str, str]]
"""By target language, the translation of each term. Those of ``ANY`` serve every language."""

ANY = "*"
_CODE = regex.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,4})?")
_TERM, _TRANSLATION = ("term", "terms", "source"), ("translation", "target")
_LAYOUTS = "the columns term and translation, or language codes such as en and es"
# Korean spaces its words, but joins particles to them.
_APART = rf"[{UNSPACED_LETTER}\p{{Hangul}}]"
_UNIT = regex.compile(rf"(?V1)(?={_APART})\X|[\w--{_APART}]+|\S")


class Found(NamedTuple):
    """Where a term stands in a text, and what is to stand for it in the translation."""

    start: int
    end: int
    wanted: str


class Finder:
    """Finds whole terms whatever their case and spacing: the leftmost, and there the longest."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._spellings: dict[tuple[str, ...], dict[str, str]] = {}
        for term, translation in entries:
            key = tuple(map(_folded, _UNIT.findall(term)))
            self._spellings.setdefault(key, {}).setdefault(term, translation)
        self._beginnings = {key[:n] for key in self._spellings for n in range(1, len(key) + 1)}

    def find(self, text: str) -> list[Found]:
        """Return the terms of a text. One that is to be kept stays as the text spells it."""
        units = list(_UNIT.finditer(text))
        keys, found, first = tuple(_folded(unit[0]) for unit in units), [], 0
        while first < len(units):
            stop = longest = first
            while stop < len(units) and keys[first : stop + 1] in self._beginnings:
                stop += 1
                longest = stop if keys[first:stop] in self._spellings else longest
            if longest > first:
                start, end = units[first].start(), units[longest - 1].end()
                own, spellings = text[start:end], self._spellings[keys[first:longest]]
                term = own if own in spellings else next(iter(spellings))
                found.append(Found(start, end, own if spellings[term] == term else spellings[term]))
            first = max(longest, first + 1)
        return found


def _folded(unit: str) -> str:
    return fold_case(unit).replace("’", "'")


def terms_for(terms: Terms, lang: str) -> dict[str, str]:
    """Return the entries for one language."""
    codes = [code for code in terms if base_language(code) == base_language(lang)]
    return terms.get(ANY, {}) | terms.get(closest_code(lang, codes) or "", {})


def read_glossary(glossary: Glossary | None, targets: Sequence[str], source: str | None) -> Terms:
    """Check a glossary, and return its terms. ``source`` picks the column of a file."""
    if glossary is None:
        return {}
    if isinstance(glossary, (str, os.PathLike)):
        terms = _read(user_path(glossary), targets, source)
    elif isinstance(glossary, Mapping) and not any(isinstance(v, str) for v in glossary.values()):
        terms = {str(lang): _checked(entries) for lang, entries in glossary.items()}
    else:
        terms = {ANY: _checked(glossary)}
    if len({*targets}) > 1 and any(term != new for term, new in terms.get(ANY, {}).items()):
        raise InputError(
            f"The glossary does not say which of {', '.join(targets)} its translations are in: "
            f"give a table with a column for each language, or {{{targets[0]!r}: {{...}}, ...}}."
        )
    if targets and any(terms.values()) and not any(terms_for(terms, lang) for lang in targets):
        raise InputError(
            f"The glossary is for {', '.join(terms):.100}, and not for {', '.join(targets)}: "
            "correct its language codes."
        )
    return terms


def _checked(entries: object) -> dict[str, str]:
    if isinstance(entries, (list, tuple, set, frozenset)):
        pairs = [(term, term) for term in sorted(entries, key=str)]
    elif isinstance(entries, Mapping):
        pairs = list(entries.items())
    else:
        raise InputError(
            "glossary must be a dict of translations by term, a list of terms to keep, a dict of "
            f"those by language, or a file; got {entries!r:.60}."
        )
    for pair in pairs:
        if not all(isinstance(text, str) and text.strip() for text in pair):
            raise InputError(
                f"A glossary's terms and translations must be texts, none blank; got {pair!r:.80}."
            )
    return {" ".join(term.split()): " ".join(new.split()) for term, new in pairs}


def _read(path: PathLike, targets: Sequence[str], source: str | None) -> Terms:
    terms: Terms = {}
    for line, term, translations in _rows(path, targets, source):
        if not (term := " ".join(term.split())):
            raise InputError(f"{path}, line {line}: the term is blank: give it, or delete the row.")
        for lang, cell in translations.items():
            new = " ".join(cell.split()) or term
            # Beside another language's translation, a blank cell is one not yet filled in.
            if not cell and any(translations.values()):
                continue
            if (old := terms.setdefault(lang, {}).setdefault(term, new)) != new:
                raise InputError(
                    f"{path}, line {line}: {term!r:.60} is already translated as {old!r:.60}: "
                    "keep one of the rows."
                )
    if not terms:
        raise InputError(f"{path} has no terms: wanted {_LAYOUTS}.")
    return terms


def _rows(
    path: PathLike, targets: Sequence[str], source: str | None
) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Yield each row's line, its term, and its cell for each language."""
    others = set(map(base_language, targets))

    def score(cells: list[str]) -> int:
        names = [cell.lower() for cell in cells]
        codes = {base_language(name) for name in names if _CODE.fullmatch(name)}
        if len(codes) > 1 and codes & {*others, base_language(source or "")}:
            return 2
        return any(n in _TERM for n in names) and 1 + any(n in _TRANSLATION for n in names)

    tables: list[str | list[list[str]]]
    tables = list(read_workbook(path).values()) if is_workbook(path) else [read_text(path)]
    if not any(find_header(table, score) for table in tables):
        for table in tables:
            yield from _bare_rows(table, path)
        return
    for line, row in read_table(path, score, _LAYOUTS):
        codes = [name for name in row if _CODE.fullmatch(name)]
        own = [c for c in codes if base_language(c) == base_language(source or "")]
        # "id" is a row number unless Indonesian was asked for.
        rest = [c for c in codes if base_language(c) not in {*others, "id"}] * (not source)
        named = [*own, *(name for name in _TERM if name in row)]
        if len(rest) > 1 and not named:
            raise InputError(f"{path}: say which of {', '.join(rest)} has the terms, with source=.")
        if not (firsts := named or rest):
            raise InputError(f"{path} has no column for the training language: wanted {_LAYOUTS}.")
        cells = {code: row[code] for code in codes if code != firsts[0]}
        if others & set(map(base_language, cells)):
            cells = {code: cell for code, cell in cells.items() if base_language(code) in others}
        elif not cells or any(name in row for name in _TRANSLATION):
            cells = {ANY: next((row[name] for name in _TRANSLATION if name in row), "")}
        yield line, row[firsts[0]], cells


def _bare_rows(
    table: str | list[list[str]], path: PathLike
) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Read a table with no header: a term to a row, and perhaps its translation."""
    delimiter = ""
    if isinstance(table, str):
        if table.lstrip()[:1] in ("{", "["):
            raise InputError(f"{path} looks like JSON: wanted a table with {_LAYOUTS}.")
        delimiter = "\t" if "\t" in table else max(DELIMITERS, key=table.count)
    for line, (term, *rest) in rows_of(table, path, delimiter):
        if any(rest[1:]):
            raise InputError(f"{path}, line {line}: over two columns need a header: {_LAYOUTS}.")
        yield line, term, {ANY: "".join(rest)}
