"""From the records of older model files to those of today.

Format 1 held each object's attributes as they were, and left the constants that decide answers in
the code. They are written out here, as they were then.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from crosslu.persist.encoder import PLAIN
from crosslu.persist.record import Record
from crosslu.persist.registry import State, entry_named, lineage
from crosslu.persist.state import is_fitted_name
from crosslu.persist.stock import MODULE_OF, PREFIX

# What files lack that were written before a class gained it.
_VARIANTS = {"n_variants": None, "protect": (), "substitute": None, "random_state": 0}
_GAINED: dict[str, State] = {
    "AugmentationReport": {
        "n_copied": 0,
        "n_variants": 0,
        "changed_values": {},
        "commonest_changes": [],
        "edge_words": [],
    },
    "CRF": {"tie": 0.0},
    "CRFCV": {"tie": 0.0},
    "JointTagger": dict.fromkeys(["encoder", "gazetteers", "patterns"]),
    "Architecture": {"shortcuts": False},
    "BLSTMCRF": {"shortcuts": False},
    "Lexicon": {"edge": 10, "runs": []},
    "MultiStyle": {"target_weight": "auto"},
    "PieceLexicon": {"as_written": False},
    "Pieces": {"most_per_word": 24},
    "RoundTrip": _VARIANTS | {"glossary": None},
    "Splitter": {
        "normalises": False,
        "scripts": None,
        "cuts": {},
        "has_joiners": False,
        "speller": None,
    }
    | dict.fromkeys(["kept", "clinging", "wordlike"], frozenset()),
    "TransformerCRF": {"n_layers": 1.0, "n_frozen": 0, "update_rank": None, "n_probe_rows": 0},
    "Translate": _VARIANTS | {"glossary": None, "names": ()},
    "TranslateTest": {"glossary": None},
    "WindowFeatures": dict.fromkeys(["encoder", "patterns"]),
}
_SPELLING = ("BLSTMCRF", "TemplateFeatures", "TransformerCRF", "WindowFeatures")
_GAINED_IN_FIT: dict[str, Callable[[], State]] = {
    "CRF": lambda: {"splitter_": _plain_splitter()},
    "CRFCV": lambda: {"splitter_": _plain_splitter()},
    "JointTagger": lambda: {"sharpness_": 4.0, "encoder_": None},
    "LexicalAligner": lambda: {
        "priors_": _new(
            "AlignmentPriors",
            stem=4,
            weight=1.0,
            novelty=0.3,
            cognate=0.5,
            unaligned=0.1,
            familiar=None,
            doubt=0.3,
        )
    },
    "MultiStyle": lambda: {"target_weights_": {}},
    "SentenceFeatures": lambda: {
        "folds_accents_": False,
        "norms_": {"w": 1.0, "c": 1.0, "o": 0.4, "s": 0.5, "f": 0.4, "n": 0.3},
        "opening_": 4,
        "runs_": (2, 3, 4),
    },
    "TranslateTest": lambda: {"spellers_": {}, "bridging_": (-0.2, -0.6), "terms_": {}},
    "VotingTagger": lambda: {
        "rules_": _new("VotingRules", paths=3, threshold=0.4, sharpness=8.0, believed=0.1)
    },
    "WindowFeatures": lambda: {"patterns_": _new("Patterns", sources={}), "vectors_": None},
}
# Those of them that a file of 0.3.0 always has.
_SINCE_0_3 = {"folds_accents_", "target_weight", "target_weights_"}
_SINCE_0_3 |= {"n_copied", "n_variants", "changed_values", "commonest_changes"}


def from_format_1(value: Any, release: str = "") -> Any:
    """Change the records in a value, from the innermost out, and return it."""
    if isinstance(value, Record):
        from_format_1(value.state, release)
        if value.name in MODULE_OF:
            _stock(value)
        else:
            _own(value, _SINCE_0_3 if release == "0.3.0" else set())
    elif isinstance(value, (list, tuple, dict, np.ndarray)):
        if isinstance(value, np.ndarray):
            items = np.asarray(value).ravel().tolist() if value.dtype == object else []
        else:
            items = list(value.values() if isinstance(value, dict) else value)
        for item in items if not set(map(type, items)) <= PLAIN else ():
            from_format_1(item, release)
    return value


def _new(name: str, **state: Any) -> Record:
    return Record(name, _first_versions(name), state)


def _first_versions(name: str) -> dict[str, int]:
    entry = entry_named(name)
    return {base.name: 1 for base in lineage(entry.cls)} if entry else {}


def _plain_splitter() -> Record:
    sets = dict.fromkeys(
        ["compounds", "not_last", "units", "prefixes", "suffixes", "wholes"], frozenset[str]()
    )
    splitter = Record(
        "Splitter", {}, {"marks": None, "ends_bare": False, "inside": {}, "words": {}} | sets
    )
    return from_format_1(splitter)


def _own(record: Record, required: set[str]) -> None:
    state = record.state
    state.pop("_may_connect", None)
    is_fitted = any(map(is_fitted_name, state))
    gained = _GAINED.get(record.name, {})
    if is_fitted and record.name in _GAINED_IN_FIT:
        gained = gained | _GAINED_IN_FIT[record.name]()
    if "returns_frames_" in state:
        gained = gained | {"calibration_": None}
    if record.name in ("BLSTMCRF", "JointTagger", "TransformerCRF"):
        gained = gained | {"off_topic": None}
    if is_fitted and record.name in _SPELLING:
        gained = gained | {
            "speller_": _new("Speller", counts={}, pairs=frozenset(), short=4, long=6)
        }
    gained = {name: value for name, value in gained.items() if name not in required}
    record.state, record.versions = gained | state, _first_versions(record.name)
    if record.name in _CHANGES:
        _CHANGES[record.name](record.state)


def _stock(record: Record) -> None:
    state = record.state
    if "_tfidf" in state and "idf_" in state["_tfidf"].state:
        state["idf_"] = state["_tfidf"].state["idf_"]
    if "_label_binarizer" in state:
        state["classes_"] = state["_label_binarizer"].state["classes_"]
    record.name, record.versions = PREFIX + record.name, {"sklearn": None}
    record.state = {k: v for k, v in state.items() if k[0] != "_" and k != "scorer_"}


def _table(state: State) -> None:
    state["table_"] = state.pop("table")


def _translate_test(state: State) -> None:
    if "texts_" in state:  # They trained an aligner for any language that came along.
        state["takes_any_language_"] = bool(state["texts_"])
        state["aligner_"] = None


def _feature_step(state: State) -> None:
    if "vocabulary_" in state:
        _sort_vocabulary(state["vocabulary_"])


def _weights(state: State) -> None:
    state["state"] = _rows(state["state"], _sort_vocabulary(state["vocabulary"]))


def _sort_vocabulary(record: Record) -> np.ndarray:
    """Take the features out of the corpus's order, and return the old place of each."""
    state = record.state
    names = "attributes" if record.name == "DictVocabulary" else "values"
    order = _sort(state, names)
    if names == "attributes":
        return order
    keys, ranks = state["keys"], np.append(order.argsort(), -1).astype(np.int32)
    keys[:, 1:] = ranks[keys[:, 1:]]
    order = np.lexsort(np.roll(keys, -1, axis=1).T[::-1])
    state["keys"] = keys[order]
    return order


def _rows(array: Any, order: np.ndarray) -> Any:
    """Return all the rows of an array in another order."""
    if array.shape[0] != len(order):
        raise ValueError("an array does not fit its names")
    return array[order]


def _sort(state: State, name: str) -> np.ndarray:
    order = sorted(range(len(state[name])), key=state[name].__getitem__)
    state[name] = [state[name][place] for place in order]
    return np.array(order, np.intp)


def _aligner(state: State) -> None:
    if "counts_" in state:
        rows, columns = _sort(state, "source_words_"), _sort(state, "target_words_")
        state["counts_"] = _rows(_rows(state["counts_"].T, columns).T, rows).sorted_indices()


def _joint_tagger(state: State) -> None:
    """Make the default classifier sparse, with all its weights."""
    classifier = state.get("classifier_")
    parts = [step for _, step in classifier.state.get("steps", ())] if classifier else []
    if [getattr(part, "name", "") for part in parts] == ["SentenceFeatures", f"{PREFIX}LinearSVC"]:
        features, machine = (part.state for part in parts)
        order = _sort(features, "names_")
        features["idf_"] = _rows(features["idf_"], order)
        weights = _rows(sparse.csr_array(machine.pop("coef_").T.astype(np.float32)), order)
        bias = np.broadcast_to(machine["intercept_"], weights.shape[1]).copy()
        for name in ("n_features_in_", "n_iter_"):
            del machine[name]
        machine |= {"weights_": weights, "intercept_": bias}
        parts[1].name, parts[1].versions = "SparseSVC", _first_versions("SparseSVC")


_CHANGES: dict[str, Callable[[State], None]] = {
    "JointTagger": _joint_tagger,
    "LexicalAligner": _aligner,
    "TableTranslator": _table,
    "TemplateFeatures": _feature_step,
    "TranslateTest": _translate_test,
    "Weights": _weights,
    "WindowFeatures": _feature_step,
}
