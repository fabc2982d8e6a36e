"""Rasa's YAML training data."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import yaml

from crosslu.core.errors import InputError
from crosslu.corpora.formats.yaml_nodes import documents, line_of, mapping, scalar, sequence
from crosslu.corpora.lexicon import ANY_ENTITY
from crosslu.corpora.marks import read_rasa_marks, write_rasa_marks
from crosslu.corpora.source import NO_INTENT, Example, Row, Source, one_line
from crosslu.corpora.spans import pieces_of, row_from_pieces

KINDS = ("intent", "lookup", "synonym", "regex")
Entry = tuple[int, tuple[str | None, str | None]]
"""An example's line, its text unless the line is no list item, and its group."""


def read_rasa(source: Source) -> Iterator[Row]:
    """Read the examples of each intent, lookup tables, synonyms and regular expressions."""
    sections = [mapping(source, document) for document in documents(source)]
    if not any("nlu" in section for section in sections):
        raise source.error("wanted Rasa training data, with a list called 'nlu'")
    for section in sections:
        source.unread.update(section.keys() - {"nlu", "version"})
        for node in sequence(source, section.get("nlu")):
            entry = mapping(source, node)
            kind = next((kind for kind in KINDS if kind in entry), None)
            if kind is None or "examples" not in entry:
                raise source.error("wanted 'intent:' or 'lookup:', and 'examples:'", line_of(node))
            name, examples = scalar(source, entry[kind]), _examples(source, entry["examples"])
            yield from read_section(source, kind, name, examples)


def read_section(source: Source, kind: str, name: str, entries: Iterable[Entry]) -> Iterator[Row]:
    """Read the list under an intent, a lookup table, a synonym or a regular expression."""

    def parse(example: tuple[str | None, str | None]) -> Row | None:
        text, group = example
        if text is None:
            raise InputError("wanted an example that begins with '- '")
        if kind == "intent":
            row = row_from_pieces(read_rasa_marks(text, source), name)
            row.group = group
            return row
        if kind == "lookup":
            source.lexicon.add_names(name, [text])
        elif kind == "synonym":
            source.lexicon.add_synonyms(ANY_ENTITY, name, [text])
        else:
            source.lexicon.add_patterns(name, [text])
        return None

    return source.parse_each((e for e in entries if kind == "intent" or e[1][0]), parse)


def _examples(source: Source, node: yaml.Node) -> Iterator[Entry]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            group = None
            if isinstance(item, yaml.MappingNode):
                fields = mapping(source, item)
                item, metadata = fields.pop("text", item), fields.pop("metadata", None)
                if isinstance(metadata, yaml.MappingNode):
                    fields |= mapping(source, metadata)
                if "group" in fields:
                    group = scalar(source, fields.pop("group"))
                source.unread.update(fields)
            yield line_of(item), (scalar(source, item), group)
        return
    scalar(source, node)
    style = getattr(node, "style", None)
    if style == ">":
        raise source.error("'>' runs the examples together: write 'examples: |'", line_of(node))
    for number, line in enumerate(node.value.split("\n"), line_of(node) + (style == "|")):
        line = line.strip()
        if line and not line.startswith("#"):
            yield number, (line[1:].strip() if line.startswith("-") else None, None)


class _Dumper(yaml.SafeDumper):
    """Writes texts of several lines as blocks."""


_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, "|" if "\n" in text else None
    ),
)


def write_rasa(examples: Sequence[Example]) -> str:
    """Write one entry for each run of rows with the same intent. A group is metadata."""
    entries = []
    for intent, run in groupby(examples, lambda example: example[1].intent):
        rows = [(one_line(write_rasa_marks(pieces_of(u, f))).strip(), f.group) for u, f in run]
        block: object = "".join(f"- {text}\n" for text, _ in rows)
        if any(group is not None for _, group in rows):
            block = [
                {"text": text} | ({} if group is None else {"metadata": {"group": str(group)}})
                for text, group in rows
            ]
        entries.append({"intent": intent or NO_INTENT, "examples": block})
    document = {"version": "3.1", "nlu": entries}
    return yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False)
