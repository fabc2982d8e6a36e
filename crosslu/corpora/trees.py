"""The brackets of the TOP corpora: ``[IN:GET_WEATHER rain in [SL:LOCATION Porto ] ]``."""

import re

from crosslu.core.errors import InputError
from crosslu.corpora.options import hint
from crosslu.corpora.spans import Piece

_START = re.compile(r"\s*+\[IN:\S", re.IGNORECASE)
_PART = re.compile(r"\[(IN|SL):([^\s\[\]]++)|\]|[^\s\]]++", re.IGNORECASE)


def is_tree(text: str) -> bool:
    """Tell whether a text begins as a tree does."""
    return _START.match(text) is not None


def read_tree(tree: str, nested: str) -> tuple[str, list[Piece]]:
    """Return the outermost intent, and the pieces of the text with its outer or inner slots."""
    words: list[str] = []
    opened: list[tuple[str, str, int]] = []
    slots: list[tuple[int, int, str]] = []
    intents: list[str] = []
    for part in _PART.finditer(tree):
        if not opened and intents:
            break
        if part[1]:
            opened.append((part[1].upper(), part[2], len(words)))
            intents += [part[2]] * (opened[-1][0] == "IN")
        elif part[0] != "]":
            words.append(part[0])
        elif opened and (closed := opened.pop())[0] == "SL":
            _, name, start = closed
            has_inner = bool(slots) and slots[-1][0] >= start
            if nested == "raise" and (has_inner or len(intents) > 1):
                raise InputError(
                    f"the slot {name!r} holds an intent or a slot of its own: flatten it with "
                    f"{hint('nested', 'outer')} or 'inner'"
                )
            while nested == "outer" and slots and slots[-1][0] >= start:
                slots.pop()
            if not (has_inner and nested == "inner"):
                slots.append((start, len(words), name))
    else:
        if intents and not opened:
            return intents[0], _pieces(words, slots)
    raise InputError(f"the brackets of {tree!r:.60} do not pair up")


def _pieces(words: list[str], slots: list[tuple[int, int, str]]) -> list[Piece]:
    pieces: list[Piece] = []
    reached = 0
    for start, end, name in slots:
        pieces += [(" ".join(words[reached:start]), None), (" ".join(words[start:end]), name)]
        reached = end
    pieces = [p for p in [*pieces, (" ".join(words[reached:]), None)] if p[0] or p[1]]
    return [part for piece in pieces for part in (piece, (" ", None))][:-1]
