"""Tables 1 to 5 of He et al. 2013, with our figures beside the paper's.

    python pipelines/he2013.py [--quick] [--jobs 2]

The paper's Chinese ATIS is not public. fb_mtod and MASSIVE stand in for it: English training
data, Apertium, and Spanish and Catalan test sets written by people. Finished runs are kept in
results/.
"""

import argparse
import json
from typing import Any

import corpora
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from speech import SpeechTest
from tabulate import tabulate

import crosslu as cl
from crosslu.augment.augmentation import corpus_bleu
from crosslu.mt.calls import text_of

CLEAN, NOISY, BOTH = "Clean only", "Noisy only", "Clean + 100% noisy"
SHARES = {f"Clean + {share:.0%} noisy": share for share in (0.1, 0.25, 0.5, 1.0)}
THREE_WAYS = [CLEAN, NOISY, BOTH]
PAPER = {
    "Chinese": dict(
        zip([CLEAN, NOISY, *SHARES], [68.37, 73.46, 70.76, 71.46, 72.67, 73.69], strict=True)
    ),
    "English": dict(
        zip([CLEAN, NOISY, *SHARES], [92.57, 87.50, 92.54, 92.45, 92.04, 92.50], strict=True)
    ),
    "Chinese, NE": dict(zip(THREE_WAYS, [76.88, 79.26, 79.78], strict=True)),
    "English, NE": dict(zip(THREE_WAYS, [94.44, 91.23, 94.00], strict=True)),
    "speech": dict(zip(THREE_WAYS, [81.15, 81.09, 83.11], strict=True)),
    "speech, NE": dict(zip(THREE_WAYS, [84.66, 84.24, 86.67], strict=True)),
}
MT = cl.ApertiumTranslator()
TRIP = cl.RoundTrip(MT, "es", cl.LexicalAligner(), n_variants=1)
Column = dict[str, float]


def lexicon() -> dict[str, list[list[str]]]:
    """Return the ATIS names by type."""
    names: dict[str, list[list[str]]] = {}
    for line in corpora.path("atis/lexicon.jsonl").read_text("utf-8").splitlines():
        entry = json.loads(line)
        names.setdefault(entry["type"], []).append(entry["cleaned_nl"])
    return names


class Experiments:
    """Runs the settings on the corpora that are at hand."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args

    def train(self, corpus: str) -> corpora.Data:
        X, y = corpora.load(corpus, "train")
        step = len(X) // 1000 if self.args.quick else 1
        return X[::step], y[::step]

    def run(
        self,
        corpus: str,
        tests: dict[str, Any],
        rows: list[str],
        pivot: str = "es",
        **features: Any,
    ) -> dict[str, Column]:
        """Return a column of F1 for each test, given as a function that loads it."""
        try:
            train, loaded = self.train(corpus), {}
            features = {k: v() if callable(v) else v for k, v in features.items()}
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}")
            return {name: {} for name in tests}
        for name, load in tests.items():
            try:
                loaded[name] = load()
            except corpora.Unavailable as hint:
                print(f"Skipped: {hint}")
        window = cl.WindowFeatures(window=2, preset="lexical", **features)
        tagger = make_pipeline(window, cl.CRFCV([0.003, 0.03, 0.3], cv=5))
        trip = clone(TRIP).set_params(pivot=pivot)
        models = {CLEAN: tagger, NOISY: cl.MultiStyle(tagger, trip, keep_clean=False)}
        models |= {name: cl.MultiStyle(tagger, trip, ratio=share) for name, share in SHARES.items()}
        chosen = {
            row: cl.TranslateTest(models[row], MT, languages=[pivot])
            if pivot in tests
            else models[row]
            for row in rows
        }
        result = cl.compare(chosen, train, loaded, n_jobs=self.args.jobs, keep=self.args.keep)
        return {t: {row: 100 * result.mean(row, t) for row in rows if t in loaded} for t in tests}

    def bleu(self) -> list[list[Any]]:
        """Return the rows of Table 1."""
        cells: dict[str, list[Any]] = {"trip": [], "test": [None, None]}
        for corpus in ("atis", "fb_mtod", "massive"):
            try:
                cells["trip"].append(TRIP.augment(*self.train(corpus)).report.bleu)
                if corpus == "massive":  # The one whose test sets are parallel.
                    english, spanish = (corpora.load(corpus, "test", x)[0] for x in ("en", "es"))
                    texts = MT.translate(list(map(text_of, spanish)), "es", "en")
                    cells["test"].append(corpus_bleu(list(map(cl.tokenize, texts)), english))
            except corpora.Unavailable:
                cells["trip"].append(None)
        return [
            ["Round-tripped training data", 0.426, *cells["trip"]],
            ["Translated test data", 0.334, *cells["test"]],
        ]


def show(title: str, rows: list[str], columns: dict[str, Column]) -> None:
    """Print F1, and its difference from clean-only training."""

    def cell(column: Column, row: str) -> str:
        if row not in column:
            return "-"
        return f"{column[row]:.2f}" + (
            f" ({column[row] - column[CLEAN]:+.1f})" if row != CLEAN else ""
        )

    table = [[row, *(cell(column, row) for column in columns.values())] for row in rows]
    print(
        f"\n{title}\n\n" + tabulate(table, ["Training", *columns], "github", disable_numparse=True)
    )


def round_tripped_test() -> corpora.Data:
    noisy = TRIP.augment(*corpora.load("atis", "test"))
    return noisy.X, noisy.y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="train on about 1,000 rows")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", default="results/he2013")
    experiments, every_row = Experiments(parser.parse_args()), list(PAPER["English"])

    header = ["Data", "Paper", "ATIS", "fb_mtod", "MASSIVE"]
    print(
        "Table 1: BLEU\n\n" + tabulate(experiments.bleu(), header, "github", ".3f", missingval="-")
    )
    fb, massive = (
        experiments.run(
            c, {x: lambda c=c, x=x: corpora.load(c, "test", x) for x in ("es", "en")}, every_row
        )
        for c in ("fb_mtod", "massive")
    )
    catalan = experiments.run(
        "massive", {"ca": lambda: corpora.load("massive", "test", "ca")}, every_row, "ca"
    )
    atis_tests = {"clean": lambda: corpora.load("atis", "test"), "speech": SpeechTest}
    atis = experiments.run("atis", atis_tests, every_row)
    columns = {
        "Paper, Chinese": PAPER["Chinese"],
        "fb_mtod, Spanish": fb["es"],
        "MASSIVE, Spanish": massive["es"],
        "MASSIVE, Catalan": catalan["ca"],
        "Paper, English": PAPER["English"],
        "fb_mtod, English": fb["en"],
        "MASSIVE, English": massive["en"],
        "ATIS": atis["clean"],
    }
    show("Table 2: adaptive training, slot F1", [CLEAN, NOISY], columns)
    show("Table 3: multi-style training, slot F1", [CLEAN, *SHARES], columns)

    with_names = experiments.run(
        "atis", atis_tests | {"trip": round_tripped_test}, THREE_WAYS, gazetteers=lexicon
    )
    given = experiments.run(
        "atis_ne", {"clean": lambda: corpora.load("atis_ne", "test")}, [CLEAN], columns=["ne"]
    )
    columns = {
        "Paper, English": PAPER["English, NE"],
        "ATIS, NE column (1)": given["clean"],
        "ATIS, lexicon": with_names["clean"],
        "Paper, Chinese": PAPER["Chinese, NE"],
        "ATIS round-tripped, lexicon (2)": with_names["trip"],
    }
    show("Table 4: with named entities, slot F1", THREE_WAYS, columns)
    print("\n(1) That column gives away the gold spans.")
    print("(2) A test set with the training set's own noise flatters the method.")
    columns = {
        "Paper": PAPER["speech"],
        "asr_atis": atis["speech"],
        "Paper, NE": PAPER["speech, NE"],
        "asr_atis, lexicon": with_names["speech"],
    }
    show("Table 5: speech, F1 of slot names and values", THREE_WAYS, columns)


if __name__ == "__main__":
    main()
