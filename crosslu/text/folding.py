"""Tokens without the differences that rarely matter. Saved models rely on these as they are."""

import unicodedata

import regex

_DIGIT = regex.compile(r"\d")
_ACCENTS = regex.compile(r"[\u0300-\u036f]")
_POINTS = regex.compile(r"[\u0591-\u05c7\u064b-\u065f\u0670·]")  # Of Hebrew, Arabic and Catalan.
_BARE_LETTERS = str.maketrans("ıłøđیکى", "ilodيكي")


def fold_case(token: str) -> str:
    """Return a token without case, in one Unicode form."""
    return token.lower() if token.isascii() else unicodedata.normalize("NFKC", token).casefold()


def fold_digits(token: str) -> str:
    """Return a token with every digit as 0."""
    return token if token.isalpha() else _DIGIT.sub("0", token)


def plain(token: str) -> str:
    """Return a token without case or accents."""
    if token.isascii():
        return token.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", token.casefold()))


def without_accents(text: str) -> str:
    """Return a text as it is typed on a keyboard that lacks its accents and special letters."""
    if text.isascii():
        return text
    bare = _POINTS.sub("", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
    return unicodedata.normalize("NFC", bare).translate(_BARE_LETTERS)


def unaccented(word: str) -> str:
    """Return a word without case or accents."""
    return without_accents(word.casefold())
