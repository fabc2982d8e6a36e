"""Finding the word that a typo has broken up, in a script that is spelled without spaces."""

from collections.abc import Container, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

SPELLED_UNSPACED = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
"""Matches a letter of such a script."""

_REACH = 3  # The tokens on either side that may hold a part of the word.
_SHORTEST, _LONGEST = 3, 14


class Stretch(NamedTuple):
    """The tokens from ``first`` up to ``stop``, read as a mistyped word between two remainders.

    A remainder is a known word, or empty.
    """

    first: int
    stop: int
    head: str
    middle: str
    tail: str


def stretches(
    tokens: Sequence[str], place: int, free: int, known: Container[str], pairs: Container[str]
) -> Iterator[Stretch]:
    """Yield the readings of the text around a token. The last and any before ``free`` stay.

    So does a longer token that makes one of the ``pairs`` with its other neighbour, unless
    the token in the middle is one stray letter.
    """

    def is_sound(token: int, first: int) -> bool:
        is_long = len(tokens[token]) > _SHORTEST and len(tokens[place]) > 1
        return is_long and " ".join(tokens[first : first + 2]) in pairs

    low, high = place, place + 1
    while low > max(free, place - _REACH) and not is_sound(low - 1, low - 2):
        low -= 1
    while high < min(place + _REACH + 1, len(tokens) - 1) and not is_sound(high, high):
        high += 1
    text = "".join(tokens[low:high])
    edges = dict(enumerate(accumulate(map(len, tokens[low:high]), initial=0), low))
    inner = set(range(edges[place + 1])).difference(edges.values())
    outer = set(range(edges[place], len(text))).difference(edges.values())
    starts = [(first, edges[first]) for first in range(low, place + 1)]
    starts += [(first, k) for first, a in starts for k in inner if text[a:k] in known]
    ends = [(stop, edges[stop]) for stop in range(place + 1, high + 1)]
    ends += [(stop, k) for stop, b in ends for k in outer if text[k:b] in known]
    for first, a in starts:
        for stop, b in ends:
            if _SHORTEST <= b - a <= _LONGEST:
                yield Stretch(first, stop, text[edges[first] : a], text[a:b], text[b : edges[stop]])
