"""Rasa's YAML training data."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import yaml

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_NESTING
from crosslu.corpora.marks import read_rasa_marks, write_rasa_marks
from crosslu.corpora.source import NO_INTENT, Example, Row, Source, one_line
from crosslu.corpora.spans import join_pieces, pieces_of, row_from_spans

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_rasa(source: Source) -> Iterator[Row]:
    """Read the examples of each intent, and lookup tables as gazetteers."""

    def parse(item: tuple[str, str | None]) -> Row:
        intent, text = item
        if text is None:
            raise InputError("wanted an example that begins with '- '")
        row = row_from_spans(*join_pieces(read_rasa_marks(text, source.unread)))
        row.intent = intent
        return row

    sections = [_mapping(source, document) for document in _documents(source)]
    if not any("nlu" in section for section in sections):
        raise source.error("wanted Rasa training data, with a list called 'nlu'")
    for section in sections:
        source.unread.update(section.keys() - {"nlu", "version"})
        for node in _sequence(source, section["nlu"]) if "nlu" in section else ():
            entry = _mapping(source, node)
            kind = next((k for k in ("intent", "lookup", "synonym", "regex") if k in entry), None)
            if kind is None or "examples" not in entry:
                raise source.error("wanted 'intent:' or 'lookup:', and 'examples:'", _line(node))
            name, examples = _scalar(source, entry[kind]), _examples(source, entry["examples"])
            if kind == "intent":
                yield from source.parse_each(((n, (name, text)) for n, text in examples), parse)
            elif kind == "lookup":
                source.gazetteers.setdefault(name, []).extend(t for _, t in examples if t)
            else:
                source.unread.add(kind)


def _documents(source: Source) -> list[Any]:
    """Return the node trees, in which every scalar is still text and knows its line."""
    try:
        depth = 0
        for event in yaml.parse(source.text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise source.error(f"nested deeper than the limit of {MAX_NESTING}", _line(event))
            if isinstance(event, yaml.AliasEvent):
                raise source.error("YAML aliases are not read: write the value out", _line(event))
        return [node for node in yaml.compose_all(source.text, _Loader) if node.value]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise source.error(f"not valid YAML: {problem}", mark and mark.line + 1) from None


def _examples(source: Source, node: Any) -> Iterator[tuple[int, str | None]]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            if isinstance(item, yaml.MappingNode):
                fields = _mapping(source, item)
                source.unread.update(fields.keys() - {"text"})
                item = fields.get("text", item)
            yield _line(item), _scalar(source, item)
        return
    _scalar(source, node)
    if node.style == ">":
        raise source.error("'>' runs the examples together: write 'examples: |'", _line(node))
    for number, line in enumerate(node.value.split("\n"), _line(node) + (node.style == "|")):
        line = line.strip()
        if line and not line.startswith("#"):
            yield number, line[1:].strip() if line.startswith("-") else None


def _line(node: Any) -> int:
    return node.start_mark.line + 1


def _mapping(source: Source, node: Any) -> dict[str, Any]:
    if not isinstance(node, yaml.MappingNode):
        raise source.error("wanted keys with values, as in 'intent: name'", _line(node))
    found = {}
    for key, value in node.value:
        name = _scalar(source, key).lower()
        if name in found:
            raise source.error(f"the key {name!r:.60} occurs twice: merge the two", _line(key))
        found[name] = value
    return found


def _sequence(source: Source, node: Any) -> list[Any]:
    if node.value and not isinstance(node, yaml.SequenceNode):
        raise source.error("wanted a list, with '- ' before each item", _line(node))
    return list(node.value)


def _scalar(source: Source, node: Any) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise source.error("wanted a text: put it in quotes", _line(node))
    return node.value.strip()


class _Dumper(yaml.SafeDumper):
    """Writes texts of several lines as blocks."""


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, "|" if "\n" in text else None
    ),
)


def write_rasa(examples: Sequence[Example]) -> str:
    """Write one entry for each run of rows with the same intent."""
    entries = []
    for intent, run in groupby(examples, lambda example: example[1].intent):
        texts = (one_line(write_rasa_marks(pieces_of(*example))).strip() for example in run)
        block = "".join(f"- {text}\n" for text in texts)
        entries.append({"intent": intent or NO_INTENT, "examples": block})
    document = {"version": "3.1", "nlu": entries}
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False)
