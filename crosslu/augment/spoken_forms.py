"""Written tokens as a speech recogniser would spell them."""

from functools import lru_cache

import regex
from num2words import CONVERTER_CLASSES, num2words

_PARTS = regex.compile(
    r"(?P<ordinal>[0-9]+)(?:st|nd|rd|th|\.?[ºª])(?!\p{L})"
    r"|(?P<grouped>[1-9][0-9]{0,2}(?:[.,][0-9]{3})+)(?![0-9])"
    r"|(?P<decimal>[0-9]+[.,][0-9]{1,2})(?![0-9]|[.,][0-9])"
    r"|(?P<whole>[0-9]+)(?::00(?![0-9]))?"
    r"|[\p{L}\p{M}]+(?:['’.][\p{L}\p{M}]+)*|\p{N}+|[\p{S}%&@#]"
)
_CLITIC = regex.compile(r"['’]\p{L}+")
_WORDS = regex.compile(r"[^\s,-]+")
_LONGEST_NUMBER = 6  # Longer ones are read digit by digit.


@lru_cache(maxsize=1 << 16)
def spoken(token: str, lang: str | None) -> tuple[str, ...]:
    """Return a token's words without case or punctuation, and with its numbers spelled out.

    Digits stay where the language is not stated, or its number words are not known.

    Examples
    --------
    >>> spoken("8:45PM", "en")
    ('eight', 'forty', 'five', 'pm')
    """
    if _CLITIC.fullmatch(token):
        return (token.lower(),)
    words: list[str] = []
    for match in _PARTS.finditer(token.lower()):
        if match.lastgroup is None:
            words.append(match[0].replace(".", ""))
        else:
            words += _number_words(match.lastgroup, match[match.lastgroup], lang) or [match[0]]
    return tuple(words)


def _number_words(kind: str, text: str, lang: str | None) -> list[str]:
    if lang not in CONVERTER_CLASSES:
        return []
    digits = text.replace(",", ".").replace(".", "." * (kind == "decimal"))
    is_code = kind == "whole" and (digits[0] == "0" or len(digits) > _LONGEST_NUMBER)
    try:
        numbers = map(float if kind == "decimal" else int, digits if is_code else [digits])
        spelled = " ".join(num2words(n, ordinal=kind == "ordinal", lang=lang) for n in numbers)
    except Exception:  # Each language fails in its own way on the numbers that it lacks.
        return []
    return _WORDS.findall(spelled.lower())
