"""The classes of scikit-learn that a model file may hold, kept by their public attributes alone."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator

from crosslu.core.errors import InputError
from crosslu.persist.hints import conforms
from crosslu.persist.registry import State
from crosslu.persist.state import Role, Schema, check_names, is_fitted_name, parameter_names

PREFIX = "sklearn."
_LINEAR, _BAYES = "classes_ coef_ intercept_", "classes_ class_log_prior_ feature_log_prob_"
_SPLITTERS = "GroupKFold GroupShuffleSplit KFold PredefinedSplit RepeatedKFold ShuffleSplit"
# By module, each class and the attributes without which it is not fitted.
_CLASSES: dict[str, dict[str, str]] = {
    "dummy": {"DummyClassifier": "classes_ class_prior_ n_classes_ n_outputs_"},
    "feature_extraction": {"DictVectorizer": "feature_names_ vocabulary_"},
    "feature_extraction.text": {
        "CountVectorizer": "vocabulary_",
        "HashingVectorizer": "",
        "TfidfTransformer": "n_features_in_",
        "TfidfVectorizer": "vocabulary_",
    },
    "linear_model": dict.fromkeys(
        ["LogisticRegression", "Perceptron", "RidgeClassifier", "SGDClassifier"], _LINEAR
    ),
    "model_selection": dict.fromkeys(["GridSearchCV", "RandomizedSearchCV"], "cv_results_")
    | dict.fromkeys([*_SPLITTERS.split(), "StratifiedKFold"], ""),
    "multiclass": {"OneVsRestClassifier": "classes_ estimators_ label_binarizer_"},
    "naive_bayes": dict.fromkeys(["BernoulliNB", "ComplementNB", "MultinomialNB"], _BAYES),
    "pipeline": {"FeatureUnion": "", "Pipeline": ""},
    "preprocessing": {
        "Binarizer": "",
        "LabelBinarizer": "classes_ sparse_input_ y_type_",
        "LabelEncoder": "classes_",
        "MaxAbsScaler": "scale_",
        "Normalizer": "",
    },
    "svm": {"LinearSVC": _LINEAR},
}
MODULE_OF = {name: module for module, names in _CLASSES.items() for name in names}
_TYPES: dict[str, Any] = {
    "best_estimator_": BaseEstimator,
    "classes_": np.ndarray | list,
    "cv_results_": dict,
    "estimators_": list[BaseEstimator],
    "vocabulary_": dict,
}
_STEPS = ("steps", "transformer_list")
_RECORDS = ("cv_results_", "best_params_")


class StockSchema(Schema):
    """The state of a class whose attributes may differ between versions of scikit-learn."""

    def __init__(self, cls: type) -> None:
        self.cls, self.name, self.is_value, self.used = cls, cls.__name__, False, _STEPS
        self.parameters = dict.fromkeys(parameter_names(cls), Any)
        self.fitted = dict.fromkeys(_CLASSES[MODULE_OF[self.name]][self.name].split(), Any)

    @property
    def versions(self) -> dict[str, Any]:
        return {"sklearn": sklearn.__version__}

    def read(self, value: Any) -> State:
        own = vars(value) | getattr(value, "cvargs", {})
        state = {name: own[name] for name in self.parameters}
        if "memory" in state:  # A Pipeline's cache is a folder of this machine.
            state["memory"] = None
        for name in [*filter(is_fitted_name, own), "classes_", "idf_"]:
            is_kept = name in own or name in self.fitted or self.name == "TfidfVectorizer"
            if is_kept and name != "scorer_" and hasattr(value, name):
                state[name] = getattr(value, name)
        if "vocabulary_" in state:
            state["vocabulary_"] = {k: int(v) for k, v in sorted(state["vocabulary_"].items())}
        self._check(state)
        return state

    def role_of(self, name: str, state: Mapping[str, Any], role: Role) -> Role:
        return Role.RECIPE if name in _RECORDS else super().role_of(name, state, role)

    def build(self, state: State, role: Role, versions: Mapping[str, Any]) -> Any:
        self._check(state)
        fitted = {name: value for name, value in state.items() if is_fitted_name(name)}
        if versions == self.versions:
            check_names(self.name, state.keys() - fitted.keys(), self.parameters)
        if fitted or role is Role.USED:
            needed = [*self.fitted, *["idf_"] * bool(state.get("use_idf"))]
            needed += ["best_estimator_"] * bool(state.get("refit"))
            check_names(self.name, fitted.keys() & needed, needed)
        built = self.cls(**{name: state[name] for name in self.parameters if name in state})
        if fitted:
            _prime(built, fitted)
        for name, value in fitted.items():
            kind = getattr(self.cls, name, None)
            if not isinstance(kind, property) or kind.fset:
                setattr(built, name, value)
        return built

    def _check(self, state: Mapping[str, Any]) -> None:
        if state.get("input", "content") != "content":  # Each text would name a file to read.
            raise InputError(f"A model file may hold a {self.name} only with input='content'.")
        for name in _TYPES.keys() & state.keys():
            if not conforms(state[name], _TYPES[name]):
                raise InputError(f"{self.name}.{name} cannot be {state[name]!r:.60}.")


@cache
def stock_schema(name: str) -> StockSchema | None:
    """Return the schema of an allowed class, given its bare name."""
    if name not in MODULE_OF:
        return None
    return StockSchema(getattr(import_module(PREFIX + MODULE_OF[name]), name))


def _prime(built: Any, fitted: State) -> None:
    """Let an object make its private attributes itself, in a fit to made-up rows."""
    name = type(built).__name__
    if name in ("DummyClassifier", "RidgeClassifier"):
        built.fit(np.arange(len(fitted["classes_"]))[:, None], fitted["classes_"])
    elif name == "TfidfVectorizer":
        given = built.get_params()
        built.set_params(vocabulary=fitted["vocabulary_"], lowercase=False).fit([""])
        built.set_params(**given)
    elif "cv_results_" in fitted:
        from sklearn.metrics import check_scoring

        scoring = built.scoring
        if isinstance(scoring, (list, tuple, set)):
            scoring = {name: name for name in scoring}
        if isinstance(scoring, dict):
            built.scorer_ = {k: check_scoring(built.estimator, v) for k, v in scoring.items()}
        else:
            built.scorer_ = check_scoring(built.estimator, scoring)
