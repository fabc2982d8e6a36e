"""Answers in the form of Rasa's ``POST /model/parse``."""

import json
import re
from typing import NotRequired, TypedDict

from crosslu.core.parse import Parse, Resolved, Slot
from crosslu.corpora.lexicon import ROLE

_RANKED = 10
_PAYLOAD = re.compile(r"/([\w./-]+)\s*(\{.*\})?", re.DOTALL)


class RasaIntent(TypedDict):
    """An intent with its probability."""

    name: str
    confidence: float


class RasaEntity(TypedDict):
    """A slot. Its value is the resolved one where that is a string."""

    entity: str
    start: int
    end: int
    value: str
    confidence: float
    confidence_entity: float
    extractor: str
    role: NotRequired[str]
    resolved: NotRequired[Resolved]


class RasaParse(TypedDict):
    """The intent and entities of a message."""

    text: str
    intent: RasaIntent
    entities: list[RasaEntity]
    intent_ranking: list[RasaIntent]
    understood: bool


def as_rasa(parse: Parse) -> RasaParse:
    """Convert a parse. Without an intent, the name is empty."""
    ranking = [RasaIntent(name=n, confidence=c) for n, c in parse.intent_ranking[:_RANKED]]
    intent = RasaIntent(
        name=parse.intent or "", confidence=parse.confidence if parse.intent else 0.0
    )
    entities = list(map(_entity, parse.slots))
    return RasaParse(
        text=parse.text,
        intent=intent,
        entities=entities,
        intent_ranking=ranking,
        understood=parse.understood,
    )


def read_payload(text: str) -> Parse | None:
    """Return what a button's payload states, as in ``/inform{"city": "Oslo"}``, if it is one."""
    if not (match := _PAYLOAD.fullmatch(text.strip())):
        return None
    try:
        entities = json.loads(match[2] or "{}")
        json.dumps(entities, ensure_ascii=False).encode()
    except ValueError, RecursionError:
        return None
    slots = [
        Slot(name, value if isinstance(value, str) else json.dumps(value), 0, len(text), 1.0)
        for name, values in entities.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return Parse(text, match[1], 1.0, slots, [(match[1], 1.0)])


def _entity(slot: Slot) -> RasaEntity:
    name, _, role = slot.name.partition(ROLE)
    entity = RasaEntity(
        entity=name,
        start=slot.start,
        end=slot.end,
        value=slot.resolved if isinstance(slot.resolved, str) else slot.value,
        confidence=slot.confidence,
        confidence_entity=slot.confidence,
        extractor="crosslu",
    )
    if role:
        entity["role"] = role
    if slot.resolved is not None:
        entity["resolved"] = slot.resolved
    return entity
