"""What a fitted tagger knows of its own confidences, and when that is applied."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.languages import base_language
from crosslu.persist.registry import register
from crosslu.tagger.calibration.scale import Scale

UNSTATED, ANY_LANGUAGE = "", "*"
_FEWEST_OF_A_LANGUAGE = 100
_is_on: ContextVar[bool] = ContextVar("calibrating", default=True)


@contextmanager
def uncalibrated() -> Iterator[None]:
    """In the block, fits learn no calibration, and models give their own probabilities."""
    token = _is_on.set(False)
    try:
        yield
    finally:
        _is_on.reset(token)


def is_calibrating() -> bool:
    """Tell whether this is outside any ``uncalibrated`` block."""
    return _is_on.get()


def languages_of(rows: Any) -> list[str | None]:
    """Return the language of each utterance, or of each row of token features."""
    utterances = getattr(rows, "utterances", rows)
    return [None] * len(rows) if utterances is None else [u.lang for u in utterances]


class HeldOut(NamedTuple):
    """The answer of a model to a row that it has not seen."""

    lang: str | None
    gold: Frame
    best: Hypothesis


@register("Calibration")
@dataclass(frozen=True)
class Calibration:
    """A scale for each language.

    Attributes
    ----------
    scales : dict of str to Scale
        By language. "" is for rows that state none, and "*" for all that are not listed.
    off_topic : str or None
        The intent that is never understood.
    """

    scales: dict[str, Scale]
    off_topic: str | None = None

    @classmethod
    def fit(
        cls, rows: Sequence[HeldOut], growth: float, off_topic: str | None, drifts: bool = True
    ) -> Calibration:
        """Fit each language's scale, as ``Scale.fit`` describes."""
        groups = defaultdict(list)
        for lang, gold, best in rows:
            groups[base_language(lang) if lang else UNSTATED].append((gold, best))
        own = {
            lang: some
            for lang, some in sorted(groups.items())
            if lang and _FEWEST_OF_A_LANGUAGE <= len(some) < len(rows)
        }
        own[ANY_LANGUAGE] = [(gold, best) for _, gold, best in rows]
        return cls({k: Scale.fit(v, growth, off_topic, drifts) for k, v in own.items()}, off_topic)

    def apply(
        self, ranked: list[list[Hypothesis]], langs: Sequence[str | None]
    ) -> list[list[Hypothesis]]:
        """Return each row's hypotheses with calibrated confidences."""
        scales, usual = self.scales, self.scales.get(ANY_LANGUAGE)
        chosen = {k: scales.get(base_language(k) if k else UNSTATED, usual) for k in set(langs)}
        return [
            row if (scale := chosen[lang]) is None else scale.apply(row, self.off_topic)
            for row, lang in zip(ranked, langs, strict=True)
        ]


class Deferred:
    """A calibration that is fitted when it is first used, copied or saved, and becomes that."""

    def __init__(self, fit: Callable[[], Calibration]) -> None:
        self._fit = fit

    @cached_property
    def result(self) -> Calibration:
        """The calibration."""
        return self._fit()

    def apply(
        self, ranked: list[list[Hypothesis]], langs: Sequence[str | None]
    ) -> list[list[Hypothesis]]:
        """Return each row's hypotheses with calibrated confidences."""
        return self.result.apply(ranked, langs)

    def __reduce__(self) -> tuple[Any, ...]:
        return Calibration, (self.result.scales, self.result.off_topic)
