"""Tables with a header: a spreadsheet's CSV or TSV with marked slots, and MultiATIS++."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.fields import field_of
from crosslu.corpora.marks import write_marks
from crosslu.corpora.records import map_fields, read_record
from crosslu.corpora.source import Example, Row, Source, plain_tags, spaced
from crosslu.corpora.spans import pieces_of
from crosslu.text.splitter import Splitter
from crosslu.utils.spreadsheets import guard, unguard
from crosslu.utils.tables import find_header, misfit, rows_of

_TEXT_FIELDS = {"text", "marked", "tokens"}


def known_fields(names: list[str]) -> int:
    """Count the fields that a header names, if a text is among them."""
    fields = {field_of(name) for name in names if len(name) < 40} - {None}
    return len(fields) if fields & _TEXT_FIELDS and not names[0].startswith("# ") else 0


def read_table(source: Source) -> Iterator[Row]:
    """Read a table whose header names its columns."""
    header = find_header(source.text, known_fields)
    if header is None:
        raise source.error(
            "found no header: name the columns in the first row, as in 'text,intent', or "
            "'utterance', 'slot_labels' and 'intent'"
        )
    has_tokens = not {"tags", "slots"}.isdisjoint(map(field_of, header.names))
    rows = rows_of(source.text, source.path, header.delimiter, header.line, has_tokens=has_tokens)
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
            raise InputError(misfit(cells, width, header.delimiter))
        record = {field: unguard(cells[index]) for field, index in places.items()}
        if not any(record.get(field) for field in _TEXT_FIELDS):
            raise InputError("the row has no text: fill it in or remove the row")
        if not record.get("tokens"):
            record.pop("tokens", None)
        return read_record(record, source.unread)

    return source.parse_each((row for row in rows if row[1] != names), parse)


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
