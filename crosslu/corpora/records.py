"""A row from named fields, be they the keys of a JSON object or the cells of a table."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.corpora.fields import field_of
from crosslu.corpora.marks import read_marks, with_role
from crosslu.corpora.source import Row, composed, number, words
from crosslu.corpora.spans import CharSpan, join_pieces, move_spans, row_from_spans
from crosslu.text.atoms import spaced_words

_SPAN_KEYS = (
    ("start", "start_offset", "start_char", "begin"),
    ("end", "end_offset", "end_char", "exclusive_end"),
    ("name", "slot", "slot_name", "label", "entity", "type"),
    ("role",),
    ("text", "value"),
)
_NEAR = 8
_TAG = re.compile(r"O$|[BIES]-.")


def map_fields(names: Iterable[str], unread: set[str]) -> dict[str, str]:
    """Return the name that stands for each field, and note the names that stand for none."""
    found: dict[str, str] = {}
    for name in names:
        field = field_of(name)
        if field in found:
            raise InputError(
                f"both {found[field]!r} and {name!r} would be read as the {field}: "
                "rename or remove one"
            )
        if field is not None:
            found[field] = name
        elif name.strip():
            unread.add(name.strip())
    return found


def read_record(record: dict[str, Any], unread: set[str]) -> Row:
    """Return the row of a record whose keys are the fields of :mod:`crosslu.corpora.fields`."""
    if "label" in record:
        label = record.pop("label")
        is_tags = isinstance(label, str) and all(map(_TAG.match, label.split()))
        record.setdefault("slots" if is_tags or isinstance(label, list) else "intent", label)
    if record.get("slots") and _are_tags(record["slots"]):
        record.setdefault("tags", record.pop("slots"))
    row = _tagged(record) if record.get("tags") is not None else _located(record, unread)
    for field in record.keys() & _OTHER_FIELDS.keys():
        if record[field] not in (None, ""):
            setattr(row, field, _OTHER_FIELDS[field](record[field]))
    return row


def _are_tags(slots: Any) -> bool:
    if isinstance(slots, list):
        return isinstance(slots[0], str)
    return isinstance(slots, str) and bool(slots.strip())


def _tagged(record: dict[str, Any]) -> Row:
    text = record.get("text")
    if text is not None and not isinstance(text, str):
        raise InputError(f"the text must be a string, got {text!r:.60}")
    tokens, tags = record.get("tokens"), _listed(record["tags"], "tags")
    if tokens is None:
        tokens, text = text, None
    if not set(map(type, tags)) <= {str}:
        tags = list(Frame([_tag(tag) for tag in tags]).tags)
    row = Row(_listed(tokens, "tokens"), tuple(tags), None, text)
    if not set(map(type, row.tokens)) <= {str}:
        raise InputError(f"each token must be a string, got {row.tokens!r:.60}")
    if record.get("offsets") is not None:
        row.offsets = Utterance(row.tokens, None, text, _offsets(record["offsets"])).offsets
    return row


def _tag(tag: Any) -> Any:
    if isinstance(tag, int):
        raise InputError(f"tag {tag} is a number: write the tags' names, such as 'O' and 'B-city'")
    is_choice = isinstance(tag, list) and all(isinstance(choice, str) for choice in tag)
    return frozenset(tag) if is_choice else tag


def _located(record: dict[str, Any], unread: set[str]) -> Row:
    text, marked, slots = record.get("text") or "", record.get("marked") or "", record.get("slots")
    if not (
        isinstance(text, str)
        and isinstance(marked, str)
        and (marked or record.get("text") is not None)
    ):
        raise InputError("wanted 'tokens' and 'tags', or a 'text' with spans or marked slots")
    offsets: Sequence[tuple[int, int]] | None = None
    if slots is not None and slots != "" and not marked:
        if not isinstance(slots, list):
            raise InputError(f"wanted a list of spans, got {slots!r:.60}")
        if not text.isascii() and composed(text) != text:
            text = _counted_text(text, slots)
        spans = [_span(slot, text) for slot in slots]
    else:
        unmarked, spans = join_pieces(read_marks((marked or text).strip(), unread))
        text = text.strip() if marked and text else unmarked
        if text != unmarked:
            spans = move_spans(spans, unmarked, text)
        if record.get("spaced"):
            offsets = spaced_words(text)
    if record.get("tokens"):
        found, offsets = Utterance(_listed(record["tokens"], "tokens"), text=text).located()
        gaps = pairwise([(0, 0), *offsets, (len(text), 0)])
        if found != text or any(map(str.isalnum, "".join(text[a:b] for (_, a), (b, _) in gaps))):
            raise InputError("the tokens do not spell the text: correct or remove them")
    return row_from_spans(text, spans, offsets)


def _counted_text(saved: str, slots: list[Any]) -> str:
    """Return the form of a text with decomposed accents in which its spans were counted."""
    readings: dict[tuple[str, ...], tuple[str, bool]] = {}
    for text in composed(saved), saved:
        with suppress(InputError):
            spans = [_span(slot, text) for slot in slots]
            fits_words = len(row_from_spans(text, spans).tokens) == len(
                row_from_spans(text, []).tokens
            )
            values = tuple(composed(text[start:end]) for start, end, _ in spans)
            readings[values] = text, fits_words and all(v == v.strip() for v in values)
    texts = [text for text, fits in readings.values() if fits or len(readings) == 1]
    if readings and len(texts) != 1:
        raise InputError(
            "the text has decomposed accents, and its spans may be counted with or without them: "
            "save it composed (NFC), or give each span its 'text'"
        )
    return texts[0] if texts else saved


@lru_cache(maxsize=256)
def _span_keys(keys: tuple[str, ...]) -> list[str | None]:
    """Return the keys that hold a span's start, end, name, role and text."""
    known = {key.strip().lower(): key for key in keys}
    return [next((known[n] for n in names if n in known), None) for names in _SPAN_KEYS]


def _span(slot: Any, text: str) -> CharSpan:
    start = end = name = role = quoted = None
    if isinstance(slot, dict):
        start, end, name, role, quoted = map(slot.get, _span_keys(tuple(slot)))
    elif isinstance(slot, list) and len(slot) == 3:
        start, end, name = slot
    if not isinstance(name, str):
        raise InputError(f"a span needs a start, an end and a name, got {slot!r:.80}")
    if type(start) is not int or type(end) is not int:
        start, end = _index(start), _index(end)
    if isinstance(quoted, str):
        _check_quotation(text, start, end, quoted.strip())
    return start, end, with_role(name, role)


def _check_quotation(text: str, start: int, end: int, quoted: str) -> None:
    """Refuse a span that narrowly misses its value. A value found elsewhere may be normalised."""
    found = text[start:end].strip()
    near = text[max(start - _NEAR, 0) : end + _NEAR]
    if found != quoted and quoted in near and abs(len(found) - len(quoted)) <= 1:
        raise InputError(
            f"characters {start} to {end} are {found!r:.40}, not {quoted!r:.40}: "
            "count characters from 0, with the end exclusive"
        )


def _index(value: Any) -> int:
    if type(value) is int:
        return value
    position = number(value, "a character position")
    if not position.is_integer():
        raise InputError(f"a character position must be a whole number, got {value!r:.60}")
    return int(position)


def _offsets(value: Any) -> list[tuple[int, int]]:
    if not (isinstance(value, list) and all(isinstance(v, list) and len(v) == 2 for v in value)):
        raise InputError("offsets must be a list of [start, end]")
    return [(_index(start), _index(end)) for start, end in value]


def _listed(value: Any, what: str) -> list[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, str):
        return words(value)
    raise InputError(f"wanted a list of {what}, got {value!r:.60}")


def _name(value: Any, what: str) -> str | None:
    if isinstance(value, str):
        return value.strip() or None
    if type(value) is int:
        return str(value)
    if what == "intent" and isinstance(value, list) and all(isinstance(v, str) for v in value):
        return "#".join(value) or None
    raise InputError(f"the {what} must be a string, got {value!r:.60}")


def _hashable(group: Any) -> Any:
    parts = group if isinstance(group, list) else [group]
    if any(isinstance(part, (list, dict)) for part in parts):
        raise InputError(f"a group must be a string, a number or a list of them: {group!r:.60}")
    return tuple(group) if isinstance(group, list) else group


def _columns(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("columns must map each name to one value per token")
    return value


_OTHER_FIELDS: dict[str, Callable[[Any], Any]] = {
    "intent": lambda value: _name(value, "intent"),
    "lang": lambda value: _name(value, "language"),
    "split": lambda value: _name(value, "split"),
    "weight": lambda value: number(value, "the weight"),
    "group": _hashable,
    "columns": _columns,
}
