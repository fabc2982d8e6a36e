"""Spans in the many shapes that JSON gives them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.fields import plain_name
from crosslu.corpora.marks import with_role
from crosslu.corpora.source import Claim, Source, number

_KEYS = {
    "start": "start startoffset startchar begin offset startpos startindex startidx startcharindex "
    "beginoffset startposition tokenstart starttoken",
    "end": "end endoffset endchar exclusiveend endpos endindex endidx endcharindex endposition "
    "stop tokenend endtoken",
    "length": "length",
    "pair": "span offsets location range position indices",
    "name": "name slot slotname label entity type labels category tag entitytype entityname "
    "entitygroup slottype",
    "role": "role",
    "text": "text surface word mention",
    "value": "value",
}
_NAME_KEYS = _KEYS["name"].split()
# LUIS and CLU are the formats with these keys.
_COUNTINGS = {"endpos": "utf16-inclusive", "endcharindex": "utf16-inclusive", "length": "utf16"}
_Keys = tuple[list[str | None], list[str], str | None]


@lru_cache(maxsize=256)
def _keys(keys: tuple[str, ...]) -> _Keys:
    """Return the key for each of ``_KEYS``, the other keys for a name, and any known counting."""
    known = {plain_name(key).replace("_", ""): key for key in keys}
    found = [next((known[n] for n in v.split() if n in known), None) for v in _KEYS.values()]
    counting = next((_COUNTINGS[key] for key in _COUNTINGS if key in known), None)
    names = [known[name] for name in _NAME_KEYS if name in known]
    return found, names[1:] if known.keys() & {"name", "entity"} else [], counting


def is_span(value: object) -> bool:
    """Tell whether a value has the shape of a span with its place."""
    if isinstance(value, dict):
        start, end, length, pair, name, _, text, _ = _keys(tuple(value))[0]
        return bool((start and (end or length) and name) or (pair and (name or text)))
    kinds = list(map(type, value)) if isinstance(value, list) else []
    return kinds.count(int) == 2 and kinds.count(str) in (1, 2) and len(kinds) <= 4


def read_claims(slots: Any, text: str, source: Source) -> tuple[list[Claim], list[tuple[str, str]]]:
    """Return the spans that state their places, and the names and values of those that do not."""
    if isinstance(slots, dict):
        slots = [span for name, value in slots.items() for span in _named(name, value)]
    if not isinstance(slots, list):
        raise InputError(f"wanted a list of spans, got {slots!r:.60}")
    claims, values, pending = [], [], slots[:]
    for slot in pending:
        if plain := _plain(slot):
            claims.append(plain)
            continue
        start = end = name = role = quoted = value = None
        if isinstance(slot, dict):
            keys, other_names, counting = _keys(tuple(slot))
            start, end, length, pair, name, role, quoted, value = map(slot.get, keys)
            if counting and (end is None or counting != "utf16"):
                source.counting = counting
            if end is None:
                if length is not None and start is not None:
                    end = index(start) + index(length)
                elif isinstance(pair := pair or start, list) and len(pair) == 2:
                    start, end = pair
            if other_names and type(name) is str and _is_quoted(name, text, start, end):
                name, quoted = slot[other_names[0]], quoted or name
            if isinstance(slot.get("children"), list):
                pending += slot["children"]
        elif isinstance(slot, list) and len(slot) in (3, 4):
            start, end, name, value = sorted([*slot, None][:4], key=lambda v: type(v) is not int)
            if isinstance(name, str) and value and _is_quoted(name, text, start, end):
                name, value = value, name
        if type(name) is not str:
            name = _name(name, slot, source)
        if role:
            name = with_role(name, role)
        stated = quoted if type(quoted) is str else value if type(value) is str else None
        if start is None and end is None and stated:
            values.append((name, stated))
            continue
        if type(start) is not int or type(end) is not int:
            if start is None or end is None:
                raise _incomplete(slot)
            start, end = index(start), index(end)
        claims.append((start, end, name, stated, stated is quoted))
    return claims, values


def _plain(slot: Any) -> Claim | None:
    """Read the two commonest shapes at once: three items, or just a start, an end and a name."""
    if type(slot) is dict and len(slot) == 3:
        start, end, name = slot.get("start"), slot.get("end"), slot.get("label") or slot.get("name")
    elif type(slot) is list and len(slot) == 3:
        start, end, name = slot
    else:
        return None
    if type(start) is int and type(end) is int and type(name) is str:
        return start, end, name, None, False
    return None


def _named(name: str, value: Any) -> Iterator[Any]:
    """Yield the spans under one key of an object: a slot's name, or a group such as "entities"."""
    for item in value if isinstance(value, list) and not _is_pair(value) else [value]:
        if _is_pair(item):
            yield [*item, name]
        elif isinstance(item, dict) and item and all(map(_are_pairs, item.values())):
            yield from ({"span": p, "text": t, "label": name} for t in item for p in item[t])
        elif isinstance(item, dict):
            yield item if _keys(tuple(item))[0][4] else item | {"label": name}
        elif isinstance(item, list):
            yield item
        elif item not in (None, ""):
            yield {"label": name, "text": str(item)}


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and list(map(type, value)) == [int, int]


def _are_pairs(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_pair, value))


def _is_quoted(name: str, text: str, start: Any, end: Any) -> bool:
    """Tell whether what would be a slot's name is the slot's own words."""
    if type(start) is not int or type(end) is not int:
        return name in text
    around = text[max(start - len(name) + 1, 0) : end + len(name) - 1]
    is_there = name in around and abs(len(name) - end + start) < 2
    return is_there or name == " ".join(text.split()[start:end])


def _name(name: Any, slot: Any, source: Source) -> str:
    if isinstance(name, list) and len(name) > 1:
        raise InputError(f"one span has the labels {name!r:.60}: keep one of them")
    name = name[0] if isinstance(name, list) and name else name
    if type(name) is int:
        return source.name_of(str(name), f"{name}=city")
    if not isinstance(name, str):
        raise _incomplete(slot)
    return name


def _incomplete(slot: object) -> InputError:
    return InputError(f"a span needs a start, an end and a name, got {slot!r:.80}")


def index(value: Any) -> int:
    """Read a place in a text."""
    if type(value) is int:
        return value
    position = number(value, "a character position")
    if not position.is_integer():
        raise InputError(f"a character position must be a whole number, got {value!r:.60}")
    return int(position)
