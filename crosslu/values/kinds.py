"""The kinds of value that need no list, and the reader of each."""

from collections.abc import Callable
from datetime import datetime

from crosslu.core.parse import Resolved
from crosslu.values.dates import read_date
from crosslu.values.language import Language, language_of, tidy
from crosslu.values.money import read_money
from crosslu.values.numbers import read_number
from crosslu.values.times import read_time

_LONGEST = 100  # Characters. No longer text is one value.
_READERS: dict[str, Callable[[str, Language, datetime], Resolved]] = {
    "number": lambda text, language, now: read_number(text, language),
    "money": lambda text, language, now: read_money(text, language),
    "date": read_date,
    "time": read_time,
}


def read_value(kind: str, text: str, lang: str, now: datetime) -> Resolved:
    """Return what some words mean in a language, or ``None`` if that is not clear."""
    if len(text) > _LONGEST or (language := language_of(lang)) is None:
        return None
    text = tidy(text, lang)
    return _READERS[kind](text, language, now) if text.isprintable() else None
