"""What a model loses when its test set is typed in other ways.

Usage: python pipelines/raw_text.py [--model crf|blstm|transformer] [--rows N] [--split dev]
       [CORPUS:LANG ...]

CORPUS:en:LANG ports the model from English with Apertium. Each cell is slot F1 and intent accuracy:
first on the corpus's tokens, and then the change from that. A group shows its largest loss.
"""

import argparse

import corpora
from tabulate import tabulate

import crosslu as cl
from crosslu.cli.recipes import make_model
from crosslu.evaluation.perturbations import perturbed

CORPORA = (
    "atis:en snips:en mit_restaurant:en fb_mtod:en fb_mtod:es fb_mtod:th massive:en massive:es "
    "massive:ca massive:de massive:zh xsid:en xsid:tr fb_mtod:en:es"
)
EQUIVALENT = ["decomposed", "full width", "invisible", "spacing"]
GROUPS = {
    "Around the text": ["emoji", "emoticon", "quotes", "closing mark"],
    "Case": ["capitals", "lower case", "title case"],
    "No accents": ["no accents"],
    "A typo": ["typo"],
}


def scores(y: list[cl.Frame], found: list[cl.Frame]) -> list[float]:
    """Return slot F1, and intent accuracy if there are intents."""
    metrics = [cl.slot_f1, cl.intent_accuracy][: 1 + (y[0].intent is not None)]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA.split(), metavar="CORPUS:LANG")
    parser.add_argument("--model", default="crf")
    parser.add_argument("--rows", type=int, help="train on about this many rows of each corpus")
    parser.add_argument("--test-rows", type=int, help="test on about this many")
    parser.add_argument("--split", default="test")
    arguments, table = parser.parse_args(), []
    for corpus in arguments.corpora:
        name, lang, *target = corpus.split(":")
        try:
            # xSID has training data in English only.
            train = corpora.load(name, "dev" if name == "xsid" and lang != "en" else "train", lang)
            test = corpora.load(name, arguments.split, (target or [lang])[0])
        except corpora.Unavailable as error:
            print(f"{corpus} is skipped: {error}")
            continue
        model = make_model(arguments.model)
        model = cl.make_ported(cl.ApertiumTranslator(), target, model) if target else model
        model.fit(*_some(train, arguments.rows))
        table.append([corpus, *measure(model, _some(test, arguments.test_rows))])
        print(*table[-1], sep=" | ", flush=True)
    headers = ["Corpus", "Clean", "Answers changed by equivalent text", *GROUPS]
    print("\n" + tabulate(table, headers, "github", disable_numparse=True))


def _some(data: corpora.Data, n_rows: int | None) -> corpora.Data:
    step = max(len(data[0]) // n_rows, 1) if n_rows else 1
    return data[0][::step], data[1][::step]


if __name__ == "__main__":
    main()
