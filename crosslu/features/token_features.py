"""What a feature step hands to a tagger."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.sparse import csr_array

from crosslu.core.utterance import Utterance
from crosslu.text.inputs import Readings


@runtime_checkable
class FeatureNames(Protocol):
    """Says what the columns of token features mean."""

    @property
    def digest(self) -> str:
        """Equal for two vocabularies only if their columns mean the same."""

    def __len__(self) -> int: ...

    def names(self, columns: np.ndarray | None = None) -> list[str]:
        """Return the names of some columns, or of all."""


def pointers_of(lengths: Any) -> np.ndarray:
    """Return where each run of these lengths begins, and where the last one ends."""
    pointers = np.zeros(len(lengths) + 1, np.intp)
    np.cumsum(lengths, out=pointers[1:])
    return pointers


def take_runs(pointers: np.ndarray, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the items of some runs, and the pointers of those runs alone."""
    lengths = pointers[runs + 1] - pointers[runs]
    taken = pointers_of(lengths)
    return np.arange(taken[-1]) + (pointers[runs] - taken[:-1]).repeat(lengths), taken


@dataclass(frozen=True, eq=False, repr=False)
class TokenFeatures:
    """Sparse features of every token, indexed by sentence.

    A feature step makes them, and a ``CRF`` takes them.

    Parameters
    ----------
    indptr, indices, values : arrays
        The parts of the CSR ``matrix``. ``values`` is ``None`` where all are 1.
    offsets : (n_sentences + 1,) int
        The token at which each sentence begins.
    vocabulary : FeatureNames
        Says what the columns mean.
    utterances : sequence of Utterance, optional
        What the features were made from.
    readings : dict, optional
        For the rows whose text was split anew, the way between the two kinds of token. The arrays
        are for the new tokens. ``matrix`` and iterating give the caller's, with the same features.

    See Also
    --------
    WindowFeatures, TemplateFeatures : The feature steps.

    Examples
    --------
    >>> import crosslu as cl
    >>> features = cl.TemplateFeatures("U0:%x[0,0]").fit_transform([["to", "Oslo"]])
    >>> features.matrix.shape, list(features)
    ((2, 2), [[{'U0:to': 1.0}, {'U0:Oslo': 1.0}]])
    """

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray | None
    offsets: np.ndarray
    vocabulary: FeatureNames
    utterances: Sequence[Utterance] | None = None
    readings: Readings = field(default_factory=dict)

    def as_read(self) -> TokenFeatures:
        """Return the features of the model's own tokens, with no way back to the caller's."""
        return replace(self, readings={}) if self.readings else self

    def as_given(self) -> TokenFeatures:
        """Return features for the caller's tokens. One that the model drops has none."""
        if not self.readings:
            return self
        nowhere, rows = (
            len(self.indptr) - 1,
            list(map(list, map(range, self.offsets, self.offsets[1:], strict=False))),
        )
        for row, reading in self.readings.items():
            rows[row] = [nowhere if k is None else rows[row][k] for k in reading.readers]
        tokens = np.array([token for row in rows for token in row], np.intp)
        entries, indptr = take_runs(np.append(self.indptr, self.indptr[-1]), tokens)
        values = None if self.values is None else self.values[entries]
        offsets = pointers_of(list(map(len, rows)))
        return TokenFeatures(
            indptr, self.indices[entries], values, offsets, self.vocabulary, self.utterances
        )

    @property
    def matrix(self) -> csr_array:
        """The features as ``(n_tokens, n_features)``. A repeated entry counts each time."""
        if self.readings:
            return self.as_given().matrix
        values = np.ones(len(self.indices), np.float32) if self.values is None else self.values
        return self.matrix_of(values)

    def matrix_of(self, values: np.ndarray) -> csr_array:
        """Return a matrix with these values at the places of the features."""
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((values, self.indices, indptr), (len(indptr) - 1, len(self.vocabulary)))

    @property
    def nbytes(self) -> int:
        """The size of the arrays."""
        return sum(part.nbytes for part in vars(self).values() if isinstance(part, np.ndarray))

    @property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each sentence."""
        lengths = self.offsets[1:] - self.offsets[:-1]
        for row, reading in self.readings.items():
            lengths[row] = len(reading.given)
        return lengths

    @property
    def shape(self) -> tuple[int]:
        """``(n_sentences,)``."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, key: Any) -> TokenFeatures:
        """Select sentences as a 1-D array would. One number gives one sentence."""
        rows = np.atleast_1d(np.arange(len(self))[key])
        tokens, offsets = take_runs(self.offsets, rows)
        indptr = pointers_of(self.indptr[tokens + 1] - self.indptr[tokens])
        bounds = self.indptr[self.offsets[[rows, rows + 1]]].T.tolist()

        def take(entries: np.ndarray) -> np.ndarray:
            return np.concatenate([entries[:0], *(entries[first:stop] for first, stop in bounds)])

        values = None if self.values is None else take(self.values)
        utterances = self.utterances and [self.utterances[row] for row in rows]
        readings = {
            k: self.readings[row] for k, row in enumerate(rows.tolist()) if row in self.readings
        }
        return TokenFeatures(
            indptr, take(self.indices), values, offsets, self.vocabulary, utterances, readings
        )

    def __iter__(self) -> Iterator[list[dict[str, float]]]:
        """Give each sentence as CRFsuite takes it: one dict of names and values per token."""
        return self.as_given().as_dicts(self.vocabulary.names())

    def as_dicts(self, names: Sequence[str]) -> Iterator[list[dict[str, float]]]:
        """Iterate over the model's own tokens, with these names for the columns."""
        for first, stop in zip(self.offsets[:-1], self.offsets[1:], strict=True):
            sentence = []
            for token in range(first, stop):
                entries = slice(self.indptr[token], self.indptr[token + 1])
                columns = self.indices[entries].tolist()
                features: dict[str, float] = {}
                values = (
                    [1.0] * len(columns) if self.values is None else self.values[entries].tolist()
                )
                for column, value in zip(columns, values, strict=True):
                    features[names[column]] = features.get(names[column], 0.0) + value
                sentence.append(features)
            yield sentence

    def __repr__(self) -> str:
        return (
            f"<TokenFeatures: {len(self):,} sentences, {self.offsets[-1]:,} tokens, "
            f"{len(self.vocabulary):,} features>"
        )
