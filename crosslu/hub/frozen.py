"""The word and sentence vectors of a pretrained encoder that is never trained."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language
from crosslu.core.utterance import Utterance
from crosslu.hub.memo import Memo, Vectors
from crosslu.hub.onnx_encoder import OnnxEncoder
from crosslu.hub.pretrained import Pretrained
from crosslu.persist.registry import register
from crosslu.persist.state import Saved, ensure
from crosslu.text.folding import fold_case

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-mpnet-base-v2"
EncoderChoice = bool | str | os.PathLike[str] | None
ROWS_AT_ONCE = 512

# As shares of the depth. The last layer alone blurs details that tell like intents apart.
_WORD_LAYER, _SENTENCE_LAYERS = 1 / 2, (2 / 3, 5 / 6, 1.0)
_SENTENCE_LAYERS_OF = {MULTILINGUAL: (1 / 2, 3 / 4, 11 / 12)}


@register("FrozenEncoder")
@dataclass(frozen=True, eq=False, repr=False)
class FrozenEncoder(Saved):
    """Reads token lists in lower case, with one pass for both kinds of vector.

    Attributes
    ----------
    network : OnnxEncoder
    word_layer : int
    sentence_layers : tuple of int
        Each gives the mean of its pieces, at equal length.
    reads_first : bool
        Whether the last of them gives its opening piece instead, as the model was trained to.
    """

    network: OnnxEncoder
    word_layer: int
    sentence_layers: tuple[int, ...]
    reads_first: bool

    @classmethod
    def of(cls, choice: object, may_download: bool = True) -> FrozenEncoder:
        """Return the encoder of a name, a folder or ``True``: the same object each time."""
        if not (choice is True or isinstance(choice, (str, os.PathLike))):
            raise InputError(
                f"encoder must be True, 'auto', a name on the hub or a folder; got {choice!r:.60}."
            )
        name = MULTILINGUAL if choice is True else choice
        may_download = may_download or name in (MULTILINGUAL, ENGLISH)
        return _frozen(Pretrained.find(name, "A pretrained encoder", may_download))

    @property
    def sentence_width(self) -> int:
        """The size of a sentence's vector."""
        return len(self.sentence_layers) * self.network.width

    def words(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return ``[word, state]`` for the words of all the sentences, in half precision."""
        none = np.zeros((0, self.network.width), np.float16)
        return np.concatenate([none, *(found.words for found in self._vectors(sentences))])

    def sentences(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """Return ``[sentence, state]``. Each vector has length 1."""
        rows = [found.sentence for found in self._vectors(sentences)]
        return np.array(rows, np.float32).reshape(len(rows), self.sentence_width)

    def check_state(self) -> None:
        layers = {self.word_layer, *self.sentence_layers}
        is_sound = self.sentence_layers and layers <= {*range(self.network.depth + 1)}
        ensure(is_sound, self, "the layers and the network")

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_memo"}

    @cached_property
    def _memo(self) -> Memo:
        return Memo()

    def _vectors(self, sentences: Sequence[Sequence[str]]) -> list[Vectors]:
        return self._memo.get([tuple(map(fold_case, s)) for s in sentences], self._encode)

    def _encode(self, sentences: Sequence[Sequence[str]]) -> list[Vectors]:
        found = []
        for first in range(0, len(sentences), ROWS_AT_ONCE):
            some = sentences[first : first + ROWS_AT_ONCE]
            layers = self.word_layer, *self.sentence_layers
            words, offsets, means, firsts = self.network.encode(some, layers)
            if self.reads_first:
                means[-1] = firsts[-1]
            parts = unit(means[1:]) / (len(layers) - 1) ** 0.5
            found += [
                Vectors(
                    words[0, offsets[row] : offsets[row + 1]].astype(np.float16),
                    parts[:, row].ravel().astype(np.float16),
                )
                for row in range(len(some))
            ]
        return found


def chosen_encoder(choice: EncoderChoice, utterances: Sequence[Utterance]) -> EncoderChoice:
    """Return what a parameter means for a corpus: "auto" is English only if all its rows are."""
    if not (isinstance(choice, str) and choice == "auto"):
        return None if choice is False else choice
    stated = {u.lang for u in utterances}
    return ENGLISH if {lang and base_language(lang) for lang in stated} == {"en"} else True


def unit(vectors: np.ndarray) -> np.ndarray:
    """Return vectors at length 1. One of zeros stays as it is."""
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)).clip(min=1e-12)


@lru_cache(maxsize=2)
def _frozen(model: Pretrained) -> FrozenEncoder:
    network = OnnxEncoder.of(model)
    shares = _SENTENCE_LAYERS_OF.get(model.name, _SENTENCE_LAYERS)
    word_layer, *others = (round(s * network.depth) for s in (_WORD_LAYER, *shares))
    pooling = json.loads(model.text("1_Pooling/config.json") or "{}")
    reads_first = (
        bool(pooling.get("pooling_mode_cls_token")) or pooling.get("pooling_mode") == "cls"
    )
    return FrozenEncoder(network, word_layer, tuple(dict.fromkeys(others)), reads_first)
