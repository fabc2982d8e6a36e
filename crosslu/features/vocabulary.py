"""Features as integer keys: a template, and the number of each value that it reads."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosslu.chain.jit import kernel
from crosslu.core.utterance import Utterance
from crosslu.features.hashing import ABSENT, Program, find_features, make_table
from crosslu.features.token_features import TokenFeatures, pointers_of
from crosslu.features.views import is_view, view_tokens
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure
from crosslu.utils.ordering import sorted_ranks

_CACHED_TOKENS = 20_000
MAX_SHIFT = 64
Columns = Mapping[str, Sequence[str]]
"""The views that do not follow from a token alone: by name, one string for every token."""


@register("Template")
class Template(NamedTuple):
    """One kind of feature.

    Attributes
    ----------
    pattern : str
        Its name, with ``{}`` for each value. Templates with one pattern share their features.
    cells : tuple of (view, shift)
        What it reads, relative to the token.
    padded : bool
        Whether places outside the utterance read as ``_B-1``, ``_B+1``, ... or give no feature.
    value : float
        Of its features. A smaller one needs larger weights, so the penalty holds it back more.
    """

    pattern: str
    cells: tuple[tuple[str, int], ...]
    padded: bool = True
    value: float = 1.0


@register("Vocabulary")
@dataclass(eq=False)
class Vocabulary(Saved):
    """The features that some templates found in a corpus.

    Attributes
    ----------
    templates : list of Template
    values : list of str
        In alphabetical order, as the features are in that of their values.
    keys : (n_features, 1 + most cells) int32
        The first template with the feature's pattern, then places in ``values``, then -1.
    """

    templates: list[Template]
    values: list[str]
    keys: NDArray[np.int32]

    @classmethod
    def empty(cls, templates: list[Template]) -> Vocabulary:
        """Return one that has yet to learn."""
        return cls(templates, [], np.zeros((0, 1 + max(len(t.cells) for t in templates)), np.int32))

    def check_state(self) -> None:
        width = 1 + max(len(template.cells) for template in self.templates)
        shifts = [abs(shift) for template in self.templates for _, shift in template.cells]
        ensure(self.keys.shape[1:] == (width,), self, "the keys and templates")
        ensure(max(shifts, default=0) <= MAX_SHIFT, self, "the templates and their limit")
        lowest, limits = (
            [0] + [ABSENT] * (width - 1),
            [len(self.templates)] + [len(self.values)] * (width - 1),
        )
        ensure(((lowest <= self.keys) & (self.keys < limits)).all(), self, "the keys and values")

    def can_read(self, columns: Columns) -> bool:
        """Tell whether these are just the views that do not follow from a token."""
        return {view for view in self._views if not is_view(view)} == columns.keys()

    def __len__(self) -> int:
        return len(self.keys)

    def __getstate__(self) -> dict[str, Any]:
        return {"templates": self.templates, "values": self.values, "keys": self.keys}

    @cached_property
    def digest(self) -> str:
        """See ``FeatureNames``."""
        text = ascii((self.templates, self.values)).encode()
        return hashlib.sha256(text + self.keys.tobytes()).hexdigest()

    def names(self, columns: np.ndarray | None = None) -> list[str]:
        """See ``FeatureNames``."""
        values, patterns = [*self.values, ""], [t.pattern for t in self.templates]
        keys = (self.keys if columns is None else self.keys[columns]).tolist()
        return [patterns[key[0]].format(*[values[v] for v in key[1:]]) for key in keys]

    def learn(self, utterances: Sequence[Utterance], columns: Columns) -> TokenFeatures:
        """Fill an empty vocabulary, and return the features of the utterances."""
        numbers = {"": ABSENT}

        def number(strings: Iterable[str]) -> list[int]:
            return [numbers.setdefault(s, len(numbers) - 1) for s in strings]

        tokens, offsets = _flatten(utterances)
        values = self._view_values(tokens, columns, number, {})
        program = self._make_program(columns, number)
        indptr, indices = self._allocate(len(tokens))
        token, keys, capacity = 0, self.keys, 1 << (len(self.templates).bit_length() + 8)
        while token < len(tokens):
            table = make_table(keys, 2 * capacity)
            room = np.pad(keys, ((0, capacity - len(keys)), (0, 0)), constant_values=ABSENT)
            token, n_features = find_features(
                *program, values, offsets, table, room, len(keys), token, indptr, indices
            )
            keys, capacity = room[:n_features], 4 * capacity
        self.values, ranks = sorted_ranks(list(numbers)[1:])
        keys[:, 1:] = np.append(ranks, ABSENT)[keys[:, 1:]]
        order = _order_of(keys, len(self.values))
        self.keys, places = keys[order], np.empty(len(keys), np.int32)
        places[order] = np.arange(len(keys))
        _renumber(indices[: indptr[-1]], places)
        return self._features(indptr, indices, offsets, utterances)

    def extract(self, utterances: Sequence[Utterance], columns: Columns) -> TokenFeatures:
        """Return the known features of the utterances."""
        if "_program" not in vars(self):
            self._program = self._make_program(columns, self._number)
        if len(self._token_cache) > _CACHED_TOKENS:
            self._token_cache = {}
        tokens, offsets = _flatten(utterances)
        values = self._view_values(tokens, columns, self._number, self._token_cache)
        indptr, indices = self._allocate(len(tokens))
        find_features(*self._program, values, offsets, self._table, _NO_KEYS, 0, 0, indptr, indices)
        return self._features(indptr, indices, offsets, utterances)

    def _features(
        self,
        indptr: np.ndarray,
        indices: np.ndarray,
        offsets: np.ndarray,
        utterances: Sequence[Utterance],
    ) -> TokenFeatures:
        indices = indices[: indptr[-1]]
        values = None if self._values is None else _take(self._values, indices)
        return TokenFeatures(indptr, indices, values, offsets, self, utterances)

    @cached_property
    def _values(self) -> np.ndarray | None:
        values = np.array([template.value for template in self.templates], np.float32)
        return None if (values == 1).all() else values[self.keys[:, 0]]

    def _allocate(self, n_tokens: int) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(n_tokens + 1, np.intp), np.empty(n_tokens * len(self.templates), np.int32)

    @cached_property
    def _table(self) -> np.ndarray:
        return make_table(self.keys)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(["", *self.values], count(ABSENT)))

    @cached_property
    def _token_cache(self) -> dict[str, bytes]:
        return {}

    @cached_property
    def _views(self) -> list[str]:
        return list(dict.fromkeys(view for t in self.templates for view, _ in t.cells))

    def _number(self, strings: Iterable[str]) -> list[int]:
        get = self._numbers.get
        return [get(s, ABSENT) for s in strings]

    def _view_values(
        self,
        tokens: list[str],
        columns: Columns,
        number: Callable[[Iterable[str]], list[int]],
        cache: dict[str, bytes],
    ) -> np.ndarray:
        """Return ``[token, view]``: the views of the token itself first, then the columns."""
        try:
            rows = b"".join(map(cache.__getitem__, tokens))
        except KeyError:
            views = [view for view in self._views if view not in columns]
            new = [token for token in dict.fromkeys(tokens) if token not in cache]
            seen = np.array([number(v) for v in view_tokens(views, new)], np.int32)
            cache.update(zip(new, map(bytes, seen.reshape(-1, len(new)).T.copy()), strict=True))
            rows = b"".join(map(cache.__getitem__, tokens))
        n_own = len(self._views) - len(columns)
        values = np.empty((len(tokens), len(self._views)), np.int32)
        values[:, :n_own] = np.frombuffer(rows, np.int32).reshape(len(tokens), n_own)
        for place, column in enumerate(columns.values(), n_own):
            values[:, place] = number(column)
        return values

    def _make_program(self, columns: Columns, number: Callable[..., list[int]]) -> Program:
        order = [view for view in self._views if view not in columns] + list(columns)
        cells = [cell for template in self.templates for cell in template.cells]
        reach = max((abs(shift) for _, shift in cells), default=0)
        edges = number(f"_B{d:+}" for d in [*range(reach + 1), *range(-reach, 0)])
        patterns = [template.pattern for template in self.templates]
        return Program(
            np.array([patterns.index(pattern) for pattern in patterns], np.int32),
            pointers_of([len(template.cells) for template in self.templates]).astype(np.uint32),
            np.array([order.index(view) for view, _ in cells], np.uint32),
            np.array([shift for _, shift in cells], np.intp),
            np.where([[t.padded] for t in self.templates], edges, ABSENT).astype(np.int32),
        )


_NO_KEYS = np.zeros((0, 1), np.int32)


@kernel
def _take(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return ``values[places]`` without first widening the places, as numpy would."""
    taken = np.empty(len(places), np.float32)
    for k in range(len(places)):
        taken[k] = values[np.uint32(places[k])]
    return taken


@kernel
def _renumber(numbers: np.ndarray, places: np.ndarray) -> None:
    for k in range(len(numbers)):
        numbers[k] = places[np.uint32(numbers[k])]


def _order_of(keys: np.ndarray, n_values: int) -> np.ndarray:
    """Sort by the values and then by the template, so that a word's features lie together."""
    columns = [*(keys[:, 1:].T + 1), keys[:, 0]]
    sizes = [n_values + 1] * (len(columns) - 1) + [int(keys[:, 0].max(initial=0)) + 1]
    if math.prod(sizes) < 2**63:
        return np.ravel_multi_index(columns, sizes).argsort()
    return np.lexsort(columns[::-1])


def _flatten(utterances: Sequence[Utterance]) -> tuple[list[str], np.ndarray]:
    tokens: list[str] = []
    offsets = [0]
    for utterance in utterances:
        tokens += utterance.tokens
        offsets.append(len(tokens))
    return tokens, np.array(offsets, np.intp)
