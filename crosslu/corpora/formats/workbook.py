"""Workbooks: a table on one sheet, or a sheet for each split or language."""

from collections.abc import Iterator, Sequence

from crosslu.core.languages import base_language
from crosslu.corpora.fields import SPLITS
from crosslu.corpora.formats.table import header_of, marked_rows, read_table
from crosslu.corpora.options import as_items, hint
from crosslu.corpora.source import Example, Row, Source
from crosslu.utils.spreadsheets import guard, read_workbook, write_workbook


def read_xlsx(source: Source) -> Iterator[Row]:
    """Read the sheets that the user names, or else those that leave no doubt."""
    sheets = {
        name: rows for name, rows in read_workbook(source.path).items() if any(map(any, rows))
    }
    chosen = _chosen(source, sheets)
    source.unread.update(f"the sheet {name}" for name in sheets if name not in chosen)
    for name in chosen:
        part = source.part(name)
        for row in read_table(part, sheets[name]):
            row.split = row.split or SPLITS.get(name.strip().lower())
            yield row
        source.counting, source.names_used = part.counting, source.names_used or part.names_used


def _chosen(source: Source, sheets: dict[str, list[list[str]]]) -> list[str]:
    given = source.reading.sheet
    if given is not None:
        names = [given] if isinstance(given, str) and given in sheets else as_items("sheet", given)
        for name in (name for name in names if name not in sheets):
            raise source.error(f"no sheet is called {name!r}: choose from {', '.join(sheets)}")
        return names
    names = [name for name, rows in sheets.items() if header_of(source, rows)] or list(sheets)
    if len(names) < 2 or all(name.strip().lower() in SPLITS for name in names):
        return names
    named = [n for n in names if source.lang and base_language(n) == base_language(source.lang)]
    if len(named) != 1:
        raise source.error(
            f"the sheets {', '.join(names)} all hold a table: name those to read, as in "
            f"{hint('sheet', ','.join(names[:2]))}"
        )
    return named


def write_xlsx(examples: Sequence[Example]) -> bytes:
    """Write the columns of a CSV file. A cell's type keeps it text, with no apostrophe."""
    rows = marked_rows(examples)
    return write_workbook([[guard(c) if str(c)[:1] == "'" else c for c in row] for row in rows])
