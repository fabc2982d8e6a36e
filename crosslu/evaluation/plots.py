"""Plots of a comparison. Each draws on ``ax``, or on a new pyplot figure, and returns the axes."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice
from crosslu.evaluation.curves import Curve
from crosslu.evaluation.score_table import Record
from crosslu.evaluation.scoreboard import Scoreboard
from crosslu.metrics.confidence import reliability
from crosslu.metrics.confidence_report import ConfidenceReport
from crosslu.utils.optional import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COSTS = {
    "fit_seconds": "Time to fit, s",
    "latency_ms": "Time for one utterance, ms",
    "model_bytes": "Size, bytes",
}
_MARKERS = "osD^vP*X"
_FEWEST_IN_A_BIN, _LEAST_ACCEPTED = 5, 0.2


class NothingToPlot(InputError):
    """The comparison lacks what a plot shows."""


def plot_scores(result: Scoreboard, metric: str = "slot_f1", ax: Axes | None = None) -> Axes:
    """Draw each model's score on each test set, with its interval.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    metric : str, default="slot_f1"
        One of ``result.metrics``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    plot_cost : The score against time or size.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests)
    >>> cl.plot_scores(result).get_xlabel()
    'slot_f1, with 95% intervals'
    """
    records = _having(result, metric)
    models, tests = (list(dict.fromkeys(r[key] for r in records)) for key in ("model", "test"))
    ax, handles = _axes(ax), {}
    for record in records:
        k, value = tests.index(record["test"]), record[metric]
        height = models.index(record["model"]) + 0.6 * ((k + 0.5) / len(tests) - 0.5)
        reach = [[abs(record.get(f"{metric}_{end}", value) - value)] for end in ("low", "high")]
        handles[record["test"]] = ax.errorbar(value, height, xerr=reach, capsize=3, **_style(k))
    ax.set_yticks(range(len(models)), list(map(_label, models)))
    ax.set_ylim(len(models) - 0.5, -0.5)
    return _finished(ax, handles, f"{metric}, with 95% intervals", "")


def plot_cost(
    result: Scoreboard,
    cost: str = "fit_seconds",
    metric: str = "slot_f1",
    test: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the score on one test set, by default the first, against a cost.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    cost : {"fit_seconds", "latency_ms", "model_bytes"}, default="fit_seconds"
        What the horizontal axis shows.
    metric : str, default="slot_f1"
        One of ``result.metrics``.
    test : str, optional
        The name of the test set.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    plot_scores : The scores on every test set.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests)
    >>> cl.plot_cost(result, "model_bytes").get_xlabel()
    'Size, bytes'
    """
    check_choice("cost", cost, COSTS)
    records = _having(result, metric, cost)
    tests = list(dict.fromkeys(record["test"] for record in records))
    check_choice("test", test := tests[0] if test is None else test, tests)
    ax, handles = _axes(ax), {}
    for k, record in enumerate(r for r in records if r["test"] == test):
        value = record[metric]
        reach = [[abs(record.get(f"{metric}_{end}", value) - value)] for end in ("low", "high")]
        handles[record["model"]] = ax.errorbar(record[cost], value, reach, capsize=3, **_style(k))
    _logarithmic(ax)
    return _finished(ax, handles, COSTS[cost], f"{metric} on {test}")


def plot_regularisation(result: Scoreboard, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated score along ``c2``, for each model that searched it.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    CRFCV : Searches ``c2`` along a path.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> from sklearn.pipeline import make_pipeline
    >>> searched = make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1, 1.0], cv=2))
    >>> result = cl.compare({"searched": searched}, (X, y), tests)
    >>> cl.plot_regularisation(result).lines[0].get_xdata().tolist()
    [0.1, 1.0]
    """
    lines = _curves(result, "regularisation")
    ax = _lines(lines, ax, "c2", "Cross-validated score", "No model searched c2.")
    _logarithmic(ax)
    return ax


def plot_noise(result: Scoreboard, metric: str = "slot_f1", ax: Axes | None = None) -> Axes:
    """Draw the score against the share of augmented rows.

    The points are models that differ only in their ``ratio``, or those of a search over it.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    metric : str, default="slot_f1"
        One of ``result.metrics``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    MultiStyle : Its ``ratio`` is that share.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> noise = cl.SpeechNoise()
    >>> models = {f"{r}": cl.MultiStyle(cl.JointTagger(), noise, ratio=r) for r in (0.2, 0.5)}
    >>> train = [cl.Utterance(text.split(), "en") for text in X], y
    >>> cl.plot_noise(cl.compare(models, train, tests)).lines[0].get_xdata().tolist()
    [0.2, 0.5]
    """
    lines = {f"{name}, cross-validated": c for name, c in _curves(result, "noise").items()}
    for shares in result.noise_shares:
        points: dict[str, list[tuple[float, float]]] = {}
        for r in (r for r in result.records if r["model"] in shares and metric in r):
            points.setdefault(r["test"], []).append((shares[r["model"]], r[metric]))
        for test, found in points.items():
            name = test if len(result.noise_shares) == 1 else f"{next(iter(shares))}: {test}"
            lines[name] = Curve("noise", *map(list, zip(*sorted(found), strict=True)))
    missing = "No models differ in their ratio alone, and none searched it."
    return _lines(lines, ax, "Share of rows augmented", metric, missing)


def plot_learning(result: Scoreboard, metric: str = "slot_f1", ax: Axes | None = None) -> Axes:
    """Draw the best model's score against the number of labelled rows in the target language.

    If the line still climbs at its end, more labelling will pay.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned when it was given ``labelled``.
    metric : str, default="slot_f1"
        One of ``result.metrics``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    suggest : Picks the next rows to label.

    Examples
    --------
    >>> import crosslu as cl
    >>> X, y = ["to oslo", "stop"], [["O", "B-city"], ["O"]]
    >>> more = ["nach bern", "nach graz"], [["O", "B-city"]] * 2
    >>> tests = {"de": (["nach wien"], [["O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests, labelled=more)
    >>> cl.plot_learning(result).lines[0].get_xdata().tolist()
    [0, 1, 2]
    """
    lines: dict[str, Curve] = {}
    for point in (point for point in result.learning_curve if metric in point.scores):
        curve = lines.setdefault(f"{point.model}: {point.test}", Curve("learning", [], []))
        curve.x.append(point.n_labelled)
        curve.y.append(point.scores[metric])
    return _lines(lines, ax, "Labelled rows", metric, "The comparison was not given labelled.")


def plot_training(result: Scoreboard, held_out: bool = False, ax: Axes | None = None) -> Axes:
    """Draw each neural model's loss, or its held-out score, over the epochs of its first seed.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    held_out : bool, default=False
        Draw the held-out score in place of the loss.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    BLSTMCRF : Its ``history_`` holds these figures.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"blstm": cl.BLSTMCRF(hidden_size=8, max_epochs=3)}, (X, y), tests)
    >>> cl.plot_training(result).get_ylabel()
    'Training loss'
    """
    lines = _curves(result, "held out" if held_out else "loss")
    name = "Held-out score" if held_out else "Training loss"
    ax = _lines(lines, ax, "Epoch", name, f"No model has a {name.lower()} by epoch.", marks=False)
    ax.locator_params("x", integer=True)
    return ax


def plot_reliability(result: Scoreboard, test: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw how often answers of each confidence are right. On the diagonal, the two agree.

    Intents have a solid line, and slots a dashed one. A point of few answers is left out.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    test : str, optional
        The name of the test set. By default the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    confidence_report : Gives these figures for one model.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests)
    >>> cl.plot_reliability(result).get_xlabel()
    'Stated confidence'
    """
    reports, ax, handles = _confidences(result, test), _axes(ax), {}
    for k, (model, report) in enumerate(reports.items()):
        for kind, outcomes in report.outcomes.items():
            stated, right, weights = reliability(outcomes).T
            is_shown = weights >= min(
                _FEWEST_IN_A_BIN * outcomes[:, 2].mean(), weights.max(initial=0)
            )
            style = (
                _style(k) | {"linestyle": "--", "fillstyle": "none"}
                if kind == "slot"
                else _style(k)
            )
            (handles[f"{model}: {kind}"],) = ax.plot(stated[is_shown], right[is_shown], **style)
    ax.plot([0, 1], [0, 1], color="grey", linewidth=0.8, zorder=0)
    return _finished(ax, handles, "Stated confidence", "Share that is right")


def plot_acceptance(result: Scoreboard, test: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the accuracy on the input that is understood, against its share of the in-scope input.

    A marker stands where the default ``accept=0.95`` lands.

    Parameters
    ----------
    result : Comparison
        What ``compare`` returned.
    test : str, optional
        The name of the test set. By default the first.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that it drew on.

    See Also
    --------
    confidence_report : Gives these figures for one model.

    Examples
    --------
    >>> import crosslu as cl
    >>> X = ["fly to oslo", "fly to lima", "stop that"]
    >>> y = [["O", "O", "B-city"], ["O", "O", "B-city"], ["O", "O"]]
    >>> tests = {"new": (["fly to rome"], [["O", "O", "B-city"]])}
    >>> result = cl.compare({"crf": cl.JointTagger()}, (X, y), tests)
    >>> cl.plot_acceptance(result).get_xlabel()
    'Share of input accepted'
    """
    reports, ax, handles = _confidences(result, test), _axes(ax), {}
    for k, (model, report) in enumerate(reports.items()):
        shares, accuracies = report.acceptance()
        is_shown = shares >= _LEAST_ACCEPTED
        ax.plot(shares[is_shown], accuracies[is_shown], color=_style(k)["color"])
        point = [report.at().get(name, math.nan) for name in ("understood", "accuracy")]
        (handles[model],) = ax.plot(*point, **_style(k))
    return _finished(ax, handles, "Share of input accepted", "Accuracy on that input")


def _confidences(result: Scoreboard, test: str | None) -> dict[str, ConfidenceReport]:
    """Return the report of each model's first seed."""
    found = {names: runs[0].confidences for names, runs in result.groups.items()}
    tests = list(dict.fromkeys(name for (_, name), report in found.items() if report))
    if not tests:
        raise NothingToPlot("The comparison has no test set of labelled rows.")
    check_choice("test", test := tests[0] if test is None else test, tests)
    return {model: report for (model, name), report in found.items() if report and name == test}


def _having(result: Scoreboard, *keys: str) -> list[Record]:
    records = [record for record in result.records if record.keys() >= set(keys)]
    if not records:
        raise NothingToPlot(f"The comparison has no {' with '.join(keys)}.")
    return records


def _curves(result: Scoreboard, kind: str) -> dict[str, Curve]:
    found: dict[str, Curve] = {}
    for run in result.runs:
        for curve in (curve for curve in run.curves if curve.kind == kind):
            found.setdefault(run.model, curve)
    return found


def _lines(
    lines: dict[str, Curve], ax: Axes | None, x: str, y: str, missing: str, marks: bool = True
) -> Axes:
    if not lines:
        raise NothingToPlot(missing)
    ax, handles = _axes(ax), {}
    for k, (name, curve) in enumerate(lines.items()):
        size = 6 if marks or len(curve.x) == 1 else 0
        (handles[name],) = ax.plot(curve.x, curve.y, markersize=size, **_style(k))
    return _finished(ax, handles, x, y)


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    require("matplotlib", "Plotting")
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number}", "marker": _MARKERS[number % len(_MARKERS)]}


def _label(name: str) -> str:
    """Keep a name short and plain: matplotlib reads what stands between dollars as a formula."""
    shown = "".join(c if c.isprintable() else " " for c in name)
    return textwrap.fill(shown, 28, max_lines=2, placeholder="…").replace("$", r"\$")


def _logarithmic(ax: Axes) -> None:
    from matplotlib import ticker

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.set_xlim(low / 1.5, high * 1.5)
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(ticker.NullFormatter())


def _finished(ax: Axes, handles: Mapping[str, Any], x: str, y: str) -> Axes:
    ax.set(xlabel=x.replace("$", r"\$"), ylabel=_label(y))
    ax.grid(alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    names: Iterable[str] = (f" {_label(name)}" for name in handles)  # "_x" would be left out.
    ax.legend(handles.values(), list(names), frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
