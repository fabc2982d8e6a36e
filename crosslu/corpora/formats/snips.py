"""Snips JSON: a data set of the Snips NLU library, or a file of its benchmark."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.formats.jsonl import parse_json, read_objects
from crosslu.corpora.source import NO_INTENT, Example, Row, Source
from crosslu.corpora.spans import join_pieces, pieces_of, row_from_spans


def read_snips(source: Source) -> Iterator[Row]:
    """Read a JSON document. One that is an array holds the objects of JSON Lines."""
    text = source.text
    try:
        document = parse_json(text)
    except InputError as error:
        raise source.error(str(error)) from None
    if isinstance(document, list):
        return read_objects(source, document)
    if not isinstance(document, dict):
        raise source.error("wanted a JSON object with the utterances of each intent")
    intents, lang = document, None
    if isinstance(document.get("intents"), dict):
        intents, lang = document["intents"], document.get("language")
        source.gazetteers.update(_gazetteers(document.get("entities")))
    items = []
    for intent, content in intents.items():
        utterances = content.get("utterances") if isinstance(content, dict) else content
        if not isinstance(utterances, list):
            raise source.error(f"wanted a list of utterances for the intent {intent!r:.60}")
        items += [(f"{intent}, utterance {i}", (intent, u)) for i, u in enumerate(utterances, 1)]

    def parse(item: tuple[str, Any]) -> Row:
        row = row_from_spans(*join_pieces(_pieces(item[1])))
        row.intent, row.lang = item[0], lang if isinstance(lang, str) and lang else None
        return row

    return source.parse_each(items, parse)


def _pieces(utterance: Any) -> Iterator[tuple[str, str | None]]:
    chunks = utterance.get("data") if isinstance(utterance, dict) else None
    if not isinstance(chunks, list):
        raise InputError("wanted an object with a list called 'data'")
    for chunk in chunks:
        if not (isinstance(chunk, dict) and isinstance(chunk.get("text"), str)):
            raise InputError(f"wanted an object with a 'text', got {chunk!r:.60}")
        name = chunk.get("slot_name") or chunk.get("entity") or None
        if not (name is None or isinstance(name, str)):
            raise InputError(f"a slot's name must be a string, got {name!r:.60}")
        yield chunk["text"], name


def _gazetteers(entities: Any) -> Iterator[tuple[str, list[str]]]:
    for name, entity in entities.items() if isinstance(entities, dict) else ():
        values = []
        for entry in _list(entity, "data"):
            values += [entry.get("value")] if isinstance(entry, dict) else []
            values += _list(entry, "synonyms")
        if names := [value for value in values if isinstance(value, str)]:
            yield name, names


def _list(parent: Any, key: str) -> list[Any]:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, list) else []


def write_snips(examples: Sequence[Example]) -> str:
    """Write a data set of the Snips NLU library, in which each slot is its own entity."""
    intents: dict[str, Any] = {}
    for utterance, frame in examples:
        data = [
            {"text": text} if name is None else {"text": text, "entity": name, "slot_name": name}
            for text, name in pieces_of(utterance, frame)
        ]
        content = intents.setdefault(frame.intent or NO_INTENT, {"utterances": []})
        content["utterances"].append({"data": data})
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
