"""From a trained network's scores to answers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import numpy as np

from crosslu.chain import Chain
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.ranking import IntentRanking, rankings
from crosslu.core.utterance import Utterance
from crosslu.neural.training.corpus import lexicon_names
from crosslu.tagger.decoder import Decoder


class Scores(NamedTuple):
    """A network's outputs for some rows, whose tokens lie end to end."""

    n_rows: int
    tags: np.ndarray  # [token, tag]
    intents: np.ndarray | None  # [row, intent], as probabilities.
    attention: np.ndarray | None  # [token]


class Runner(Protocol):
    """What runs a network, which has a branch for each lexicon."""

    def chain(self, branch: int) -> Chain | None:
        """Return the scores of transitions, if the branch has a CRF."""

    def run(self, branch: int, lexicon: Any, utterances: Sequence[Utterance]) -> Iterator[Scores]:
        """Score utterances in their order, which is the longest first."""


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
        self, runner: Runner, lexicons: Mapping[str, Any], primary: str, constrain: bool
    ) -> None:
        self.runner, self.lexicons, self.primary, self.decoders = runner, lexicons, primary, {}
        for branch, (name, lexicon) in enumerate(lexicons.items()):
            chain = runner.chain(branch) or Chain(np.zeros((len(lexicon.labels),) * 2, np.float32))
            self.decoders[name] = Decoder(lexicon.labels, chain, constrain)

    def frames(self, utterances: Sequence[Utterance]) -> list[Frame]:
        """Return the best frame of each utterance."""
        found: dict[int, Any] = {}
        for part in self._score(utterances):
            tags = part.decoder.tags(part.scores, part.offsets, part.rows)
            intents = [ranking.best[0] if ranking else None for ranking in part.intents]
            found.update(zip(part.rows, map(Frame, tags, intents, strict=False), strict=True))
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
        for branch, (name, lexicon) in enumerate(self.lexicons.items()):
            rows = [row for row, other in enumerate(names) if other == name]
            rows.sort(key=lambda row: -len(utterances[row].tokens))
            first, decoder = 0, self.decoders[name]
            for scores in self.runner.run(branch, lexicon, [utterances[row] for row in rows]):
                some, first = rows[first : first + scores.n_rows], first + scores.n_rows
                offsets = np.array([0, *accumulate(len(utterances[row].tokens) for row in some)])
                intents: Sequence[IntentRanking | None] = [None] * len(some)
                if scores.intents is not None:
                    intents = rankings(lexicon.intents, scores.intents)
                yield _Scored(some, decoder, scores.tags, offsets, intents, scores.attention)


def _in_order(found: dict[int, Any]) -> list[Any]:
    return [found[row] for row in range(len(found))]
