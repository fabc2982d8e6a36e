"""The bridge to CRFsuite: training through it, and reading its model files."""

import os
from typing import Any

import numpy as np
import pycrfsuite
import sklearn_crfsuite
from scipy.sparse import csr_array

from crosslu.core.errors import InputError
from crosslu.crf.training import Fit
from crosslu.crf.training_set import TrainingSet
from crosslu.crf.weights import Weights
from crosslu.features.dicts import DictVocabulary
from crosslu.features.token_features import FeatureNames

_KEEP_EVERY_FEATURE = -1e30


def train(data: TrainingSet, algorithm: str, options: dict[str, Any], strict: set[str]) -> Fit:
    """Train through sklearn-crfsuite.

    Options that the algorithm lacks are left out, or refused if they are in ``strict``.
    """
    known = pycrfsuite.Trainer(algorithm).params()
    known = {name.replace("calibration.", "calibration_") for name in known}
    known |= {"min_freq", "all_possible_states", "all_possible_transitions", "verbose"}
    if algorithm == "pa":
        known.add("pa_type")
    for name in sorted(strict - known):
        raise InputError(f"CRFsuite's algorithm {algorithm!r} has no {name}: leave it out.")
    options = {name: value for name, value in options.items() if name in known}
    if options["min_freq"] is None:
        options["min_freq"] = _KEEP_EVERY_FEATURE
    if (data.weights[data.rows] != 1).any():
        raise InputError("CRFsuite takes no weights but 0 and 1: use engine='native'.")
    # CRFsuite sees numbers for names, so that any name comes back from its dump unharmed.
    features, offsets = data.features, data.features.offsets
    y = [data.targets[offsets[row] : offsets[row + 1]] for row in data.rows]
    if max(targets.max() for targets in y) >= len(data.labels):
        raise InputError("CRFsuite takes no partial labels: use engine='native'.")
    names = list(map(str, range(len(features.vocabulary))))
    model = sklearn_crfsuite.CRF(algorithm, **options)
    X: Any = features[data.rows].as_dicts(names)
    X = list(X) if options["verbose"] else X  # Its progress bar asks for a length.
    model.fit(X, [list(map(str, targets)) for targets in y])
    numbers = {name: int(name) for name in [*names, *map(str, range(len(data.labels)))]}
    weights = _weights(model.tagger_.info(), features.vocabulary, data.labels, numbers, numbers)
    log = model.training_log_.iterations
    return Fit(weights, log[-1].get("loss", np.nan) if log else np.nan, len(log))


def read(path: str | os.PathLike[str]) -> Weights:
    """Return the weights in a CRFsuite model file."""
    try:
        with open(path, "rb") as file:
            content = file.read()
        # CRFsuite trusts the offsets in a file, and crashes on one that is cut short.
        if content[:4] != b"lCRF" or int.from_bytes(content[4:8], "little") != len(content):
            raise ValueError("it is of another kind, or cut short")
        tagger = pycrfsuite.Tagger()
        with tagger.open_inmemory(content):
            info = tagger.info()
    except (OSError, ValueError, AttributeError, AssertionError) as error:
        raise InputError(f"Cannot read {path} as a CRFsuite model: {error}.") from None
    columns = {name: column for column, name in enumerate(sorted(info.attributes))}
    labels = {name: number for number, name in enumerate(info.labels)}
    return _weights(info, DictVocabulary(list(columns)), list(labels), columns, labels)


def _weights(
    info: Any,
    vocabulary: FeatureNames,
    labels: list[str],
    column_of: dict[str, int],
    number_of: dict[str, int],
) -> Weights:
    rows = np.array([column_of[name] for name, _ in info.state_features], np.intp)
    columns = np.array([number_of[label] for _, label in info.state_features], np.intp)
    values = list(info.state_features.values())
    state = csr_array((values, (rows, columns)), (len(vocabulary), len(labels)))
    transitions = np.zeros((len(labels), len(labels)))
    for (source, target), weight in info.transitions.items():
        transitions[number_of[source], number_of[target]] = weight
    return Weights(vocabulary, labels, state, transitions)
