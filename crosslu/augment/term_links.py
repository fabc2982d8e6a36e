"""Links that a glossary settles, whatever an aligner finds."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, product

from crosslu.align.projection import Links
from crosslu.core.tags import Span
from crosslu.mt.terms import Finder
from crosslu.text.folding import fold_case


def with_terms_linked(
    links: Links, old: Sequence[str], spans: Sequence[Span], new: Sequence[str], finder: Finder
) -> Links:
    """Link each term that is a whole slot to its translation, and both to nothing else.

    A translation that is missing, or stands more than once, is left to the aligner.
    """
    slots = {range(start, end) for _, start, end in spans}
    found = _token_runs(finder, old)
    for term, wanted in found:
        is_once = sum(fold_case(other) == fold_case(wanted) for _, other in found) == 1
        places = _token_runs(Finder([(wanted, wanted)]), new) if term in slots and is_once else []
        if len(places) == 1:
            translation = places[0][0]
            others = [(i, j) for i, j in links if i not in term and j not in translation]
            links = sorted([*others, *product(term, translation)])
    return links


def _token_runs(finder: Finder, tokens: Sequence[str]) -> list[tuple[range, str]]:
    ends = list(accumulate(len(token) + 1 for token in tokens))
    return [
        (range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1), wanted)
        for start, end, wanted in finder.find(" ".join(tokens))
    ]
