"""Tables with a header: a spreadsheet's CSV or TSV with marked slots, and MultiATIS++."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_CHARACTERS
from crosslu.corpora.fields import field_of
from crosslu.corpora.marks import write_marks
from crosslu.corpora.records import map_fields, read_record
from crosslu.corpora.source import Example, Row, Source, plain_tags, spaced
from crosslu.corpora.spans import pieces_of
from crosslu.text.splitter import Splitter
from crosslu.utils.spreadsheets import guard, unguard

_TEXT_FIELDS = {"text", "marked", "tokens"}
_TITLE_LINES = 30
_QUOTE_TOKEN = re.compile(r'(?:^|\t)"(?: [^ ]|\t)', re.MULTILINE)


class Header(NamedTuple):
    """How many of a header's cells name a field, its delimiter, and the lines above it."""

    known: int
    delimiter: str
    skipped: int


def find_header(text: str) -> Header | None:
    """Return the first line near the top that names a text column and most other fields."""
    found = []
    for skipped, line in enumerate(text[: 1 << 16].split("\n")[:_TITLE_LINES]):
        for delimiter in ",\t;|":
            cells = line.split(delimiter)
            fields = {field_of(cell) for cell in cells if len(cell) < 40} - {None}
            if fields & _TEXT_FIELDS and not line.startswith("# "):
                width = sum(bool(cell.strip()) for cell in cells)
                found.append((Header(len(fields), delimiter, skipped), width))
    best = max(
        found, key=lambda f: (min(f[0].known, 2), f[1] > 1, -f[0].skipped, f[1]), default=None
    )
    return best and best[0]


def read_table(source: Source) -> Iterator[Row]:
    """Read a table whose header names its columns."""
    header = find_header(source.text)
    if header is None:
        raise source.error(
            "found no header: name the columns in the first row, as in 'text,intent', or "
            "'utterance', 'slot_labels' and 'intent'"
        )
    rows = _rows(source, header)
    line, names = next(rows)
    try:
        places = {f: names.index(name) for f, name in map_fields(names, source.unread).items()}
    except InputError as error:
        raise source.error(str(error), line) from None
    others = [name for name in names if name and not field_of(name) and name.lower() != "id"]
    if others and not places.keys() & {"intent", "label", "tags", "slots", "marked"}:
        raise source.error(
            f"no column is called 'intent' or 'tags': rename {others[0]!r:.40} if it holds "
            "one of them, or else add an empty 'intent' column",
            line,
        )
    width = max(index for index, name in enumerate(names, 1) if name)

    def parse(cells: list[str]) -> Row:
        if len(cells) <= max(places.values()) or any(cells[width:]):
            raise InputError(
                f"{len(cells)} cells where the header has {width}: give each row all its cells, "
                f"and put quotes around a cell that holds {header.delimiter!r}"
            )
        record = {field: unguard(cells[index]) for field, index in places.items()}
        if not any(record.get(field) for field in _TEXT_FIELDS):
            raise InputError("the row has no text: fill it in or remove the row")
        if not record.get("tokens"):
            record.pop("tokens", None)
        return read_record(record, source.unread)

    return source.parse_each((row for row in rows if row[1] != names), parse)


def _rows(source: Source, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Yield the header and each row that is not blank, with its first line."""
    body = source.text.split("\n", header.skipped)[-1]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    quoting: Any = csv.QUOTE_MINIMAL
    if header.delimiter == "\t" and _quotes_are_text(body):
        quoting = csv.QUOTE_NONE
    reader = csv.reader(
        io.StringIO(body),
        delimiter=header.delimiter,
        quoting=quoting,
        skipinitialspace=True,
        strict=True,
    )
    line = header.skipped + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield line, cells
            line = header.skipped + reader.line_num + 1
    except csv.Error as error:
        raise source.error(
            f"{error}: put quotes around a cell that holds a quote, and double that quote", line
        ) from None


def _quotes_are_text(body: str) -> bool:
    """Tell a TSV file that a program joined with tabs from one that a spreadsheet quoted."""
    if '"' not in body:
        return False
    try:
        rows = list(csv.reader(io.StringIO(body), delimiter="\t", strict=True))
    except csv.Error:
        return True
    has_tags = {"tags", "slots"} & set(map(field_of, rows[0]))
    if has_tags and not body.startswith('"') and _QUOTE_TOKEN.search(body):
        return True
    return any("\t" in cell for row in islice(rows, 1, None) for cell in row)


def _write(rows: Sequence[dict[str, Any]], delimiter: str) -> str:
    """Write the first two columns, and the others where some row fills them."""
    names = [n for i, n in enumerate(rows[0]) if i < 2 or any(r[n] is not None for r in rows)]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerow(names)
    for row in rows:
        cells = ["" if row[name] is None else row[name] for name in names]
        writer.writerow(map(guard, cells))
    return file.getvalue()


def write_marked(examples: Sequence[Example], delimiter: str) -> str:
    """Write text with marked slots, and the tokens of the rows that need them spelled out."""
    splitter, rows = Splitter(), []
    for utterance, frame in examples:
        text, offsets = utterance.located()
        is_usual = splitter.offsets(text) == list(offsets)
        rows.append(
            {
                "text": write_marks(pieces_of(utterance, frame)),
                "intent": frame.intent,
                "lang": utterance.lang,
                "weight": None if frame.weight == 1 else frame.weight,
                "group": frame.group,
                "tokens": None if is_usual else spaced(filter(None, utterance.tokens)),
            }
        )
    # Without a byte-order mark, Excel takes a file for one in a legacy encoding.
    return "\ufeff" + _write(rows, delimiter)


def write_multiatis(examples: Sequence[Example]) -> str:
    """Write the four columns of MultiATIS++."""
    rows = [
        {
            "id": index,
            "utterance": spaced(u.tokens),
            "slot_labels": spaced(plain_tags(f)),
            "intent": f.intent or "",
        }
        for index, (u, f) in enumerate(examples, 1)
    ]
    return _write(rows, "\t")
