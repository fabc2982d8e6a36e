"""JSON Lines: tokens and tags, text and character spans, or MASSIVE's marked text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.marks import write_marks
from crosslu.corpora.records import map_fields, read_record
from crosslu.corpora.source import Example, Row, Source
from crosslu.corpora.spans import pieces_of


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = iter(found)
        twice = next(key for key, _ in pairs if key != next(keys, None))
        raise InputError(f"the key {twice!r:.60} occurs twice in one object: merge the two")
    return found


_DOCUMENT, _LINE = json.JSONDecoder(object_pairs_hook=_unique), json.JSONDecoder()


def parse_json(text: str, decoder: json.JSONDecoder = _DOCUMENT) -> Any:
    """Return the value of a JSON text."""
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InputError(f"not valid JSON at {line}column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(str(error)) from None


def read_jsonl(source: Source) -> Iterator[Row]:
    """Read one JSON object per line."""
    read = _RecordReader(source)
    return source.parse_each(source.lines(), lambda line: read(parse_json(line, _LINE)))


def read_objects(source: Source, objects: Iterable[Any]) -> Iterator[Row]:
    """Read the same objects from a JSON array."""
    numbered = ((f"item {index}", item) for index, item in enumerate(objects, 1))
    return source.parse_each(numbered, _RecordReader(source))


class _RecordReader:
    def __init__(self, source: Source) -> None:
        self.unread = source.unread
        self.fields = cache(lambda keys: map_fields(keys, source.unread))

    def __call__(self, item: Any) -> Row:
        if not isinstance(item, dict):
            raise InputError(f"wanted a JSON object, got {item!r:.60}")
        fields = self.fields(tuple(item))
        record = {field: item[key] for field, key in fields.items()}
        if fields.keys().isdisjoint(["tags", "slots", "marked"]):
            for key, value in item.items():
                if value and isinstance(value, list) and key not in fields.values():
                    raise InputError(f"if {key!r} holds the slots, call it 'tags' or 'spans'")
        record["spaced"] = "annot_utt" in item
        return read_record(record, self.unread)


def write_jsonl(examples: Sequence[Example]) -> str:
    """Write tokens and tags, with all else that the rows hold."""
    return _lines(
        {
            "tokens": u.tokens,
            "tags": [sorted(tag) if isinstance(tag, frozenset) else tag for tag in f.tags],
            "intent": f.intent,
            "lang": u.lang,
            "text": u.text,
            "offsets": u.offsets,
            "columns": u.columns,
            "weight": None if f.weight == 1 else float(f.weight),
            "group": f.group,
        }
        for u, f in examples
    )


def write_massive(examples: Sequence[Example]) -> str:
    """Write MASSIVE's fields."""
    return _lines(
        {
            "id": str(index),
            "locale": u.lang,
            "intent": f.intent,
            "utt": u.located()[0],
            "annot_utt": write_marks(pieces_of(u, f)),
        }
        for index, (u, f) in enumerate(examples)
    )


def _lines(records: Iterable[dict[str, Any]]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return "".join(encode({k: v for k, v in r.items() if v is not None}) + "\n" for r in records)
