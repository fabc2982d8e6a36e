"""A distribution over intents."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

Pair = tuple[str, float]


class IntentRanking(Sequence[Pair]):
    """``(name, confidence)`` pairs, best first. It is sorted only when it is read.

    Attributes
    ----------
    names : tuple of str
        Shared by all the rankings of one model, so that each costs one row of numbers.
    confidences : (n_intents,) float
        In the order of ``names``.
    strength : float or None
        The best intent's logit before the softmax, if its size means something.
    """

    __slots__ = ("confidences", "names", "strength")

    def __init__(
        self, names: tuple[str, ...], confidences: np.ndarray, strength: float | None = None
    ) -> None:
        self.names, self.confidences, self.strength = names, confidences, strength

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> "IntentRanking":
        """Return any sequence of pairs as a ranking."""
        if isinstance(pairs, IntentRanking):
            return pairs
        return cls(tuple(name for name, _ in pairs), np.array([p for _, p in pairs], np.float64))

    @property
    def best(self) -> Pair:
        """The first pair."""
        number = int(self.confidences.argmax())
        return self.names[number], float(self.confidences[number])

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, key: int) -> Pair: ...
    @overload
    def __getitem__(self, key: slice) -> list[Pair]: ...
    def __getitem__(self, key: int | slice) -> Pair | list[Pair]:
        chosen = (-self.confidences).argsort(kind="stable")[key]
        if not isinstance(key, slice):
            return self.names[chosen], float(self.confidences[chosen])
        names = map(self.names.__getitem__, chosen.tolist())
        return list(zip(names, self.confidences[chosen].tolist(), strict=True))

    def __iter__(self) -> Iterator[Pair]:
        return iter(self[:])

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Sequence) and self[:] == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        return repr(self[:])


def rankings(
    names: Sequence[str], probabilities: np.ndarray, logits: np.ndarray | None = None
) -> list[IntentRanking]:
    """Return a ranking for each row of ``[row, intent]``."""
    shared = tuple(names)
    strengths = (
        [None] * len(probabilities) if logits is None else np.maximum.reduce(logits, 1).tolist()
    )
    return [IntentRanking(shared, *row) for row in zip(probabilities, strengths, strict=True)]
