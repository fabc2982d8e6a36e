"""Tokens without the differences that rarely matter. Saved models rely on these as they are."""

import unicodedata

import regex

_DIGIT = regex.compile(r"\d")
_ACCENTS = regex.compile(r"[\u0300-\u036f]")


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
