"""``crosslu evaluate``."""

from typing import TYPE_CHECKING, Any

import crosslu
from crosslu.cli import flags

if TYPE_CHECKING:
    from crosslu.core.frame import Frame
    from crosslu.core.protocols import Model
    from crosslu.core.utterance import Utterance
    from crosslu.metrics.frames import SlotReport

_UNDER_CHANGES = ("slot_f1", "intent_accuracy", "frame_accuracy")


@flags.reads_corpora
def evaluate(
    model: flags.ModelPath,
    corpus: flags.CorpusPath,
    lang: flags.Lang = None,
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

    from crosslu.evaluation.perturbations import perturbed

    loaded = crosslu.load(model, allow_remote=allow_remote)
    data = flags.read(corpus, lang, reading)
    if not any(u.lang for u in data.X):
        flags.warn_of_unstated_language(loaded)
    scores, report = _scores(loaded, data.X, data.y)
    sets = perturbed(data.X, data.y) if perturb else {}
    changed = {name: _scores(loaded, *rows)[0] for name, rows in sets.items()}
    if as_json:
        summary: dict[str, Any] = {"utterances": len(data.y), **scores}
        summary["slots"] = report.to_dict()["slots"] if report else {}
        print(flags.json_line(summary | ({"perturbed": changed} if perturb else {})))
        return
    if report and report.slots:
        print(report, end="\n\n")
    print(f"{'utterances':<20}{len(data.y):>7}")
    for name, score in scores.items():
        print(f"{name.replace('_', ' '):<20}{score:7.4f}")
    if changed:
        shown = [metric for metric in _UNDER_CHANGES if metric in scores]
        table = [[name, *(own[m] - scores[m] for m in shown)] for name, own in changed.items()]
        headers = ["change", *(metric.replace("_", " ") for metric in shown)]
        print("\n" + tabulate(table, headers, floatfmt="+.4f"))


def _scores(
    model: "Model", X: "list[Utterance]", gold: "list[Frame]"
) -> "tuple[dict[str, float], SlotReport | None]":
    from crosslu.core.validation import as_frames, check_scheme
    from crosslu.tagger.inference import unwrap
    from crosslu.utils.cache import keeping_text

    if not unwrap(model)[1].has_intents_:
        gold = [crosslu.Frame(frame.tags, None, frame.weight) for frame in gold]
    with keeping_text(True):
        predicted = as_frames(model.predict(X))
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
