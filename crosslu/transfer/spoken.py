"""Written tokens as a speech recogniser would spell them."""

from functools import lru_cache

import regex
from num2words import num2words

_PARTS = regex.compile(r"[0-9]+|[\p{L}\p{M}]+(?:['’.][\p{L}\p{M}]+)*|\p{N}+|[\p{S}%&@#]")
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
    for part in _PARTS.findall(token.lower()):
        is_number = lang and part.isascii() and part.isdigit()
        words += _number_words(part, lang or "") if is_number else [part.replace(".", "")]
    return tuple(words)


def _number_words(digits: str, lang: str) -> list[str]:
    numbers = digits if digits[0] == "0" or len(digits) > _LONGEST_NUMBER else [digits]
    try:
        return [w for n in numbers for w in _WORDS.findall(num2words(int(n), lang=lang).lower())]
    except NotImplementedError:
        return [digits]
