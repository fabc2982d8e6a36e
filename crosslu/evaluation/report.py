"""A comparison as one page that needs nothing else."""

import base64
import io
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.resources import files

import jinja2

from crosslu.core.frame import Frame
from crosslu.core.tags import Span
from crosslu.evaluation import plots
from crosslu.evaluation.runs import Mistake, Run, wrong_rows
from crosslu.evaluation.score_table import Table
from crosslu.evaluation.scoreboard import Scoreboard, TestRows
from crosslu.metrics.frames import matched_spans, slot_report
from crosslu.metrics.intents import intent_report
from crosslu.text.atoms import join_tokens
from crosslu.utils.optional import is_installed

_MOST_CONFUSIONS, _MOST_PLOTTED_TESTS = 10, 3
Drawings = dict[str, Callable[..., object]]


def render(result: Scoreboard, table: Table) -> str:
    """Return the page. Its details are those of each model's first seed."""
    firsts = [runs[0] for (_, test), runs in result.groups.items() if test in result.tests]
    source = files("crosslu.evaluation").joinpath("report.html").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    can_plot = is_installed("matplotlib")
    return page.render(
        table=table,
        figures=list(_figures(result, _of_scores(result))) if can_plot else None,
        confidence_figures=list(_figures(result, _of_confidences(firsts))) if can_plot else (),
        confidences=[run for run in firsts if run.confidences],
        labels={
            kind: {
                test: scores
                for test, rows in result.tests.items()
                if (scores := _by_label(kind, [run for run in firsts if run.test == test], rows))
            }
            for kind in ("intent", "slot")
        },
        details=[_details(run, result.tests[run.test]) for run in firsts],
    )


def _of_scores(result: Scoreboard) -> Drawings:
    main = next(iter(result.metrics), "")
    return {
        **{metric: partial(plots.plot_scores, metric=metric) for metric in result.metrics},
        **{f"Learning curve: {m}": partial(plots.plot_learning, metric=m) for m in result.metrics},
        "Accuracy against time to fit": partial(plots.plot_cost, metric=main),
        "Accuracy against latency": partial(plots.plot_cost, cost="latency_ms", metric=main),
        "Regularisation path": plots.plot_regularisation,
        "Share of noise": partial(plots.plot_noise, metric=main),
        "Training loss": plots.plot_training,
        "Held-out score in training": partial(plots.plot_training, held_out=True),
    }


def _of_confidences(runs: list[Run]) -> Drawings:
    tests = list(dict.fromkeys(run.test for run in runs if run.confidences))
    kinds = {
        "Reliability": plots.plot_reliability,
        "Accuracy by share accepted": plots.plot_acceptance,
    }
    return {
        f"{title}: {test}": partial(plot, test=test)
        for test in tests[:_MOST_PLOTTED_TESTS]
        for title, plot in kinds.items()
    }


def _figures(result: Scoreboard, drawings: Drawings) -> Iterator[tuple[str, str]]:
    """Yield the title and the SVG of each plot that the comparison has the data for."""
    import matplotlib
    from matplotlib.figure import Figure

    height = max(2.8, 0.8 + 0.12 * len(result.groups) + 0.2 * len({m for m, _ in result.groups}))
    for title, draw in drawings.items():
        figure, image = Figure((6.4, height), layout="constrained"), io.BytesIO()
        try:
            draw(result, ax=figure.subplots())
        except plots.NothingToPlot:
            continue
        # The browser draws the text, with fonts for every script.
        with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph|.*does not support")
            figure.savefig(image, format="svg", metadata={"Date": None})
        yield title, base64.b64encode(image.getvalue()).decode()


def _by_label(kind: str, runs: list[Run], rows: TestRows) -> dict[str, object] | None:
    """Return each model's scores for each intent, or for each slot, the commonest first."""
    reports = {
        run.model: slot_report(rows.y, run.predictions).slots
        if kind == "slot"
        else intent_report(rows.y, run.predictions).intents
        for run in runs
        if ("slot_f1" if kind == "slot" else "intent_accuracy") in run.scores
    }
    support = {name: scores.support for own in reports.values() for name, scores in own.items()}
    names = sorted(support, key=lambda name: (-support[name], name))
    cells = [(name, support[name], [own.get(name) for own in reports.values()]) for name in names]
    return {"models": list(reports), "rows": cells} if names else None


def _details(run: Run, rows: TestRows) -> dict[str, object]:
    wrong, seen = wrong_rows(run.ratios).tolist(), set(rows.seen)
    has_spans = "token_accuracy" not in run.scores
    slots: Counter[tuple[str, str]] = Counter()
    intents: Counter[tuple[str | None, str | None]] = Counter()
    for row in wrong:
        slots.update(_confusions(*_spans(rows.y[row], run.predictions[row], has_spans)))
        if _has_wrong_intent(run, row):
            intents[rows.y[row].intent, run.predictions[row].intent] += 1
    errors = []
    for mistake in run.mistakes:
        gold, guess = rows.y[mistake.row], run.predictions[mistake.row]
        wanted, found = _spans(gold, guess, has_spans)
        errors.append(
            {
                "row": mistake.row,
                "lang": rows.languages[mistake.row] or "",
                "direction": _direction(mistake.tokens),
                "words": " ".join(
                    [*mistake.tokens, join_tokens(mistake.tokens), *mistake.translation]
                ),
                "is_seen": mistake.row in seen,
                "has_wrong_intent": _has_wrong_intent(run, mistake.row),
                "gold": (gold.intent, list(_pieces(mistake.tokens, wanted, found))),
                "predicted": (guess.intent, list(_pieces(mistake.tokens, found, wanted))),
                "translation": _aligned(mistake),
            }
        )
    return {
        "model": run.model,
        "test": run.test,
        "n_wrong": len(wrong),
        "n_rows": len(rows.y),
        "confusions": {
            "Slot": slots.most_common(_MOST_CONFUSIONS),
            "Intent": intents.most_common(_MOST_CONFUSIONS),
        },
        "errors": errors,
    }


def _has_wrong_intent(run: Run, row: int) -> bool:
    right, total = run.ratios["intent_accuracy"][row] if "intent_accuracy" in run.ratios else (0, 0)
    return bool(right < total)


def _spans(gold: Frame, guess: Frame, has_spans: bool) -> tuple[list[Span], list[Span]]:
    """Return both sides' spans; where the labels are no spans, the tokens on which they differ."""
    if has_spans:
        return matched_spans(gold, guess)[:2]
    places = [k for k, tag in enumerate(gold.tags) if isinstance(tag, str) and tag != guess.tags[k]]
    wanted, found = ([Span(str(f.tags[k]), k, k + 1) for k in places] for f in (gold, guess))
    return wanted, found


def _confusions(wanted: list[Span], found: list[Span]) -> Iterator[tuple[str, str]]:
    extra, used = [span for span in found if span not in wanted], set()
    for span in (span for span in wanted if span not in found):
        near = [other for other in extra if other.start < span.end and span.start < other.end]
        used.update(near)
        names = [other.name for other in near]
        yield span.name, "(other ends)" if span.name in names else next(iter(names), "(missed)")
    yield from (("(none)", span.name) for span in extra if span not in used)


def _pieces(
    tokens: Sequence[str], spans: list[Span], others: list[Span]
) -> Iterator[tuple[str, str | None, bool]]:
    """Yield runs of words, each with its slot if any, and whether the other side agrees."""
    done = 0
    for span in spans:
        yield join_tokens(tokens[done : span.start]), None, True
        yield join_tokens(tokens[span.start : span.end]), span.name, span in others
        done = span.end
    yield join_tokens(tokens[done:]), None, True


def _direction(tokens: Sequence[str]) -> str:
    """Return the direction of most of the letters; the first may be a foreign name."""
    kinds = Counter(map(unicodedata.bidirectional, "".join(tokens)))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def _aligned(mistake: Mistake) -> list[tuple[str, str]]:
    linked: list[list[str]] = [[] for _ in mistake.translation]
    for i, j in mistake.links:
        linked[i].append(mistake.tokens[j])
    return [(word, " ".join(own)) for word, own in zip(mistake.translation, linked, strict=True)]
