"""Tokens without the differences that rarely matter. Saved models rely on these as they are."""

import unicodedata

import regex

_DIGIT = regex.compile(r"\d")


def fold_case(token: str) -> str:
    """Return a token without case, in one Unicode form."""
    return token.lower() if token.isascii() else unicodedata.normalize("NFKC", token).casefold()


def fold_digits(token: str) -> str:
    """Return a token with every digit as 0."""
    return token if token.isalpha() else _DIGIT.sub("0", token)
