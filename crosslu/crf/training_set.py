"""Labelled token features, as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from crosslu.chain.jit import kernel
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.tag_numbers import number_tags
from crosslu.features.hashing import mix
from crosslu.features.token_features import TokenFeatures, take_runs


@dataclass(frozen=True)
class TrainingSet:
    """Rows with a positive weight, at least one token and at least one label.

    Attributes
    ----------
    features : TokenFeatures
        May hold further rows.
    rows : (n_rows,) int
        The rows of ``features`` that count.
    weights : (len(features),) float
    labels, targets, candidates
        The parts of ``Targets``.
    """

    features: TokenFeatures
    rows: np.ndarray
    weights: np.ndarray
    labels: list[str]
    targets: np.ndarray
    candidates: np.ndarray

    @classmethod
    def build(
        cls, features: TokenFeatures, frames: Sequence[Frame], scheme: str | None
    ) -> TrainingSet:
        """Number the labels. With a ``scheme``, tags are first made valid in it."""
        nothing = {None}
        counts = [bool(f.weight) and not nothing.issuperset(f.tags) for f in frames]
        tags = [
            f.tags if ok else (None,) * len(f.tags) for f, ok in zip(frames, counts, strict=True)
        ]
        labels, targets, candidates = number_tags(tags, scheme)
        if not labels:
            raise InputError("No token has a label: give at least one row with tags and a weight.")
        weights = np.array([frame.weight for frame in frames], np.float64)
        return cls(features, np.flatnonzero(counts), weights, labels, targets, candidates)

    def without_repeats(self) -> TrainingSet:
        """Return the same objective in fewer rows: the first of equal rows takes their weights."""
        codes = row_hashes(self.features, self.targets)[self.rows]
        _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
        weights = np.zeros_like(self.weights)
        weights[self.rows[firsts]] = np.bincount(kinds, self.weights[self.rows])
        return replace(self, rows=np.sort(self.rows[firsts]), weights=weights)

    def label_matrix(self) -> tuple[csr_array, csr_array]:
        """Return ``[token, label]``: 1 for each known candidate, and that times the row's weight.

        Tokens that are unlabelled, or in rows that do not count, have no entries.
        """
        tokens, _ = take_runs(self.features.offsets, self.rows)
        targets = np.full(len(self.targets), len(self.labels))
        targets[tokens] = self.targets[tokens]
        known = self.candidates.astype(np.float32)
        known[len(self.labels)] = 0
        plain = csr_array(known)[targets]
        weights = self.weights.repeat(self.features.lengths).repeat(np.diff(plain.indptr))
        return plain, csr_array((weights, plain.indices, plain.indptr), plain.shape)


def value_bits(features: TokenFeatures) -> np.ndarray:
    """Return the features' values as integers to hash; empty where all are 1."""
    return np.zeros(0, np.int32) if features.values is None else features.values.view(np.int32)


def row_hashes(features: TokenFeatures, targets: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row's features and targets."""
    parts = features.offsets, features.indptr, features.indices, value_bits(features)
    return _row_hashes(*parts, targets)


@kernel
def _row_hashes(
    offsets: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    bits: np.ndarray,
    targets: np.ndarray,
) -> np.ndarray:
    codes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(codes)):
        code = np.uint64(0)
        for token in range(offsets[row], offsets[row + 1]):
            for entry in range(indptr[token], indptr[token + 1]):
                code += mix(mix(np.uint64(0), indices[entry]), bits[entry] if len(bits) else 0)
            code = mix(code, targets[token])
        codes[row] = code
    return codes
