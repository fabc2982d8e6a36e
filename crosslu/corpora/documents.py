"""JSON documents, and taking from them only what has the expected type."""

import json
from typing import Any

from crosslu.core.errors import InputError

Object = dict[str, Any]


class Malformed(InputError):
    """A document lacks the shape of its format. The reader adds the file's name."""


def _unique(pairs: list[tuple[str, Any]]) -> Object:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = iter(found)
        twice = next(key for key, _ in pairs if key != next(keys, None))
        raise InputError(f"the key {twice!r:.60} occurs twice in one object: merge the two")
    return found


_DOCUMENT, _LINE = json.JSONDecoder(object_pairs_hook=_unique), json.JSONDecoder()


def parse_json(text: str, decoder: json.JSONDecoder = _DOCUMENT) -> Any:
    """Return the value of a JSON text."""
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise InputError(f"not valid JSON at {line}column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(str(error)) from None


def parse_line(line: str) -> Any:
    """Return the value of one line of JSON Lines, or else the error that it gives."""
    try:
        value, end = _LINE.raw_decode(line)
        if end == len(line):
            return value
    except ValueError, RecursionError:
        pass
    try:
        return parse_json(line, _LINE)
    except InputError as error:
        return error


def _get(parent: object, key: str, kind: type, wanted: str) -> Any:
    if not isinstance(parent, dict):
        raise Malformed(f"wanted an object with {key!r}, got {parent!r:.60}")
    value = parent.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise Malformed(f"{key!r} must be {wanted}, got {value!r:.60}")
    return value


def object_at(parent: object, key: str) -> Object:
    """Return the object under a key, or an empty one."""
    return _get(parent, key, dict, "an object")


def list_at(parent: object, key: str) -> list[Any]:
    """Return the list under a key, or an empty one."""
    return _get(parent, key, list, "a list")


def text_at(parent: object, key: str) -> str:
    """Return the text under a key, or an empty one."""
    return _get(parent, key, str, "a text")


def texts_at(parent: object, key: str) -> list[str]:
    """Return the list of texts under a key. A number in it counts as its digits."""
    values = list_at(parent, key)
    if not all(isinstance(value, (str, int, float)) for value in values):
        raise Malformed(f"{key!r} must be a list of texts, got {values!r:.60}")
    return list(map(str, values))


def has_keys(value: object, *keys: str) -> bool:
    """Tell whether a value is an object with all these keys."""
    return isinstance(value, dict) and all(key in value for key in keys)
