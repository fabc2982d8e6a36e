"""JSON documents of no one platform: arrays of rows, or rows by split, by intent or by column."""

from collections.abc import Iterator
from typing import Any

from crosslu.corpora.documents import Malformed, Object
from crosslu.corpora.fields import SPLITS, TEXT_FIELDS, field_of, plain_name
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Place, Row, Source
from crosslu.corpora.token_rows import join_token_rows

_Items = Iterator[tuple[Place, Any]]
_EXAMPLES = ("examples", "patterns", "utterances", "samples", "phrases", "training_phrases")
_HOLDERS = (*_EXAMPLES, "data", "rows", "records", "items", "sentences", "annotations", "intents")


def read_json(source: Source) -> Iterator[Row]:
    """Read the rows of a document, as CLINC150, NLU++, pandas and others lay them out."""
    found = source.items() if source.has_json_lines else _rows(source, source.document, "item")
    items = [entry for place, item in found for entry in _records(place, item)]
    is_flat = all(isinstance(item, dict) for _, item in items)
    return read_records(source, join_token_rows(source, items) if is_flat else items)


def _rows(source: Source, value: Any, name: str) -> _Items:
    if isinstance(value, list):
        return ((f"{name} {number}", item) for number, item in enumerate(value, 1))
    if not isinstance(value, dict) or not value:
        raise Malformed(f"wanted a list of utterances, got {value!r:.60}")
    texts = [v for k, v in value.items() if field_of(k, True) in TEXT_FIELDS and k not in _HOLDERS]
    if any(isinstance(text, str) for text in texts):
        return iter([(f"{name} 1", value)])
    if any(field_of(key) in ("intent", "label", "tags", "slots") for key in value) and texts:
        return _rows(source, _transposed(value), name)
    if all(isinstance(item, dict) for item in value.values()) and not value.keys() & _HOLDERS:
        return ((f"{name} {key}", item) for key, item in value.items())
    splits = [key for key in value if not SPLITS.keys().isdisjoint(plain_name(key).split("_"))]
    if splits and not any(_are_texts(value[key]) for key in splits):
        source.unread.update(value.keys() - {*splits})
        return (
            (place, record | {"split": key} if isinstance(record, dict) else record)
            for key in splits
            for row in _rows(source, value[key], f"{key}, item")
            for place, record in _records(*row)
        )
    holders = [key for key in value if key in _HOLDERS and value[key]]
    if len(holders) > 1:
        holders = [key for key in holders if key != "intents"]
    if len(holders) == 1 and not (len(value) > 1 and all(map(_are_texts, value.values()))):
        source.unread.update(value.keys() - {*holders})
        rows, names = value[holders[0]], value.get("columns")
        if _are_texts(names) and isinstance(rows, list) and {*map(type, rows)} == {list}:
            rows = [dict(zip(names or (), row, strict=False)) for row in rows]
        return _rows(source, rows, name)
    if all(map(_are_texts, value.values())):
        return ((key, {"intent": key, "examples": texts}) for key, texts in value.items())
    raise Malformed(f"it is not clear which of {', '.join(value):.200} holds the utterances")


def _are_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _transposed(columns: Object) -> list[Object]:
    """Return the rows of columns, which are lists or, from pandas, objects by row number."""
    lists = [list(c.values()) if isinstance(c, dict) else c for c in columns.values()]
    if not all(isinstance(column, list) and len(column) == len(lists[0]) for column in lists):
        raise Malformed(f"wanted as many values in each of {', '.join(columns):.200}")
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def _records(place: Place, item: Any) -> _Items:
    """Yield a row as an object: a pair of text and label, or each example of an intent."""
    if isinstance(item, list) and len(item) == 2 and isinstance(item[0], (str, list)):
        text, label = item
        yield place, {"text": text, **(label if isinstance(label, dict) else {"label": label})}
        return
    keys = item.keys() if isinstance(item, dict) else {}.keys()
    name = next((k for k in ("intent", "tag", "name", "label") if k in keys), None)
    key = next((k for k in _EXAMPLES if k in keys and isinstance(item[k], list)), None)
    if name is None or key is None or "text" in keys:
        yield place, item
        return
    for number, example in enumerate(item[key], 1):
        record = example if isinstance(example, dict) else {"text": example}
        yield f"{place}, example {number}", {"intent": item[name], **record}
