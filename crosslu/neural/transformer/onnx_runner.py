"""Running a fine-tuned encoder and its heads without torch."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from crosslu.chain import Chain
from crosslu.core.utterance import Utterance
from crosslu.hub.architecture import Settings, berts_name
from crosslu.hub.onnx_encoder import OnnxEncoder
from crosslu.hub.quantisation import TABLE, Weights
from crosslu.neural.predictor import Scores
from crosslu.neural.transformer.lexicon import PieceLexicon
from crosslu.persist.state import ensure

_HEADS = "branches.0."
_TOKENS_AT_ONCE = 1 << 14


class OnnxRunner:
    """Gives what a ``PretrainedNetwork`` with these weights gives."""

    def __init__(self, settings: Settings, weights: Weights, lexicon: PieceLexicon) -> None:
        named = {berts_name(name.removeprefix("encoder.")): a for name, a in weights.items()}
        named[TABLE] = weights[TABLE]  # The network's own table is a stand-in.
        self.encoder = OnnxEncoder(lexicon.pieces, settings, {k: a for k, a in named.items() if k})
        self.heads = {k.removeprefix(_HEADS): a for k, a in weights.items() if _HEADS in k}
        tags, parts = self.heads["tags.weight"], self.heads.get("tags.parts")
        self.tags = tags.T if parts is None else tags @ parts
        self.encoder.check_state()
        (scores,) = self.run(0, lexicon, [Utterance(["a"])])
        found = scores.tags.shape[1], 0 if scores.intents is None else scores.intents.shape[1]
        wanted = len(lexicon.labels), len(lexicon.intents)
        ensure(found == wanted, lexicon, "the weights and the network")

    def chain(self, branch: int) -> Chain | None:
        if "crf.transitions" not in self.heads:
            return None
        return Chain(*(self.heads[f"crf.{kind}transitions"] for kind in ("", "start_", "end_")))

    def run(
        self, branch: int, lexicon: PieceLexicon, utterances: Sequence[Utterance]
    ) -> Iterator[Scores]:
        first = 0
        while first < len(utterances):
            size = max(1, _TOKENS_AT_ONCE // max(1, len(utterances[first].tokens)))
            rows = [u.tokens for u in utterances[first : first + size]]
            (states,), offsets, *_ = self.encoder.encode(rows, as_written=lexicon.as_written)
            tags = states @ self.tags + self.heads["tags.bias"]
            intents = self._attend(states, offsets.tolist()) if lexicon.intents else (None, None)
            yield Scores(len(rows), tags, *intents)
            first += size

    def _attend(self, states: np.ndarray, offsets: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities of the intents and the weights of ``AttentionHead``."""
        hidden = np.tanh(self._linear(states, "intents.hidden"))
        weights = hidden @ self.heads["intents.context.weight"][0]
        contexts = np.zeros((len(offsets) - 1, states.shape[1]), np.float32)
        for row, (first, stop) in enumerate(pairwise(offsets)):
            if first < stop:
                weights[first:stop] = _softmax(weights[first:stop])
                contexts[row] = weights[first:stop] @ states[first:stop]
        return _softmax(self._linear(contexts, "intents.output")), weights

    def _linear(self, inputs: np.ndarray, name: str) -> np.ndarray:
        return inputs @ self.heads[f"{name}.weight"].T + self.heads[f"{name}.bias"]


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
