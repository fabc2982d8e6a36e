"""Views: ways to see a token as one string. An empty string gives no feature.

A saved model names its views, so a view never changes its meaning.
"""

import unicodedata
from collections.abc import Callable

import regex

_DIGIT = regex.compile(r"\d")
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def fold_case(token: str) -> str:
    """Return a token without case, in one Unicode form."""
    return token.lower() if token.isascii() else unicodedata.normalize("NFKC", token).casefold()


def _fold_digits(token: str) -> str:
    return token if token.isalpha() else _DIGIT.sub("0", token)


def _shape(token: str) -> str:
    return "a" if token.isalpha() else _LETTERS.sub("a", _fold_digits(token))


def _case(token: str) -> str:
    if token == token.lower():
        return ""
    return "title" if token.istitle() else "upper" if token.isupper() else "mixed"


_STEPS: dict[str, Callable[[str], str]] = {
    "token": str,
    "fold_case": fold_case,
    "fold_digits": _fold_digits,
    "shape": _shape,
    "case": _case,
    "length": lambda token: str(min(len(token), 8)),
    "number": lambda token: token if _DIGIT.search(token) else "",
    **{f"prefix{n}": (lambda t, n=n: t[:n] if len(t) > n else "") for n in range(1, 7)},  # type: ignore[misc]
    **{f"suffix{n}": (lambda t, n=n: t[-n:] if len(t) > n else "") for n in range(1, 7)},  # type: ignore[misc]
}


def view_tokens(views: list[str], tokens: list[str]) -> list[list[str]]:
    """Apply views such as ``"token.fold_case.suffix3"``, whose steps run from left to right."""
    done = {"": tokens}

    def apply(view: str) -> list[str]:
        if view not in done:
            earlier, _, step = view.rpartition(".")
            done[view] = list(map(_STEPS[step], apply(earlier)))
        return done[view]

    return [apply(view) for view in views]
