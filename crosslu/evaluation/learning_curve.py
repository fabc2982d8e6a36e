"""How a model's scores grow with the number of labelled rows in the target language."""

import statistics
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from crosslu.core.protocols import Model
from crosslu.evaluation.intervals import ratio
from crosslu.evaluation.jobs import Job, Result
from crosslu.evaluation.runs import Data, Run
from crosslu.evaluation.scoreboard import Point

_SHARES = (0, 1 / 8, 1 / 4, 1 / 2)


def with_labelled(train: Data, labelled: Data) -> Data:
    """Return both sets as one. The labelled rows come last, in an order that is drawn once."""
    order = np.random.default_rng(0).permutation(len(labelled[0])).tolist()
    return train[0] + [labelled[0][k] for k in order], train[1] + [labelled[1][k] for k in order]


def learning_curve(
    runs: list[Run],
    models: Mapping[str, Model],
    train: Data,
    n_labelled: int,
    tests: Sequence[str],
    run: Callable[[list[Job]], list[Result]],
) -> list[Point]:
    """Fit the model that is best on the first test again, on fewer of the labelled rows.

    ``models`` have the first seed, and ``train`` is what ``with_labelled`` returned.
    """
    firsts = {(each.model, each.test): each for each in reversed(runs) if each.test in tests}
    rivals = [each for (_, test), each in firsts.items() if test == tests[0]]
    if not rivals:
        return []
    name = max(rivals, key=lambda each: statistics.fmean(each.scores.values())).model
    sizes = sorted({int(share * n_labelled) for share in _SHARES})
    results = run([Job(models[name], n_rows=len(train[0]) - n_labelled + n) for n in sizes])
    points = []
    for test in tests:
        for size, result in zip(sizes, results, strict=True):
            if not isinstance(result, str):  # A model may need some labelled rows.
                scores = {key: ratio(parts) for key, parts in result[test].ratios.items()}
                points.append(Point(name, test, size, scores))
        points.append(Point(name, test, n_labelled, firsts[name, test].scores))
    return points
