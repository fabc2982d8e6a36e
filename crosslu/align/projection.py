"""Carrying labels and columns over links."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, unchecked_frame
from crosslu.core.tags import OUTSIDE, Span, Tag, broken_tags, detect_scheme, spell_spans

Links = list[tuple[int, int]]
BRIDGING = (-0.2, -0.6)
"""What a token inside a span costs, beside 1 for a linked one: with no link, or a link elsewhere.

So either kind is bridged but extends no span, and two of the second kind are not bridged.
"""


def project(frame: Frame | Sequence[Tag], links: Iterable[tuple[int, int]], n_tokens: int) -> Frame:
    """Move a frame onto another sentence.

    Each span moves whole, to the run of tokens that its links cover best, so the result is
    valid BIO. A span without links is lost. Labels that are no spans are copied token by token.
    The intent, weight and group stay.

    Parameters
    ----------
    frame : Frame or tags
        The labels of the first sentence.
    links : iterable of (int, int)
        Pairs of a token of that sentence and one of the other.
    n_tokens : int
        The length of the other sentence.

    Returns
    -------
    Frame
        The labels of the other sentence.

    See Also
    --------
    Aligner : Finds the links.

    Examples
    --------
    >>> project(Frame(["B-city", "I-city", "O"]), [(0, 3), (1, 1), (2, 0)], 4).tags
    ('O', 'B-city', 'I-city', 'I-city')
    """
    frame = frame if isinstance(frame, Frame) else Frame(frame)
    scheme = detect_scheme(tag for tag in frame.tags if isinstance(tag, str))
    return project_frame(frame, [(int(i), int(j)) for i, j in links], n_tokens, scheme and "bio")[0]


def project_frame(
    frame: Frame,
    links: Links,
    n_tokens: int,
    scheme: str | None,
    bridging: tuple[float, float] = BRIDGING,
) -> tuple[Frame, list[int]]:
    """Return the moved frame in a scheme, and for each of its spans the one that it came from."""
    sources = _sources_of(links, len(frame.tags), n_tokens)
    if scheme is None:
        return replace(frame, tags=[frame.tags[s[0]] if s else None for s in sources]), []
    placed = _place(frame.spans, sources, bridging)
    tags: list[Tag] = list(spell_spans(placed, n_tokens, scheme))
    if not all(isinstance(tag, str) for tag in frame.tags):
        for token, linked in enumerate(sources):
            if tags[token] == OUTSIDE and not (
                linked and all(isinstance(frame.tags[i], str) for i in linked)
            ):
                tags[token] = None
    return unchecked_frame(tags, frame.intent, frame.weight, frame.group), list(placed.values())


def project_columns(
    columns: Mapping[str, Sequence[str]], links: Links, n_tokens: int
) -> dict[str, list[str]]:
    """Move a column of span tags as spans, and copy any other from each token's first link.

    A token without a link gets "O" if the column has that, and otherwise no value.
    """
    moved = {}
    for name, values in columns.items():
        scheme = None if broken_tags(values) else detect_scheme(values)
        tags = project_frame(Frame(values), links, n_tokens, scheme)[0].tags
        moved[name] = [t if isinstance(t, str) else OUTSIDE * (OUTSIDE in values) for t in tags]
    return moved


def _sources_of(links: Links, n_sources: int, n_tokens: int) -> list[list[int]]:
    sources: list[list[int]] = [[] for _ in range(n_tokens)]
    for i, j in sorted(links):
        if not (0 <= i < n_sources and 0 <= j < n_tokens):
            raise InputError(
                f"Link {i, j} lies outside {n_sources} source and {n_tokens} target tokens."
            )
        sources[j].append(i)
    return sources


def _place(
    spans: list[Span], sources: list[list[int]], bridging: tuple[float, float]
) -> dict[Span, int]:
    """Give each span its best free run of tokens. Those with fewest linked tokens choose first."""
    owner = {i: k for k, span in enumerate(spans) for i in range(span.start, span.end)}
    shares: list[dict[int, float]] = [{} for _ in spans]
    for token, linked in enumerate(sources):
        for i in linked:
            if i in owner:
                shares[owner[i]][token] = shares[owner[i]].get(token, 0) + 1 / len(linked)
    taken, placed = [False] * len(sources), {}
    for k in sorted(range(len(spans)), key=lambda k: len(shares[k])):
        best, score, start = (0.0, 0, 0), 0.0, 0
        for token in range(min(shares[k], default=0), max(shares[k], default=-1) + 1):
            if score <= 0:
                score, start = 0.0, token
            gain = shares[k].get(token, bridging[bool(sources[token])])
            score = 0.0 if taken[token] else score + gain
            if score > best[0]:
                best = score, start, token + 1
        _, start, end = best
        if start < end:
            taken[start:end] = [True] * (end - start)
            placed[Span(spans[k].name, start, end)] = k
    return dict(sorted(placed.items(), key=lambda item: item[0].start))
