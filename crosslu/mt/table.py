"""Translations that are already in a file."""

import csv
import io
import json
import os
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any, Self

import regex

from crosslu.core.atoms import fold
from crosslu.core.errors import InputError, TranslationError
from crosslu.core.languages import base_language, full_language
from crosslu.mt.base import Translator

_FIELDS = ("source", "target", "text", "translation")
_CODE = regex.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,4})?")
_TAB_CELL = regex.compile(r'(?:"((?:[^"]|"")*+)"|([^\t]*))\t')
Table = dict[tuple[str, str], dict[str, str]]


class TableTranslator(Translator):
    """Looks translations up in a UTF-8 file: CSV, TSV or JSON Lines.

    Either its columns are ``source``, ``target``, ``text`` and ``translation``, the first two
    being language codes; or they are language codes, and each row serves in every direction.
    A text is found exactly or else whatever its case and spaces; of several rows, the first
    counts. A saved model holds the table itself.

    Parameters
    ----------
    path : path
    """

    _contents: tuple[Table, Table]  # By exact text and, once it is needed, by loose text.

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path

    def languages(self, target: str) -> list[str]:
        """Return the languages from which the table has translations into ``target``."""
        return sorted(
            first for first, second in self._table if base_language(second) == base_language(target)
        )

    def pairs(self, source: str, target: str) -> list[tuple[str, str]]:
        """Return every text and translation of one direction."""
        return list(self._table.get(self._direction(source, target), {}).items())

    def known(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        """Return the translations of those texts that the table has."""
        pair = self._direction(source, target)
        exact, indexes = self._table.get(pair, {}), self._contents[1]
        if pair not in indexes:
            indexes[pair] = {_loose(text): t for text, t in reversed(exact.items())}
        found = {t: exact[t] if t in exact else indexes[pair].get(_loose(t)) for t in texts}
        return {text: translation for text, translation in found.items() if translation is not None}

    def set_params(self, **params: Any) -> Self:
        """Set the path, and forget the old table."""
        self.__dict__ = {"path": self.path}
        return super().set_params(**params)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "table": self._table}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.path, self._contents, self._is_saved = state["path"], (state["table"], {}), True

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(self.path)
        if vars(self).get("_is_saved"):  # Its file need not exist any more.
            twin.__dict__.update(vars(self))
        return twin

    @property
    def _table(self) -> Table:
        if "_contents" not in vars(self):
            if not isinstance(self.path, (str, os.PathLike)):
                raise InputError(f"path must name a file of translations, got {self.path!r:.60}.")
            self._contents = _read(Path(self.path)), {}
        return self._contents[0]

    def _direction(self, source: str, target: str) -> tuple[str, str]:
        """Return the table's codes for a pair: with the same regions if it has those."""
        asked = full_language(source), full_language(target)
        bases = list(map(base_language, asked))
        alike = [pair for pair in self._table if list(map(base_language, pair)) == bases]
        return max(alike, key=lambda p: (p[0] == asked[0]) + (p[1] == asked[1]), default=asked)

    def _translate_distinct(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        if self._direction(source, target) not in self._table:
            known = ", ".join(f"{first} to {second}" for first, second in self._table)
            raise TranslationError(
                f"{self.path} has no translations from {source} to {target} (it has {known}): "
                "add them, or use another translator."
            )
        found = self.known(texts, source, target)
        if missing := [text for text in texts if text not in found]:
            raise TranslationError(
                f"{self.path} has no translation from {source} to {target} of {missing[0]!r:.100} "
                f"({len(missing):,} missing in all): add a row, or use another translator."
            )
        return found


def _loose(text: str) -> str:
    return fold("".join(text.split())).casefold()


def _read(path: Path) -> Table:
    try:
        content = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the translations in {path} as UTF-8: {error}") from None
    table: Table = {}
    is_json = content.lstrip().startswith("{")
    for line, row in (_json_rows if is_json else _sheet_rows)(content, path):
        if row.keys() >= set(_FIELDS):
            entries = [tuple(row[field] for field in _FIELDS)]
        else:
            codes = [key for key in _language_columns(row) if row[key].strip()]
            entries = [(a, b, row[a], row[b]) for a, b in permutations(codes, 2)]
            if len(_language_columns(row)) < 2:
                raise InputError(f"{path}, line {line}: wanted {_LAYOUTS}.")
        for source, target, text, translation in entries:
            pair = full_language(source), full_language(target)
            texts, text = table.setdefault(pair, {}), " ".join(text.split())
            texts[text] = texts.get(text) or translation.strip()
    if not table:
        raise InputError(f"{path} has no translations: wanted {_LAYOUTS}.")
    return table


_LAYOUTS = "the columns source, target, text and translation, or language codes such as en and es"


def _language_columns(names: Any) -> list[str]:
    codes = [name for name in names if _CODE.fullmatch(name)]
    # "id" is Indonesian only where it is not a row number beside two languages.
    return [code for code in codes if code != "id"] if len(codes) > 2 else codes


def _json_rows(content: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    for line, text in enumerate(content.split("\n"), 1):
        if text.strip():
            try:
                row = {key.strip().lower(): value for key, value in json.loads(text).items()}
            except (ValueError, AttributeError, RecursionError):
                raise InputError(f"{path}, line {line}: wanted one JSON object.") from None
            yield line, {key: value for key, value in row.items() if isinstance(value, str)}


def _header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """Return the header's place, below any title; its delimiter; and its names."""
    for place, line in enumerate(lines[:20]):
        delimiter = max("\t;,", key=line.count)
        header = [cell.strip(' "').lower() for cell in line.split(delimiter)]
        if set(header) >= set(_FIELDS) or len(_language_columns(header)) >= 2:
            return place, delimiter, header
        if {"source", "target"} <= set(header):
            break
    raise InputError(f"{path} has no header: wanted {_LAYOUTS}.")


def _sheet_rows(content: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = content.split("\n")
    first, delimiter, header = _header(lines, path)
    for number, cells in _cells(lines[first + 1 :], delimiter, first + 1, path):
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells under a header of {len(header)}. "
                f"Put quotes around a text that holds {delimiter!r}."
            )
        if "".join(cells).strip():
            yield number, dict(zip(header, cells + [""] * len(header), strict=False))


def _cells(
    lines: list[str], delimiter: str, before: int, path: Path
) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t":
        # A tab-separated row is one line, and its quotes are text unless they enclose a cell.
        for number, line in enumerate(lines, before + 1):
            found = _TAB_CELL.findall(line + "\t")
            yield number, [bare or quoted.replace('""', '"') for quoted, bare in found]
        return
    reader = csv.reader(
        io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        for cells in reader:
            yield before + reader.line_num, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {before + reader.line_num}: {error}. Check its quotes."
        ) from None
