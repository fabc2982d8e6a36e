"""A text as a model sees it, and the way from there back to the caller's own tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.tags import OUTSIDE, Tag, spell_spans
from crosslu.core.utterance import Utterance
from crosslu.text.atoms import fold
from crosslu.text.decoration import balanced
from crosslu.text.draft import Draft, Place
from crosslu.text.normaliser import normal_form

_INITIALS = regex.compile(r"(?r)(?<!\p{L}\p{M}*)(?:\p{L}\p{M}*\.\s*)+\p{L}\p{M}*")
_FOLLOWING = regex.compile(r"[\s\p{DI}]*+[^\w\s]")
_DOT = regex.compile(r"\p{DI}*+[.．]")
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_CONTINUING = {"B": "I", "S": "E", "U": "L"}


@dataclass(frozen=True)
class Reading:
    """Our tokens of a text, beside those that the caller gave.

    Attributes
    ----------
    utterance : Utterance
        What the model sees.
    text : str
        The caller's.
    places, given : sequence of (int, int)
        Where our tokens, and the caller's, stand in that text.
    clinging : frozenset of str, optional
        Words with the mark that belongs to them, as in ``st.``, although it is no token of ours.
        Without it, no mark was dropped, and none is given back to a value.
    joins_elided : bool
        Whether the corpus labels words with an apostrophe whole. A value then takes in an elided
        word before it, as in ``d'avui``, unless it begins with a capital.
    """

    utterance: Utterance
    text: str
    places: Sequence[Place]
    given: Sequence[Place] = ()
    clinging: frozenset[str] | None = None
    joins_elided: bool = False

    def value(self, start: int, end: int) -> Place:
        """Return where the value of a run of our tokens stands in the text."""
        if self.clinging is None:
            return self.places[start][0], self.places[end - 1][1]
        first, last = self._place(start, end)
        if self.joins_elided and start and self.places[start - 1][1] == first:
            before, word = self.utterance.tokens[start - 1 : start + 1]
            if before[-1] == "'" and before[:-1].isalpha() and not word[0].isupper():
                first = self.places[start - 1][0]
        dot = last == self.places[end - 1][1] and _DOT.match(self.text, last)
        if dot and _INITIALS.match(normal_form(self.text[max(0, last - 32) : last])):
            return first, dot.end()
        return first, last

    def within(self, given: Utterance) -> Reading:
        """Return the reading with places in an utterance's own text, if it was not that one."""
        text, offsets = given.located()
        if text == self.text:
            return self
        starts = [start for start, _ in self.given]
        lasts = [bisect_left(starts, end) - 1 for _, end in self.places]
        places = [(offsets[a][0], offsets[b][1]) for a, b in zip(self.owners, lasts, strict=True)]
        return Reading(self.utterance, text, places)

    @cached_property
    def owners(self) -> list[int]:
        """For each of our tokens, the caller's token in which it begins."""
        ends, last = [end for _, end in self.given], len(self.given) - 1
        return [min(bisect_right(ends, start), last) for start, _ in self.places]

    @cached_property
    def readers(self) -> list[int | None]:
        """For each of the caller's tokens, the first of ours that overlaps it, if any does."""
        ends = [end for _, end in self.places]
        found = ((bisect_right(ends, start), end) for start, end in self.given)
        return [k if k < len(ends) and self.places[k][0] < end else None for k, end in found]

    def onto_ours(self, frame: Frame, scheme: str | None) -> Frame:
        """Move labels from the caller's tokens to ours."""
        owners = self.owners
        spans = [(n, bisect_left(owners, a), bisect_left(owners, b)) for n, a, b in frame.spans]
        tags: list[Tag] = [
            *spell_spans([s for s in spans if s[1] < s[2]], len(owners), scheme or "bio")
        ]
        if scheme is None or not all(isinstance(tag, str) for tag in frame.tags):
            for token, owner in enumerate(owners):
                is_alone = owners[max(0, token - 1) : token + 2].count(owner) == 1
                if is_alone or scheme is None:
                    tags[token] = frame.tags[owner]
                elif not isinstance(frame.tags[owner], str):
                    tags[token] = None
        return Frame(tags, frame.intent, frame.weight, frame.group)

    def onto_given(self, frame: Frame, scheme: str | None) -> tuple[Frame, list[int]]:
        """Move a frame to the caller's tokens, and tell which of its spans found room there.

        A span takes the tokens that it covers at least half of, or else the first that it touches.
        """
        if (before := self._trimmed) is not None:
            outside = (OUTSIDE,) * len(self.given)
            tags = outside[:before] + tuple(frame.tags) + outside[before + len(frame.tags) :]
            return Frame(tags, frame.intent), list(range(len(frame.spans)))
        spans, origins, free = [], [], 0
        for number, (name, start, end) in enumerate(frame.spans):
            left, right = self._place(start, end)
            first = max(free, self.owners[start])
            stop = bisect_left(self.given, (right,))
            if stop - first > 1 and not self._covers(left, right, stop - 1):
                stop -= 1
            if stop - first > 1 and not self._covers(left, right, first):
                first += 1
            if first < stop:
                spans.append((name, first, free := stop))
                origins.append(number)
        return Frame(spell_spans(spans, len(self.given), scheme or "bio"), frame.intent), origins

    def ranked_on_given(self, ranked: list[Hypothesis], scheme: str | None) -> list[Hypothesis]:
        """Move hypotheses to the caller's tokens. Of those that become equal, the first stays."""
        distinct: dict[Frame, Hypothesis] = {}
        for old in ranked:
            frame, origins = self.onto_given(old.frame, scheme)
            values = old.span_translations and tuple(old.span_translations[k] for k in origins)
            confidences = tuple(old.span_confidences[k] for k in origins)
            new = replace(old, frame=frame, span_confidences=confidences, span_translations=values)
            distinct.setdefault(frame, new)
        return list(distinct.values())

    def marginals_on_given(self, marginals: np.ndarray, labels: list[str]) -> np.ndarray:
        """Give each of the caller's tokens the marginals of ours. One that we drop is outside."""
        moved = np.zeros((len(self.given), len(labels)))
        for token, ours in enumerate(self.readers):
            if ours is None:
                moved[token] = np.equal(labels, OUTSIDE) if OUTSIDE in labels else 1 / len(labels)
            elif self.owners[ours] == token:
                moved[token] = marginals[ours]
            else:
                inner = [_CONTINUING.get(label[0], label[0]) + label[1:] for label in labels]
                columns = [labels.index(t) if t in labels else k for k, t in enumerate(inner)]
                np.add.at(moved[token], columns, marginals[ours])
        return moved

    @property
    def _trimmed(self) -> int | None:
        """How many tokens were dropped before ours, if nothing but closing marks was dropped."""
        before = bisect_left(self.given, self.places[0]) if self.places else 0
        if not self.places or self.given[before : before + len(self.places)] != self.places:
            return None
        edges = self.places[0][0], self.places[-1][1]
        rest = self.text[: edges[0]] + self.text[edges[1] :]
        is_bare = not rest.strip("¿¡.?! ") and self._end(len(self.places)) == edges[1]
        return before if is_bare else None

    @cached_property
    def _narrow(self) -> str:
        """The text with ordinary characters for the full-width ones."""
        return self.text if self.text.isascii() else self.text.translate(_NARROW)

    def _place(self, start: int, end: int) -> Place:
        return balanced(self._narrow, self.places[start][0], self._end(end))

    def _end(self, n_tokens: int) -> int:
        """Return where some first tokens end, with a mark that clings to the last."""
        start, end = self.places[n_tokens - 1]
        mark = _FOLLOWING.match(self.text, end)
        if mark and (n_tokens == len(self.places) or mark.end() <= self.places[n_tokens][0]):
            word = fold(normal_form(self.text[start:end] + mark[0][-1]))
            return mark.end() if word in (self.clinging or ()) else end
        return end

    def _covers(self, left: int, right: int, token: int) -> bool:
        """Tell whether a place has half or more of one of the caller's tokens, as it is read."""
        start, end = self.given[token]
        if left <= start and end <= right:
            return True
        part = self.text[max(left, start) : min(right, end)]
        return 2 * len(normal_form(part)) >= len(normal_form(self.text[start:end]))


def located_text(given: Utterance) -> tuple[str, list[Place]]:
    """Return an utterance's own text if its tokens are all of its words, and else them spaced."""
    text, offsets = given.located()
    if given.text is not None:
        found, gaps = (
            [text[a:b] for a, b in offsets],
            pairwise([(0, 0), *offsets, (len(text),) * 2]),
        )
        rest = [text[a:b] if a <= b else "a" for (_, a), (b, _) in gaps]
        if tuple(found) != given.tokens or any(map(str.isalnum, "".join(rest))):
            text, offsets = Utterance(given.tokens).located()
    return text, list(offsets)


def cut_at(ends: set[int], draft: Draft, offsets: list[Place]) -> list[Place]:
    """Cut tokens where some places of the original text have come to lie."""
    parts: list[Place] = []
    for start, end in offsets:
        origins = draft.origins([(k, k + 1) for k in range(start, end)])
        pairs = enumerate(pairwise(origins), start + 1)
        cuts = [k for k, (a, b) in pairs if a != b and (a[1] in ends or b[0] in ends)]
        parts += pairwise([start, *cuts, end])
    return parts
