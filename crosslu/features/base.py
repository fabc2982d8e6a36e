"""What the feature steps share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags, TransformerTags

from crosslu.core.errors import InputError
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.utterance import Utterance
from crosslu.core.validation import Frames, check_labels
from crosslu.features.token_features import TokenFeatures
from crosslu.features.vocabulary import Columns, Template, Vocabulary
from crosslu.persist.state import ensure
from crosslu.tagger.estimator import TextEstimator
from crosslu.tagger.reuse import once_in_a_search
from crosslu.text.inputs import Batch, as_utterances, for_training, read_rows, split_as_labelled
from crosslu.text.speller import Speller
from crosslu.text.splitter import Splitter


class FeatureStep(TextEstimator, ABC):
    """Turns utterances into ``TokenFeatures``.

    Attributes
    ----------
    vocabulary_ : Vocabulary
        The features seen in ``fit``. Others are left out later, as they can have no weight.
    splitter_ : Splitter
        Splits raw text as the training corpus was split.
    speller_ : Speller
        Mends the words of the input that the corpus lacks.
    """

    vocabulary_: Vocabulary
    splitter_: Splitter
    speller_: Speller
    columns_: list[str]
    _normalises: ClassVar[bool] = True

    @abstractmethod
    def _prepare(self, utterances: Sequence[Utterance]) -> list[Template]:
        """Check the parameters, set what ``_columns`` needs, and return the templates."""

    @abstractmethod
    def _columns(self, utterances: Sequence[Utterance]) -> Columns:
        """Return the views that the templates read beyond the tokens themselves."""

    def fit(self, X: Texts, y: Annotations | None = None) -> Self:
        """Learn the vocabulary."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Texts, y: Annotations | None = None) -> TokenFeatures:
        """Learn the vocabulary and return the features. With spans in ``y``, text is normalised."""
        y = list(y) if isinstance(y, Iterator) else y
        given = X if type(X) is Batch else split_as_labelled(X, y)
        if not given:
            raise InputError("X is empty: give at least one utterance.")
        frames = None
        if type(X) is not Batch and y is not None and self._normalises:
            labels = check_labels(y, [len(u.tokens) for u in given], any_tags=True)
            frames = labels.frames if labels.scheme else None
        self.splitter_ = X.splitter if type(X) is Batch else Splitter.learn(given, frames)
        utterances, readings = read_rows(given, self.splitter_, frames or ())
        weighed, settings = (y if type(y) is Frames else frames) or (), self.get_params(deep=False)

        def learn() -> tuple[dict[str, Any], TokenFeatures]:
            rows, self.speller_ = utterances, Speller()
            if self._normalises:
                rows, self.speller_ = for_training(utterances, weighed)
            features = self._learn(rows)
            return {k: v for k, v in vars(self).items() if k not in settings}, features

        fitted, features = once_in_a_search(
            "features", learn, (type(self), settings), utterances, weighed, lambda r: r[1].nbytes
        )
        self.__dict__.update(fitted)
        return replace(features, utterances=given, readings=readings)

    def transform(self, X: Texts) -> TokenFeatures:
        """Return the features of strings, token lists or utterances."""
        self._check_fitted()
        given = X if type(X) is Batch else as_utterances(X, self.splitter_)
        utterances, readings = read_rows(given, self.splitter_)
        features = self._extract(list(map(self.speller_.mend, utterances)))
        return features if given is X else replace(features, utterances=given, readings=readings)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column."""
        self._check_fitted()
        return np.array(self._extract([]).vocabulary.names(), object)

    def _learn(self, utterances: Sequence[Utterance]) -> TokenFeatures:
        vocabulary = Vocabulary.empty(self._prepare(utterances))
        features = vocabulary.learn(utterances, self._columns(utterances))
        self.vocabulary_ = vocabulary
        return features

    def _extract(self, utterances: Sequence[Utterance]) -> TokenFeatures:
        return self.vocabulary_.extract(utterances, self._columns(utterances))

    def check_state(self) -> None:
        ensure(self.vocabulary_.can_read(self._columns([])), self, "the features and columns")

    def __sklearn_is_fitted__(self) -> bool:
        return "vocabulary_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags


def column_values(utterances: Sequence[Utterance], name: str) -> list[str]:
    """Return one column's value for every token."""
    values: list[str] = []
    for row, utterance in enumerate(utterances):
        columns = utterance.columns or {}
        if name not in columns and utterance.tokens:
            raise InputError(
                f"X, row {row} has no column {name!r} (it has {', '.join(columns) or 'none'}): "
                f"pass Utterance(tokens, columns={{{name!r}: [...]}})."
            )
        values += columns.get(name, ())
    return values
