"""Features given as CRFsuite takes them: for each token a dict, or a list of names."""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import compress, count, repeat
from typing import Any

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_rows, convert_rows
from crosslu.features.token_features import TokenFeatures
from crosslu.persist.registry import register
from crosslu.utils.ordering import sorted_ranks

_LARGEST_VALUE = 1e15  # Its square, times the size of a corpus, still fits in float32.


@register("DictVocabulary")
@dataclass(eq=False)
class DictVocabulary:
    """The names of features, in the order of their columns."""

    attributes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.attributes)

    def __getstate__(self) -> dict[str, Any]:
        return {"attributes": self.attributes}

    @cached_property
    def digest(self) -> str:
        """See ``FeatureNames``."""
        return hashlib.sha256(ascii(self.attributes).encode()).hexdigest()

    def names(self, columns: np.ndarray | None = None) -> list[str]:
        """See ``FeatureNames``."""
        return list(self.attributes) if columns is None else [self.attributes[c] for c in columns]

    def learn(self, X: Any) -> TokenFeatures:
        """Fill an empty vocabulary, and return the features of ``X``."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        features = self._convert(X, partial(map, numbers.__getitem__))
        self.attributes, ranks = sorted_ranks(list(numbers))
        features.indices[:] = ranks[features.indices]
        return features

    def extract(self, X: Any) -> TokenFeatures:
        """Return the known features of ``X``."""
        return self._convert(X, lambda names: map(self._numbers.get, names, repeat(-1)))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self.attributes, count()))

    def _convert(self, X: Any, number: Callable[[list[str]], Iterable[int]]) -> TokenFeatures:
        indices, values, indptr, offsets = array("i"), array("f"), array("q", [0]), [0]

        def add(sentence: Any) -> None:
            names, amounts, ends = _flatten_sentence(sentence, len(indices))
            indices.extend(number(names))
            values.extend(amounts)
            indptr.extend(ends)
            offsets.append(len(indptr) - 1)

        convert_rows(as_rows(X, "X"), add, "X")
        columns, amounts, pointers = (
            np.asarray(indices),
            np.asarray(values),
            np.asarray(indptr, np.intp),
        )
        if columns.min(initial=0) < 0:
            known = columns >= 0
            pointers = np.concatenate([[0], known.cumsum()])[pointers]
            columns, amounts = columns[known], amounts[known]
        weighted = None if (amounts == 1).all() else amounts
        return TokenFeatures(pointers, columns, weighted, np.array(offsets, np.intp), self)


def _flatten_sentence(sentence: Any, done: int) -> tuple[list[str], list[float], list[int]]:
    """Return the names and values of a sentence's features, and where each token's end."""
    if hasattr(sentence, "items") and not isinstance(sentence, Mapping):  # An ItemSequence.
        sentence = sentence.items()
    if isinstance(sentence, (str, Utterance, Mapping)) or not isinstance(sentence, Iterable):
        raise _not_features(sentence)
    names: list[str] = []
    values: list[float] = []
    ends = []
    for token in sentence:
        if not isinstance(token, (dict, list, tuple, set, frozenset, Mapping)):
            raise _not_features(token)
        _flatten(token, "", names, values)
        ends.append(done + len(names))
    if not sum(map(abs, values)) <= _LARGEST_VALUE:
        for name, value in compress(zip(names, values, strict=True), values):
            if not abs(value) <= _LARGEST_VALUE:
                raise InputError(
                    f"feature {name!r} is {value}: wanted a finite number, "
                    f"at most {_LARGEST_VALUE:g} in size"
                )
    return names, values, ends


def _flatten(features: Any, prefix: str, names: list[str], values: list[float]) -> None:
    """Name nested features as python-crfsuite does, with a colon between the parts."""
    if type(features) is not dict and not isinstance(features, Mapping):
        items = sorted(features, key=str) if isinstance(features, (set, frozenset)) else features
        names += [prefix + _text(item) for item in items]
        values += [1.0] * len(items)
        return
    for key, value in features.items():
        name = prefix + (key if type(key) is str else _text(key))
        if type(value) is str:
            names.append(f"{name}:{value}")
            values.append(1.0)
        elif isinstance(value, (int, float, np.number, np.bool_)):
            names.append(name)
            values.append(float(value))
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            names += [f"{name}:{k}" for k in range(value.size)]
            values += value.ravel().tolist()
        elif isinstance(value, (str, bytes)):
            _flatten([value], name + ":", names, values)
        elif isinstance(value, (Mapping, list, tuple, set, frozenset)):
            _flatten(value, name + ":", names, values)
        else:
            raise InputError(
                f"feature {name!r} is {value!r:.40}: wanted a string, a number, a bool, "
                "a numeric array, a list of strings or a dict"
            )


def _text(name: Any) -> str:
    if isinstance(name, bytes):
        return name.decode(errors="surrogateescape")
    if not isinstance(name, str):
        raise InputError(
            f"a feature's name must be a string, got {name!r:.40}. Give a vector as a numpy array"
        )
    return name


def _not_features(value: Any) -> InputError:
    return InputError(
        f"wanted a dict or a list of features for each token, got {value!r:.50}. To train on "
        "words, use make_pipeline(WindowFeatures(), CRF()) or JointTagger()"
    )
