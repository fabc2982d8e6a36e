"""The plots of one model's confidences as an image file."""

import warnings
from pathlib import Path

from crosslu.core.errors import InputError
from crosslu.evaluation.plots import plot_acceptance, plot_reliability
from crosslu.evaluation.runs import Run
from crosslu.evaluation.scoreboard import Scoreboard
from crosslu.metrics.confidence_report import ConfidenceReport
from crosslu.utils.files import replacing
from crosslu.utils.optional import require

_SUFFIXES = (".png", ".svg", ".pdf")


def check(path: Path) -> None:
    """Refuse an image that cannot be drawn."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"The name of a plot must end in {', '.join(_SUFFIXES)}; got {path}.")
    require("matplotlib", "Plotting")


def write(path: Path, name: str, report: ConfidenceReport) -> None:
    """Draw reliability, and accuracy against the share accepted, side by side."""
    from matplotlib.figure import Figure

    result = Scoreboard([Run(name, "", None, {}, 0.0, 0.0, confidences=report)])
    figure = Figure((12, 4), layout="constrained")
    for plot, ax in zip((plot_reliability, plot_acceptance), figure.subplots(1, 2), strict=True):
        plot(result, ax=ax)
    with replacing(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|.*does not support")
        figure.savefig(file, format=path.suffix[1:].lower())
