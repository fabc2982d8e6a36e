"""Several models as one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from crosslu.chain import Chain
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.utterance import Utterance
from crosslu.tagger.base import BaseTagger, object_array
from crosslu.tagger.decoder import Decoder
from crosslu.tagger.inference import nbest, splitter_of, unwrap
from crosslu.text.inputs import check_training
from crosslu.transfer.ballots import elect_intent, elect_spans

_PATHS = 3  # From each model. A span in none of them gets no vote from it.
_ROWS_AT_ONCE = 10_000


class VotingTagger(BaseTagger):
    """Fits several models to the same rows, and lets them vote on each span and on the intent.

    A span's confidence is the weighted mean of the models' confidences in it, and the answer is
    the best set of spans that do not overlap. Labels that are no spans are voted token by token.

    Parameters
    ----------
    estimators : list of (str, estimator), or of estimators
        With names, their parameters can be set as in ``name__ratio``. Raw text is split as the
        first one splits it.
    weights : list of float, optional

    Attributes
    ----------
    estimators_ : list of the fitted estimators
    weights_ : list of float
        They sum to 1. An estimator of weight 0 is left out.
    """

    def __init__(self, estimators: Sequence[Any], weights: Sequence[float] | None = None) -> None:
        self.estimators = estimators
        self.weights = weights

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with ``deep``, those of each estimator too."""
        params = super().get_params(deep=False)
        for name, estimator in self._named() if deep else ():
            inner = estimator.get_params() if hasattr(estimator, "get_params") else {}
            params |= {name: estimator} | {f"{name}__{key}": v for key, v in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. An estimator's name replaces that estimator."""
        self.estimators = params.pop("estimators", self.estimators)
        if any(name in params for name, _ in self._named()):
            self.estimators = [(name, params.pop(name, old)) for name, old in self._named()]
        return super().set_params(**params)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a clone of each estimator, which gets any ``X_val`` and ``y_val``."""
        voters = self._check_parameters()
        utterances, labels = check_training(X, y, sample_weight)
        self.estimators_ = [
            clone(model).fit(utterances, labels.frames, **fit_params) for _, model in voters
        ]
        self.weights_ = [weight / sum(w for w, _ in voters) for weight, _ in voters]
        self.splitter_ = splitter_of(self.estimators_[0])
        self._remember(labels, has_intents=any(unwrap(e)[1].has_intents_ for e in self.estimators_))
        return self

    @property
    def classes_(self) -> list[str]:
        """The labels of all the estimators."""
        self._check_fitted()
        return sorted({label for e in self.estimators_ for label in unwrap(e)[1].classes_})

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the weighted mean of the estimators' marginals."""
        utterances, column = self._utterances(X), {tag: k for k, tag in enumerate(self.classes_)}
        means = [np.zeros((len(u), len(column))) for u in utterances]
        for weight, estimator in zip(self.weights_, self.estimators_, strict=True):
            columns = [column[label] for label in unwrap(estimator)[1].classes_]
            for mean, own in zip(means, estimator.predict_proba(utterances), strict=True):
                mean[:, columns] += weight * own
        return object_array(means)

    def _decode(self, X: Any) -> list[Frame]:
        return [best.frame for best, *_ in self._hypotheses(X, 1)]

    def _hypotheses(self, X: Any, n: int) -> list[list[Hypothesis]]:
        rows = self._utterances(X)
        chunks = (rows[k : k + _ROWS_AT_ONCE] for k in range(0, len(rows), _ROWS_AT_ONCE))
        return [ranked for chunk in chunks for ranked in self._elect(chunk, n)]

    def _elect(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        each = [
            nbest(model, utterances, _PATHS if self.scheme_ else 1) for model in self.estimators_
        ]
        rows = [list(zip(self.weights_, row, strict=True)) for row in zip(*each, strict=True)]
        if self.scheme_:
            ranked = [elect_spans(ballots, self.scheme_, n) for ballots in rows]
        else:
            ranked = self._by_token(self.predict_proba(utterances), n)
        return [
            [hypothesis.with_intent(*intent) for hypothesis in hypotheses]
            for hypotheses, intent in zip(ranked, map(elect_intent, rows), strict=True)
        ]

    def _by_token(self, means: np.ndarray, n: int) -> list[list[Hypothesis]]:
        size = len(self.classes_)
        decoder = Decoder(self.classes_, Chain(np.zeros((size, size), np.float32)), False)
        scores = np.log(np.concatenate([np.ones((0, size)), *means]) + 1e-30).astype(np.float32)
        return decoder.hypotheses(scores, np.cumsum([0, *map(len, means)]), n, range(len(means)))

    def _named(self) -> list[tuple[str, Any]]:
        given = self.estimators if isinstance(self.estimators, (list, tuple)) else []
        return [
            (item[0], item[1])
            if isinstance(item, (list, tuple)) and len(item) == 2
            else (f"model{k}", item)
            for k, item in enumerate(given, 1)
        ]

    def _check_parameters(self) -> list[tuple[float, Any]]:
        names, models = [name for name, _ in self._named()], [model for _, model in self._named()]
        if not models or not all(hasattr(model, "fit") for model in models):
            raise InputError(
                "estimators must be a list of taggers, or of (name, tagger); "
                f"got {self.estimators!r:.100}."
            )
        for name in names:
            is_taken = name in ("estimators", "weights") or names.count(name) > 1
            if not isinstance(name, str) or "__" in name or is_taken:
                raise InputError(f"Give each estimator a name of its own without '__': {name!r}.")
        weights = [1.0] * len(models) if self.weights is None else self.weights
        if np.shape(weights) != (len(models),) or not any(weights):
            raise InputError(f"weights must be {len(models)} numbers, not all 0; got {weights!r}.")
        for weight in weights:
            check_number("Each weight", weight, 0)
        return [(float(w), model) for w, model in zip(weights, models, strict=True) if w]
