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

_MOST_AXES = 128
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
    """

    vocabulary: Vocabulary
    encoder: FrozenEncoder
    mean: NDArray[np.float32]
    axes: NDArray[np.float32]

    @classmethod
    def learn(
        cls, vocabulary: Vocabulary, encoder: FrozenEncoder, words: np.ndarray
    ) -> "WordVectors":
        """Find the axes of the standardised vectors of a corpus's words."""
        sample = words[:: 1 + len(words) // _WORDS_AT_ONCE].astype(np.float64)
        mean = sample.sum(axis=0) / max(1, len(sample))
        sample -= mean
        spread = np.sqrt((sample**2).sum(axis=0) / max(1, len(sample)))
        spread = spread.clip(min=0.1 * spread.mean()) if spread.any() else spread + 1
        sample /= spread
        variances, axes = np.linalg.eigh(sample.T @ sample / max(1, len(sample)))
        kept = np.flatnonzero(variances > 1e-6)[::-1][:_MOST_AXES]
        axes = axes[:, kept] / spread[:, None] * _LENGTH / (variances[kept].sum() or 1) ** 0.5
        return cls(vocabulary, encoder, mean.astype(np.float32), axes.astype(np.float32))

    def added_to(self, features: TokenFeatures, words: np.ndarray) -> TokenFeatures:
        """Return a vocabulary's features with the vectors of their tokens."""
        n_tokens, n_axes = len(words), self.axes.shape[1]
        indptr = features.indptr + n_axes * np.arange(n_tokens + 1)
        runs = np.column_stack([np.diff(features.indptr), np.full(n_tokens, n_axes)])
        is_axis = np.tile([False, True], n_tokens).repeat(runs.ravel())
        indices, values = np.empty(len(is_axis), np.int32), np.empty(len(is_axis), np.float32)
        indices[~is_axis] = features.indices
        indices[is_axis] = np.tile(
            np.arange(len(self.vocabulary), len(self), dtype=np.int32), n_tokens
        )
        values[~is_axis] = 1 if features.values is None else features.values
        for first in range(0, n_tokens, _WORDS_AT_ONCE):
            stop = min(n_tokens, first + _WORDS_AT_ONCE)
            # In double precision, so that the rounded product does not depend on the batch.
            vectors = (words[first:stop].astype(np.float64) - self.mean) @ self.axes
            entries = slice(indptr[first], indptr[stop])
            values[entries][is_axis[entries]] = vectors.ravel()
        return replace(features, indptr=indptr, indices=indices, values=values, vocabulary=self)

    def check_state(self) -> None:
        width = self.encoder.network.width
        is_sound = self.axes.ndim == 2 and self.mean.shape == self.axes.shape[:1] == (width,)
        ensure(is_sound, self, "the axes and the encoder")

    def __len__(self) -> int:
        return len(self.vocabulary) + self.axes.shape[1]

    @cached_property
    def digest(self) -> str:
        """See ``FeatureNames``."""
        return hashlib.sha256(self.vocabulary.digest.encode() + self.axes.tobytes()).hexdigest()

    def names(self, columns: np.ndarray | None = None) -> list[str]:
        """See ``FeatureNames``."""
        columns = np.arange(len(self)) if columns is None else np.asarray(columns)
        axes = columns - len(self.vocabulary)
        own = iter(self.vocabulary.names(columns[axes < 0]))
        return [next(own) if axis < 0 else f"vector[{axis}]" for axis in axes.tolist()]
