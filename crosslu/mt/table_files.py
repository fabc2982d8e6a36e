"""Reading a file of translations: CSV, TSV, a workbook or JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import permutations
from pathlib import Path

import regex

from crosslu.core.errors import InputError
from crosslu.core.languages import full_language
from crosslu.utils.files import read_text
from crosslu.utils.spreadsheets import is_workbook
from crosslu.utils.tables import read_table

_LAYOUTS = "the columns source, target, text and translation, or language codes such as en and es"
_FIELDS = ("source", "target", "text", "translation")
_CODE = regex.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,4})?")
Table = dict[tuple[str, str], dict[str, str]]


def read_translations(path: Path) -> Table:
    """Return the translation of each text, by source and target language."""
    content = "" if is_workbook(path) else read_text(path)
    table: Table = {}
    is_json = content.lstrip().startswith("{")
    for line, row in _json_rows(content, path) if is_json else read_table(path, _known, _LAYOUTS):
        if row.keys() >= set(_FIELDS):
            entries = [tuple(row[field] for field in _FIELDS)] * bool(row["translation"].strip())
        else:
            codes = [key for key in _language_columns(row) if row[key].strip()]
            entries = [(a, b, row[a], row[b]) for a, b in permutations(codes, 2)]
            if len(_language_columns(row)) < 2:
                raise InputError(f"{path}, line {line}: wanted {_LAYOUTS}.")
        for source, target, text, translation in entries:
            pair = full_language(source), full_language(target)
            table.setdefault(pair, {}).setdefault(" ".join(text.split()), translation.strip())
    if not table:
        raise InputError(f"{path} has no translations: wanted {_LAYOUTS}.")
    return table


def _language_columns(names: Iterable[str]) -> list[str]:
    codes = [name for name in names if _CODE.fullmatch(name)]
    # "id" is Indonesian only where it is not a row number beside two languages.
    return [code for code in codes if code != "id"] if len(codes) > 2 else codes


def _json_rows(content: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    for line, text in enumerate(content.split("\n"), 1):
        if text.strip():
            try:
                row = {key.strip().lower(): value for key, value in json.loads(text).items()}
            except ValueError, AttributeError, RecursionError:
                raise InputError(f"{path}, line {line}: wanted one JSON object.") from None
            yield line, {key: value for key, value in row.items() if isinstance(value, str)}


def _known(names: list[str]) -> int:
    """Count a header's names. Below "source" and "target", no row of codes is a header."""
    names = [name.lower() for name in names]
    return 2 * ({"source", "target"} <= set(names) or len(_language_columns(names)) >= 2)
