"""Reading a file of translations: CSV, TSV or JSON Lines."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import Any

import regex

from crosslu.core.errors import InputError
from crosslu.core.languages import full_language
from crosslu.utils.files import read_text

_LAYOUTS = "the columns source, target, text and translation, or language codes such as en and es"
_FIELDS = ("source", "target", "text", "translation")
_CODE = regex.compile(r"[a-z]{2,3}([-_][a-z0-9]{2,4})?")
_TAB_CELL = regex.compile(r'(?:"((?:[^"]|"")*+)"|([^\t]*))\t')
Table = dict[tuple[str, str], dict[str, str]]


def read_translations(path: Path) -> Table:
    """Return the translation of each text, by source and target language."""
    content = read_text(path)
    table: Table = {}
    is_json = content.lstrip().startswith("{")
    for line, row in (_json_rows if is_json else _sheet_rows)(content, path):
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
