"""``crosslu evaluate``."""

from typing import Any

import crosslu
from crosslu.cli import flags
from crosslu.utils.cache import keeping_text


@flags.reads_corpora
def evaluate(
    model: flags.ModelPath,
    corpus: flags.CorpusPath,
    lang: flags.Lang = None,
    as_json: flags.AsJson = False,
    allow_remote: flags.AllowRemote = False,
    *,
    reading: flags.ReadOptions,
) -> None:
    """Score a model on a labelled corpus.

    Example: crosslu evaluate model.crosslu test.conll --lang es --json
    """
    from crosslu.core.validation import as_frames, check_scheme
    from crosslu.tagger.inference import unwrap

    loaded = crosslu.load(model, allow_remote=allow_remote)
    _, tagger = unwrap(loaded)
    data = flags.read(corpus, lang, reading)
    if not any(u.lang for u in data.X):
        flags.warn_of_unstated_language(loaded)
    with keeping_text(True):
        gold, predicted = data.y, as_frames(loaded.predict(data.X))
    if not tagger.has_intents_:
        gold = [crosslu.Frame(frame.tags, None, frame.weight) for frame in gold]
    report = crosslu.slot_report(gold, predicted) if check_scheme(gold) else None
    scores: dict[str, Any] = {}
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
    if as_json:
        slots = report.to_dict()["slots"] if report else {}
        print(flags.json_line({"utterances": len(gold), **scores, "slots": slots}))
        return
    if report and report.slots:
        print(report, end="\n\n")
    print(f"{'utterances':<20}{len(gold):>7}")
    for name, score in scores.items():
        print(f"{name.replace('_', ' '):<20}{score:7.4f}")
