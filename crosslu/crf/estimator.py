"""The feature CRF as a scikit-learn estimator."""

import os
from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice, check_number
from crosslu.core.validation import Labels, check_labels
from crosslu.crf.fitted import FittedCRF
from crosslu.crf.training import Fit, Stopping, Trainer, thread_map
from crosslu.crf.training_set import TrainingSet, row_hashes
from crosslu.features.dicts import DictVocabulary
from crosslu.features.token_features import TokenFeatures
from crosslu.persist.registry import register
from crosslu.tagger.calibration.calibration import is_calibrating
from crosslu.tagger.calibration.twins import calibrate_by_twins
from crosslu.tagger.folds import Row
from crosslu.text.inputs import on_our_tokens
from crosslu.text.splitter import Splitter
from crosslu.utils.progress import show_progress

_TEMPERATURE_PER_MARGIN = 0.15  # Gave held-out span confidences their best log loss.
_NATIVE_ONLY = ("margin", "tie", "warm_start")
_OURS = ("algorithm", "engine", "constrain", "n_jobs", *_NATIVE_ONLY)
_STOPPING = ("max_iterations", "num_memories", "epsilon", "period", "delta")
_SUPPORT = ("min_freq", "all_possible_states", "all_possible_transitions")


class TrainableCRF(FittedCRF):
    """The steps of fitting that ``CRF`` and ``CRFCV`` share."""

    c1: float
    margin: float
    tie: float
    n_jobs: int | None
    objective_: float
    n_iter_: int

    def _check_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[TokenFeatures, Labels]:
        settings = vars(self)
        for name in ("c1", "margin", "tie", "epsilon", "delta"):
            check_number(name, settings[name], 0)
        for name in ("num_memories", "period"):
            check_number(name, settings[name], 1, whole=True)
        for name, low, whole in (
            ("max_iterations", 1, True),
            ("min_freq", 0, False),
            ("n_jobs", -4096, True),
        ):
            if settings[name] is not None:
                check_number(name, settings[name], low, whole=whole)
        features = X if isinstance(X, TokenFeatures) else DictVocabulary().learn(X)
        labels = check_labels(
            y, features.lengths.tolist(), sample_weight, any_tags=not self.constrain
        )
        return features.as_read(), on_our_tokens(labels, features.readings)

    def _training_set(self, features: TokenFeatures, labels: Labels) -> TrainingSet:
        return TrainingSet.build(features, labels.frames, labels.scheme if self.constrain else None)

    def _trainer(self, data: TrainingSet) -> Trainer:
        support = {name: getattr(self, name) for name in _SUPPORT}
        return Trainer(data, self.margin, tie=self.tie, **support)

    def _stopping(self) -> Stopping:
        return Stopping(*(getattr(self, name) for name in _STOPPING))

    def _keep(self, fit: Fit, labels: Labels) -> Self:
        self.weights_, self.objective_, self.n_iter_ = fit
        self.temperature_ = 1 + _TEMPERATURE_PER_MARGIN * float(self.margin)
        self._remember(labels, Splitter())
        return self

    def _calibrated_as(self, twin: CRF, features: TokenFeatures, labels: Labels) -> Self:
        """Most fits of a bare CRF are asked for tags alone, so its calibration is deferred."""
        if is_calibrating():
            self.calibration_ = calibrate_by_twins(
                twin, features, labels.frames, identities=_identities, defer=True
            )
        return self


def _identities(features: TokenFeatures) -> Sequence[Row]:
    targets = np.zeros(features.offsets[-1], np.int32)
    return features.utterances or row_hashes(features, targets).tolist()


@register("CRF")
class CRF(TrainableCRF):
    """A linear-chain CRF over sparse token features.

    It minimises CRFsuite's objective: the negative log-likelihood summed over rows, plus
    ``c1 * sum(abs(w)) + c2 * sum(w ** 2)``. ``X`` is the output of a feature step or, as for
    sklearn-crfsuite, one list per sentence with a dict or a list of names for each token.
    A parameter that is ``None`` has its default.

    Parameters
    ----------
    algorithm : {"lbfgs", "l2sgd", "ap", "pa", "arow"}, default="lbfgs"
        All but the first run through CRFsuite.
    c1, c2 : float, default=0.0, 0.1
        The L1 and L2 penalties. ``c1`` gives exact zeros.
    margin : float, default=0.0
        Added in training to the score of every wrong label (a softmax margin).
    constrain : bool, default=True
        Forbid invalid tag sequences when decoding. Training tags that begin a span with ``I-``
        are then respelled.
    engine : {"auto", "native", "crfsuite"}, default="auto"
        What trains. "auto" is "native" unless the algorithm or an option needs CRFsuite.
    n_jobs : int, optional
        Threads. Any number gives the same model.
    tie : float, default=0.0
        Draws a feature's weights for the tags of one slot together, such as ``B-city`` and
        ``I-city``: their squared distances from their mean cost ``tie * c2``.
    warm_start : bool, default=False
        Begin from the present weights, matching features and labels by name.
    min_freq : float, optional
        Give no weight to a feature and label whose values sum to less.
    all_possible_states, all_possible_transitions : bool, default=False
        Give weights also to pairs that do not occur in training.
    max_iterations : int, optional
        Stop after this many steps.
    num_memories : int, default=10
        Steps that L-BFGS remembers.
    epsilon : float, default=1e-5
        Stop when the gradient's norm is below this share of the weights'.
    period, delta : int and float, default=5, 2e-4
        Stop when ``period`` iterations gain less than the share ``delta`` of the objective.
    verbose : bool, default=False
        Show progress on a terminal.
    linesearch, max_linesearch : optional
        CRFsuite's own settings for "lbfgs", under sklearn-crfsuite's names.
    calibration_eta, calibration_rate, calibration_samples : optional
        The same for "l2sgd".
    calibration_candidates, calibration_max_trials : optional
        The same for "l2sgd".
    pa_type, c, error_sensitive, averaging : optional
        The same for "pa".
    variance, gamma : optional
        The same for "arow".

    Attributes
    ----------
    objective_ : float
        Its value at the end.
    n_iter_ : int
        The steps taken.

    See Also
    --------
    CRFCV : Chooses ``c2`` by cross-validation.
    JointTagger : Takes text, and predicts intents too.

    Examples
    --------
    >>> X = [[{"word": "to"}, {"word": "oslo", "title": True}]]
    >>> CRF().fit(X, [["O", "B-city"]]).predict_single(X[0])
    ['O', 'B-city']
    """

    def __init__(
        self,
        algorithm: str = "lbfgs",
        *,
        c1: float = 0.0,
        c2: float = 0.1,
        margin: float = 0.0,
        constrain: bool = True,
        engine: str = "auto",
        n_jobs: int | None = None,
        tie: float = 0.0,
        warm_start: bool = False,
        min_freq: float | None = None,
        all_possible_states: bool = False,
        all_possible_transitions: bool = False,
        max_iterations: int | None = None,
        num_memories: int = 10,
        epsilon: float = 1e-5,
        period: int = 5,
        delta: float = 2e-4,
        verbose: bool = False,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
    ) -> None:
        self.c1 = c1
        self.c2 = c2
        self.margin = margin
        self.constrain = constrain
        self.engine = engine
        self.n_jobs = n_jobs
        self.tie = tie
        self.warm_start = warm_start
        self.min_freq = min_freq
        self.all_possible_states = all_possible_states
        self.all_possible_transitions = all_possible_transitions
        self.max_iterations = max_iterations
        self.num_memories = num_memories
        self.epsilon = epsilon
        self.period = period
        self.delta = delta
        self.verbose = verbose
        self.algorithm = algorithm
        self.linesearch = linesearch
        self.max_linesearch = max_linesearch
        self.calibration_eta = calibration_eta
        self.calibration_rate = calibration_rate
        self.calibration_samples = calibration_samples
        self.calibration_candidates = calibration_candidates
        self.calibration_max_trials = calibration_max_trials
        self.pa_type = pa_type
        self.c = c
        self.error_sensitive = error_sensitive
        self.averaging = averaging
        self.variance = variance
        self.gamma = gamma

    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, *, X_dev: Any = None, y_dev: Any = None
    ) -> Self:
        """Fit to token features and their tag lists or frames.

        ``X_dev`` and ``y_dev`` do not change the model. Their score is kept in ``dev_score_``.
        """
        if (X_dev is None) != (y_dev is None):
            raise InputError("Give both X_dev and y_dev, or neither.")
        defaults = CRF().get_params()
        unset = {k: v for k, v in defaults.items() if v is not None and getattr(self, k) is None}
        fit, features, labels = copy(self).set_params(**unset)._train(X, y, sample_weight, defaults)
        self._keep(fit, labels)
        self._dev_score = None if X_dev is None else self.score(X_dev, y_dev)
        return self._calibrated_as(self, features, labels)

    @property
    def dev_score_(self) -> float | None:
        """The ``score`` of the ``X_dev`` that ``fit`` was given. A model file does not keep it."""
        self._check_fitted()
        return vars(self).get("_dev_score")

    def _train(
        self, X: Any, y: Any, sample_weight: Any, defaults: dict[str, Any]
    ) -> tuple[Fit, TokenFeatures, Labels]:
        check_number("c2", self.c2, 0)
        changed = {name for name, value in defaults.items() if getattr(self, name) != value}
        uses_crfsuite = self._uses_crfsuite(changed)
        features, labels = self._check_training(X, y, sample_weight)
        data = self._training_set(features, labels)
        if uses_crfsuite:
            from crosslu.crf import crfsuite

            # Its stopping rules are made for its optimisers, so it keeps its own defaults.
            names = defaults.keys() - {*_OURS} - ({*_STOPPING} - changed)
            options = {name: getattr(self, name) for name in names}
            fit = crfsuite.train(data, self.algorithm, options, changed - {*_OURS})
        else:
            start = getattr(self, "weights_", None) if self.warm_start else None
            with show_progress(self.verbose), thread_map(self.n_jobs) as map_shards:
                fit = self._trainer(data).fit(self.c1, self.c2, self._stopping(), start, map_shards)
        return fit, features, labels

    @classmethod
    def from_crfsuite(cls, path: str | os.PathLike[str]) -> Self:
        """Return a fitted ``CRF(constrain=False)`` that tags as a CRFsuite model file does."""
        from crosslu.crf import crfsuite

        weights = crfsuite.read(path)
        scheme = weights.decoder(False, 1.0).scheme
        labels = Labels([], given_frames=False, scheme=scheme)
        return cls(constrain=False)._keep(Fit(weights, float("nan"), 0), labels)

    def _uses_crfsuite(self, changed: set[str]) -> bool:
        check_choice("engine", self.engine, ("auto", "native", "crfsuite"))
        check_choice("algorithm", self.algorithm, ("lbfgs", "l2sgd", "ap", "pa", "arow"))
        theirs = changed - {"c1", "c2", "verbose", *_OURS[1:], *_STOPPING, *_SUPPORT}
        if theirs and self.engine == "native":
            raise InputError(
                f"{min(theirs)}={getattr(self, min(theirs))!r} needs engine='crfsuite'."
            )
        if not theirs and self.engine != "crfsuite":
            return False
        for name in sorted(changed.intersection(_NATIVE_ONLY)):
            raise InputError(f"CRFsuite has no {name}: use engine='native' and algorithm='lbfgs'.")
        return True
