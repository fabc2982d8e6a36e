"""The contract of an augmenter."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from sklearn.base import BaseEstimator

from crosslu.augment.augmentation import Augmentation
from crosslu.core.errors import InputError
from crosslu.core.protocols import Annotations, AnyAugmenter, Texts
from crosslu.persist.state import Saved


class Augmenter(Saved, BaseEstimator, ABC):
    """The base of all that makes new training rows for a ``MultiStyle``.

    A subclass provides ``augment``. One whose rows are in other languages says so in
    ``target_languages``, so that labelled rows in those languages are kept and weighted.

    See Also
    --------
    MultiStyle : Trains on an augmenter's rows.
    RoundTrip, Translate, SpeechNoise : The augmenters of crosslu.

    Examples
    --------
    >>> import crosslu as cl
    >>> class Polite(cl.Augmenter):
    ...     def augment(self, X, y):
    ...         rows = [cl.Utterance([*u.tokens, "please"], u.lang) for u in X]
    ...         frames = [cl.Frame([*f.tags, "O"], f.intent) for f in y]
    ...         return cl.Augmentation(rows, frames, source=range(len(X)))
    >>> model = cl.MultiStyle(cl.JointTagger(), Polite()).fit(["to oslo"], [["O", "B-city"]])
    >>> model.predict(["to oslo please"])[0]
    ['O', 'B-city', 'O']
    """

    @abstractmethod
    def augment(self, X: Texts, y: Annotations) -> Augmentation:
        """Return new rows, each with the number of the row that it came from."""

    def target_languages(self) -> Sequence[str]:
        """Return the languages that it puts rows into."""
        return ()

    def pivot_languages(self) -> Sequence[str]:
        """Return the languages for whose translated input it prepares a model."""
        return ()

    def for_corpus(self, n_rows: int) -> Self:
        """Return the augmenter for a corpus of that size, of which it may get a part."""
        return self


class _Adapted(Augmenter):
    def __init__(self, augmenter: AnyAugmenter) -> None:
        self.augmenter = augmenter

    def augment(self, X: Texts, y: Annotations) -> Augmentation:
        return self.augmenter.augment(X, y)


def as_augmenter(value: object) -> Augmenter:
    """Return an ``Augmenter`` for any object with ``augment``."""
    if isinstance(value, type) or not isinstance(value, AnyAugmenter):
        raise InputError(f"Wanted an augmenter such as RoundTrip(...), got {value!r}.")
    return value if isinstance(value, Augmenter) else _Adapted(value)
