"""Workbooks, and keeping text as text in a spreadsheet."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from datetime import time

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_CORPUS_BYTES
from crosslu.utils.files import PathLike, accessing, user_path

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_TEXT = re.compile(r"'*+(?:\s*+[=+\-@]|\d[\d.,:/-]*+$)")
# The file format spells these as _x000D_ and the like, and so the start of such a spelling too.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_MAX_ROWS = 1 << 20


def guard(cell: object) -> object:
    """Put an apostrophe before text that would be taken for a formula, a number or a date."""
    return f"'{cell}" if isinstance(cell, str) and _NOT_TEXT.match(cell) else cell


def unguard(cell: str) -> str:
    """Do the reverse of ``guard``."""
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell


def is_workbook(path: PathLike) -> bool:
    """Tell whether a file is a workbook, by its suffix or else by its parts."""
    if user_path(path).suffix.lower() in WORKBOOK_SUFFIXES:
        return True
    return "xl/workbook.xml" in archive_members(path)


def archive_members(path: PathLike) -> list[str]:
    """Return the names in a zip archive, or none for another file. Refuse one too large."""
    try:
        if not user_path(path).is_file():  # A pipe can be opened only once.
            return []
        with zipfile.ZipFile(user_path(path)) as archive:
            members = archive.infolist()
    except OSError, ValueError, zipfile.BadZipFile, NotImplementedError:
        return []
    if sum(member.file_size for member in members) > MAX_CORPUS_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_CORPUS_BYTES:,} bytes.")
    return [member.filename for member in members]


def read_workbook(path: PathLike) -> dict[str, list[list[str]]]:
    """Return the cells of each visible sheet as text. Merged cells repeat down their rows."""
    import python_calamine as calamine

    has_merges = "content.xml" not in archive_members(path)  # An .ods file does not give them.
    sheets = {}
    with accessing(path, "read"), user_path(path).open("rb") as file:
        try:
            book = calamine.CalamineWorkbook.from_filelike(file)
            for about in book.sheets_metadata:
                if about.visible == calamine.SheetVisibleEnum.Visible:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
                    values = sheet.to_python(skip_empty_area=False)
                    rows = sheets[about.name] = [list(map(_text, row)) for row in values]
                    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
                        for row in rows[top + 1 : bottom + 1]:
                            row[left : left + 1] = rows[top][left : left + 1]
        except calamine.CalamineError as error:
            raise InputError(f"Cannot read {path} as a workbook: {error}. Save it anew.") from None
    return sheets


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, time) and not value.second:
        return f"{value.hour}:{value.minute:02}"
    return str(value).strip()


def write_workbook(rows: Sequence[Iterable[object]]) -> bytes:
    """Return an ``.xlsx`` file of one sheet, in which text stays text, also when it is edited."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(rows) > _MAX_ROWS:
        raise InputError(f"A sheet holds at most {_MAX_ROWS:,} rows: write a .csv file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("utterances")
    sheet.freeze_panes = "A2"
    sheet.column_dimensions["A"].width, sheet.column_dimensions["B"].width = 80, 30

    def cell_of(value: object) -> object:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _ESCAPED.sub(lambda m: f"_x{ord(m[0]):04X}_", value))
        cell.data_type, cell.number_format = "s", "@"
        return cell

    for row in rows:
        sheet.append(list(map(cell_of, row)))
    book.save(file := io.BytesIO())
    return file.getvalue()
