"""Running a torch network over utterances."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from crosslu.chain import Chain
from crosslu.core.utterance import Utterance
from crosslu.neural.devices import choose_device, running_on
from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Tagging
from crosslu.neural.predictor import Scores

_TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 1 << 15}


class TorchRunner:
    """Runs a network as it now is: on a ``device`` if this machine has it, or where it lies."""

    def __init__(self, network: Tagging, device: Any = None) -> None:
        if device is not None:
            network = network.to(choose_device(device, must_exist=False))
        self.network, self.device = network, next(network.parameters()).device

    def chain(self, branch: int) -> Chain | None:
        if crf := self.network.branches[branch].crf:
            parts = crf.transitions, crf.start_transitions, crf.end_transitions
            return Chain(*(part.numpy(force=True) for part in parts))
        return None

    def run(self, branch: int, lexicon: Any, utterances: Sequence[Utterance]) -> Iterator[Scores]:
        heads, at_once = self.network.branches[branch], _TOKENS_AT_ONCE.get(self.device.type, 8192)
        encoded, first = lexicon.encode(utterances, self.device), 0
        while first < len(utterances):
            n_steps = max(1, len(utterances[first].tokens))
            stop = min(len(utterances), first + max(1, at_once // n_steps))
            with running_on(self.device), torch.inference_mode():
                batch = encoded.batch(torch.arange(first, stop, device=self.device), n_steps)
                emissions, intents, attention = self.network(heads, batch, Noise())
                if intents is not None:
                    intents = intents.softmax(1).cpu().numpy()
                    attention = attention[batch.mask].cpu().numpy()
                emissions = emissions[batch.mask].cpu().numpy()
            yield Scores(stop - first, emissions, intents, attention)
            first = stop
