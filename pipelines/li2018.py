"""Tables 1 to 3 of Li et al. 2018, with our figures beside the paper's.

    python pipelines/li2018.py [--quick] [--jobs 2] [--device cpu]

Each figure is the mean and standard deviation over three seeds. Tables 1 and 2 use the paper's
recipe. Its Spanish and German ATIS are not public, so Table 3 uses samples of MASSIVE, with the
paper's network and our Adam recipe, which converges on so few rows. Only English has pretrained
vectors. Finished runs are kept in results/, so a second call resumes.
"""

import argparse
import random
from dataclasses import replace
from functools import partial
from typing import Any

import corpora
from scipy.stats import ttest_ind
from tabulate import tabulate

import crosslu as cl
from crosslu.evaluation.score_table import spread

TABLE_1 = {
    "BLSTM": (94.17, {"char_encoder": None, "crf": False, "constrain": False}),
    "BLSTM+CRF": (95.70, {"char_encoder": None}),
    "BLSTM+CRF+CharBLSTM": (95.75, {"char_encoder": "lstm"}),
    "BLSTM+CRF+CharCNN": (95.81, {}),
}
SHARING = {
    "Model-I*": {"share": "chars"},  # The target gets 100 dimensions, and not the 50 of English.
    "Model-I": {"share": "chars"},
    "Model-II": {"share": "chars+encoder"},
}
# Target slot F1 and intent error, then the source's.
PARALLEL = {
    ("es", "Baseline"): "93.00 1.68 95.93 1.01",
    ("es", "Model-I*"): "93.20 1.57 96.17 1.23",
    ("es", "Model-I"): "93.10 1.46 95.77 1.23",
    ("es", "Model-II"): "92.76 1.46 95.89 1.23",
    ("de", "Baseline"): "93.61 4.93 95.93 1.23",
    ("de", "Model-I*"): "93.86 4.25 96.02 1.23",
    ("de", "Model-I"): "93.42 4.82 95.91 1.12",
    ("de", "Model-II"): "93.52 4.70 95.93 1.12",
}
NON_PARALLEL = {
    ("es", "Baseline"): "92.84 - 80.25 -",
    ("es", "Model-I"): "93.14 - 80.55 -",
    ("es", "Model-II"): "93.16 - 80.08 -",
    ("de", "Baseline"): "93.38 - 80.25 -",
    ("de", "Model-I"): "93.50 - 80.21 -",
    ("de", "Model-II"): "93.54 - 80.64 -",
}
FEW = dict.fromkeys(NON_PARALLEL, "- - - -")
SAMPLE, FEW_ROWS = 2500, 500


def frame_scores(data: corpora.Data, model: Any) -> dict[str, float]:
    """Return percentages. An intent is right if it is any of those that ATIS joins with "#"."""
    predicted = model.predict(data[0])
    scores = {"slot_f1": 100 * cl.slot_f1(data[1], predicted)}
    if data[1][0].intent is not None:
        scores["error"] = 100 - 100 * cl.intent_accuracy(data[1], predicted, any_of=True)
        scores["exact_error"] = 100 - 100 * cl.intent_accuracy(data[1], predicted)
    return scores


class Experiments:
    """Loads data and trains models as the command line asks."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args

    def load(
        self, name: str, split: str, lang: str, intents: bool, size: int = 10**9
    ) -> corpora.Data:
        """Draw the same rows for each language, so that parallel corpora stay parallel."""
        X, y = corpora.load(name, split, lang)
        size = min(size, len(X), 300 if self.args.quick else size)
        rows = random.Random(0).sample(range(len(X)), len(X))[:size]
        return [X[r] for r in rows], [y[r] if intents else replace(y[r], intent=None) for r in rows]

    def run(
        self, models: dict[str, dict], train: corpora.Data, tests: dict[str, corpora.Data]
    ) -> cl.Comparison:
        args = self.args
        epochs = 3 if args.quick else None
        base = partial(
            cl.BLSTMCRF,
            max_epochs=epochs,
            device=args.device,
            validation_fraction=0.1,
        )
        # Table 3 has many small runs, so each waits less for a better epoch.
        recipe = {"patience": 8, "shortcuts": False, "word_dropout": 1.0}
        estimators = {
            name: base(**({} if "preset" in options else recipe), **options)
            for name, options in models.items()
        }
        scorers = {name: partial(frame_scores, data) for name, data in tests.items()}
        seeds = range(2 if args.quick else 3)
        return cl.compare(estimators, train, scorers, seeds, n_jobs=args.jobs, keep=args.keep)

    def atis(self) -> None:
        paper = {"preset": "paper", "vectors": corpora.path("vectors/glove.6B.300d.atis.txt")}
        train, test = (self.load("atis", split, "en", False) for split in ("train", "test"))
        result = self.run(
            {name: kind | paper for name, (_, kind) in TABLE_1.items()}, train, {"atis": test}
        )
        rows = [
            [name, f"{f1:.2f}", cell(result, name, "atis")] for name, (f1, _) in TABLE_1.items()
        ]
        show("Table 1: slot F1 on ATIS", ["Model", "Paper", "Ours"], rows)

        train, test = (self.load("atis", split, "en", True) for split in ("train", "test"))
        result = self.run({"joint": paper}, train, {"atis": test})
        ours = [cell(result, "joint", "atis", m) for m in ("slot_f1", "error", "exact_error")]
        header = ["Joint model", "Slot F1", "Intent error", "Intent error, exact match"]
        show("Table 2: ATIS", header, [["Paper", "95.95", "1.23", "-"], ["Ours", *ours]])

    def sharing(self, title: str, source: str, paper: dict, target_size: int) -> None:
        intents, rows = source == "massive", []
        vectors = {"vectors": {"en": corpora.path("vectors/glove.6B.50d.small.txt")}}
        english = self.load(source, "train", "en", intents, SAMPLE)
        tests = {"source": self.load(source, "test", "en", intents)}
        source_alone = self.run({"Baseline": vectors}, english, tests)
        for lang in ("es", "de"):
            own = self.load("massive", "train", lang, intents, target_size)
            target = {"target": self.load("massive", "test", lang, intents)}
            alone = self.run({"Baseline": {"word_dim": 50}}, own, target)
            models = {
                name: SHARING[name] | vectors
                for code, name in paper
                if code == lang and name in SHARING
            }
            if "Model-I*" in models:
                models["Model-I*"]["word_dim"] = {lang: 100}
            shared = self.run(models, (english[0] + own[0], english[1] + own[1]), tests | target)
            result = cl.Comparison(source_alone.runs + alone.runs + shared.runs)
            for name in ["Baseline", *models]:
                ours = [
                    cell(result, name, test, metric) if intents or metric == "slot_f1" else "-"
                    for test in ("target", "source")
                    for metric in ("slot_f1", "error")
                ]
                cells = [
                    a if b == "-" else f"{a} ({b})"
                    for a, b in zip(ours, paper[lang, name].split(), strict=True)
                ]
                rows.append([lang, name, *cells, verdict(result, name)])
        header = ["Target", "Model", "Target slot F1", "Target intent error", "Source slot F1"]
        show(title, [*header, "Source intent error", "Gain in target slot F1"], rows)


def cell(result: cl.Comparison, model: str, test: str, metric: str = "slot_f1") -> str:
    return spread(result.scores(model, test, metric), 2)


def verdict(result: cl.Comparison, model: str) -> str:
    """Say whether a model differs from the baseline by more than the seeds explain (Welch, 5%)."""
    if model == "Baseline":
        return ""
    gain = result.mean(model, "target") - result.mean("Baseline", "target")
    test = ttest_ind(
        *(result.scores(name, "target") for name in (model, "Baseline")), equal_var=False
    )
    return f"{gain:+.2f}, {'beyond' if test.pvalue < 0.05 else 'within'} the noise"


def show(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"{title}\n\n{tabulate(rows, header, 'github', disable_numparse=True)}\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="300 rows, 3 epochs and 2 seeds")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--keep", default="results/li2018")
    experiments = Experiments(parser.parse_args())
    halves = [
        (
            "Table 3, parallel: from MASSIVE English (the paper's in brackets)",
            "massive",
            PARALLEL,
            SAMPLE,
        ),
        ("Table 3, non-parallel: from MIT Restaurant", "mit_restaurant", NON_PARALLEL, SAMPLE),
        (f"Table 3, parallel, with {FEW_ROWS} target utterances", "massive", FEW, FEW_ROWS),
    ]
    for part in [experiments.atis, *(partial(experiments.sharing, *half) for half in halves)]:
        try:
            part()
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}\n")


if __name__ == "__main__":
    main()
