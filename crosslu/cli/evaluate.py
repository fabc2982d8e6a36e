"""``crosslu evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import crosslu
from crosslu.cli import flags

if TYPE_CHECKING:
    from crosslu.core.frame import Frame
    from crosslu.metrics.frames import SlotReport

_UNDER_CHANGES = ("slot_f1", "intent_accuracy", "frame_accuracy")
_AT_ACCEPT = {"accuracy": "accepted_accuracy"}
_MOST_CONFUSIONS = 10


@flags.reads_corpora
def evaluate(
    model: flags.ModelPath,
    corpus: flags.CorpusPath,
    lang: flags.Lang = None,
    accept: flags.Accept = 0.95,
    plot: Annotated[
        Path | None,
        Option(help="Draw reliability, and accuracy by share accepted: .png, .svg or .pdf."),
    ] = None,
    perturb: flags.Perturb = False,
    as_json: flags.AsJson = False,
    allow_remote: flags.AllowRemote = False,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Score a model on a labelled corpus.

    Example: crosslu evaluate model.crosslu test.conll --lang es --json
    """
    from tabulate import tabulate

    from crosslu.core.validation import as_frames
    from crosslu.evaluation import plot_file
    from crosslu.evaluation.confidences import judge
    from crosslu.evaluation.perturbations import perturbed
    from crosslu.tagger.inference import unwrap
    from crosslu.utils.cache import keeping_text

    if plot:
        plot_file.check(plot)
        flags.refuse_to_overwrite(plot, [model, corpus])
        flags.check_writable(plot)
    loaded = crosslu.load(model, allow_remote=allow_remote)
    data = flags.read(corpus, lang, reading)
    if not any(u.lang for u in data.X):
        flags.warn_of_unstated_language(loaded)
    gold = data.y
    if not unwrap(loaded)[1].has_intents_:
        gold = [crosslu.Frame(frame.tags, None, frame.weight) for frame in gold]
    with keeping_text(True):
        predicted, confidences = judge(loaded, data.X, gold)
        sets = perturbed(data.X, gold) if perturb else {}
        changed = {
            name: _scores(y, as_frames(loaded.predict(X)))[0] for name, (X, y) in sets.items()
        }
    scores, slots = _scores(gold, predicted)
    intents = crosslu.intent_report(gold, predicted) if "intent_accuracy" in scores else None
    scores |= {f"{k}_ece": v for k, v in confidences.calibration_errors.items()}
    scores |= {_AT_ACCEPT.get(name, name): v for name, v in confidences.at(accept).items()}
    if plot:
        plot_file.write(plot, model.stem, confidences)
    if as_json:
        summary: dict[str, Any] = {"utterances": len(gold), **scores}
        summary["slots"] = slots.to_dict()["slots"] if slots else {}
        summary |= intents.to_dict() if intents else {"intents": {}, "confusions": []}
        summary |= {k: confidences.to_dict()[k] for k in ("reliability", "acceptance")}
        print(flags.json_line(summary | ({"perturbed": changed} if perturb else {})))
        return
    confusions = intents.confusions[:_MOST_CONFUSIONS] if intents else []
    confused = [(wanted, found, f"{n:g}") for wanted, found, n in confusions]
    headers = ["intent", "taken for", "times"]
    for part in (
        slots if slots and slots.slots else None,
        intents,
        confused and tabulate(confused, headers, "plain", disable_numparse=True),
        confidences,
    ):
        if part:
            print(part, end="\n\n")
    print(f"{'utterances':<20}{len(data.y):>7}")
    for name, score in scores.items():
        print(f"{name.replace('_', ' '):<20}{score:7.4f}")
    if changed:
        shown = [metric for metric in _UNDER_CHANGES if metric in scores]
        table = [[name, *(own[m] - scores[m] for m in shown)] for name, own in changed.items()]
        headers = ["change", *(metric.replace("_", " ") for metric in shown)]
        print("\n" + tabulate(table, headers, floatfmt="+.4f"))


def _scores(
    gold: list[Frame], predicted: list[Frame]
) -> tuple[dict[str, float], SlotReport | None]:
    from crosslu.core.validation import check_scheme

    report = crosslu.slot_report(gold, predicted) if check_scheme(gold) else None
    scores: dict[str, float] = {}
    if report:
        overall = report.overall
        scores.update(
            slot_f1=overall.f1, slot_precision=overall.precision, slot_recall=overall.recall
        )
    scores["token_accuracy"] = crosslu.token_accuracy(gold, predicted)
    intents = {frame.intent for frame in gold if frame.intent is not None}
    if intents:
        scores["intent_accuracy"] = crosslu.intent_accuracy(gold, predicted)
    if any("#" in intent for intent in intents):
        scores["any_intent_accuracy"] = crosslu.intent_accuracy(gold, predicted, any_of=True)
    scores["frame_accuracy"] = crosslu.frame_accuracy(gold, predicted)
    return scores, report
