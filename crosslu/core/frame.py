"""The output of every model."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.parameters import is_listlike
from crosslu.core.ranking import IntentRanking
from crosslu.core.tags import Span, Tag, find_spans

_LONGEST_REMEMBERED = 64
_remembered_spans = lru_cache(maxsize=1 << 12)(find_spans)


@dataclass(frozen=True, slots=True)
class Frame:
    """The labels of one utterance.

    Parameters
    ----------
    tags : sequence
        One per token, kept as a tuple. ``None`` marks an unlabelled token, and a set of tags a
        token that has one of them.
    intent : str, optional
        What the utterance asks for.
    weight : float, default=1.0
        How much the row counts in training, times any ``sample_weight``. Outside equality.
    group : hashable, optional
        Rows of one group stay together in every inner split. Outside equality.

    See Also
    --------
    Utterance : The tokens that a frame labels.

    Examples
    --------
    >>> Frame(["O", "B-city", "I-city"], intent="flight").spans
    [Span(name='city', start=1, end=3)]
    """

    tags: Sequence[Tag]
    intent: str | None = None
    weight: float = field(default=1.0, compare=False)
    group: Hashable = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tags", _checked_tags(self.tags))
        if self.intent is not None and not isinstance(self.intent, str):
            raise InputError(f"an intent must be a string or None, got {self.intent!r:.60}")
        if self.group is not None and not isinstance(self.group, Hashable):
            raise InputError(
                f"a group must be a number, a string or the like, got {self.group!r:.60}"
            )
        if not (isinstance(self.weight, (float, Real)) and 0.0 <= float(self.weight) < math.inf):
            raise InputError(f"a weight must be a finite number from 0 up, got {self.weight!r}")

    @property
    def spans(self) -> list[Span]:
        """The slots as ``(name, start, end)`` in tokens, with ``end`` exclusive."""
        if len(self.tags) > _LONGEST_REMEMBERED:
            return find_spans(self.tags)
        return _remembered_spans(tuple(self.tags)).copy()


@dataclass(frozen=True, slots=True)
class Hypothesis:
    """A predicted frame, and how sure the model is of it.

    Parameters
    ----------
    frame : Frame
        The tags, and the most probable intent.
    probability : float
        Of the whole tag sequence.
    span_confidences : sequence of float
        For each of ``frame.spans``, the probability of that slot with exactly those ends.
    intent_confidence : float or None
        The probability of ``frame.intent``, if there is one.
    span_translations : sequence of str or None, or None
        Each span's value in the model's own language, where the utterance was translated.
    intent_ranking : sequence of (str, float)
        Every intent with its probability, best first. By default, the frame's own alone.
    familiarity : float, default=1.0
        The share of in-scope input that would look stranger to the model than this row does.
    known_share : float, default=0.0
        How much of the row the model knows from training, until it is calibrated.

    See Also
    --------
    nbest : Gives several for each utterance.

    Examples
    --------
    >>> guess = Hypothesis(Frame(["B-city"], "weather"), 0.8, [0.8], 0.9)
    >>> guess.intent_ranking
    (('weather', 0.9),)
    """

    frame: Frame
    probability: float
    span_confidences: Sequence[float]
    intent_confidence: float | None = None
    span_translations: Sequence[str | None] | None = None
    intent_ranking: Sequence[tuple[str, float]] = field(default=(), repr=False)
    familiarity: float = field(default=1.0, repr=False)
    known_share: float = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        if self.frame.intent is not None and not self.intent_ranking:
            confidence = 1.0 if self.intent_confidence is None else self.intent_confidence
            object.__setattr__(self, "intent_ranking", ((self.frame.intent, confidence),))

    def with_intents(self, ranking: Sequence[tuple[str, float]]) -> Hypothesis:
        """Return the same tags with a distribution over intents, which may be empty."""
        intent, confidence = IntentRanking.of(ranking).best if ranking else (None, None)
        frame, values = unchecked_frame(self.frame.tags, intent), self.span_translations
        return Hypothesis(
            frame,
            self.probability,
            self.span_confidences,
            confidence,
            values,
            ranking,
            self.familiarity,
            self.known_share,
        )


def with_known_share(old: Hypothesis, share: float) -> Hypothesis:
    """Return a copy, several times sooner than ``dataclasses.replace`` does."""
    of_tags = old.frame, old.probability, old.span_confidences
    rest = old.intent_confidence, old.span_translations, old.intent_ranking, old.familiarity, share
    return Hypothesis(*of_tags + rest)


def unchecked_frame(
    tags: Sequence[Tag], intent: str | None = None, weight: float = 1.0, group: Hashable = None
) -> Frame:
    """Return a frame of a model's own labels or of another frame's, which need no checks."""
    frame, assign = object.__new__(Frame), object.__setattr__
    assign(frame, "tags", tuple(tags))
    assign(frame, "intent", intent)
    assign(frame, "weight", weight)
    assign(frame, "group", group)
    return frame


def _checked_tags(given: Any) -> tuple[Tag, ...]:
    if not is_listlike(given):
        raise InputError(f"wanted a list with one tag per token, got {given!r:.60}")
    tags = tuple(given)
    try:
        "".join(tags)
    except TypeError:
        return tuple(map(_checked_tag, tags))
    return tags


def _checked_tag(tag: object) -> Tag:
    if tag is None or isinstance(tag, str):
        return tag
    if isinstance(tag, (set, frozenset)) and tag and all(isinstance(t, str) for t in tag):
        return frozenset(tag)
    raise InputError(f"a tag must be a string, a set of strings or None, got {tag!r:.60}")
