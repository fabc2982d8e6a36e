"""The YAML data sets of Snips NLU: documents of intents and of entities."""

import re
from collections.abc import Iterator, Sequence

import yaml

from crosslu.core.errors import InputError
from crosslu.corpora.formats.yaml_nodes import documents, line_of, mapping, scalar, sequence
from crosslu.corpora.source import Row, Source
from crosslu.corpora.spans import Piece, row_from_pieces
from crosslu.corpora.templates import Filler

TYPE = re.compile(r"""^type *: *["']?(intent|entity)\b""", re.MULTILINE)
_SLOT = re.compile(r"\[([^\[\]:]++)(?::([^\[\]]++))?\](?:\(([^()]*+)\))?")


def read_snips_yaml(source: Source, parts: Sequence[Source] = ()) -> Iterator[Row]:
    """Read one file, or the files of a folder. A slot without a value gets one of its entity's."""
    intents = []
    for part in parts or [source]:
        for node in documents(part):
            entry = mapping(part, node)
            kind, name = (scalar(part, entry[k]) if k in entry else "" for k in ("type", "name"))
            if kind not in ("intent", "entity") or not name:
                raise part.error(
                    "wanted 'type: intent' or 'type: entity', and 'name:'", line_of(node)
                )
            for item in sequence(part, entry.get("values")):
                words = item.value if isinstance(item, yaml.SequenceNode) else [item]
                if texts := [scalar(part, word) for word in words]:
                    source.lexicon.add_value(name, texts[0], texts[1:])
            if kind == "intent":
                intents.append((part, name, *_intent(part, entry)))
    seen: dict[str, list[str]] = {}
    for _, _, types, utterances in intents:
        for slot, entity, value in (m for _, text in utterances for m in _SLOT.findall(text)):
            seen.setdefault(entity or types.get(slot, slot), []).extend(filter(None, [value]))
    fill = Filler(source)

    def parse(item: tuple[str, dict[str, str], str]) -> Row:
        intent, types, text = item
        pieces: list[Piece] = []
        position = 0
        for match in _SLOT.finditer(text):
            slot = match[1].strip()
            source.lexicon.tie(slot, entity := match[2] or types.get(slot, slot))
            pieces.append((text[position : match.start()], None))
            pieces.append((match[3] or fill(slot, entity, seen.get(entity)), slot))
            position = match.end()
        pieces.append((text[position:], None))
        if re.search(r"[\[\]]|\0\(", _SLOT.sub(lambda match: "" if match[3] else "\0", text)):
            raise InputError(f"broken slot in {text!r:.60}: write [slot:entity](value)")
        return row_from_pieces(pieces, intent)

    for part, name, types, utterances in intents:
        yield from part.parse_each(((n, (name, types, text)) for n, text in utterances), parse)


def _intent(
    source: Source, entry: dict[str, yaml.Node]
) -> tuple[dict[str, str], list[tuple[int, str]]]:
    """Return the entity of each slot, and the numbered utterances."""
    utterances = [
        (line_of(u), scalar(source, u)) for u in sequence(source, entry.get("utterances"))
    ]
    types = {s: e for _, text in utterances for s, e, _ in _SLOT.findall(text) if e}
    for slot in (mapping(source, node) for node in sequence(source, entry.get("slots"))):
        if slot.keys() >= {"name", "entity"}:
            types[scalar(source, slot["name"])] = scalar(source, slot["entity"])
    return types, utterances
