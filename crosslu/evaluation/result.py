"""The result of ``compare``."""

import json
import statistics
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.evaluation import intervals, tables
from crosslu.evaluation.intervals import Difference, Estimate
from crosslu.evaluation.runs import Run
from crosslu.utils.files import PathLike, replacing
from crosslu.utils.optional import require


class TestRows(NamedTuple):
    """A test set's gold frames, languages, bootstrap units, and rows that training has too."""

    y: list[Frame]
    languages: list[str | None]
    units: np.ndarray
    seen: list[int]


@dataclass(frozen=True)
class Comparison:
    """Scores, their uncertainty and their cost. It prints as a table, and shows in a notebook.

    Attributes
    ----------
    runs : list of Run
    failures : dict of str to str
        Why each model that failed did.
    baseline : str
    tests : dict of str to TestRows
    noise_shares : list of dict of str to float
        The sets of models that differ only in their ``ratio``, with that of each.
    """

    runs: list[Run]
    failures: dict[str, str] = field(default_factory=dict)
    baseline: str | None = None
    tests: dict[str, TestRows] = field(default_factory=dict, repr=False, compare=False)
    noise_shares: list[dict[str, float]] = field(default_factory=list, repr=False)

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
    def records(self) -> list[dict[str, Any]]:
        """One flat row for each model and test, and one for each failure.

        Beside each metric stand its ``_sd`` over seeds, the interval's ``_low`` and ``_high``, the
        ``_gain`` over the baseline, and ``_p``, adjusted for the number of models by Holm's method.
        """
        records = [self._record(*names, runs) for names, runs in self.groups.items()]
        tested: dict[tuple[str, str], list[dict[str, Any]]] = {}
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

    def to_dict(self) -> dict[str, Any]:
        """Return the table and each run's figures, ready for ``json.dumps``."""
        names = [each.name for each in fields(Run) if each.repr]
        return {
            "baseline": self.baseline,
            "table": self.records,
            "runs": [{name: getattr(run, name) for name in names} for run in self.runs],
            "failures": self.failures,
            "seen_in_training": {name: rows.seen for name, rows in self.tests.items()},
        }

    def to_pandas(self) -> Any:
        """Return ``records`` as a data frame."""
        require("pandas", "to_pandas")
        import pandas

        return pandas.DataFrame(self.records)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return ``to_dict`` as JSON, and write it if a path is given."""
        return _written(json.dumps(self.to_dict(), ensure_ascii=False, indent=1), path)

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return ``records`` as CSV, and write it if a path is given."""
        return _written(tables.as_csv(self.records), path, "utf-8-sig")

    def to_markdown(self, path: PathLike | None = None) -> str:
        """Return the table as Markdown, and write it if a path is given."""
        return _written(tables.as_markdown(self._table()), path)

    def to_html(self, path: PathLike | None = None) -> str:
        """Return the report as one self-contained page, and write it if a path is given."""
        from crosslu.evaluation.report import render

        return _written(render(self, self._table()), path)

    def __str__(self) -> str:
        return tables.as_text(self._table())

    def _repr_html_(self) -> str:
        return tables.as_html(self._table())

    def _table(self) -> tables.Table:
        return tables.lay_out(self.records, self.metrics, self.baseline)

    def _ratios(self, model: str, test: str, metric: str) -> list[np.ndarray]:
        self.scores(model, test, metric)
        if test not in self.tests:
            raise InputError(f"The test {test!r} has no rows to resample: give it as (X, y).")
        return [run.ratios[metric] for run in self.groups[model, test]]

    def _record(self, model: str, test: str, runs: list[Run]) -> dict[str, Any]:
        record: dict[str, Any] = {"model": model, "test": test, "seeds": len(runs)}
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


def _written(text: str, path: PathLike | None, encoding: str = "utf-8") -> str:
    if path is not None:
        with replacing(path) as file:
            file.write(text.encode(encoding, "replace"))
    return text
