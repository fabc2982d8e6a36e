"""MTOP's lines: identifier, intent, slots by their offsets, text, domain, locale and more."""

import re
from collections.abc import Iterator

from crosslu.core.errors import InputError
from crosslu.corpora.source import Row, Source

LINE = re.compile(
    r"[^\t]*+\tIN:([^\t]++)\t((?:\d+:\d+:SL:[^\t,]++,?)*+)\t([^\t]++)(?:\t[^\t]*+\t([^\t]*+))?"
)
_SLOT = re.compile(r"(\d+):(\d+):SL:([^,]+)")


def read_mtop(source: Source) -> Iterator[Row]:
    """Read the intent and the slots that each line lists. Its tree is not read."""
    source.unread.update(["id", "domain", "decoupled form", "tokens"])
    return source.parse_each(source.lines(), _row)


def _row(line: str) -> Row:
    if not (match := LINE.match(line)):
        raise InputError("wanted an identifier, IN:INTENT, the slots and the text, parted by tabs")
    intent, slots, text, locale = match.groups("")
    row = Row((), (), intent, text, lang=locale.strip().removesuffix("_XX").replace("_", "-"))
    row.claims = [(int(a), int(b), name, None, False) for a, b, name in _SLOT.findall(slots)]
    return row
