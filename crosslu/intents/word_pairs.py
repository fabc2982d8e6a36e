"""The features of a sentence that read words by their places, as integer keys.

A key is ``(kind, word, word)``. Making a name for each would be most of the time of a prediction.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from crosslu.chain.jit import kernel
from crosslu.features.hashing import ABSENT

KINDS = "wsfo"
"""The letters that begin their names: neighbours, a gap, with the first word, an opening word."""

PER_WORD = 5
"""A text has this many keys for each word, and one more. The kind of an unused one is ABSENT."""

_NEIGHBOURS, _GAP, _WITH_FIRST, _OPENING = range(4)
_EDGE = -2  # The empty word before and after a text.


def name_of(key: Sequence[int], words: Mapping[int, str]) -> str:
    """Return a key's name, given the word of each number."""
    kind, first, second = KINDS[key[0]], words.get(key[1], ""), words.get(key[2], "")
    return kind + first if key[0] == _OPENING else f"{kind}{first} {second}"


def split_names(names: Sequence[str]) -> tuple[dict[str, int], np.ndarray, np.ndarray]:
    """Return the places of the names that are no keys, and the others' keys and places.

    The number of a word is the place of its own name, "w" and the word.
    """
    kinds, others, places = {letter: kind for kind, letter in enumerate(KINDS)}, {}, []
    for place, name in enumerate(names):
        if name[0] in kinds and (" " in name or kinds[name[0]] == _OPENING):
            places.append(place)
        else:
            others[name] = place
    number = ({name[1:]: k for name, k in others.items() if name[0] == "w"} | {"": _EDGE}).get
    keys: list[int] = []
    for name in map(names.__getitem__, places):
        first, _, second = name[1:].partition(" ")
        keys += kinds[name[0]], number(first, len(names)), number(second, len(names))
    return others, np.array(keys, np.int32).reshape(-1, 3), np.array(places, np.int32)


@kernel
def fill_keys(words: np.ndarray, offsets: np.ndarray, opening: int, keys: np.ndarray) -> None:
    """Write the keys of some texts, whose words' numbers lie end to end."""
    at = 0
    for row in range(len(offsets) - 1):
        first, stop = offsets[row], offsets[row + 1]
        for t in range(first, stop + 1):
            for k in range(PER_WORD if t < stop else 1):
                kind, a, b = _NEIGHBOURS, _EDGE, words[t] if t < stop else _EDGE
                if k < 3 and t - k > first:
                    kind, a = _GAP if k else _NEIGHBOURS, words[t - k - 1]
                elif k == 3:
                    kind, a = _WITH_FIRST, words[first]
                elif k == 4 and t - first < opening:
                    kind, a, b = _OPENING, b, _EDGE
                elif k:
                    kind = ABSENT
                if kind == ABSENT or a == ABSENT or b == ABSENT:
                    kind = a = b = ABSENT
                keys[at, 0], keys[at, 1], keys[at, 2] = kind, a, b
                at += 1
