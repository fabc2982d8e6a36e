"""The smallest pieces that a text is ever split into."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import regex

from crosslu.core.limits import MAX_TOKENS

LETTERS, DIGITS, UNSPACED, MARK = "a", "0", "u", "p"
"""The kinds of atom: a run of letters, a run of digits, one character of a script that is written
without spaces, and one punctuation mark, symbol or emoji."""

_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ーｰ"
UNSPACED_LETTER = rf"[[{_SCRIPTS}]&&[\p{{L}}\p{{Nl}}]]"
_LETTER = rf"[[\p{{L}}\p{{Nl}}\p{{No}}]--{UNSPACED_LETTER}]"
_INVISIBLE = r"\s\p{Cc}\u200b\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069\ufeff"

CHUNK = regex.compile(rf"[^{_INVISIBLE}]+")
"""Matches what stands between spaces, control characters and direction marks."""

HAS_UNSPACED = regex.compile(rf"(?V1){UNSPACED_LETTER}")

_ADDRESS = (
    r"(?:https?://|www\.)[!#-'*-;=?-Z_a-z~]*[\w/--[^!-~]]"
    r"|[A-Za-z0-9][A-Za-z0-9_.+\-]{0,63}+@[A-Za-z0-9\-]++(?:\.[A-Za-z0-9\-]++)+"
)
_ATOM, _ATOM_OR_RUN = (
    regex.compile(
        rf"(?V1)(?P<a>{_ADDRESS}|{_LETTER}[{_LETTER}\p{{M}}\u00ad\u200c\u200d]*)"
        rf"|(?P<d>\d+(?!\p{{M}}))|(?P<u>(?:(?={UNSPACED_LETTER})\X){more})|(?P<p>\p{{RI}}{{2}}|\X)"
    )
    for more in ("", "+")
)
_KINDS = {"a": LETTERS, "d": DIGITS, "u": UNSPACED, "p": MARK}
_SPACED_WORD = regex.compile(rf"(?V1)(?={UNSPACED_LETTER})\X|[^{_INVISIBLE}{UNSPACED_LETTER}]+")
_NEEDLESS_SPACE = regex.compile(rf"(?V1)(?<={UNSPACED_LETTER}\p{{M}}*) (?={UNSPACED_LETTER})")
_ASCII_WORD = re.compile(r"[!-~]+")
_NUMBER = regex.compile(r"\d+")


class Atom(NamedTuple):
    """A piece of text: its kind, its folded form and where it is."""

    kind: str
    key: str
    start: int
    end: int


def fold(text: str) -> str:
    """Return the form under which text is looked up: lower case, with ``0`` for each number."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("’", "'")
    return text.lower() if text.isalpha() else _NUMBER.sub("0", text.lower())


def spaced_words(text: str) -> list[tuple[int, int]]:
    """Return the offsets of the tokens of a text that has spaces wherever its script has them."""
    return [
        match.span() for match in (_ASCII_WORD if text.isascii() else _SPACED_WORD).finditer(text)
    ]


def join_tokens(tokens: Iterable[str]) -> str:
    """Return tokens as a text, with spaces wherever their script has them."""
    text = " ".join(tokens)
    return text if text.isascii() else _NEEDLESS_SPACE.sub("", text)


def atoms_of(chunk: str, offset: int = 0, *, runs: bool = False) -> list[Atom]:
    """Return the atoms of a text without spaces that starts at ``offset``, up to the limit.

    With ``runs``, the characters of a script without spaces stay together.
    """
    return [
        Atom(_KINDS[match.lastgroup or "p"], fold(match[0]), offset + start, offset + end)
        for match in islice((_ATOM_OR_RUN if runs else _ATOM).finditer(chunk), MAX_TOKENS + 1)
        for start, end in [match.span()]
    ]
