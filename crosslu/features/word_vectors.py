"""A frozen encoder's word vectors, as further features of each token."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from crosslu.features.token_features import TokenFeatures
from crosslu.features.vocabulary import Vocabulary
from crosslu.hub.frozen import FrozenEncoder
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure

_MOST_AXES, _FEWEST_AXES = 128, 32
_AFFORDABLE = 8_000_000  # Words times axes. A large corpus gains little from the later axes.
_LENGTH = 3.0  # Of a usual vector, where the word's own feature has 2.
_WORDS_AT_ONCE = 1 << 14


@register("WordVectors")
@dataclass(eq=False)
class WordVectors(Saved):
    """The columns of a vocabulary, and after them the principal axes of the words' vectors.

    Attributes
    ----------
    vocabulary : Vocabulary
    encoder : FrozenEncoder
    mean : (width,) float32
    axes : (width, n_axes) float32
    neighbour_value : float
        A token also gets the first half of the axes of each neighbour, times this.
    """

    vocabulary: Vocabulary
    encoder: FrozenEncoder
    mean: NDArray[np.float32]
    axes: NDArray[np.float32]
    neighbour_value: float = 0.7

    @classmethod
    def learn(
        cls, vocabulary: Vocabulary, encoder: FrozenEncoder, words: np.ndarray
    ) -> WordVectors:
        """Find the axes of the standardised vectors of a corpus's words."""
        sample = words[:: 1 + len(words) // _WORDS_AT_ONCE].astype(np.float64)
        mean = sample.sum(axis=0) / max(1, len(sample))
        sample -= mean
        spread = np.sqrt((sample**2).sum(axis=0) / max(1, len(sample)))
        spread = spread.clip(min=0.1 * spread.mean()) if spread.any() else spread + 1
        sample /= spread
        variances, axes = np.linalg.eigh(sample.T @ sample / max(1, len(sample)))
        n_axes = min(_MOST_AXES, max(_FEWEST_AXES, _AFFORDABLE // max(1, len(words))))
        kept = np.flatnonzero(variances > 1e-6)[::-1][:n_axes]
        axes = axes[:, kept] / spread[:, None] * _LENGTH / (variances[kept].sum() or 1) ** 0.5
        return cls(vocabulary, encoder, mean.astype(np.float32), axes.astype(np.float32))

    def added_to(self, features: TokenFeatures, words: np.ndarray) -> TokenFeatures:
        """Return a vocabulary's features with the vectors of their tokens."""
        vectors = self._in_context(words, features.offsets)
        n_tokens, width = vectors.shape
        runs = np.column_stack([np.diff(features.indptr), np.full(n_tokens, width)])
        is_axis = np.tile([False, True], n_tokens).repeat(runs.ravel())
        columns = np.arange(len(self.vocabulary), len(self), dtype=np.int32)
        indices, values = np.empty(len(is_axis), np.int32), np.empty(len(is_axis), np.float32)
        indices[~is_axis], indices[is_axis] = features.indices, np.tile(columns, n_tokens)
        values[~is_axis] = 1 if features.values is None else features.values
        values[is_axis] = vectors.ravel()
        indptr = features.indptr + width * np.arange(n_tokens + 1)
        return replace(features, indptr=indptr, indices=indices, values=values, vocabulary=self)

    def _in_context(self, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        own = np.empty((len(words), self.axes.shape[1]), np.float32)
        for first in range(0, len(words), _WORDS_AT_ONCE):
            some = slice(first, first + _WORDS_AT_ONCE)
            # In double precision, so that the rounded product does not depend on the batch.
            own[some] = (words[some].astype(np.float64) - self.mean) @ self.axes
        shown = self.neighbour_value * own[:, : own.shape[1] // 2]
        before, after = np.roll(shown, 1, axis=0), np.roll(shown, -1, axis=0)
        has_words = offsets[1:] > offsets[:-1]
        before[offsets[:-1][has_words]] = after[offsets[1:][has_words] - 1] = 0
        return np.hstack([own, before, after])

    @cached_property
    def _names(self) -> list[str]:
        sizes = {0: self.axes.shape[1]} | dict.fromkeys([-1, 1], self.axes.shape[1] // 2)
        return [f"vector[{shift}]:{k}" for shift, size in sizes.items() for k in range(size)]

    def check_state(self) -> None:
        width = self.encoder.network.width
        is_sound = self.axes.ndim == 2 and self.mean.shape == self.axes.shape[:1] == (width,)
        ensure(is_sound, self, "the axes and the encoder")

    def __len__(self) -> int:
        return len(self.vocabulary) + len(self._names)

    @cached_property
    def digest(self) -> str:
        """See ``FeatureNames``."""
        return hashlib.sha256(self.vocabulary.digest.encode() + self.axes.tobytes()).hexdigest()

    def names(self, columns: np.ndarray | None = None) -> list[str]:
        """See ``FeatureNames``."""
        columns = np.arange(len(self)) if columns is None else np.asarray(columns)
        axes = columns - len(self.vocabulary)
        own = iter(self.vocabulary.names(columns[axes < 0]))
        return [next(own) if axis < 0 else self._names[axis] for axis in axes.tolist()]
