"""Tables as people save them: any usual delimiter or a workbook, and a title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_CHARACTERS
from crosslu.utils.files import PathLike, read_text
from crosslu.utils.spreadsheets import is_workbook, read_workbook

Rows = Iterator[tuple[int, list[str]]]
"""The rows that are not blank, each with the line on which it starts."""

Score = Callable[[list[str]], int]
"""Says how many of a row's cells are known names of columns, or 0 if it is no header."""

DELIMITERS = ",\t;|"
_TITLE_LINES = 30
_QUOTE_TOKEN = re.compile(r'(?:^|\t)"(?: [^ ]|\t)', re.MULTILINE)


class Header(NamedTuple):
    """How many of a header's names are known, the names, its line and its delimiter."""

    known: int
    names: list[str]
    line: int
    delimiter: str


def find_header(table: str | list[list[str]], score: Score) -> Header | None:
    """Return the first row near the top of a text or a sheet that names two columns, or one."""
    if isinstance(table, str):
        lines = table[: 1 << 16].split("\n")[:_TITLE_LINES]
        rows = [(n, line.split(d), d) for n, line in enumerate(lines, 1) for d in DELIMITERS]
    else:
        rows = [(n, cells, "") for n, cells in enumerate(table[:_TITLE_LINES], 1)]
    headers = (
        Header(score(names), names, line, delimiter)
        for line, cells, delimiter in rows
        for names in [[cell.strip().strip('"') for cell in cells]]
    )

    def rank(header: Header) -> tuple[int, ...]:
        width = sum(map(bool, header.names))
        return min(header.known, 2), width > 1, -header.line, width

    return max((header for header in headers if header.known), key=rank, default=None)


def rows_of(
    table: str | list[list[str]],
    path: PathLike,
    delimiter: str = "",
    first: int = 1,
    *,
    has_tokens: bool = False,
) -> Rows:
    """Yield the rows of a text or a sheet, from the line ``first`` on.

    ``has_tokens`` says that cells hold spaced tokens, of which a quote may be one.
    """
    if not isinstance(table, str):
        yield from ((n, row) for n, row in enumerate(table[first - 1 :], first) if any(row))
        return
    body = table.split("\n", first - 1)[-1]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    reader = csv.reader(
        io.StringIO(body),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE
        if delimiter == "\t" and _quotes_are_text(body, has_tokens)
        else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    line = first
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}: put quotes around a cell that holds a quote, and "
            "double that quote."
        ) from None


def _quotes_are_text(body: str, has_tokens: bool) -> bool:
    """Tell a TSV file that a program joined with tabs from one that a spreadsheet quoted."""
    if '"' not in body:
        return False
    if has_tokens and not body.startswith('"') and _QUOTE_TOKEN.search(body):
        return True
    rows = csv.reader(io.StringIO(body), delimiter="\t", strict=True)
    try:
        return any("\t" in cell for row in islice(rows, 1, None) for cell in row)
    except csv.Error:
        return True


def misfit(cells: list[str], width: int, delimiter: str) -> str:
    """Describe a row that has more or fewer cells than its header."""
    quotes = f", and put quotes around a cell that holds {delimiter!r}" if delimiter else ""
    return f"{len(cells)} cells where the header has {width}: give each row all its cells{quotes}"


def read_table(path: PathLike, score: Score, wanted: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row of a UTF-8 table, or of a workbook's sheets, by its lower-case header.

    ``wanted`` describes the columns, for the error if no header is found.
    """
    tables: Iterable[str | list[list[str]]]
    tables = read_workbook(path).values() if is_workbook(path) else [read_text(path)]
    found = [(table, header) for table in tables if (header := find_header(table, score))]
    if not found:
        raise InputError(f"{path} has no header: wanted {wanted}.")
    for table, header in found:
        rows = rows_of(table, path, header.delimiter, header.line)
        names = [name.lower() for name in next(rows)[1]]
        for line, cells in rows:
            if any(cells[len(names) :]):
                problem = misfit(cells, len(names), header.delimiter)
                raise InputError(f"{path}, line {line}: {problem}.")
            yield line, dict(zip(names, cells + [""] * len(names), strict=False))
