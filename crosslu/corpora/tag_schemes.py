"""From the tags that a file has to valid BIO."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from crosslu.core.tags import OUTSIDE, Tag, broken_tags, detect_scheme, respell, split_tag
from crosslu.corpora.source import composed

_OUTSIDE = {"o", "nolabel"}
_OTHER_OUTSIDE = {"other", "outside", "none", "null", "0", "_", "-"}
_PREFIXED = re.compile(r"[BIESLUbieslu][-_].|[MW]-.", re.DOTALL)
_SUFFIXED = re.compile(r".+[-_][BIESLUM]")
_SEVERAL = re.compile(r"[ ,](?:O\b|[BIES]-)|^O[ ,]")
_PREFIXES = {"M": "I", "W": "S"}  # Of BMES and BMEWO.
_UNNAMED = "slot"


def is_span_tag(tag: str) -> bool:
    """Tell whether a tag is some spelling of ``O``, or of a prefix and a slot name."""
    return tag.lower() in _OUTSIDE or _PREFIXED.match(tag) is not None


def _usual(tag: str) -> str:
    tag = composed(tag.strip())
    if tag.lower() in _OUTSIDE:
        return OUTSIDE
    prefix = tag[:1].upper()
    return f"{_PREFIXES.get(prefix, prefix)}-{tag[2:]}" if is_span_tag(tag) else tag


def _respelling(
    tags: Mapping[str, str], scheme: str, count: Callable[[], Counter[Tag]]
) -> dict[str, str]:
    """Return the usual spelling of each tag, or its name as it is if the tags spell no spans."""
    usual = {tag: _usual(name) for tag, name in tags.items()}
    if scheme == "plain":
        return dict(tags)
    if scheme == "auto" and detect_scheme(usual.values()):
        return usual
    names = {tag: composed(name.strip()) for tag, name in tags.items() if usual[tag] != OUTSIDE}
    outside = dict.fromkeys(tags.keys() - names.keys(), OUTSIDE)
    if scheme == "auto" and outside and {*names.values()} <= {*"BIESLUM"}:
        return outside | {tag: _usual(f"{name}-{_UNNAMED}") for tag, name in names.items()}
    suffixed = {t: _usual(f"{n[-1]}-{n[:-2]}") for t, n in names.items() if _SUFFIXED.fullmatch(n)}
    if scheme == "auto" and 2 * len(suffixed) > len(names) and detect_scheme(suffixed.values()):
        return usual | suffixed
    counts = count()
    commonest = max(tags, key=counts.__getitem__, default="")
    if not outside and names.get(commonest, "").lower() in _OTHER_OUTSIDE:
        outside[commonest] = OUTSIDE
    # Among many parts of speech, a rare O may be one of them.
    is_common = len(tags) < 10 or 5 * sum(counts[tag] for tag in outside) > counts.total()
    if scheme == "io" or (outside and is_common):
        return {tag: f"I-{name}" if name else "" for tag, name in names.items()} | outside
    return dict(tags)


class TagReader:
    """Respells the tags of one corpus.

    Labels that spell no spans, such as parts of speech, stay as they are.

    Parameters
    ----------
    tags : mapping of str to str
        Each distinct tag as it is written, and its name, which differs if it is a number.
    scheme : {"auto", "io", "plain"}
    count : callable
        Returns how often each tag occurs.

    Attributes
    ----------
    broken : set of str
        The tags that do not fit the corpus's span scheme.
    """

    def __init__(
        self, tags: Mapping[str, str], scheme: str, count: Callable[[], Counter[Tag]]
    ) -> None:
        usual = _respelling(tags, scheme, count)
        self._sound: set[tuple[Tag, Tag]] = set()  # Neighbours that are known to need no change.
        self._has_spans = scheme != "plain" and detect_scheme(usual.values()) is not None
        self._usual: dict[Tag, Tag] = {tag: usual[tag] for tag in usual}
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
        if self._sound.issuperset(pairwise((OUTSIDE, *tags))):
            return tuple(tags)
        usual = [self._usual.get(tag, tag) for tag in tags]
        valid = tuple(respell(usual, "bio") if self._has_spans else usual)
        if valid == tuple(tags) and all(isinstance(tag, str) for tag in tags):
            self._sound.update(pairwise((OUTSIDE, *tags)))
        return valid


def are_tags(cells: Sequence[str]) -> bool:
    """Tell whether a column holds one tag of some span scheme in each cell."""
    counts = Counter(cells)
    single = {cell: n for cell, n in counts.items() if not _SEVERAL.search(cell)}
    outside = sum(n for cell, n in single.items() if cell.lower() in _OUTSIDE)
    tagged = sum(n for cell, n in single.items() if is_span_tag(cell) or _SUFFIXED.fullmatch(cell))
    is_io = 5 * outside >= len(cells) > 0 and len(single) == len(counts)
    return 2 * tagged > len(cells) or is_io
