"""doccano's JSON Lines exports."""

from collections.abc import Iterator
from typing import Any

from crosslu.corpora.documents import has_keys
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Row, Source


def is_doccano(item: Any) -> bool:
    """Tell whether a row has an identifier, a text and one of doccano's lists."""
    if not (has_keys(item, "id", "text") or has_keys(item, "id", "data")):
        return False
    keys = ("label", "cats", "annotations", "relations", "Comments")
    return "tokens" not in item and any(isinstance(item.get(key), list) for key in keys)


def read_doccano(source: Source) -> Iterator[Row]:
    """Read categories as intents and spans as slots. Its offsets may count UTF-16 units."""
    source.counting, source.has_marks = None, False
    return read_records(source, source.items())
