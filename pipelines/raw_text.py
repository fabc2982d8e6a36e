"""What a model loses when its test set is typed in other ways.

Usage: python pipelines/raw_text.py [--model crf|blstm|transformer] [--rows N] [--test-rows N]
       [--steps N] [--split dev] [--earlier SOURCE] [CORPUS:LANG ...]

CORPUS:en:LANG ports the model from English with Apertium, and CORPUS:en:LANG:none with no
translator. Each cell is slot F1 and intent accuracy: first on the corpus's tokens, and then the
change from that. A group shows its largest loss. SOURCE is a checkout of an earlier release, whose
model is fitted to the same rows, and scored on clean text and with typos. With no translator, that
is its TransformerCRF alone.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import corpora
from tabulate import tabulate

import crosslu as cl
from crosslu.cli.recipes import make_model
from crosslu.evaluation.perturbations import perturbed
from crosslu.tagger.calibration.calibration import uncalibrated

CORPORA = (
    "atis:en snips:en mit_restaurant:en fb_mtod:en fb_mtod:es fb_mtod:th massive:en massive:es "
    "massive:ca massive:de massive:zh xsid:en xsid:tr hwu64:en clinc150:en "
    "conll2000:en asr_atis:en nlupp_hotels:en fb_mtod:en:es"
)
EQUIVALENT = ["decomposed", "full width", "invisible", "spacing"]
GROUPS = {
    "Around the text": ["emoji", "emoticon", "quotes", "closing mark"],
    "Case": ["capitals", "lower case", "title case"],
    "No accents": ["no accents"],
    "A typo": ["typo"],
}


def scores(y: list[cl.Frame], found: list[cl.Frame]) -> list[float]:
    """Return slot F1 if there are slots, and intent accuracy if there are intents."""
    metrics = [cl.slot_f1] * any(frame.spans for frame in y)
    metrics += [cl.intent_accuracy] * (y[0].intent is not None)
    return [100 * metric(y, found) for metric in metrics]


def measure(model: cl.BaseTagger, test: corpora.Data) -> list[str]:
    """Return the cells of one fitted model."""
    clean = list(model.predict(test[0]))
    base, sets = scores(test[1], clean), perturbed(*test)
    found = {name: list(model.predict(X)) for name, (X, _) in sets.items()}
    pairs = (pair for name in EQUIVALENT for pair in zip(found.get(name, ()), clean, strict=False))
    cells = [" / ".join(f"{score:.2f}" for score in base), str(sum(a != b for a, b in pairs))]
    for names in GROUPS.values():
        each = [scores(sets[name][1], found[name]) for name in names if name in sets]
        worst = zip(map(min, zip(*each, strict=True)), base, strict=False)
        cells.append(" / ".join(f"{new - old:+.1f}" for new, old in worst))
    return cells


def earlier(source: Path, model: dict, train: corpora.Data, test: corpora.Data) -> list[str]:
    """Return an earlier release's score, and what typos take from it."""
    sets = [test, perturbed(*test).get("typo", test)]
    rows = [
        [(u.tokens, u.lang, f.tags, f.intent) for u, f in zip(*each, strict=True)]
        for each in (train, *sets)
    ]
    printed = subprocess.check_output(
        [sys.executable, Path(__file__).resolve().with_name("raw_text_earlier.py")],
        input=json.dumps([model, *rows]),
        env=os.environ | {"PYTHONPATH": str(source.resolve())},
        text=True,
    )
    clean, typed = (
        scores(y, [cl.Frame(*answer) for answer in answers])
        for (_, y), answers in zip(sets, json.loads(printed), strict=True)
    )
    changes = (f"{new - old:+.1f}" for new, old in zip(typed, clean, strict=True))
    return [" / ".join(f"{score:.2f}" for score in clean), " / ".join(changes)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA.split(), metavar="CORPUS:LANG")
    parser.add_argument("--model", help="by default crf, or transformer with no translator")
    parser.add_argument("--rows", type=int, help="train on about this many rows of each corpus")
    parser.add_argument("--test-rows", type=int, help="test on about this many")
    parser.add_argument("--steps", type=int, help="the most steps of a transformer")
    parser.add_argument("--split", default="test")
    parser.add_argument("--earlier", type=Path, metavar="SOURCE")
    args, table = parser.parse_args(), []
    for corpus in args.corpora:
        name, lang, target, translator = [*corpus.split(":"), None, None][:4]
        try:
            # xSID has training data in English only.
            train = corpora.load(name, "dev" if name == "xsid" and lang != "en" else "train", lang)
            test = corpora.load(name, args.split, target or lang)
        except corpora.Unavailable as error:
            print(f"{corpus} is skipped: {error}")
            continue
        train, test = _some(train, args.rows), _some(test, args.test_rows)
        model = make_model(args.model, zero_shot=bool(translator), max_steps=args.steps)
        if target:
            model = cl.make_ported(None if translator else cl.ApertiumTranslator(), target, model)
        with uncalibrated():  # It changes no answer, and takes time.
            table.append([corpus, *measure(model.fit(*train), test)])
        if args.earlier:
            kind, target = ("transformer", None) if translator else ("crf", target)
            settings = {"kind": args.model or kind, "steps": args.steps, "target": target}
            table[-1] += earlier(args.earlier, settings, train, test)
        print(*table[-1], sep=" | ", flush=True)
    headers = ["Corpus", "Clean", "Answers changed by equivalent text", *GROUPS]
    headers += ["Earlier, clean", "Earlier, a typo"] * bool(args.earlier)
    print("\n" + tabulate(table, headers, "github", disable_numparse=True))


def _some(data: corpora.Data, n_rows: int | None) -> corpora.Data:
    step = max(len(data[0]) // n_rows, 1) if n_rows else 1
    return data[0][::step], data[1][::step]


if __name__ == "__main__":
    main()
