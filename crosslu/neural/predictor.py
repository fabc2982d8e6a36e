"""Running a trained network over utterances."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from crosslu.chain import Chain
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.ranking import IntentRanking, rankings
from crosslu.core.utterance import Utterance
from crosslu.neural.devices import running_on
from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Tagging
from crosslu.neural.training.corpus import lexicon_names
from crosslu.tagger.decoder import Decoder

_TOKENS_AT_ONCE = {"cpu": 1024, "cuda": 1 << 15}


class _Scored(NamedTuple):
    """Some rows of one lexicon, with their scores as a ``Decoder`` takes them."""

    rows: list[int]
    decoder: Decoder
    scores: np.ndarray
    offsets: np.ndarray
    intents: Sequence[IntentRanking | None]
    attention: np.ndarray | None


class Predictor:
    """Predicts with a network as it now is."""

    def __init__(
        self, network: Tagging, lexicons: Mapping[str, Any], primary: str, constrain: bool
    ) -> None:
        self.network, self.lexicons, self.primary = network, lexicons, primary
        self.device, self.decoders = next(network.parameters()).device, {}
        for (name, lexicon), branch in zip(lexicons.items(), network.branches, strict=True):
            chain = Chain(np.zeros((len(lexicon.labels),) * 2, np.float32))
            if crf := branch.crf:
                parts = crf.transitions, crf.start_transitions, crf.end_transitions
                chain = Chain(*(part.numpy(force=True) for part in parts))
            self.decoders[name] = Decoder(lexicon.labels, chain, constrain)

    def frames(self, utterances: Sequence[Utterance]) -> list[Frame]:
        """Return the best frame of each utterance."""
        found: dict[int, Any] = {}
        for part in self._score(utterances):
            tags = part.decoder.tags(part.scores, part.offsets, part.rows)
            intents = [ranking.best[0] if ranking else None for ranking in part.intents]
            found.update(zip(part.rows, map(Frame, tags, intents), strict=True))
        return _in_order(found)

    def hypotheses(self, utterances: Sequence[Utterance], n: int) -> list[list[Hypothesis]]:
        """Return the ``n`` best tag sequences of each utterance, each with the best intent."""
        found: dict[int, Any] = {}
        for part in self._score(utterances):
            ranked = part.decoder.hypotheses(part.scores, part.offsets, n, part.rows)
            for row, some, intents in zip(part.rows, ranked, part.intents, strict=True):
                found[row] = [hypothesis.with_intents(intents or ()) for hypothesis in some]
        return _in_order(found)

    def marginals(self, utterances: Sequence[Utterance], labels: list[str]) -> list[np.ndarray]:
        """Return each utterance's marginals, over the labels of all lexicons."""
        found, column = {}, {label: k for k, label in enumerate(labels)}
        for part in self._score(utterances):
            columns = [column[label] for label in part.decoder.labels]
            for row, own in zip(
                part.rows, part.decoder.marginals(part.scores, part.offsets, part.rows), strict=True
            ):
                found[row] = np.zeros((len(own), len(labels)))
                found[row][:, columns] = own
        return _in_order(found)

    def attention(self, utterances: Sequence[Utterance]) -> list[np.ndarray]:
        """Return the weight of each token in its utterance's intent."""
        found: dict[int, Any] = {}
        for part in self._score(utterances):
            if part.attention is None:
                raise InputError(
                    f"Row {part.rows[0]} has no attention weights: it takes training with intents."
                )
            found.update(zip(part.rows, np.split(part.attention, part.offsets[1:-1]), strict=True))
        return _in_order(found)

    def _score(self, utterances: Sequence[Utterance]) -> Iterator[_Scored]:
        names = lexicon_names(utterances, list(self.lexicons), self.primary)
        for (name, lexicon), branch in zip(
            self.lexicons.items(), self.network.branches, strict=True
        ):
            rows = [row for row, other in enumerate(names) if other == name]
            rows.sort(key=lambda row: -len(utterances[row].tokens))
            encoded, first = lexicon.encode([utterances[row] for row in rows], self.device), 0
            lengths = [len(utterances[row].tokens) for row in rows]
            while first < len(rows):
                n_steps = max(1, lengths[first])
                stop = min(
                    len(rows),
                    first + max(1, _TOKENS_AT_ONCE.get(self.device.type, 8192) // n_steps),
                )
                with running_on(self.device), torch.inference_mode():
                    batch = encoded.batch(torch.arange(first, stop, device=self.device), n_steps)
                    emissions, scores, attention = self.network(branch, batch, Noise())
                    intents: Sequence[IntentRanking | None] = [None] * (stop - first)
                    if scores is not None:
                        intents = rankings(lexicon.intents, scores.softmax(1).cpu().numpy())
                        attention = attention[batch.mask].cpu().numpy()
                    tokens = (
                        emissions[batch.mask].cpu().numpy(),
                        np.cumsum([0, *lengths[first:stop]]),
                    )
                yield _Scored(rows[first:stop], self.decoders[name], *tokens, intents, attention)
                first = stop


def _in_order(found: dict[int, Any]) -> list[Any]:
    return [found[row] for row in range(len(found))]
