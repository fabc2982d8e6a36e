"""From the tags that a file has to valid BIO."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from crosslu.core.tags import OUTSIDE, Tag, broken_tags, detect_scheme, respell, split_tag
from crosslu.corpora.source import composed

_OUTSIDE = {"o", "nolabel"}
_PREFIXED = re.compile(r"[BIESLUbieslu][-_].", re.DOTALL)


def is_span_tag(tag: str) -> bool:
    """Tell whether a tag is some spelling of ``O``, or of a prefix and a slot name."""
    return tag.lower() in _OUTSIDE or _PREFIXED.match(tag) is not None


def _usual(tag: str) -> str:
    tag = composed(tag.strip())
    if tag.lower() in _OUTSIDE:
        return OUTSIDE
    return f"{tag[0].upper()}-{tag[2:]}" if is_span_tag(tag) else tag


class TagReader:
    """Respells the tags of one corpus, given all its distinct tags.

    Labels that spell no spans, such as parts of speech, stay as they are.

    Attributes
    ----------
    broken : set of str
        The tags that do not fit the corpus's span scheme.
    """

    def __init__(self, tags: Iterable[str]) -> None:
        usual = {tag: _usual(tag) for tag in tags}
        self._sound: set[tuple[Tag, Tag]] = set()  # Neighbours that are known to need no change.
        self._has_spans = detect_scheme(usual.values()) is not None
        self._usual: dict[Tag, Tag] = {tag: usual[tag] for tag in usual if self._has_spans}
        unreadable = broken_tags(usual.values()) if self._has_spans else {""}
        self.broken = {tag for tag in usual if usual[tag] in unreadable}
        names = {split_tag(tag)[1] for tag in usual.values()} - {""}
        for tag in self.broken:
            if tag in names:
                self._usual[tag] = f"I-{tag}"
            elif tag[:1] in ("B", "I") and tag[1:] in names:
                self._usual[tag] = f"{tag[0]}-{tag[1:]}"
            else:
                self._usual[tag] = OUTSIDE

    def valid(self, tags: Sequence[Tag]) -> tuple[Tag, ...]:
        """Return the same spans in valid BIO.

        A broken tag is repaired: ``city`` and ``Bcity`` are read as that slot if the corpus has
        it, and anything else as ``O``.
        """
        pairs = list(pairwise([OUTSIDE, *tags]))
        if self._sound.issuperset(pairs):
            return tuple(tags)
        usual = [self._usual.get(tag, tag) for tag in tags]
        valid = tuple(respell(usual, "bio") if self._has_spans else usual)
        if valid == tuple(tags) and all(isinstance(tag, str) for tag in tags):
            self._sound.update(pairs)
        return valid
