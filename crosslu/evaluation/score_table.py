"""A comparison's table as text, Markdown, HTML and CSV. Names stay text in each."""

import csv
import html
import io
import re
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tabulate import tabulate

from crosslu.utils.spreadsheets import guard

Record = dict[str, Any]
"""A row of the table: names, and numbers under keys that follow from the metrics."""

SIGNIFICANT = 0.05
_COSTS = {
    "fit, s": ("fit_seconds", 1),
    "latency, ms": ("latency_ms", 1),
    "size, MB": ("model_bytes", 1e6),
}
_MARKDOWN = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Table(NamedTuple):
    """Cells, and the sentences that go under them."""

    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def spread(values: list[float], digits: int = 4) -> str:
    """Return the mean and, of several values, the standard deviation."""
    mean = f"{statistics.fmean(values):.{digits}f}"
    return mean if len(values) == 1 else f"{mean} ± {statistics.stdev(values):.{digits}f}"


def lay_out(records: list[Record], metrics: list[str], baseline: str | None) -> Table:
    """Choose the columns. Each test shows the gain in the first metric that it has one in."""
    tested = [(r["test"], m) for m in metrics for r in records if f"{m}_p" in r]
    gains = list(dict.fromkeys(metric for _, metric in sorted(dict(reversed(tested)).items())))
    header = ["model", "test", *metrics, *(f"gain in {metric}" for metric in gains), *_COSTS]
    rows, notes = [], []
    for ending, note in (
        ("low", "In brackets: 95% intervals."),
        ("sd", "After ±: the deviation over seeds."),
    ):
        notes += [note] * any(f"{metric}_{ending}" in r for r in records for metric in metrics)
    if gains:
        notes.append(f"Gains over {baseline!r}: paired tests, Holm-adjusted.")
    for record in records:
        if "failure" in record:
            rows.append([record["model"], "failed", *["-"] * (len(header) - 2)])
            notes.append(f"{record['model']!r} failed: {record['failure']}")
            notes += ["Choose another baseline to see gains."] * (record["model"] == baseline)
            continue
        cells = [_score(record, metric) for metric in metrics]
        cells += [_gain(record, metric, baseline) for metric in gains]
        cells += [_amount(record[k] / unit) if k in record else "-" for k, unit in _COSTS.values()]
        rows.append([record["model"], record["test"], *cells])
        if record.get("seen_rows"):
            notes.append(
                f"{record['seen_rows']:,} of the {record['rows']:,} rows of {record['test']!r} "
                "also occur in training, which flatters its scores."
            )
    return Table(header, rows, list(dict.fromkeys(notes)))


def _score(record: Record, metric: str) -> str:
    if metric not in record:
        return "-"
    text = f"{record[metric]:.4f}"
    if f"{metric}_sd" in record:
        text += f" ± {record[f'{metric}_sd']:.4f}"
    if f"{metric}_low" in record:
        text += f" [{record[f'{metric}_low']:.3f}, {record[f'{metric}_high']:.3f}]"
    return text


def _gain(record: Record, metric: str, baseline: str | None) -> str:
    if f"{metric}_p" not in record:
        return "baseline" if record["model"] == baseline else "-"
    gain, p = record[f"{metric}_gain"], record[f"{metric}_p"]
    verdict = "within noise" if p >= SIGNIFICANT else "better" if gain > 0 else "worse"
    return f"{gain:+.4f}, {verdict} (p {p:.2g})"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _cleaned(table: Table, escape: Callable[[str], str] = str) -> Table:
    def clean(cells: list[str]) -> list[str]:
        return [escape(_CONTROL.sub(" ", cell)) for cell in cells]

    return Table(clean(table.header), list(map(clean, table.rows)), clean(table.notes))


def as_text(table: Table) -> str:
    """Return the table for a terminal."""
    header, rows, notes = _cleaned(table)
    return "\n".join([tabulate(rows, header, disable_numparse=True), *[""] * bool(notes), *notes])


def as_markdown(table: Table) -> str:
    """Return the table in GitHub's Markdown."""
    header, rows, notes = _cleaned(
        table, lambda c: html.escape(_MARKDOWN.sub(r"\\\g<0>", c), False)
    )
    return "\n\n".join([tabulate(rows, header, "github", disable_numparse=True), *notes]) + "\n"


def as_html(table: Table) -> str:
    """Return the table as a piece of a page."""
    header, rows, notes = _cleaned(table, lambda cell: f"<bdi>{html.escape(cell)}</bdi>")
    cells = tabulate(rows, header, "unsafehtml", disable_numparse=True)
    return "\n".join([str(cells), *(f"<p>{note}</p>" for note in notes)])


def as_csv(records: list[Record]) -> str:
    """Return flat rows under one header."""
    names, file = list(dict.fromkeys(name for record in records for name in record)), io.StringIO()
    rows: list[Sequence[object]] = [
        names,
        *([record.get(name) for name in names] for record in records),
    ]
    csv.writer(file).writerows(map(guard, row) for row in rows)
    return file.getvalue()
