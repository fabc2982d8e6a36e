"""Several models as one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from crosslu.chain import Chain
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.protocols import Model
from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.persist.state import ensure
from crosslu.tagger.calibration.calibration import is_calibrating, languages_of, uncalibrated
from crosslu.tagger.decoder import Decoder
from crosslu.tagger.inference import calibrated, nbest, taggers_in, unwrap
from crosslu.tagger.wrapper import Wrapper, marginals_of
from crosslu.text.inputs import like
from crosslu.transfer.ballots import (
    Ballots,
    VotingRules,
    elect_intents,
    elect_spans,
    with_mean_confidences,
)

_ROWS_AT_ONCE = 10_000


@register("VotingTagger")
class VotingTagger(Wrapper):
    """Fits several models to the same rows, and lets them vote on each span and on the intent.

    A span's confidence is the weighted mean of the models' confidences in it, and the answer is
    the best set of spans that do not overlap. Labels that are no spans are voted token by token.
    The intents' probabilities are averaged, so a runner-up that the models share can win. The
    models vote with their own probabilities, and the vote states the mean of their calibrated ones.

    Parameters
    ----------
    estimators : list of (str, estimator), or of estimators
        With names, their parameters can be set as in ``name__ratio``.
    weights : list of float, optional
        How much each counts. By default they count the same.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted clones.
    weights_ : list of float
        They sum to 1. An estimator of weight 0 is left out.

    See Also
    --------
    make_ported : Its default is a vote of two.

    Examples
    --------
    >>> import crosslu as cl
    >>> vote = cl.VotingTagger([cl.JointTagger(), cl.JointTagger().set_params(tagger__crf__c2=1)])
    >>> vote.fit(["to oslo"], [["O", "B-city"]]).predict(["to oslo"])[0]
    ['O', 'B-city']
    """

    estimators_: list[Model]
    weights_: list[float]
    rules_: VotingRules

    def __init__(
        self,
        estimators: Sequence[Model | tuple[str, Model]],
        weights: Sequence[float] | None = None,
    ) -> None:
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

    def learn(self, utterances: list[Utterance], frames: list[Frame], **fit_params: Any) -> None:
        """Fit a clone of each estimator, which gets any ``X_val`` and ``y_val``."""
        voters = self._check_parameters()
        self.estimators_ = [clone(m).fit(utterances, frames, **fit_params) for _, m in voters]
        self.weights_ = [weight / sum(w for w, _ in voters) for weight, _ in voters]
        self.rules_ = VotingRules()

    def children(self) -> list[Model]:
        return self.estimators_

    def check_state(self) -> None:
        super().check_state()
        ensure(len(self.weights_) == len(self.estimators_), self, "the models and weights")

    @property
    def classes_(self) -> list[str]:
        """The labels of all the estimators."""
        self._check_fitted()
        return sorted({label for e in self.estimators_ for label in unwrap(e)[1].classes_})

    def marginals(self, utterances: list[Utterance]) -> list[np.ndarray]:
        """Return the weighted mean of the estimators' marginals."""
        column = {tag: k for k, tag in enumerate(self.classes_)}
        means = [np.zeros((len(u), len(column))) for u in utterances]
        for weight, estimator in zip(self.weights_, self.estimators_, strict=True):
            columns = [column[label] for label in unwrap(estimator)[1].classes_]
            for mean, own in zip(means, marginals_of(estimator, utterances), strict=True):
                mean[:, columns] += weight * own
        return means

    def tag(self, utterances: list[Utterance]) -> list[Frame]:
        with uncalibrated():
            return [best.frame for best, *_ in self.rank(utterances, 1)]

    def rank(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        firsts = range(0, len(utterances), _ROWS_AT_ONCE)
        chunks = (like(utterances, utterances[k : k + _ROWS_AT_ONCE]) for k in firsts)
        return [ranked for chunk in chunks for ranked in self._elect(chunk, n)]

    def _elect(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        """The models' own probabilities decide, and their calibrated ones are stated."""
        with uncalibrated():
            n_paths = self.rules_.paths if self.scheme_ else 1
            each = [nbest(model, utterances, n_paths) for model in self.estimators_]
        rows = self._ballots(each)
        if self.scheme_:
            ranked = [elect_spans(ballots, self.scheme_, n, self.rules_) for ballots in rows]
        else:
            ranked = self._by_token(self.marginals(utterances), n)
        ranked = [
            [hypothesis.with_intents(intents) for hypothesis in hypotheses]
            for hypotheses, intents in zip(ranked, map(elect_intents, rows), strict=True)
        ]
        if not (is_calibrating() and any(tagger.calibration_ for tagger in taggers_in(self))):
            return ranked
        langs = languages_of(utterances)
        stated = [calibrated(*own, langs) for own in zip(self.estimators_, each, strict=True)]
        return list(map(with_mean_confidences, ranked, self._ballots(stated), strict=False))

    def _ballots(self, each: list[list[list[Hypothesis]]]) -> list[Ballots]:
        return [list(zip(self.weights_, row, strict=True)) for row in zip(*each, strict=True)]

    def _by_token(self, means: list[np.ndarray], n: int) -> list[list[Hypothesis]]:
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
        if not models or not all(isinstance(model, Model) for model in models):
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
