"""Tag schemes: how tags spell spans, and which tag may follow which.

A scheme is ``"bio"``, ``"bioes"`` or ``"bilou"``. Labels that spell no spans, such as parts of
speech, have the scheme ``None``.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

Tag = str | frozenset[str] | None
"""A token's label: one tag, a set of possible tags, or ``None`` where it is unknown."""

Scheme = Literal["bio", "bioes", "bilou"]
OUTSIDE = "O"
# The prefixes of the first token, the last token and the only token of a span.
_EDGES = {"bio": tuple("BIB"), "bioes": tuple("BES"), "bilou": tuple("BLU")}


class Span(NamedTuple):
    """A slot's name and its tokens, from ``start`` up to but not including ``end``."""

    name: str
    start: int
    end: int


@lru_cache(maxsize=1 << 14)
def split_tag(tag: Tag) -> tuple[str, str]:
    """Return a tag's prefix and slot name; whatever is in no span gives ``("O", "")``."""
    if isinstance(tag, str) and len(tag) > 2 and tag[1] == "-" and tag[0] in "BIESLU":
        return tag[0], tag[2:]
    return OUTSIDE, ""


def find_spans(tags: Sequence[Tag]) -> list[Span]:
    """Read spans as conlleval does: an ``I-`` tag that continues nothing begins a span."""
    spans, current, start = [], "", 0
    for position, tag in enumerate(tags):
        if not current and tag == OUTSIDE:
            continue
        prefix, name = split_tag(tag)
        if name != current or prefix in "BSU":
            if current:
                spans.append(Span(current, start, position))
            current, start = name, position
        if prefix in "ESLU":
            spans.append(Span(current, start, position + 1))
            current = ""
    if current:
        spans.append(Span(current, start, len(tags)))
    return spans


def spell_spans(
    spans: Iterable[tuple[str, int, int]], n_tokens: int, scheme: str = "bio"
) -> list[str]:
    """Return the tags of spans that do not overlap."""
    first, last, only = _EDGES[scheme]
    tags = [OUTSIDE] * n_tokens
    for name, start, end in spans:
        tags[start:end] = [f"I-{name}"] * (end - start)
        tags[end - 1] = f"{last}-{name}"
        tags[start] = f"{only if end - start == 1 else first}-{name}"
    return tags


def respell(tags: Sequence[Tag], scheme: str) -> Sequence[Tag]:
    """Return the same spans in valid tags. A span next to an unknown label is left as it is."""
    spans = find_spans(tags)
    valid = spell_spans(spans, len(tags), scheme)
    result = list(tags)
    for _, start, end in spans:
        if all(isinstance(tag, str) for tag in tags[max(start - 1, 0) : end + 1]):
            result[start:end] = valid[start:end]
    return result


def detect_scheme(labels: Iterable[str]) -> Scheme | None:
    """Return the scheme that a set of labels is written in."""
    labels = set(labels)
    prefixes = {split_tag(label)[0] for label in labels}
    if not prefixes & {"B", "I"} and (broken_tags(labels) or len(prefixes - {OUTSIDE}) > 1):
        return None
    if prefixes & {"E", "S"}:
        return "bioes"
    return "bilou" if prefixes & {"L", "U"} else "bio"


def broken_tags(labels: Iterable[str]) -> set[str]:
    """Return the labels that no span scheme can read."""
    return {label for label in labels if label != OUTSIDE and not split_tag(label)[1]}


def openers(labels: Iterable[str]) -> set[str]:
    """Return the ``B-`` tag of each ``I-`` tag. Partial labels may show the second alone."""
    return {f"B-{name}" for prefix, name in map(split_tag, labels) if prefix == "I"}


def allowed_transitions(labels: Collection[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return masks of the valid transitions ``[from, to]``, first tags and last tags."""
    scheme = detect_scheme(labels)
    parts = [split_tag(label if scheme else None) for label in labels]
    prefixes = np.array([prefix for prefix, _ in parts])
    names = np.array([name for _, name in parts])
    is_open = np.isin(prefixes, ["B", "I"])
    continues = np.isin(prefixes, ["I", "E", "L"])
    may_end = ~is_open | (scheme == "bio")
    within = np.outer(is_open, continues) & (names[:, None] == names)
    return within | np.outer(may_end, ~continues), ~continues, may_end
