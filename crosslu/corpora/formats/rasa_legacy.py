"""The Markdown and JSON training data of Rasa before version 2."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from crosslu.corpora.documents import has_keys, list_at, object_at, text_at, texts_at
from crosslu.corpora.formats.rasa import KINDS, Entry, read_section
from crosslu.corpora.lexicon import ANY_ENTITY
from crosslu.corpora.records import read_records
from crosslu.corpora.source import Row, Source

HEADING = re.compile(rf"^ *+## *+({'|'.join(KINDS)}) *+:(.+)", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_LISTS = ("common_examples", "intent_examples", "entity_examples")


def is_rasa_json(document: object) -> bool:
    """Tell whether a document has Rasa's key."""
    return has_keys(document, "rasa_nlu_data")


def read_rasa_markdown(source: Source) -> Iterator[Row]:
    """Read the list under each heading such as ``## intent:book``."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source.text)
    sections: list[tuple[str, str, list[Entry]]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if heading := HEADING.match(line):
            sections.append((heading[1], heading[2].strip(), []))
        elif line.startswith("##") or (line[:1] in ("-", "*", "+") and not sections):
            raise source.error("wanted a heading such as '## intent:name'", number)
        elif line and sections and line[0] != "#":
            kind, name, entries = sections[-1]
            if kind == "lookup" and line[0] not in "-*+":
                _read_lookup_file(source, name, line)
            else:
                entries.append((number, (line[1:].strip() if line[0] in "-*+" else None, None)))
    for section in sections:
        yield from read_section(source, *section)


def read_rasa_json(source: Source) -> Iterator[Row]:
    """Read the examples, lookup tables, synonyms and regular expressions."""
    data, lexicon = object_at(source.document, "rasa_nlu_data"), source.lexicon
    for table in list_at(data, "lookup_tables"):
        name = text_at(table, "name")
        if isinstance(table.get("elements"), str):
            _read_lookup_file(source, name, table["elements"])
        else:
            lexicon.add_names(name, texts_at(table, "elements"))
    for entry in list_at(data, "entity_synonyms"):
        lexicon.add_synonyms(ANY_ENTITY, text_at(entry, "value"), texts_at(entry, "synonyms"))
    for entry in list_at(data, "regex_features"):
        lexicon.add_patterns(text_at(entry, "name"), [text_at(entry, "pattern")])
    source.has_marks = False
    examples = [(f"{k}, item {n}", e) for k in _LISTS for n, e in enumerate(list_at(data, k), 1)]
    return read_records(source, examples)


def _read_lookup_file(source: Source, name: str, relative: str) -> None:
    """Read a list whose path counts from the project, but only from within the data's folder."""
    path = PurePosixPath(relative.replace("\\", "/"))
    root = source if source.member else replace(source, path=source.path.parent)
    tails = ["/".join(path.parts[n:]) for n in range(len(path.parts))]
    found = [
        *(m for m in source.members if m.endswith(f"/{path}") or m in tails),
        *(t for t in tails if ".." not in t and t[0] != "/" and (root.path / t).is_file()),
    ]
    if not found or path.suffix not in (".txt", ".csv"):
        raise source.error(
            f"the lookup table {name!r} is no .txt or .csv file in {root.path}: put "
            f"{relative:.80} there, or list its entries"
        )
    source.lexicon.add_names(name, root.part(found[0]).text.split("\n"))
