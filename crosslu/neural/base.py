"""What the neural estimators share."""

from abc import abstractmethod
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.protocols import Texts
from crosslu.core.tags import respell
from crosslu.core.utterance import Utterance
from crosslu.core.validation import Labels
from crosslu.neural.predictor import Predictor, Runner
from crosslu.neural.training.corpus import Rows, lexicon_names
from crosslu.persist.state import Role, ensure
from crosslu.tagger.base import BaseTagger, frame_score
from crosslu.tagger.calibration.calibration import Calibration, is_calibrating
from crosslu.tagger.calibration.twins import MOST_HELD_OUT, calibrate_by_twins, held_out_answers
from crosslu.tagger.estimator import object_array
from crosslu.text.inputs import Batch, check_training
from crosslu.text.speller import Speller
from crosslu.text.splitter import Splitter

if TYPE_CHECKING:  # A model may predict where there is no torch.
    from crosslu.neural.heads import Tagging
    from crosslu.neural.training.trainer import Trainer

_FEWEST_UNSEEN = 80


class NeuralTagger(BaseTagger):
    """Keeps a trained network as plain arrays, and predicts with it."""

    constrain: bool
    device: str
    off_topic: str | None
    random_state: int | None
    lexicons_: dict[str, Any]
    weights_: dict[str, np.ndarray]
    primary_: str
    speller_: Speller
    history_: list[dict[str, float | None]]
    best_epoch_: int

    @abstractmethod
    def _network(self) -> Tagging:
        """Build the fitted network, on the CPU."""

    def marginals(self, utterances: list[Utterance]) -> list[np.ndarray]:
        return self._predictor().marginals(self._mended(utterances), self.classes_)

    def attention_weights(self, X: Texts) -> np.ndarray:
        """Return for each row the weight of each token in its intent; they sum to 1."""
        batch, readings = self._read(X)
        weights = self._predictor().attention(self._mended(batch))
        for row, reading in readings.items():
            weights[row] = np.bincount(reading.owners, weights[row], len(reading.given))
        return object_array(weights)

    @property
    def classes_(self) -> list[str]:
        """The tags of all languages."""
        self._check_fitted()
        return sorted({label for lexicon in self.lexicons_.values() for label in lexicon.labels})

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in super().__getstate__().items() if key != "_cached"}
        return state | {"device": str(self.device)}

    def tag(self, utterances: list[Utterance]) -> list[Frame]:
        return self._predictor().frames(self._mended(utterances))

    def rank(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        return self._predictor().hypotheses(self._mended(utterances), n)

    def predicts_intents(self, frames: list[Frame]) -> bool:
        return any(lexicon.intents for lexicon in self.lexicons_.values())

    def for_saving(self, role: Role) -> Self:
        return copy(super().for_saving(role))  # Whose device is a string.

    def check_state(self) -> None:
        try:
            self._predictor()
        except RuntimeError, KeyError:
            ensure(False, self, "the weights and the network")

    def _mended(self, utterances: list[Utterance]) -> list[Utterance]:
        return list(map(self.speller_.mend, utterances))

    def _predictor(self) -> Predictor:
        self._check_fitted()
        key, predictor = vars(self).get("_cached", (None, None))
        if key != (self.device, self.constrain):
            predictor = Predictor(self._runner(), self.lexicons_, self.primary_, self.constrain)
            self._cached = (self.device, self.constrain), predictor
        return predictor

    def _runner(self) -> Runner:
        from crosslu.neural.torch_runner import TorchRunner

        return TorchRunner(self._network(), self.device)

    def _seed(self) -> int:
        if self.random_state is None:
            return int(np.random.default_rng().integers(2**32))
        check_number("random_state", self.random_state, 0, 2**32, whole=True)
        return int(self.random_state)

    def _training_rows(self, utterances: list[Utterance], labels: Labels) -> Rows:
        scheme = labels.scheme if self.constrain else None
        return [
            (u, replace(f, tags=respell(f.tags, scheme)) if scheme else f)
            for u, f in zip(utterances, labels.frames, strict=True)
            if f.weight
        ]

    def _train(
        self,
        trainer: Trainer,
        lexicons: dict[str, Any],
        primary: str,
        dev: Rows,
        labels: Labels,
        checkpoint: Path | None = None,
    ) -> Tagging:
        from crosslu.neural.torch_runner import TorchRunner

        def score(candidate: Tagging) -> float:
            predictor = Predictor(TorchRunner(candidate), lexicons, primary, self.constrain)
            found = predictor.frames([u for u, _ in dev])
            return frame_score([f for _, f in dev], found, labels.scheme)

        network = trainer.run(score if dev else None, checkpoint)
        self.lexicons_, self.primary_ = lexicons, primary
        self.history_, self.best_epoch_ = trainer.history, trainer.best_epoch
        return network

    def _calibrate_on(self, unseen: Rows, rows: Rows, twin: Self) -> None:
        """Calibrate on rows that training has not seen or, if those are too few, by twins."""
        if not is_calibrating():
            return
        if len(unseen) >= _FEWEST_UNSEEN:
            some = unseen[:: -(-len(unseen) // (2 * MOST_HELD_OUT))]
            answers = held_out_answers(
                self, Batch((u for u, _ in some), self.splitter_), [f for _, f in some]
            )
            self.calibration_ = Calibration.fit(answers, 1.0, self.off_topic)
        else:
            batch, frames = Batch((u for u, _ in rows), self.splitter_), [f for _, f in rows]
            self.calibration_ = calibrate_by_twins(twin, batch, frames, self.off_topic, n_folds=2)

    def _keep(self, network: Tagging) -> None:
        self.__dict__.pop("_cached", None)
        self.weights_ = {k: v.numpy(force=True).copy() for k, v in network.state_dict().items()}


def dev_rows(X: Any, y: Any, splitter: Splitter, lexicons: list[str], primary: str) -> Rows:
    """Check a dev set."""
    try:
        utterances, labels = check_training(X, y, splitter=splitter)
        lexicon_names(utterances, lexicons, primary)
    except InputError as error:
        raise InputError(f"In X_val and y_val: {error}") from None
    return list(zip(utterances, labels.frames, strict=True))
