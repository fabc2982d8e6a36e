"""The result of ``compare``, in each form that it takes."""

import json
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from crosslu.evaluation import score_table
from crosslu.evaluation.report import render
from crosslu.evaluation.runs import Run
from crosslu.evaluation.scoreboard import Scoreboard
from crosslu.utils.files import PathLike, replacing
from crosslu.utils.optional import require

if TYPE_CHECKING:
    import pandas

REPORT_FILES = ("report.html", "results.json", "results.csv", "results.md")


class Comparison(Scoreboard):
    """Scores, their uncertainty and their cost. It prints as a table, and shows in a notebook.

    Attributes
    ----------
    runs : list of Run
        Each model's scores, costs and predictions, for each test and seed.
    failures : dict of str to str
        Why each model that failed did.
    baseline : str
        The model that the others are tested against.
    tests : dict of str to TestRows
        Each test's gold frames and, as ``seen``, its rows that also occur in training.
    noise_shares : list of dict of str to float
        The sets of models that differ only in their ``ratio``, with that of each.
    learning_curve : list of Point
        With ``labelled``: the best ``model``'s ``scores`` on each ``test``, by ``n_labelled``.

    See Also
    --------
    compare : Makes one.
    plot_scores : Draws its scores.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests)
    >>> result.scores("crf", "new"), result.interval("crf", "new").high
    ([1.0], 1.0)
    """

    def to_dict(self) -> dict[str, object]:
        """Return the table and each run's figures, ready for ``json.dumps``."""
        names = [each.name for each in fields(Run) if each.repr]
        return {
            "baseline": self.baseline,
            "table": self.records,
            "runs": [{name: getattr(run, name) for name in names} for run in self.runs],
            "failures": self.failures,
            "learning_curve": [point._asdict() for point in self.learning_curve],
            "seen_in_training": {name: rows.seen for name, rows in self.tests.items()},
        }

    def to_pandas(self) -> pandas.DataFrame:
        """Return ``records`` as a data frame."""
        require("pandas", "to_pandas")
        import pandas

        return pandas.DataFrame(self.records)

    def to_json(self, path: PathLike | None = None) -> str:
        """Return ``to_dict`` as JSON, and write it if a path is given."""
        return _written(json.dumps(self.to_dict(), ensure_ascii=False, indent=1), path)

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return ``records`` as CSV, and write it if a path is given."""
        return _written(score_table.as_csv(self.records), path, "utf-8-sig")

    def to_markdown(self, path: PathLike | None = None) -> str:
        """Return the table as Markdown, and write it if a path is given."""
        return _written(score_table.as_markdown(self._table()), path)

    def to_html(self, path: PathLike | None = None) -> str:
        """Return the report as one self-contained page, and write it if a path is given."""
        return _written(render(self, self._table()), path)

    def __str__(self) -> str:
        return score_table.as_text(self._table())

    def _repr_html_(self) -> str:
        return score_table.as_html(self._table())

    def _table(self) -> score_table.Table:
        return score_table.lay_out(self.records, self.metrics, self.baseline)


def write_report(result: Comparison, folder: Path) -> Path:
    """Write the page, and the table in each other form. Return the page's path."""
    writers = result.to_html, result.to_json, result.to_csv, result.to_markdown
    for name, write in reversed(list(zip(REPORT_FILES, writers, strict=True))):
        write(folder / name)
    return folder / REPORT_FILES[0]


def _written(text: str, path: PathLike | None, encoding: str = "utf-8") -> str:
    if path is not None:
        with replacing(path) as file:
            file.write(text.encode(encoding, "replace"))
    return text
