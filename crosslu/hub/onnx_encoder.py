"""A pretrained encoder that runs without torch."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, NamedTuple, Self

import joblib
import numpy as np

from crosslu.core.errors import InputError
from crosslu.hub.architecture import Architecture, Settings, berts_name, plain_settings
from crosslu.hub.pieces import Pieces, Spelling, Window
from crosslu.hub.pretrained import Pretrained
from crosslu.hub.quantisation import TABLE, look_up, pack
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure
from crosslu.utils.optional import require

_PIECES_IN_A_RUN = 256
_PIECES_AT_ONCE = 1 << 14
_FARTHEST = 128  # MPNet tells no greater distances apart.


class Encoded(NamedTuple):
    """The states of some sentences, for each layer that was asked for."""

    words: np.ndarray  # [layer, word, state]: the mean of each word's pieces.
    offsets: np.ndarray  # [sentence + 1]: where each sentence's words begin.
    means: np.ndarray  # [layer, sentence, state]: the mean of all pieces, special ones too.
    firsts: np.ndarray  # [layer, sentence, state]: the opening piece.


@register("OnnxEncoder")
@dataclass(frozen=True, eq=False, repr=False)
class OnnxEncoder(Saved):
    """An encoder in full, so that a saved model needs no download.

    Attributes
    ----------
    pieces : Pieces
    settings : dict
        The numbers in its ``config.json``.
    weights : dict of str to array
        By ``berts_name``, as floats or as ``pack`` gives them.
    """

    pieces: Pieces
    settings: Settings
    weights: dict[str, np.ndarray]

    @classmethod
    def of(cls, model: Pretrained) -> OnnxEncoder:
        """Return a pretrained encoder in 8 bits: the same object each time."""
        return _packed(model)

    @cached_property
    def depth(self) -> int:
        """The number of layers."""
        return sum(name.endswith(".intermediate.dense.bias") for name in self.weights)

    @property
    def width(self) -> int:
        """The size of a state."""
        return len(self.weights["layer.0.output.dense.bias"])

    def encode(
        self,
        sentences: Sequence[Sequence[str]],
        layers: Sequence[int] = (-1,),
        as_written: bool = True,
    ) -> Encoded:
        """Return the states after some layers. 0 is before the first, and -1 after the last.

        See ``Pieces.spell`` for ``as_written``.
        """
        names = [str(range(self.depth + 1)[layer]) for layer in layers]
        spellings = self.pieces.spell(sentences, as_written)
        offsets = [0, *accumulate(len(spelling.runs) for spelling in spellings)]
        words = np.empty((len(names), offsets[-1], self.width), np.float32)
        means, firsts = np.empty((2, len(names), len(spellings), self.width), np.float32)
        for rows in _portions(spellings):
            windows = [self.pieces.windows([spellings[row].pieces]) for row in rows]
            outputs = iter(self._run([window for some in windows for window in some], names))
            for row, some in zip(rows, windows, strict=True):
                states = next(outputs) if len(some) == 1 else _stitched(some, outputs)
                words[:, offsets[row] : offsets[row + 1]] = _pooled(states, spellings[row].runs)
                means[:, row], firsts[:, row] = states.sum(axis=1) / states.shape[1], states[:, 0]
        return Encoded(words, np.array(offsets), means, firsts)

    def check_state(self) -> None:
        self._require()
        try:
            is_whole = bool(np.isfinite(self.encode([["a"]]).words).all())
            is_whole &= len(self._positions) >= self.pieces.size > 2
        except InputError, MemoryError:
            raise
        except Exception:  # The runtime and the tokenizer have their own kinds.
            is_whole = False
        ensure(is_whole, self, "the weights and the network")

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("pieces", "settings", "weights")}

    def _run(self, windows: list[Window], names: list[str]) -> list[np.ndarray]:
        """Return ``[layer, piece, state]`` for each window. Those of one length run together."""
        by_length = defaultdict(list)
        found: dict[int, np.ndarray] = {}
        for number, window in enumerate(windows):
            by_length[len(window.pieces)].append(number)
        runs = [
            numbers[first : first + size]
            for length, numbers in by_length.items()
            for size in [max(1, _PIECES_IN_A_RUN // length)]
            for first in range(0, len(numbers), size)
        ]
        session = self._session

        def run(numbers: list[int]) -> None:
            inputs = self._inputs(np.array([windows[number].pieces for number in numbers]))
            found.update(zip(numbers, np.stack(session.run(names, inputs), 1), strict=True))

        if len(runs) > 1 and (n_threads := _n_threads()) > 1:
            with ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(run, runs))
        else:
            list(map(run, runs))
        return [found[number] for number in range(len(windows))]

    def _inputs(self, pieces: np.ndarray) -> dict[str, np.ndarray]:
        length = pieces.shape[1]
        inputs = {"vectors": look_up(self.weights, pieces) + self._positions[:length]}
        if (biases := self.weights.get("relative_attention_bias.weight")) is not None:
            inputs["bias"] = biases.T.take(_buckets(length, len(biases)), axis=1)[None]
        return inputs

    @cached_property
    def _positions(self) -> np.ndarray:
        first = Architecture.of(self.settings).first_position
        types = self.weights.get("embeddings.token_type_embeddings.weight", np.zeros(1, np.float32))
        return self.weights["embeddings.position_embeddings.weight"][first:] + types[0]

    @cached_property
    def _session(self) -> Any:
        self._require()
        from crosslu.hub.onnx_graph import open_session

        return open_session(Architecture.of(self.settings), self.weights, self.depth)

    @staticmethod
    def _require() -> None:
        for package in ("onnxruntime", "onnx", "tokenizers"):
            require(package, "A pretrained encoder")


@lru_cache(maxsize=4)
def _packed(model: Pretrained) -> OnnxEncoder:
    OnnxEncoder._require()
    settings = plain_settings(json.loads(model.text("config.json") or "{}"))
    weights = {name: a for given, a in model.arrays() if (name := berts_name(given))}
    if TABLE not in weights:
        raise InputError(f"{model.name} has no weights of an encoder under the usual names.")
    weights = {
        name: array.astype(np.float32, copy=False) if array.dtype.kind not in "iu" else array
        for name, array in weights.items()
    }
    return OnnxEncoder(Pieces.of(model), settings, pack(weights))


def _n_threads() -> int:
    """Return the number of cores, or the limit that joblib or the user has set for native code."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() else joblib.cpu_count(only_physical_cores=True)


def _portions(spellings: list[Spelling]) -> Iterator[list[int]]:
    """Yield rows of like length, as many as may be in memory at once."""
    rows, size = [], 0
    for row in sorted(range(len(spellings)), key=lambda row: len(spellings[row].pieces)):
        rows.append(row)
        size += len(spellings[row].pieces) + 2
        if size >= _PIECES_AT_ONCE:
            yield rows
            rows, size = [], 0
    yield from [rows] if rows else []


def _stitched(windows: list[Window], outputs: Iterator[np.ndarray]) -> np.ndarray:
    """Return the states of a long sentence as if one window had held it."""
    states = [next(outputs) for _ in windows]
    counted = [part[:, w.first : w.stop] for part, w in zip(states, windows, strict=True)]
    opening = np.mean([part[:, :1] for part in states], axis=0)
    return np.concatenate([opening, *counted, states[-1][:, -1:]], axis=1)


def _pooled(states: np.ndarray, runs: list[range]) -> np.ndarray:
    """Return the mean of each run of pieces. The opening piece comes before them all."""
    words = states.take([1 + run.start for run in runs], axis=1)
    for word, run in enumerate(runs):
        if len(run) > 1:
            words[:, word] = states[:, 1 + run.start : 1 + run.stop].sum(axis=1) / len(run)
    return words


def _buckets(length: int, n_buckets: int) -> np.ndarray:
    """Return T5's class of each ``[query, key]``: exact when near, and on a log scale beyond."""
    ahead = np.arange(length) - np.arange(length)[:, None]
    distance, half, near = np.abs(ahead), n_buckets // 2, n_buckets // 4
    far = np.log2(distance.clip(min=near) / near) / np.log2(_FARTHEST / near) * (half - near)
    far = np.minimum(near + far.astype(np.intp), half - 1)
    return half * (ahead > 0) + np.where(distance < near, distance, far)
