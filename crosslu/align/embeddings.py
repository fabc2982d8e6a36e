"""Alignment across languages by a multilingual encoder, with no training."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from crosslu.align.base import Aligner
from crosslu.align.grid import check_pairs
from crosslu.align.matching import METHODS
from crosslu.align.projection import Links
from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice, check_number
from crosslu.hub.pieces import Pieces
from crosslu.hub.pretrained import Pretrained, open_engine
from crosslu.persist.registry import register
from crosslu.utils.consent import Connecting
from crosslu.utils.optional import require
from crosslu.utils.progress import task

_MODELS = {
    "bert": "google-bert/bert-base-multilingual-cased",
    "xlmr": "FacebookAI/xlm-roberta-base",
}
_PIECES_AT_ONCE, _TOKENS_IN_MEMORY = 512, 20_000


@register("SimAligner")
class SimAligner(Connecting, Aligner):
    """Links the words whose vectors are most alike (Jalili Sabet et al. 2020).

    It suits human translations, distant languages and small corpora, where a ``LexicalAligner``
    has too little to learn from. Long input is read in overlapping windows.

    Parameters
    ----------
    model : str or path, default="xlmr"
        "xlmr" is XLM-R and "bert" multilingual BERT; or a name on the hub, or a folder.
    method : {"itermax", "inter", "mwmf", "fwd", "rev"}, default="itermax"
        "inter" links those that are each other's best, and "itermax" adds a second round of that.
        "mwmf" is the best one-to-one matching; the last two give each token of a side its best.
    layer : int, default=8
        The layers above it are never run.
    token_type : {"bpe", "word"}, default="bpe"
        Whether word pieces are matched, or each word's mean vector.
    distortion : float, default=0.0
        From 0 to 1: how much links between distant positions lose.
    hubness : float, default=1.0
        How much of two words' mean similarities is taken off theirs, so that a word which is like
        all others attracts no links. 0 is the paper's method.
    precision : {"int8", "float32"}, default="int8"
        That of the encoder's weights.
    device : str, default="auto"
        A CUDA GPU if CTranslate2 can use one, which takes the libraries of CUDA 12.

    See Also
    --------
    LexicalAligner : Learns from the translations, and needs no download.

    Examples
    --------
    >>> SimAligner().align(["red car"], ["coche rojo"])  # doctest: +SKIP
    [[(0, 1), (1, 0)]]
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "xlmr",
        method: str = "itermax",
        layer: int = 8,
        token_type: str = "bpe",
        distortion: float = 0.0,
        hubness: float = 1.0,
        precision: str = "int8",
        device: str = "auto",
    ) -> None:
        self.model = model
        self.method = method
        self.layer = layer
        self.token_type = token_type
        self.distortion = distortion
        self.hubness = hubness
        self.precision = precision
        self.device = device

    def align(self, sources: Any, targets: Any) -> list[Links]:
        """Return the sorted ``(source, target)`` links of each pair, whatever the other pairs."""
        pairs = list(zip(*check_pairs(sources, targets), strict=True))
        pieces, encoder = self._load()
        distinct = [pair for pair in dict.fromkeys(pairs) if all(pair)]
        parts = np.cumsum([len(s) + len(t) for s, t in distinct]) // _TOKENS_IN_MEMORY
        found = {}
        with task("Aligning", len(distinct)) as advance:
            for rows in np.split(np.arange(len(distinct)), np.flatnonzero(np.diff(parts)) + 1):
                sentences = list(dict.fromkeys(side for row in rows for side in distinct[row]))
                units = dict(zip(sentences, self._embed(sentences, pieces, encoder), strict=True))
                for source, target in (distinct[row] for row in rows):
                    found[source, target] = self._link(*units[source], *units[target])
                advance(len(rows))
        return [list(found.get(pair, ())) for pair in pairs]

    def _load(self) -> tuple[Pieces, Any]:
        check_choice("method", self.method, METHODS)
        check_choice("token_type", self.token_type, ("bpe", "word"))
        check_choice("precision", self.precision, ("int8", "float32"))
        check_number("distortion", self.distortion, 0, 1)
        check_number("hubness", self.hubness, 0, 2)
        check_number("layer", self.layer, 1, whole=True)
        require("ctranslate2", "SimAligner")
        require("transformers", "SimAligner")
        name = _MODELS.get(str(self.model), self.model)
        model = Pretrained.find(name, "SimAligner", self._may_connect or name in _MODELS.values())
        return _encoder(model, int(self.layer), self.precision, self.device)

    def _embed(
        self, sentences: list[Sequence[str]], pieces: Pieces, encoder: Any
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return for each sentence the unit vectors to match, and the word of each."""
        words = pieces.split(sentences)
        windows = list(map(pieces.windows, words))
        by_length = defaultdict(list)
        states: dict[tuple[int, int], np.ndarray] = {}
        for row, some in enumerate(windows):
            for k, window in enumerate(some):
                by_length[len(window.pieces)].append((row, k))
        for length, places in by_length.items():  # No batch has padding.
            size = max(1, _PIECES_AT_ONCE // length)
            for batch in (places[k : k + size] for k in range(0, len(places), size)):
                output = encoder.forward_batch([windows[row][k].pieces for row, k in batch])
                states.update(zip(batch, _as_array(output.last_hidden_state), strict=True))
        results = []
        for row, some in enumerate(windows):
            vectors = np.concatenate([states[row, k][w.first : w.stop] for k, w in enumerate(some)])
            sizes = np.array(list(map(len, words[row])))
            owners = np.arange(len(sizes))
            if self.token_type == "word":
                vectors = np.add.reduceat(vectors, sizes.cumsum() - sizes)
            else:
                owners = owners.repeat(sizes)
            results.append((vectors / np.linalg.norm(vectors, axis=1, keepdims=True), owners))
        return results

    def _link(
        self, rows: np.ndarray, of_row: np.ndarray, columns: np.ndarray, of_column: np.ndarray
    ) -> Links:
        cosines = rows @ columns.T
        if min(cosines.shape) > 1:
            cosines -= self.hubness * (cosines.mean(axis=0) + cosines.mean(axis=1)[:, None]) / 2
        alike = (1 + cosines) / 2
        if self.distortion and min(alike.shape) > 1:
            apart = np.subtract.outer(*(np.linspace(0, 1, n) for n in alike.shape))
            alike = alike * (1 - self.distortion * apart**2)
        i, j = METHODS[self.method](alike).nonzero()
        return sorted(set(zip(of_row[i].tolist(), of_column[j].tolist(), strict=True)))


def _as_array(storage: Any) -> np.ndarray:
    import ctranslate2

    on_host = storage if storage.device == "cpu" else storage.to_device(ctranslate2.Device.cpu)
    return np.array(on_host.to(ctranslate2.DataType.float32))


@lru_cache(maxsize=2)
def _encoder(model: Pretrained, layer: int, precision: str, device: str) -> tuple[Pieces, Any]:
    import ctranslate2

    pieces, n_layers = Pieces.of(model), model.shared("AutoConfig").num_hidden_layers
    if layer > n_layers:
        raise InputError(f"layer is {layer}, but {model.name} has {n_layers} layers.")
    make = partial(ctranslate2.Encoder, model.converted(precision, layer), compute_type=precision)
    return pieces, open_engine(make, lambda e: e.forward_batch([[pieces.opening]]), device)
