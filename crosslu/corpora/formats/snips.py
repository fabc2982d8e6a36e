"""Snips JSON: a data set of the Snips NLU library, or a file of its benchmark."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.documents import has_keys, list_at, object_at, text_at, texts_at
from crosslu.corpora.records import read_records
from crosslu.corpora.source import NO_INTENT, Example, Row, Source
from crosslu.corpora.spans import Piece, pieces_of, row_from_pieces


def is_snips(document: Any) -> bool:
    """Tell whether a JSON document has each intent's utterances, in chunks."""
    if has_keys(document, "intents") and isinstance(document["intents"], dict):
        return all(has_keys(intent, "utterances") for intent in document["intents"].values())
    lists = list(document.values()) if isinstance(document, dict) else []
    firsts = [items[0] for items in lists if isinstance(items, list) and items]
    return any(has_keys(first, "data") and isinstance(first["data"], list) for first in firsts)


def read_snips(source: Source) -> Iterator[Row]:
    """Read a JSON document. One that is an array holds the objects of JSON Lines."""
    document = source.document
    if isinstance(document, list):
        return read_records(source, source.items())
    if not isinstance(document, dict):
        raise source.error("wanted a JSON object with the utterances of each intent")
    intents, lang = document, None
    if isinstance(document.get("intents"), dict):
        intents, lang = document["intents"], text_at(document, "language")
        for name, entity in object_at(document, "entities").items():
            for entry in list_at(entity, "data"):
                source.lexicon.add_value(name, text_at(entry, "value"), texts_at(entry, "synonyms"))
    items = []
    for intent, content in intents.items():
        utterances = content.get("utterances") if isinstance(content, dict) else content
        if not isinstance(utterances, list):
            raise source.error(f"wanted a list of utterances for the intent {intent!r:.60}")
        items += [(f"{intent}, utterance {i}", (intent, u)) for i, u in enumerate(utterances, 1)]

    def parse(item: tuple[str, Any]) -> Row:
        row = row_from_pieces(_pieces(item[1], source), item[0], lang)
        row.group = text_at(item[1], "group") or None
        return row

    return source.parse_each(items, parse)


def _pieces(utterance: Any, source: Source) -> Iterator[Piece]:
    chunks = utterance.get("data") if isinstance(utterance, dict) else None
    if not isinstance(chunks, list):
        raise InputError("wanted an object with a list called 'data'")
    for chunk in chunks:
        if not (isinstance(chunk, dict) and isinstance(chunk.get("text"), str)):
            raise InputError(f"wanted an object with a 'text', got {chunk!r:.60}")
        name = chunk.get("slot_name") or chunk.get("entity") or None
        if not (name is None or isinstance(name, str)):
            raise InputError(f"a slot's name must be a string, got {name!r:.60}")
        if name and chunk.get("slot_name"):
            source.lexicon.tie(name, text_at(chunk, "entity") or name)
        yield chunk["text"], name


def write_snips(examples: Sequence[Example]) -> str:
    """Write a data set of the Snips NLU library, in which each slot is its own entity."""
    intents: dict[str, Any] = {}
    for utterance, frame in examples:
        data = [
            {"text": text} if name is None else {"text": text, "entity": name, "slot_name": name}
            for text, name in pieces_of(utterance, frame)
        ]
        content = intents.setdefault(frame.intent or NO_INTENT, {"utterances": []})
        group = {} if frame.group is None else {"group": str(frame.group)}
        content["utterances"].append({"data": data, **group})
    entity = {
        "data": [],
        "automatically_extensible": True,
        "use_synonyms": True,
        "matching_strictness": 1.0,
    }
    names = sorted({span.name for _, frame in examples for span in frame.spans})
    document: dict[str, Any] = {"entities": dict.fromkeys(names, entity), "intents": intents}
    if len(languages := {u.lang for u, _ in examples}) == 1 and None not in languages:
        document["language"] = languages.pop()
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
