"""JSON Lines: tokens and tags, text and character spans, or MASSIVE's marked text."""

import json
from collections.abc import Iterable, Iterator, Sequence

from crosslu.corpora.documents import Object
from crosslu.corpora.layout import SAMPLE
from crosslu.corpora.marks import write_marks
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Example, Row, Source
from crosslu.corpora.spans import pieces_of


def read_jsonl(source: Source) -> Iterator[Row]:
    """Read one JSON object per line."""
    source.has_json_lines = source.has_json_lines or not source.text.lstrip().startswith("[")
    return read_records(source, source.items(), (item for _, item in source.items(SAMPLE)))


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
            "group": f.group,
        }
        for index, (u, f) in enumerate(examples)
    )


def _lines(records: Iterable[Object]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    return "".join(encode({k: v for k, v in r.items() if v is not None}) + "\n" for r in records)
