"""The interaction model of an Alexa skill."""

import re
from collections.abc import Iterator
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.documents import has_keys, list_at, object_at, text_at, texts_at
from crosslu.corpora.source import Row, Source
from crosslu.corpora.spans import Piece, row_from_pieces
from crosslu.corpora.templates import Filler

_SLOT = re.compile(r"\{([^{}]*+)\}")


def is_alexa(document: object) -> bool:
    """Tell whether a document has a language model."""
    return has_keys(document, "interactionModel") or has_keys(document, "languageModel")


def read_alexa(source: Source) -> Iterator[Row]:
    """Read each sample once, with the next value of its type in the place of each slot."""
    document = object_at(source.document, "interactionModel") or source.document
    model = object_at(document, "languageModel")
    for kind in list_at(model, "types"):
        for entry in list_at(kind, "values"):
            words = {"value": entry} if isinstance(entry, str) else object_at(entry, "name")
            value, others = text_at(words, "value"), texts_at(words, "synonyms")
            source.lexicon.add_value(text_at(kind, "name"), value, others)
    fill = Filler(source)

    def parse(item: tuple[str, dict[str, str], Any]) -> Row:
        intent, types, sample = item
        pieces: list[Piece] = []
        for index, part in enumerate(_SLOT.split(sample)):
            value, _, slot = map(str.strip, part.rpartition("|"))  # A literal is {value|slot}.
            if index % 2 and slot not in types:
                raise InputError(f"the intent has no slot {slot!r}: add it to its 'slots'")
            pieces.append((value or fill(slot, types[slot]), slot) if index % 2 else (part, None))
        return row_from_pieces(pieces, intent)

    for intent in list_at(model, "intents"):
        name, slots = text_at(intent, "name"), list_at(intent, "slots")
        types = {text_at(slot, "name"): text_at(slot, "type") for slot in slots}
        for slot, kind in types.items():
            source.lexicon.tie(slot, kind)
        source.unread.update("the samples of slots" for slot in slots if slot.get("samples"))
        samples = enumerate(texts_at(intent, "samples"), 1)
        items = [(f"{name}, sample {number}", (name, types, text)) for number, text in samples]
        yield from source.parse_each(items, parse)
