"""Which weights a CRF has, and where each lies in the optimiser's vector."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crosslu.chain.jit import kernel
from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_WEIGHTS
from crosslu.core.tags import split_tag
from crosslu.crf.training_set import TrainingSet, value_bits
from crosslu.crf.weights import Weights
from crosslu.features.hashing import mix
from crosslu.features.token_features import pointers_of, take_runs


@dataclass(frozen=True)
class Parameters:
    """The vector holds the state weights, feature by feature, and then the transitions.

    Features that occur on exactly the same tokens have equal weights at the optimum. The first of
    such twins stands for all of them, and its entries in the vector are their sums.

    Attributes
    ----------
    pointers : (n_features + 1,) int
        Where each feature's weights begin. A later twin has none.
    labels : (n_state_weights,) int
    leaders : (n_features,) int
        Each feature's first twin.
    shares : (n_weights,) float32
        One over the number of twins.
    sources, targets : (n_transition_weights,) int
        Ordered by target.
    """

    pointers: np.ndarray
    labels: np.ndarray
    leaders: np.ndarray
    shares: np.ndarray
    sources: np.ndarray
    targets: np.ndarray

    @classmethod
    def choose(
        cls,
        data: TrainingSet,
        min_freq: float | None,
        all_states: bool,
        all_transitions: bool,
        whole_slots: bool = False,
    ) -> Parameters:
        """Give a weight to what occurs in the data, or to everything, as CRFsuite does.

        With ``whole_slots``, a feature of one tag gets a weight for each tag of that slot.
        """
        features, n_labels = data.features, len(data.labels)
        parts = features.offsets, features.indptr, features.indices, value_bits(features)
        codes = _column_hashes(data.rows, *parts, len(features.vocabulary))
        _, firsts, kinds, sizes = np.unique(codes, True, True, True)
        leading = np.sort(firsts[codes[firsts] != 0])
        if all_states and len(leading) * n_labels > MAX_WEIGHTS:
            raise InputError(
                f"all_possible_states would give {len(leading) * n_labels:,} weights, and the "
                f"limit is {MAX_WEIGHTS:,}: turn it off, or use fewer features."
            )
        labelled, weighted = data.label_matrix()
        if all_states:
            pairs = csr_array(np.ones((len(leading), n_labels), bool))
        else:
            occurs = features.matrix_of(np.ones(len(features.indices), bool))
            pairs = (labelled.T.tocsr().astype(bool) @ occurs).T.tocsr()[leading]
        continues = np.ones(labelled.shape[0], bool)
        continues[features.offsets[:-1][features.lengths > 0]] = False
        later = continues.nonzero()[0]
        moves = (weighted[later - 1].T @ labelled[later]).toarray()
        has_move = (moves > 0) | all_transitions
        rows, labels = pairs.nonzero()
        if min_freq is not None:
            sums = (weighted.T.tocsr() @ features.matrix).T.tocsr()[leading]
            kept = entries(sums, rows, labels) >= min_freq
            rows, labels, has_move = rows[kept], labels[kept], has_move & (moves >= min_freq)
        if whole_slots:
            slots = _slots_of(data.labels)
            pairs = csr_array((np.ones(len(rows), bool), (rows, labels)), pairs.shape)
            rows, labels = (pairs @ csr_array(slots[:, None] == slots)).sorted_indices().nonzero()
        targets, sources = has_move.T.nonzero()
        shares = np.concatenate([1 / sizes[kinds[leading[rows]]], np.ones(len(sources))])
        pointers = pointers_of(np.bincount(leading[rows], minlength=len(codes)))
        return cls(pointers, labels, firsts[kinds], shares.astype(np.float32), sources, targets)

    def __len__(self) -> int:
        return len(self.shares)

    @property
    def owners(self) -> np.ndarray:
        """The feature of each state weight."""
        return np.arange(len(self.leaders)).repeat(np.diff(self.pointers))

    def slot_groups(self, labels: list[str]) -> np.ndarray:
        """Number the weights alike where they are of one feature and one slot."""
        keys = self.owners * len(labels) + _slots_of(labels)[self.labels]
        return np.unique(np.append(keys, -1 - np.arange(len(self.sources))), return_inverse=True)[1]

    def transitions(self, vector: np.ndarray, n_labels: int) -> np.ndarray:
        """Return the transition scores that a vector holds."""
        transitions = np.zeros((n_labels, n_labels), np.float32)
        transitions[self.sources, self.targets] = vector[len(self.labels) :]
        return transitions

    def to_weights(self, vector: np.ndarray, data: TrainingSet) -> Weights:
        """Return the model that a vector describes."""
        places, pointers = take_runs(self.pointers, self.leaders)
        shape = len(self.leaders), len(data.labels)
        state = csr_array(((vector * self.shares)[places], self.labels[places], pointers), shape)
        transitions = self.transitions(vector, len(data.labels))
        return Weights(data.features.vocabulary, data.labels, state, transitions)

    def to_vector(self, weights: Weights, data: TrainingSet) -> np.ndarray:
        """Return the vector nearest to a model, which may have other features and labels."""
        weights = weights.renumbered(data.features.vocabulary, data.labels)
        old = weights.state.tocoo()
        summed = csr_array((old.data, (self.leaders[old.row], old.col)), old.shape)
        state = entries(summed, self.owners, self.labels)
        return np.concatenate([state, weights.transitions[self.sources, self.targets]])


def _slots_of(labels: list[str]) -> np.ndarray:
    """Number the tags by their slots. Any other label is alone."""
    names = [f"-{name}" if (name := split_tag(label)[1]) else f" {label}" for label in labels]
    return np.unique(names, return_inverse=True)[1]


def entries(matrix: csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return ``matrix[rows, columns]`` as a plain array, also for no entries at all."""
    return matrix[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)


@kernel
def _column_hashes(
    rows: np.ndarray,
    offsets: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    bits: np.ndarray,
    n_features: int,
) -> np.ndarray:
    """Hash where and with which values each feature occurs; 0 if it does not."""
    codes = np.zeros(n_features, np.uint64)
    for row in rows:
        for token in range(offsets[row], offsets[row + 1]):
            code = mix(np.uint64(0), token)
            for entry in range(indptr[token], indptr[token + 1]):
                codes[indices[entry]] += mix(code, bits[entry] if len(bits) else 0)
    return codes
