"""Views: ways to see a token as one string. An empty string gives no feature.

A saved model names its views, so a view never changes its meaning.
"""

from collections.abc import Callable
from itertools import accumulate

import regex

from crosslu.text.folding import fold_case, fold_digits

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def _shape(token: str) -> str:
    return "a" if token.isalpha() else _LETTERS.sub("a", fold_digits(token))


def _case(token: str) -> str:
    if token == token.lower():
        return ""
    return "title" if token.istitle() else "upper" if token.isupper() else "mixed"


_STEPS: dict[str, Callable[[str], str]] = {
    "token": str,
    "fold_case": fold_case,
    "fold_digits": fold_digits,
    "shape": _shape,
    "case": _case,
    "length": lambda token: str(min(len(token), 8)),
    **{f"prefix{n}": (lambda t, n=n: t[:n] if len(t) > n else "") for n in range(1, 7)},
    **{f"suffix{n}": (lambda t, n=n: t[-n:] if len(t) > n else "") for n in range(1, 7)},
}


def view_tokens(views: list[str], tokens: list[str]) -> list[list[str]]:
    """Apply views such as ``"token.fold_case.suffix3"``, whose steps run from left to right."""
    done = {"": tokens}
    for view in views:
        for name in accumulate(view.split("."), "{}.{}".format):
            if name not in done:
                earlier, _, step = name.rpartition(".")
                done[name] = list(map(_STEPS[step], done[earlier]))
    return [done[view] for view in views]


def is_view(view: str) -> bool:
    """Tell whether every step of a view exists."""
    return set(view.split(".")) <= _STEPS.keys()
