"""The training loop: averaging, early stopping and checkpoints."""

import math
import pickle
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crosslu.core.errors import InputError
from crosslu.neural.heads import Tagging
from crosslu.neural.training.joint_loss import Task
from crosslu.neural.training.recipe import Recipe
from crosslu.neural.training.stepper import Stepper
from crosslu.utils.files import replacing
from crosslu.utils.progress import task

_AVERAGE_EVERY = 4
_RECENCY = 6  # The average covers about the last 1 / _RECENCY of all steps.
_EPOCHS, _LEAST_STEPS, _MOST_EPOCHS = 40, 1000, 100
_LEAST_PATIENT_STEPS = 200
_WARM_UP = 0.1  # The share of a set number of steps in which the rate rises.


class Trainer:
    """Trains a network, and keeps its best weights.

    Attributes
    ----------
    history : list of dict
        For each epoch: its number, loss, learning rate, seconds and held-out score.
    best_epoch : int
    """

    def __init__(self, network: Tagging, tasks: Sequence[Task], recipe: Recipe, seed: int) -> None:
        self.network, self.recipe, self.seed = network, recipe, seed
        self.stepper = Stepper(network, tasks, recipe, seed)
        self.result = network
        if recipe.average:
            self.result = deepcopy(network).to(self.stepper.rows.device)  # ``to`` lays out LSTMs.
        self.n_batches = sum(-(-len(t.lengths) // recipe.batch_size) for t in tasks)
        enough = min(_MOST_EPOCHS, max(_EPOCHS, math.ceil(_LEAST_STEPS / self.n_batches)))
        self.n_steps = min(
            (recipe.max_epochs or enough) * self.n_batches, recipe.max_steps or 2**63
        )
        self.history: list[dict[str, Any]] = []
        self.best: dict[str, torch.Tensor] = {}
        self.best_epoch = 0

    def run(self, score: Callable[[Tagging], float] | None, checkpoint: Path | None) -> Tagging:
        """Train until ``score`` stops rising or the epochs end, and return the best network."""
        if checkpoint is not None and checkpoint.exists():
            self._restore(checkpoint)
        with task("Training the network", self.n_steps) as advance:
            advance(len(self.history) * self.n_batches)
            while len(self.history) * self.n_batches < self.n_steps and not self._has_stalled():
                self._run_epoch(advance, score)
                if checkpoint is not None:
                    with replacing(checkpoint) as file:
                        torch.save(self._state(), file)
        if self.best:
            self.result.load_state_dict(self.best, strict=False)
        if checkpoint is not None:
            checkpoint.unlink(missing_ok=True)
        return self.result

    def _run_epoch(
        self, advance: Callable[..., None], score: Callable[[Tagging], float] | None
    ) -> None:
        epoch, start, stepper = len(self.history), time.perf_counter(), self.stepper
        note = f"epoch {epoch + 1}" + "".join(f", loss {h['loss']:.3f}" for h in self.history[-1:])
        stepper.begin_epoch(epoch)
        batches = stepper.batches(np.random.default_rng([self.seed, epoch]))
        taken = batches[: self.n_steps - epoch * len(batches)]
        for number, batch in enumerate(taken, epoch * len(batches) + 1):
            if self.recipe.max_steps:
                done = (number - 0.5) / self.n_steps
                share = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
                stepper.set_rate(self.recipe.learning_rate * share)
            stepper.step(*batch)
            if self.recipe.average and (number % _AVERAGE_EVERY == 0 or number % len(batches) == 0):
                share = min(1.0, _RECENCY * min(_AVERAGE_EVERY, len(batches)) / number)
                for mean, parameter in zip(
                    self.result.parameters(), stepper.parameters, strict=True
                ):
                    mean.data.lerp_(parameter.data, share)
            advance(note=note)
        loss = stepper.mean_loss() * len(batches) / len(taken)
        if not (math.isfinite(loss) and all(p.isfinite().all() for p in stepper.parameters)):
            raise InputError(
                f"The loss became {loss if not math.isfinite(loss) else math.nan} in epoch "
                f"{epoch + 1}: lower learning_rate (now {self.recipe.learning_rate:g}), and "
                "check the scale of the vectors."
            )
        held_out = None if score is None else score(self.result)
        if held_out is None or all(held_out >= h["validation_score"] for h in self.history):
            self.best_epoch = epoch + 1
            if held_out is not None:
                named = self.result.named_parameters()
                self.best = {name: p.detach().clone() for name, p in named if p.requires_grad}
        record = {"epoch": epoch + 1, "loss": loss, "validation_score": held_out}
        seconds = time.perf_counter() - start
        self.history.append(record | {"learning_rate": float(stepper.rates[0]), "seconds": seconds})

    def _has_stalled(self) -> bool:
        scores = [h["validation_score"] for h in self.history]
        if not scores or scores[0] is None:
            return False
        waited = len(scores) - 1 - scores.index(max(scores))
        is_warm = len(scores) * self.n_batches >= _LEAST_PATIENT_STEPS or max(scores) == 1
        return waited >= self.recipe.patience and is_warm

    def _parts(self) -> dict[str, Any]:
        return {"network": self.network, "result": self.result, "optimizer": self.stepper.optimizer}

    def _state(self) -> dict[str, Any]:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        plain = {"history": self.history, "best": self.best, "best_epoch": self.best_epoch}
        return state | plain | {"generator": self.stepper.generator.get_state()}

    def _restore(self, path: Path) -> None:
        try:
            state = torch.load(path, "cpu", weights_only=True)
            for name, part in self._parts().items():
                part.load_state_dict(state[name])
            self.stepper.generator.set_state(state["generator"])
            self.history, self.best, self.best_epoch = (
                state[k] for k in ("history", "best", "best_epoch")
            )
        except OSError, RuntimeError, EOFError, KeyError, pickle.UnpicklingError:
            raise InputError(
                f"The checkpoint {path} is damaged: delete it to start again."
            ) from None
