"""Where a slot begins and ends in a translation, when neither markers nor links can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from crosslu.align.projection import Links
from crosslu.core.tags import Span

_COHESION, _DOUBT, _WITHIN = 0.75, 2, 0.5


def within_markers(
    spans: Sequence[Span],
    marked: Sequence[Sequence[int]],
    links: Links,
    is_common: Sequence[bool],
    phrasal: Collection[str],
) -> Links:
    """Return links that put each span on its marked tokens, less those that the markers swallowed.

    An engine draws a preposition or an article into a marker. Such a word stands at an end, has no
    link into the span, and either has one elsewhere or ``is_common`` outside markers. The
    ``phrasal`` slots may take in such common words. A span whose marker was lost keeps its links.
    """
    linked, found = {j for _, j in links}, []
    for (name, start, end), tokens in zip(spans, marked, strict=True):
        own = [(i, j) for i, j in links if start <= i < end and (j in tokens or not tokens)]
        agreed = {j for _, j in own}
        firm = [
            j
            for j in tokens
            if j in agreed or not (j in linked or (is_common[j] and name not in phrasal))
        ]
        kept = [j for j in tokens if not agreed or firm[0] <= j <= firm[-1]]
        found += own + [(start, j) for j in kept if j not in agreed]
    taken = {j for _, j in found}
    inside = {i for _, start, end in spans for i in range(start, end)}
    return sorted(found + [(i, j) for i, j in links if i not in inside and j not in taken])


def with_collocations(rows: Sequence[tuple[Sequence[str], Links, Sequence[Span]]]) -> list[Links]:
    """Return the links of each translation, so that no slot ends inside a fixed expression.

    Each row has the translation's tokens, its links, and the spans of its source. A slot takes in a
    word that mostly comes with its last or first one, unless that word is mostly outside slots, as
    a particle is.
    """
    sentences = [tuple(map(str.lower, tokens)) for tokens, _, _ in rows]
    owners: list[defaultdict[int, list[int]]] = [defaultdict(list) for _ in rows]
    for (_, links, spans), own in zip(rows, owners, strict=True):
        inside = {i for _, start, end in spans for i in range(start, end)}
        for i, j in links:
            own[j] += [i] * (i in inside)
    distinct = dict(zip(sentences, owners, strict=True))
    seen = Counter(word for words in distinct for word in words)
    within = Counter(w for words, own in distinct.items() for j, w in enumerate(words) if own[j])
    bound = {
        (step, word, other)
        for pair, n in Counter(pair for words in distinct for pair in pairwise(words)).items()
        for step in (1, -1)
        for word, other in [pair[::step]]
        if n >= _COHESION * (seen[word] + _DOUBT) and within[other] >= _WITHIN * seen[other]
    }
    found = []
    for words, own, (_, links, _) in zip(sentences, owners, rows, strict=True):
        taken = {}
        for step in (1, -1):
            for j, k in pairwise(range(len(words))[::step]):
                if own[j] and not own[k] and (step, words[j], words[k]) in bound:
                    taken[k] = own[k] = own[j]
        kept = [(i, j) for i, j in links if j not in taken]
        found.append(sorted(kept + [(i, j) for j, some in taken.items() for i in some]))
    return found
