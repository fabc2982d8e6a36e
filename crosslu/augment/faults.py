"""Signs that a translation went wrong."""

from collections.abc import Sequence

import regex

_MARK = regex.compile(r"(?i)<unk>|\[unk\]|[⁇\ufffd]|(?<!\w)[*#@](?=\p{L})")
_LONGEST_UNIT = 6


def has_new_marks(source: str, output: str) -> bool:
    """Tell whether an output has more marks for unknown tokens than its source."""
    found = _MARK.findall(output)
    return bool(found) and len(found) > len(_MARK.findall(source))


def is_loop(source: Sequence[str], output: Sequence[str]) -> bool:
    """Tell whether an output has run on: it repeats itself as its source does not, or is vast."""
    if len(output) > 4 * len(source) + 10:
        return True
    if len(output) - len(set(output)) < 2:
        return False
    repeats = _most_repeats(output)
    return repeats >= 3 and repeats > _most_repeats(source)


def _most_repeats(tokens: Sequence[str]) -> int:
    """Return how often a word or phrase stands in a row, at most."""
    most = 1
    for size in range(1, min(_LONGEST_UNIT, len(tokens) // 2) + 1):
        run = 0
        for token, earlier in zip(tokens[size:], tokens, strict=False):
            run = run + 1 if token == earlier else 0
            most = max(most, 1 + run // size)
    return most
