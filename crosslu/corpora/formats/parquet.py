"""Parquet files, with any names that Hugging Face ``datasets`` keeps for numbered labels."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crosslu.corpora.records import read_records
from crosslu.corpora.source import Place, Row, Source
from crosslu.corpora.token_rows import join_token_rows
from crosslu.utils.optional import require


def read_parquet(source: Source) -> Iterator[Row]:
    """Read each row as an object of JSON Lines."""
    require("pyarrow", "Reading Parquet")
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.read_table(source.path)
    except (pyarrow.ArrowException, OSError) as error:
        raise source.error(f"cannot read it as Parquet: {error}") from None
    records = table.to_pylist()
    for column, names in _class_names(table.schema.metadata or {}):
        for record in records if column in table.column_names else ():
            record[column] = _named(record[column], names)
    items: list[tuple[Place, Any]] = [(f"row {n}", record) for n, record in enumerate(records, 1)]
    return read_records(source, join_token_rows(source, items))


def _class_names(metadata: dict[bytes, bytes]) -> Iterator[tuple[str, list[str]]]:
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if item.get("_type") == "ClassLabel":
                yield column, list(item["names"])


def _named(value: object, names: list[str]) -> object:
    """Return the names of numbers. ``datasets`` has -1 where the label is withheld."""
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if isinstance(value, int) and value < len(names):
        return names[value] if value >= 0 else None
    return value
