"""What a cell or a JSON value holds, and the lists that programs write into cells as text."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from typing import Any

from crosslu.core.errors import InputError
from crosslu.corpora.claims import is_span
from crosslu.corpora.marks import has_marks
from crosslu.corpora.source import words
from crosslu.corpora.trees import is_tree

_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++|None""")
_ARRAY = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})(?:\s++|(?=\])))++\]")
_NUMPY_SCALAR = re.compile(rf"\bnp\.\w+\(({_ITEM.pattern})\)")
_LITERAL = re.compile(r"""[\[({]\s*+(?:['"][^ ]|[\[({]|\d++[\s,\]]|np\.|None|null|[\]}]$)""")
_TAG = re.compile(r"O|[BIESLUM]-\S+|\S+-[BI]")
_BARE_TAGS = re.compile(r"\[?(?:(?:O|[BIESLUM]-[^\s,\]]++)(?:, ?|\]?$))++")
_SPAN = re.compile(r"(\d{1,9}):(\d{1,9}):(?:SL:)?([^\W\d][^\s,]*+),?")
_SPANS = re.compile(f"(?:{_SPAN.pattern})++")
_NEXT_OBJECT = re.compile(r"(?<=\})\n (?=\{)")
_LONGEST_NAME = 5


def unpacked(value: Any) -> Any:
    """Return the list or object that this text spells: as JSON, Python, numpy or MTOP does."""
    if not isinstance(value, str):
        return value
    if _LITERAL.match(value) and value[-1] in "])}":
        try:
            return json.loads(value)
        except ValueError, RecursionError:
            return _literal(value)
    if ":" in value and _SPANS.fullmatch(value):
        return [[int(start), int(end), name] for start, end, name in _SPAN.findall(value)]
    if ("," in value or value[:1] == "[") and _BARE_TAGS.fullmatch(value):
        return value.strip("[]").replace(",", " ").split()
    return value


def _literal(text: str) -> Any:
    spelled = _NEXT_OBJECT.sub(", ", _NUMPY_SCALAR.sub(r"\1", text))
    if _ARRAY.fullmatch(spelled):
        spelled = f"[{', '.join(_ITEM.findall(spelled))}]"
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(spelled)
        return json.loads(json.dumps(value))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return text


def listed(value: Any, what: str) -> list[Any]:
    """Return the items of a list, which may be written in a cell or parted by spaces."""
    value = unpacked(value)
    if isinstance(value, list):
        return value
    if not isinstance(value, str) or (value[:2] in ("['", '["') and value[-2:] in ("']", '"]')):
        raise InputError(f"wanted a list of {what}, got {value!r:.60}")
    return words(value)


def is_blank(value: object) -> bool:
    """Tell whether a value is missing or empty. The number 0 is not."""
    return not value and not isinstance(value, (int, float))


def kind_of(value: Any) -> str:
    """Say whether a value is "tags", "spans", a "tree", "marked", a "name", a "text" or "other"."""
    value = unpacked(value)
    if isinstance(value, str):
        if is_tree(value) or has_marks(value):
            return "tree" if is_tree(value) else "marked"
        if all(map(_TAG.fullmatch, parts := value.split())):
            return "tags"
        return "name" if len(parts) <= _LONGEST_NAME else "text"
    if isinstance(value, dict):
        if any(
            is_span(v) or (isinstance(v, list) and any(map(is_span, v))) for v in value.values()
        ):
            return "spans"
        is_choice = "choices" in value or {*map(type, value.values())} <= {int, float, bool}
        return "name" if is_choice else "other"
    if not isinstance(value, list):
        return "name"
    if any(map(is_span, value)):
        return "spans"
    if all(isinstance(item, str) and _TAG.fullmatch(item) for item in value):
        return "tags"
    return "name" if {*map(type, value)} <= {str, int} else "other"


def kind_of_column(values: Iterable[Any]) -> str:
    """Return the commonest kind, or "" if all are blank. Marks and spans need only one value."""
    kinds = Counter(kind_of(value) for value in values if not is_blank(unpacked(value)))
    commonest = max(kinds, key=kinds.__getitem__, default="")
    return next((kind for kind in ("spans", "tree", "marked") if kind in kinds), commonest)
