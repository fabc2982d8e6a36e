"""What a fitted model has recorded of its searches and its training."""

from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple

from sklearn.pipeline import Pipeline

from crosslu.core.protocols import Model
from crosslu.tagger.base import BaseTagger
from crosslu.tagger.inference import taggers_in

_SEARCHED = {"c2": "regularisation", "ratio": "noise"}


class Curve(NamedTuple):
    """Some points. ``kind`` is "regularisation", "noise", "loss" or "held out"."""

    kind: str
    x: list[float]
    y: list[float]


def curves_of(model: Model) -> list[Curve]:
    """Return the first curve of each kind, from the outermost part of a model in."""
    found: dict[str, Curve] = {}
    for tagger in [None, *taggers_in(model)]:
        for part in [model] if tagger is None else [tagger, *tagger.children()]:
            for curve in _own(part[-1] if isinstance(part, Pipeline) else part):
                found.setdefault(curve.kind, curve)
    return list(found.values())


def _own(part: object) -> Iterator[Curve]:
    results = getattr(part, "cv_results_", {})
    scores = results.get("mean_test_score", results.get(f"mean_test_{getattr(part, 'refit', '')}"))
    for name in dict.fromkeys(key for params in results.get("params", ()) for key in params):
        if (kind := _SEARCHED.get(name.rpartition("__")[2])) and scores is not None:
            best: dict[float, float] = {}  # At each value, over the other parameters.
            for params, score in zip(results["params"], scores, strict=True):
                if isinstance(value := params.get(name), Real) and score >= best.get(
                    float(value), score
                ):
                    best[float(value)] = float(score)
            yield Curve(kind, sorted(best), [best[value] for value in sorted(best)])
    for kind, key in (("loss", "loss"), ("held out", "validation_score")):
        history = getattr(part, "history_", ()) if isinstance(part, BaseTagger) else ()
        epochs = [e for e in history if isinstance(e, dict) and e.get(key) is not None]
        if epochs:
            yield Curve(
                kind, [epoch["epoch"] for epoch in epochs], [epoch[key] for epoch in epochs]
            )
