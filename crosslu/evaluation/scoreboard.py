"""The figures of a comparison: scores, intervals and gains."""

import statistics
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.evaluation import intervals
from crosslu.evaluation.intervals import Difference, Estimate
from crosslu.evaluation.runs import Run, Scores
from crosslu.evaluation.score_table import Record


class TestRows(NamedTuple):
    """A test set's gold frames, languages, bootstrap units, and rows that training has too."""

    y: list[Frame]
    languages: list[str | None]
    units: np.ndarray
    seen: list[int]


class Point(NamedTuple):
    """The scores of a model on a test, when it has learned from some of the labelled rows."""

    model: str
    test: str
    n_labelled: int
    scores: Scores


@dataclass(frozen=True)
class Scoreboard:
    """What ``Comparison`` knows, apart from how to show it."""

    runs: list[Run]
    failures: dict[str, str] = field(default_factory=dict)
    baseline: str | None = None
    tests: dict[str, TestRows] = field(default_factory=dict, repr=False, compare=False)
    noise_shares: list[dict[str, float]] = field(default_factory=list, repr=False)
    learning_curve: list[Point] = field(default_factory=list, repr=False)

    def scores(self, model: str, test: str, metric: str = "slot_f1") -> list[float]:
        """Return a score for each seed."""
        if model in self.failures:
            raise InputError(f"The model {model!r} failed: {self.failures[model]}")
        found = self.groups.get((model, test), [])
        if not found or not all(metric in run.scores for run in found):
            raise InputError(f"The comparison has no {metric} of {model!r} on {test!r}.")
        return [run.scores[metric] for run in found]

    def mean(self, model: str, test: str, metric: str = "slot_f1") -> float:
        """Return a score's mean over the seeds."""
        return statistics.fmean(self.scores(model, test, metric))

    def interval(self, model: str, test: str, metric: str = "slot_f1") -> Estimate:
        """Return the mean and its 95% interval, for other such test rows and other seeds."""
        return intervals.estimate(self._ratios(model, test, metric), self.tests[test].units)

    def difference(
        self, model: str, test: str, metric: str = "slot_f1", baseline: str | None = None
    ) -> Difference:
        """Return a model's gain over the baseline, with a paired test that is not adjusted."""
        names = model, baseline or self.baseline or ""
        own, other = (self._ratios(name, test, metric) for name in names)
        return intervals.difference(own, other, self.tests[test].units)

    @cached_property
    def groups(self) -> dict[tuple[str, str], list[Run]]:
        """The runs of each model and test, test by test."""
        tests = list(dict.fromkeys(run.test for run in self.runs))
        groups: dict[tuple[str, str], list[Run]] = {}
        for run in sorted(self.runs, key=lambda run: tests.index(run.test)):
            groups.setdefault((run.model, run.test), []).append(run)
        return groups

    @cached_property
    def records(self) -> list[Record]:
        """One flat row for each model and test, and one for each failure.

        Beside each metric stand its ``_sd`` over seeds, the interval's ``_low`` and ``_high``, the
        ``_gain`` over the baseline, and ``_p``, adjusted for the number of models by Holm's method.
        """
        records = [self._record(*names, runs) for names, runs in self.groups.items()]
        tested: dict[tuple[str, str], list[Record]] = {}
        for record in records:
            for metric in self.metrics:
                if f"{metric}_p" in record:
                    tested.setdefault((record["test"], f"{metric}_p"), []).append(record)
        for (_, key), family in tested.items():
            for record, p in zip(family, intervals.holm([r[key] for r in family]), strict=True):
                record[key] = p
        return records + [{"model": name, "failure": why} for name, why in self.failures.items()]

    @property
    def metrics(self) -> list[str]:
        """The names of the scores."""
        return list(dict.fromkeys(metric for run in self.runs for metric in run.scores))

    def _ratios(self, model: str, test: str, metric: str) -> list[np.ndarray]:
        self.scores(model, test, metric)
        if test not in self.tests:
            raise InputError(f"The test {test!r} has no rows to resample: give it as (X, y).")
        return [run.ratios[metric] for run in self.groups[model, test]]

    def _record(self, model: str, test: str, runs: list[Run]) -> Record:
        record: Record = {"model": model, "test": test, "seeds": len(runs)}
        against = self.groups.get((self.baseline or "", test), []) if model != self.baseline else []
        for metric in (m for m in self.metrics if all(m in run.scores for run in runs)):
            scores = self.scores(model, test, metric)
            record[metric] = statistics.fmean(scores)
            if len(scores) > 1:
                record[f"{metric}_sd"] = float(np.std(scores, ddof=1))
            if test in self.tests:
                _, record[f"{metric}_low"], record[f"{metric}_high"] = self.interval(
                    model, test, metric
                )
                if against and all(metric in run.scores for run in against):
                    gain = self.difference(model, test, metric)
                    record[f"{metric}_gain"], record[f"{metric}_p"] = gain.value, gain.p
        for cost in ("fit_seconds", "test_seconds", "latency_ms", "model_bytes"):
            if None not in (values := [getattr(run, cost) for run in runs]):
                record[cost] = statistics.fmean(values)
        if test in self.tests:
            record |= {"rows": len(self.tests[test].y), "seen_rows": len(self.tests[test].seen)}
        return record
