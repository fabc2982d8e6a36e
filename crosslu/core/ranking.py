"""A distribution over intents."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, overload

import numpy as np

Pair = tuple[str, float]
_AHEAD = 1 + 1e-9


class IntentRanking(Sequence[Pair]):
    """``(name, confidence)`` pairs, best first. It is sorted only when it is read.

    Attributes
    ----------
    names : tuple of str
        Shared by all the rankings of one model, so that each costs one row of numbers.
    best : (str, float)
        The first pair.
    strength : float or None
        The best intent's logit before the softmax, if its size means something.
    """

    __slots__ = ("_confidences", "best", "names", "strength")

    def __init__(
        self,
        names: tuple[str, ...],
        confidences: np.ndarray,
        strength: float | None = None,
        best: Pair | None = None,
    ) -> None:
        self.names, self._confidences, self.strength = names, confidences, strength
        if best is None and names:
            number = int(confidences.argmax())
            best = names[number], float(confidences[number])
        self.best: Pair = best or ("", 0.0)

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> IntentRanking:
        """Return any sequence of pairs as a ranking."""
        if isinstance(pairs, IntentRanking):
            return pairs
        return cls(tuple(name for name, _ in pairs), np.array([p for _, p in pairs], np.float64))

    @property
    def confidences(self) -> np.ndarray:
        """The probability of each of ``names``."""
        return self._confidences

    def led_with(self, confidence: float) -> IntentRanking:
        """Give the best intent another probability, and the others the rest. It stays first."""
        if confidence <= _AHEAD / 2:
            second = float(_others(self.confidences)[1].max())
            confidence = max(confidence, _AHEAD * second / (1 + second))
        return _Restated(self.names, self.confidences, None, (self.best[0], confidence))

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, key: int) -> Pair: ...
    @overload
    def __getitem__(self, key: slice) -> list[Pair]: ...
    def __getitem__(self, key: int | slice) -> Pair | list[Pair]:
        confidences = self.confidences
        chosen = (-confidences).argsort(kind="stable")[key]
        if not isinstance(key, slice):
            return self.names[chosen], float(confidences[chosen])
        names = map(self.names.__getitem__, chosen.tolist())
        return list(zip(names, confidences[chosen].tolist(), strict=True))

    def __iter__(self) -> Iterator[Pair]:
        return iter(self[:])

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Sequence) and self[:] == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(self[:])


class _Restated(IntentRanking):
    """Holds the old probabilities, since most callers read only the best pair."""

    __slots__ = ()

    @property
    def confidences(self) -> np.ndarray:
        first, shares = _others(self._confidences)
        shares *= 1 - self.best[1]
        shares[first] = self.best[1]
        return shares


def _others(confidences: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the place of the best, and each other's share of all the others."""
    first, shares = int(confidences.argmax()), np.add(confidences, 1e-30, dtype=float)
    shares[first] = 0
    return first, shares / shares.sum()


def rankings(
    names: Sequence[str], probabilities: np.ndarray, logits: np.ndarray | None = None
) -> list[IntentRanking]:
    """Return a ranking for each row of ``[row, intent]``."""
    shared = tuple(names)
    strengths = [None] * len(probabilities) if logits is None else _largest(logits)
    firsts = map(shared.__getitem__, probabilities.argmax(1).tolist())
    bests = zip(firsts, _largest(probabilities), strict=True)
    return list(map(IntentRanking, repeat(shared), probabilities, strengths, bests))


def _largest(rows: np.ndarray) -> list[Any]:
    return np.maximum.reduce(rows, 1).tolist()
