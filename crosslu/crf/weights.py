"""A fitted CRF's numbers, and the token scores that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from crosslu.chain import Chain
from crosslu.core.limits import MAX_LABELS
from crosslu.crf.score_table import ScoreTable
from crosslu.features.token_features import FeatureNames, TokenFeatures
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure
from crosslu.tagger.decoder import Decoder


@register("Weights")
@dataclass(eq=False)
class Weights(Saved):
    """The weights of a CRF.

    Attributes
    ----------
    vocabulary : FeatureNames
    labels : list of str
    state : (n_features, n_labels) float32 CSR array
    transitions : (n_labels, n_labels) float32
    """

    vocabulary: FeatureNames
    labels: list[str]
    state: csr_array
    transitions: np.ndarray

    def __post_init__(self) -> None:
        self.state, self.transitions = (
            m.astype(np.float32) for m in (self.state, self.transitions)
        )
        self.state.eliminate_zeros()

    def check_state(self) -> None:
        n_labels = len(self.labels)
        ensure(0 < n_labels <= MAX_LABELS, self, "the labels and their limit")
        ensure(self.state.shape == (len(self.vocabulary), n_labels), self, "the sizes")
        ensure(self.transitions.shape == (n_labels, n_labels), self, "the labels and transitions")

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("vocabulary", "labels", "state", "transitions")}

    def scores(self, features: TokenFeatures, first: int, stop: int) -> np.ndarray:
        """Return ``[token, label]`` for the tokens from ``first`` to ``stop``."""
        indptr = features.indptr[first : stop + 1]
        return self._table.scores(indptr, features.indices, features.values)

    def decoder(self, constrain: bool, temperature: float) -> Decoder:
        """Return what reads the scores, once they too are divided by ``temperature``."""
        decoders = vars(self).setdefault("_decoders", {})
        if (constrain, temperature) not in decoders:
            chain = Chain(self.transitions / np.float32(temperature))
            decoders[constrain, temperature] = Decoder(self.labels, chain, constrain)
        return decoders[constrain, temperature]

    def renumbered(self, vocabulary: FeatureNames, labels: Sequence[str]) -> Weights:
        """Return the weights for other features and labels, matched by name; new ones get zero."""
        if vocabulary.digest == self.vocabulary.digest:
            state = self.state
        else:
            state = _selection(vocabulary.names(), self.vocabulary.names()) @ self.state
        select = _selection(labels, self.labels)
        transitions = select @ self.transitions @ select.T
        return Weights(vocabulary, list(labels), csr_array(state @ select.T), transitions)

    @cached_property
    def _table(self) -> ScoreTable:
        return ScoreTable(self.state)


def _selection(wanted: Sequence[str], present: Sequence[str]) -> csr_array:
    """Return the matrix that picks each wanted name's row, if it is present."""
    places = {name: place for place, name in enumerate(present)}
    found = np.array([places.get(name, -1) for name in wanted], np.intp)
    rows = (found >= 0).nonzero()[0]
    return csr_array((np.ones(len(rows)), (rows, found[rows])), (len(wanted), len(present)))
