"""The negative log-likelihood of a training set, and its gradient."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from crosslu.chain import Chain
from crosslu.chain.lattice import Factors, make_lattice
from crosslu.chain.logspace import add_pair_counts, solve_row
from crosslu.chain.products import CHUNK
from crosslu.chain.simd import LANES, aligned, padded
from crosslu.crf import passes
from crosslu.crf.parameters import Parameters
from crosslu.crf.plan import Plan, make_layout
from crosslu.crf.training_set import TrainingSet

Map = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]
_LOWEST_SPARSE_SCORE = -7.0  # Sparse factors lose exp(7) times float32's precision there.
_MAX_SHARDS = 16


class Objective:
    """Evaluates the loss, without the penalties.

    The data is cut into shards, each with its own gradient. Their number depends on the data
    alone, so any number of threads adds the same numbers in the same order.
    """

    def __init__(self, data: TrainingSet, parameters: Parameters, margin: float) -> None:
        self.parameters, self.n_labels = parameters, len(data.labels)
        self.plan, self.table, self.homes = make_layout(data, parameters, margin)
        plan, width = self.plan, padded(self.n_labels)
        steps = plan.first_steps
        vectors = plan.row_pointers[steps * LANES] * (width // LANES) + steps * width * 8
        work = vectors + plan.single_pointers[steps]
        # The costs of a pass over the rows, and of clearing and adding one gradient.
        self.work, self.overhead = int(work[-1]), len(self.table) + 20_000
        affordable = max(2, min(_MAX_SHARDS, self.work // (8 * self.overhead)))
        n_shards = 1 << (affordable.bit_length() - 1)
        bounds = np.searchsorted(work, np.linspace(0, work[-1], n_shards + 1))
        self.shards = [np.arange(first, stop) for first, stop in pairwise(bounds)]
        self.gradients = aligned(n_shards, len(self.table))
        self.gold_moves = self._count_moves(np.arange(len(plan.lengths)))
        self.spaces: list[passes.Workspace] = []

    def __call__(self, vector: np.ndarray, map_shards: Map = map) -> tuple[float, np.ndarray]:
        """Return the loss and its float32 gradient at a float32 vector."""
        return self._evaluate(vector, self.shards, self.gold_moves, map_shards)

    def batch_gradient(self, vector: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """Return the gradient of the loss of some blocks of rows."""
        return self._evaluate(vector, [blocks], self._count_moves(blocks), map)[1]

    def curvature(self, vector: np.ndarray, map_shards: Map = map) -> np.ndarray:
        """Estimate the Hessian's diagonal, as if tokens were independent."""
        plan, (_, factors) = self.plan, self._move_to(vector)
        plan = plan._replace(
            gold=np.full_like(plan.gold, -1),
            row_gains=plan.row_values**2,
            single_gains=plan.single_values**2,
        )
        moments = aligned(len(self.gradients), 2, padded(self.n_labels), LANES)

        def run(shard: int) -> None:
            outputs = self.gradients[shard], moments[shard]
            self._run(passes.sum_variances, plan, self.shards[shard], factors, *outputs)

        list(map_shards(run, range(len(moments))))
        result = np.empty(len(vector), np.float32)
        passes.collect_gradients(self.gradients, self.homes, result)
        counts, variances = moments.sum(axis=(0, 3)).clip(min=1e-6)
        doubt = np.minimum(variances / counts, 1)
        doubt = np.maximum(doubt[self.parameters.sources], doubt[self.parameters.targets])
        result[len(self.homes) :] = self.gold_moves * doubt
        return np.abs(result)

    def doubts(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the tokens and labels whose marginal ``p`` is in doubt, and ``p (1 - p)``.

        That is weighted as their rows are. Of the small ones, a few stand for all.
        """
        blocks, (_, factors) = np.arange(len(self.plan.lengths)), self._move_to(vector)
        return self._run(passes.list_doubts, self.plan, blocks, factors)

    def _evaluate(
        self, vector: np.ndarray, shards: list[np.ndarray], gold_moves: np.ndarray, map_shards: Map
    ) -> tuple[float, np.ndarray]:
        n_labels, n_state = self.n_labels, len(self.homes)
        moves, pairs = vector[n_state:], (self.parameters.sources, self.parameters.targets)
        chain, factors = self._move_to(vector)
        is_sparse = len(factors.forward.pointers) > 0
        shape = (len(moves), LANES) if is_sparse else (padded(n_labels),) * 2
        counts, doubtful = aligned(len(shards), *shape), np.zeros(self.plan.lengths.shape, bool)

        def run(shard: int) -> float:
            outputs = self.gradients[shard], counts[shard], doubtful
            return self._run(passes.run_blocks, self.plan, shards[shard], factors, *outputs)

        loss = sum(map_shards(run, range(len(shards)))) - float((gold_moves * moves).sum())
        total = counts.sum(axis=0, dtype=np.float64)
        expected = total.sum(axis=1) if is_sparse else total[pairs]
        expected *= np.exp(moves.astype(np.float64) - factors.log_transition)
        if doubtful.any():
            exact = np.zeros((n_labels, n_labels))
            for block in np.flatnonzero(doubtful.any(axis=1)):
                loss += self._redo(int(block), doubtful[block], chain, exact)
            expected += exact[pairs]
        gradient = np.empty(len(vector), np.float32)
        passes.collect_gradients(self.gradients[: len(shards)], self.homes, gradient)
        gradient[n_state:] = expected - gold_moves
        return loss, gradient

    def _count_moves(self, blocks: np.ndarray) -> np.ndarray:
        counts = passes.count_gold_moves(self.plan, blocks, self.n_labels)
        return counts[self.parameters.sources, self.parameters.targets]

    def _move_to(self, vector: np.ndarray) -> tuple[Chain, Factors]:
        parameters, moves = self.parameters, vector[len(self.homes) :]
        passes.place_weights(vector, self.homes, self.table)
        chain = Chain(parameters.transitions(vector, self.n_labels))
        if 2 * len(moves) < self.n_labels**2 and moves.min(initial=0) > _LOWEST_SPARSE_SCORE:
            return chain, chain.sparse_factors(parameters.sources, parameters.targets)
        return chain, chain.factors

    def _run(
        self, kernel: Any, plan: Plan, blocks: np.ndarray, factors: Factors, *outputs: Any
    ) -> Any:
        space = self._take_space()
        result = kernel(plan, blocks, self.table, factors, space, *outputs)
        self.spaces.append(space)
        return result

    def _redo(self, block: int, doubtful: np.ndarray, chain: Chain, counts: np.ndarray) -> float:
        """Solve a block's doubtful lanes in log space, and add their share of everything."""
        space, loss = self._take_space(), 0.0
        passes.score_block(self.plan, block, self.table, space)
        scores = space.lattice.cells[: int(self.plan.lengths[block, 0])].copy()
        space.lattice.cells[: len(scores)] = 0
        space.weights[:] = self.plan.weights[block] * doubtful
        for lane in doubtful.nonzero()[0]:
            cells = slice(int(self.plan.lengths[block, lane])), slice(self.n_labels), lane
            row = solve_row(scores[cells], chain.transitions, chain.start, chain.end)
            space.lattice.cells[cells], weight = row.marginals, self.plan.weights[block, lane]
            add_pair_counts(row, chain.transitions, weight, counts)
            loss += weight * (row.log_z - space.gold_scores[lane])
        passes.spread_block(self.plan, block, space, self.gradients[0])
        self.spaces.append(space)
        return loss

    def _take_space(self) -> passes.Workspace:
        try:
            return self.spaces.pop()
        except IndexError:
            width = padded(self.n_labels)
            return passes.Workspace(
                make_lattice(self.plan.lengths, self.n_labels),
                aligned(LANES * width),
                np.arange(LANES) * width,
                aligned(LANES),
                np.zeros(LANES),
                aligned(2, CHUNK, width),
            )
