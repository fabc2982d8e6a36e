"""One pass over the training rows."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Tagging
from crosslu.neural.training.joint_loss import Task
from crosslu.neural.training.recipe import Recipe

_LARGEST_GRADIENT = 5.0
_MOMENTUM = 0.9
_JITTER = 0.1  # Lengths this near to each other mix in a batch.
_LONGEST_GRAPH = 128
_FLUSH_EVERY, _NEGLIGIBLE = 100, 1e-25


class Stepper:
    """Takes optimiser steps. On a GPU, each shape of batch is captured once as a CUDA graph."""

    def __init__(self, network: Tagging, tasks: Sequence[Task], recipe: Recipe, seed: int) -> None:
        self.network, self.tasks, self.recipe = network, tasks, recipe
        self.groups = network.rates()
        self.parameters = [parameter for group, _ in self.groups for parameter in group]
        device = self.parameters[0].device
        self.uses_graphs = device.type == "cuda" and network.has_fixed_shapes
        self.generator = torch.Generator(device).manual_seed(seed)
        self.noise = Noise(recipe.dropout, self.generator)
        self.rates = [torch.zeros((), dtype=torch.float32, device=device) for _ in self.groups]
        groups = [{"params": group} for group, _ in self.groups]
        self.total = torch.zeros((), device=device)
        self.rows = torch.zeros(recipe.batch_size, dtype=torch.int64, device=device)
        self.steps = count(1)
        self.graphs: dict[tuple[int, int], Any] = {}
        self.pool = torch.cuda.graph_pool_handle() if self.uses_graphs else None
        self.weight = sum(float(task.weights.sum()) for task in tasks)
        self.scale = sum(len(task.lengths) for task in tasks) / self.weight / recipe.batch_size
        self.optimizer: torch.optim.Optimizer
        if recipe.optimizer == "adam":
            self.optimizer = torch.optim.Adam(
                groups, self.rates[0], fused=True, capturable=self.uses_graphs
            )
        else:
            self.optimizer = torch.optim.SGD(groups, self.rates[0], _MOMENTUM, fused=True)
            for parameter in self.parameters:  # A fused step wants all of these, or none.
                self.optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)

    def batches(self, random: np.random.Generator) -> list[tuple[Task, Tensor, int]]:
        """Draw an epoch: batches of one task, and of like length if padded, in random order."""
        size, drawn = self.recipe.batch_size, []
        for task in self.tasks:
            n_rows = len(task.lengths)
            lengths = task.lengths if self.network.pads_rows else 1
            order = np.argsort(lengths * random.uniform(1 - _JITTER, 1 + _JITTER, n_rows))
            table = np.append(order, np.full(-n_rows % size, n_rows)).reshape(-1, size)
            longest = np.append(task.lengths, 0)[table].max(axis=1).clip(min=1).tolist()
            rows = list(torch.from_numpy(table).to(self.rows.device))
            if not self.uses_graphs:
                rows[-1] = rows[-1][: n_rows - size * (len(rows) - 1)]
            drawn += [(task, *batch) for batch in zip(rows, longest, strict=True)]
        return [drawn[k] for k in random.permutation(len(drawn))]

    def begin_epoch(self, epoch: int) -> None:
        """Set the learning rate, and begin a new sum of losses."""
        self.set_rate(self.recipe.learning_rate / (1 + self.recipe.learning_rate_decay * epoch))
        self.total.zero_()

    def set_rate(self, rate: float) -> None:
        """Set the learning rate in place, where captured graphs read it."""
        parts = zip(self.optimizer.param_groups, self.rates, self.groups, strict=True)
        for group, own, (_, multiple) in parts:
            group["lr"] = own.fill_(rate * multiple)

    def mean_loss(self) -> float:
        """Return the epoch's loss per row."""
        return float(self.total) / self.weight

    def step(self, task: Task, rows: Tensor, n_steps: int) -> None:
        """Train on one batch."""
        if next(self.steps) % _FLUSH_EVERY == 0 and self.rows.is_cpu:
            self._flush_momentum()
        if not self.uses_graphs or n_steps > _LONGEST_GRAPH:
            self._run(task, rows, n_steps)
            return
        grain = max(4, 1 << max(0, n_steps.bit_length() - 2))
        shape = task.branch, -(-n_steps // grain) * grain
        self.rows.copy_(rows)
        if shape not in self.graphs:  # The first time compiles kernels and allocates state.
            self.graphs[shape] = None
            self._run(task, self.rows, shape[1])
            return
        if self.graphs[shape] is None:
            graph = self.graphs[shape] = torch.cuda.CUDAGraph()
            graph.register_generator_state(self.generator)
            with torch.cuda.graph(graph, self.pool, capture_error_mode="thread_local"):
                self._run(task, self.rows, shape[1])
        self.graphs[shape].replay()

    def _flush_momentum(self) -> None:
        """That of a rare word decays into denormal numbers, on which a CPU is ten times slower."""
        for state in self.optimizer.state.values():
            momentum = state["exp_avg" if "exp_avg" in state else "momentum_buffer"]
            momentum.masked_fill_(momentum.abs() < _NEGLIGIBLE, 0)

    @torch.enable_grad()
    def _run(self, task: Task, rows: Tensor, n_steps: int) -> None:
        loss = task.loss(self.network, rows, n_steps, self.noise)
        (loss * self.scale).backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, _LARGEST_GRADIENT, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.total += loss.detach()
