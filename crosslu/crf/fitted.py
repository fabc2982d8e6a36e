"""What a fitted feature CRF can do, however it was fitted."""

from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from crosslu.align.projection import project_frame
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.validation import as_frames
from crosslu.crf.drop_in import Tagger, TagLists
from crosslu.crf.weights import Weights
from crosslu.features.dicts import DictVocabulary
from crosslu.features.token_features import TokenFeatures
from crosslu.persist.state import ensure
from crosslu.tagger.base import BaseTagger
from crosslu.tagger.decoder import Decoder
from crosslu.tagger.estimator import object_array
from crosslu.text.inputs import Readings, split_as_labelled

_CHUNK_CELLS = 1 << 18  # Tokens times labels decoded at once, to stay in the cache.


class FittedCRF(BaseTagger):
    """Prediction and inspection.

    Attributes
    ----------
    weights_ : Weights
    temperature_ : float
        Divides the scores before they become probabilities, to undo a margin's overconfidence.
    """

    constrain: bool
    weights_: Weights
    temperature_: float

    def predict(self, X: Any, allowed: Any = None) -> np.ndarray:
        """Return a 1-D object array: tag lists if fitted on tag lists, else frames.

        ``allowed`` has a list for each row, with each token's tag, set of tags, or ``None``.
        """
        tags = self._tags(X, allowed)
        if self.returns_frames_:
            return object_array(list(map(Frame, tags)))
        return object_array(tags).view(TagLists)

    def predict_proba(self, X: Any, allowed: Any = None) -> np.ndarray:
        """Return one ``(n_tokens, n_labels)`` array of marginals per row, as in ``classes_``."""
        return object_array(
            self._marginals_back(self._each_row(X, allowed, Decoder.marginals), _readings(X))
        )

    def predict_single(self, xseq: Any) -> list[str]:
        """Return the tags of one sentence."""
        return self._tags(_single(xseq), None)[0]

    def predict_marginals(self, X: Any) -> np.ndarray:
        """Return for each row a list of dicts, from label to probability."""
        rows, labels = self.predict_proba(X), self.classes_
        return object_array([[dict(zip(labels, p, strict=True)) for p in r.tolist()] for r in rows])

    def predict_marginals_single(self, xseq: Any) -> list[dict[str, float]]:
        """Return ``predict_marginals`` of one sentence."""
        return self.predict_marginals(_single(xseq))[0]

    def top_features(self, n: int = 10) -> dict[str, list[tuple[str, float]]]:
        """Return for each label its ``n`` largest positive weights, with their features' names."""
        state, top = self._weights.state.tocsc(), {}
        for number, label in enumerate(self.classes_):
            entries = slice(state.indptr[number], state.indptr[number + 1])
            values = state.data[entries]
            best = np.argsort(-values, kind="stable")[: min(n, (values > 0).sum())]
            names = self.weights_.vocabulary.names(state.indices[entries][best])
            top[label] = list(zip(names, values[best].tolist(), strict=True))
        return top

    @property
    def classes_(self) -> list[str]:
        """The labels."""
        return list(self._weights.labels)

    @property
    def state_features_(self) -> dict[tuple[str, str], float]:
        """The weights that are not zero, by feature name and label."""
        state, labels = self._weights.state.tocoo(), self.classes_
        pairs = zip(self.weights_.vocabulary.names(state.row), state.col.tolist(), strict=True)
        return dict(zip([(n, labels[k]) for n, k in pairs], state.data.tolist(), strict=True))

    @property
    def transition_features_(self) -> dict[tuple[str, str], float]:
        """The weights that are not zero, by first and second label."""
        matrix, labels = self._weights.transitions, self.classes_
        return {(labels[i], labels[j]): float(matrix[i, j]) for i, j in np.argwhere(matrix)}

    @property
    def attributes_(self) -> list[str]:
        """The names of the features that have a weight."""
        return self._weights.vocabulary.names(np.flatnonzero(np.diff(self.weights_.state.indptr)))

    @property
    def num_attributes_(self) -> int:
        """How many features have a weight."""
        return int(np.count_nonzero(np.diff(self._weights.state.indptr)))

    @property
    def size_(self) -> int:
        """The bytes that the weights take."""
        state = self._weights.state
        return sum(a.nbytes for a in (state.data, state.indices, self.weights_.transitions))

    @property
    def tagger_(self) -> Tagger:
        """Has ``labels()`` and ``tag(xseq)``, as sklearn-crfsuite's does."""
        return Tagger(self.classes_.copy, self.predict_single)

    @property
    def _weights(self) -> Weights:
        self._check_fitted()
        return self.weights_

    def tag(self, utterances: Any) -> list[Frame]:
        return list(map(Frame, self._tags(utterances, None)))

    def _predict_like(self, X: Any, gold: list[Frame]) -> list[Frame]:
        """A Pipeline has split any strings without seeing that ``y`` labels their spaced words."""
        frames, utterances = self.tag(X), getattr(X, "utterances", None) or ()
        for row, (ours, wanted) in enumerate(zip(utterances, gold, strict=False)):
            if len(ours) == len(frames[row].tags) != len(wanted.tags) and ours.text is not None:
                theirs = split_as_labelled([ours.text], [wanted])[0]
                starts = [start for start, _ in theirs.located()[1]]
                links = [(i, bisect(starts, a) - 1) for i, (a, _) in enumerate(ours.located()[1])]
                if len(theirs) == len(wanted.tags):
                    frames[row] = project_frame(frames[row], links, len(theirs), self.scheme_)[0]
        return frames

    def predicts_intents(self, frames: list[Frame]) -> bool:
        return False

    def check_state(self) -> None:
        ensure(self.temperature_ > 0, self, "the temperature and its limit")

    def hypotheses(self, X: Any, n: int = 1) -> list[list[Hypothesis]]:
        """Return the ``n`` best frames of each row with their confidences, best first."""
        check_number("n", n, 1, whole=True)
        self._check_fitted()
        X = self._features(X)
        ranked = self._each_row(X, None, lambda d, s, o, rows: d.hypotheses(s, o, n, rows))
        return self._ranked_back(self._stated(ranked, X), _readings(X))

    def _known_shares(self, rows: TokenFeatures) -> list[float]:
        """The log of a token's mean number of features with a weight moves as that share does."""
        starts = self.weights_.state.indptr
        totals = np.append(0, (starts[rows.indices + 1] > starts[rows.indices]).cumsum())
        counts = np.diff(totals[rows.indptr[rows.offsets]])
        return np.log1p(counts / np.diff(rows.offsets).clip(min=1)).tolist()

    def _tags(self, X: Any, allowed: Any) -> list[list[Any]]:
        tags = self._each_row(X, allowed, Decoder.tags)
        for row, reading in _readings(X).items():
            tags[row] = list(reading.onto_given(Frame(tags[row]), self.scheme_)[0].tags)
        return tags

    def _each_row(self, X: Any, allowed: Any, read: Callable[..., list[Any]]) -> list[Any]:
        weights, features = self._weights, self._features(X)
        decoder = weights.decoder(bool(self.constrain), self.temperature_)
        limits = None if allowed is None else _read_allowed(allowed, features, decoder)
        results: list[Any] = []
        for first, stop in _chunks(features.offsets, _CHUNK_CELLS // len(weights.labels)):
            offsets = features.offsets[first : stop + 1]
            scores = weights.scores(features, offsets[0], offsets[-1])
            if self.temperature_ != 1:
                scores /= self.temperature_
            if limits is not None:
                scores[limits[0][limits[1][offsets[0] : offsets[-1]]]] = -np.inf
            results += read(decoder, scores, offsets - offsets[0], range(first, stop))
        return results

    def _features(self, X: Any) -> TokenFeatures:
        vocabulary = self.weights_.vocabulary
        if isinstance(X, TokenFeatures) and (
            X.vocabulary is vocabulary or X.vocabulary.digest == vocabulary.digest
        ):
            return X
        if not isinstance(vocabulary, DictVocabulary):
            raise InputError(
                "X must come from the fitted feature step that this CRF was trained with: call "
                "the Pipeline that holds both, or that step's transform (not fit_transform)."
            )
        return replace(vocabulary.extract(_as_read(X)), readings=_readings(X))


def _readings(X: Any) -> Readings:
    return X.readings if isinstance(X, TokenFeatures) else {}


def _as_read(X: Any) -> Any:
    return X.as_read() if isinstance(X, TokenFeatures) else X


def _single(xseq: Any) -> Any:
    return xseq if isinstance(xseq, TokenFeatures) and len(xseq) == 1 else [xseq]


def _chunks(offsets: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Cut the rows into runs of about ``size`` tokens."""
    first, n_rows = 0, len(offsets) - 1
    while first < n_rows:
        stop = min(int(offsets.searchsorted(offsets[first] + size)), n_rows)
        yield first, stop
        first = stop


def _read_allowed(
    allowed: Any, features: TokenFeatures, decoder: Decoder
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct masks of forbidden labels, and the mask of each token."""
    frames = as_frames(allowed, "allowed")
    if len(frames) != len(features):
        raise InputError(f"X has {len(features)} rows but allowed has {len(frames)}.")
    masks, chosen = [np.zeros(len(decoder.labels), bool)], []
    kinds: dict[Any, int] = {None: 0}
    for row, (frame, length) in enumerate(zip(frames, features.lengths, strict=True)):
        if len(frame.tags) != length:
            raise InputError(
                f"allowed, row {row}: {length} tokens but {len(frame.tags)} entries. "
                "Give None for a token that may take any tag."
            )
        if row in features.readings:
            frame = features.readings[row].onto_ours(frame, decoder.scheme)
        for tag in frame.tags:
            if tag not in kinds:
                tags = {tag} if isinstance(tag, str) else set(tag or ())
                for unknown in sorted(tags - decoder.numbers.keys()):
                    raise InputError(f"allowed, row {row}: the model has no tag {unknown!r}.")
                kinds[tag] = len(masks)
                masks.append(np.array([label not in tags for label in decoder.labels]))
            chosen.append(kinds[tag])
    return np.array(masks), np.array(chosen, np.intp)
