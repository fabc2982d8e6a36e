"""Dialogflow agents, ES or CX: the exported folder or zip archive, or one file of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from crosslu.core.languages import base_language, full_language
from crosslu.corpora.documents import Object, has_keys, list_at, text_at, texts_at
from crosslu.corpora.source import Row, Source
from crosslu.corpora.spans import Piece, row_from_pieces
from crosslu.corpora.templates import Filler

# A file in one language, in ES and in CX. The first group is the stem of its intent or entity.
_ES = re.compile(r"(.+)_(usersays|entries)_([\w-]+)\.(?i:json)")
_CX = re.compile(r"((?:.+/)?[^/]+)/(trainingPhrases|entities)/([\w-]+)\.json")
_ANY = re.compile(r"(?:.+/)?(?:intents|entities|entityTypes)/.+\.json")
_TEMPLATE = re.compile(r"@([\w.-]+):([\w-]+)")
_PHRASES = ("userSays", "trainingPhrases")


def is_agent(members: Sequence[str]) -> bool:
    """Tell whether the files of a folder or an archive are those of one agent."""
    agents = [name for name in members if PurePosixPath(name).name == "agent.json"]
    tops = {
        name.partition("intents/")[0]
        for name in members
        if "_usersays_" in name and "intents/" in name
    }
    has_intents = any(re.match(r"([^/]+/)?intents/.+\.json", name) for name in members)
    is_flat = any("/" not in name and "_usersays_" in name for name in members)
    return is_flat or (has_intents and max(len(agents), len(tops)) == 1)


def is_dialogflow(document: Any) -> bool:
    """Tell whether a JSON document holds the training phrases of one intent."""
    first = document[0] if isinstance(document, list) and document else None
    is_phrase = has_keys(first, "data") and isinstance(document[0]["data"], list)
    return is_phrase or any(has_keys(document, key) for key in _PHRASES)


def read_dialogflow(source: Source) -> Iterator[Row]:
    """Read the training phrases and entities in the wanted language, or in all."""
    if not source.members:
        yield from _read_alone(source)
        return
    matches = [m for name in source.members if (m := _ES.fullmatch(name) or _CX.fullmatch(name))]
    languages = _wanted({match[3] for match in matches}, source.lang)
    files = []
    for match in (match for match in matches if match[3] in languages):
        stem = match[1] if match.re is _ES else f"{match[1]}/{PurePosixPath(match[1]).name}"
        about = source.part(f"{stem}.json").document if f"{stem}.json" in source.members else {}
        is_entity = match[2] in ("entries", "entities")
        files.append((is_entity, source.part(match[0]), _about(about, stem), match[3]))
    # The oldest agents keep the phrases in the intent's own file, and so does the API.
    for name in filter(_ANY.fullmatch, () if matches else source.members):
        about = _about((part := source.part(name)).document, name.removesuffix(".json"))
        files.append(("entries" in about, part, about, ""))
    for is_entity, part, about, _ in files:
        if is_entity:
            _read_entity(part, about)
    fill = Filler(source)
    for is_entity, part, about, lang in files:
        if not is_entity:
            yield from _read_intent(part, about, lang, fill)


def _wanted(languages: set[str], lang: str | None) -> set[str]:
    for spelling in (full_language, base_language) if lang else ():
        if found := {code for code in languages if spelling(code) == spelling(lang or "")}:
            return found
    return languages


def _about(document: Any, stem: str) -> Object:
    """Return what describes an intent or an entity, with its file's name if it has no other."""
    name = text_at(document, "displayName") or text_at(document, "name")
    return document | {"name": name or PurePosixPath(stem).name}


def _read_alone(source: Source) -> Iterator[Row]:
    path, about = source.path, source.document if isinstance(source.document, dict) else {}
    stem, lang = path.stem, ""
    if match := _ES.fullmatch(path.name):
        stem, lang, own = match[1], match[3], path.with_name(f"{match[1]}.json")
    elif match := _CX.fullmatch(path.absolute().as_posix()):
        folder = path.absolute().parents[1]
        stem, lang, own = folder.name, match[3], folder / f"{folder.name}.json"
    if match and own.is_file():
        about = replace(source, path=own).document
    about = _about(about, stem.removeprefix("dialogflow_"))
    return _read_intent(source, about, lang, Filler(source))


def _entries(source: Source, *keys: str) -> list[Any]:
    document = source.document
    return document if isinstance(document, list) else sum((list_at(document, k) for k in keys), [])


def _read_entity(source: Source, about: Object) -> None:
    name, is_pattern = about["name"], about.get("isRegexp") or about.get("kind") == "KIND_REGEXP"
    for entry in _entries(source, "entries", "entities"):
        value, others = text_at(entry, "value"), texts_at(entry, "synonyms")
        if is_pattern:
            source.lexicon.add_patterns(name, [value])
        elif re.search(r"(?<!\S)@\w", value):
            source.unread.add(f"the composite entity {name}")
        else:
            source.lexicon.add_value(name, value, others)


def _read_intent(source: Source, about: Object, lang: str, fill: Filler) -> Iterator[Row]:
    types = {text_at(p, "id"): text_at(p, "entityType") for p in list_at(about, "parameters")}

    def pieces(phrase: Any) -> Iterator[Piece]:
        for part in list_at(phrase, "data") + list_at(phrase, "parts"):
            text, slot = (
                text_at(part, "text"),
                text_at(part, "alias") or text_at(part, "parameterId"),
            )
            entity = text_at(part, "meta") or text_at(part, "entityType") or types.get(slot, "")
            entity = entity.removeprefix("@")
            if (slot or entity) and entity != "sys.ignore" and text.strip():
                source.lexicon.tie(slot or entity, entity or slot)
                yield text, slot or entity
                continue
            position = 0
            for match in _TEMPLATE.finditer(text) if phrase.get("isTemplate") else ():
                source.lexicon.tie(match[2], match[1])
                yield text[position : match.start()], None
                yield fill(match[2], match[1]), match[2]
                position = match.end()
            yield text[position:], None

    phrases = ((f"phrase {n}", p) for n, p in enumerate(_entries(source, *_PHRASES), 1))
    return source.parse_each(phrases, lambda p: row_from_pieces(pieces(p), about["name"], lang))
