"""Every way into another language and into speech, scored on the public test sets.

    python pipelines/transfer.py [strategies round-trip few transformer speech] [--split dev]

"transformer" takes about 25 minutes on one core, and the others together about 20.
"""

import argparse
import statistics
import time
from typing import Any

import corpora
import numpy as np
import speech
from sklearn.pipeline import make_pipeline

import crosslu as cl

MT = cl.ApertiumTranslator()
TAGGER = make_pipeline(cl.WindowFeatures(), cl.CRF())


def scores(model: Any, test: corpora.Data) -> list[float]:
    found = model.predict(test[0])
    intents = [] if found[0].intent is None else [cl.intent_accuracy(test[1], found)]
    return [100 * score for score in (cl.slot_f1(test[1], found), *intents)]


def show(name: str, *cells: list[float], start: float | None = None) -> None:
    texts = [" / ".join(f"{score:.2f}" for score in cell) for cell in cells]
    texts += [] if start is None else [f"{time.perf_counter() - start:.0f} s"]
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def round_trips(corpus: str, split: str) -> None:
    train = corpora.load(corpus, "train")
    tests = [corpora.load(corpus, split, lang) for lang in ("es", "en")]
    models = {
        "TranslateTest(tagger)": TAGGER,
        "with RoundTrip()": cl.MultiStyle(TAGGER, cl.RoundTrip(MT, "es")),
        "with RoundTrip(n_variants=1)": cl.MultiStyle(TAGGER, cl.RoundTrip(MT, "es", n_variants=1)),
    }
    for name, estimator in models.items():
        start, model = time.perf_counter(), cl.TranslateTest(estimator, MT).fit(*train)
        show(f"{corpus}: {name}", *(scores(model, test) for test in tests), start=start)


def strategies(corpus: str, split: str) -> None:
    train = corpora.load(corpus, "train")
    tests = [corpora.load(corpus, split, lang) for lang in ("es", "en")]
    start, voting = time.perf_counter(), cl.make_ported(MT, "es").fit(*train)
    for name, model in zip(("vote", "train", "test"), (voting, *voting.estimators_), strict=True):
        cells = [scores(model, test) for test in tests]
        show(f"{corpus}: strategy={name!r}", *cells, start=start if model is voting else None)


def few_labels(split: str) -> None:
    (X, y), spanish = corpora.load("fb_mtod", "train"), corpora.load("fb_mtod", "train", "es")
    test, results = corpora.load("fb_mtod", split, "es"), {}
    for seed in range(3):
        rows = np.random.default_rng(seed).permutation(len(spanish[0]))[:100]
        X_es, y_es = ([side[row] for row in rows] for side in spanish)
        ported = cl.make_ported(MT, "es", strategy="train").fit(X + X_es, y + y_es)
        for name, model in {"alone": cl.JointTagger().fit(X_es, y_es), "ported": ported}.items():
            results.setdefault(name, []).append(scores(model, test))
    for name, draws in results.items():
        means = [statistics.fmean(column) for column in zip(*draws, strict=True)]
        show(f"fb_mtod: 100 Spanish rows, {name}; the mean and each draw", means, *draws)


def transformer(corpus: str, split: str) -> None:
    start = time.perf_counter()
    model = cl.make_ported(MT, "es", cl.TransformerCRF(), "train")
    model.fit(*corpora.load(corpus, "train"))
    cells = [scores(model, corpora.load(corpus, split, lang)) for lang in ("es", "en")]
    show(f"{corpus}: strategy='train' with TransformerCRF", *cells, start=start)


def recognised() -> None:
    """The recogniser's errors are learned from its training pairs, less any test sentence."""
    train, clean = corpora.load("atis", "train"), corpora.load("atis", "test")
    tested = {" ".join(u.tokens) for u in clean[0]}
    pairs = [pair for pair in zip(*speech.read("train"), strict=True) if pair[0] not in tested]
    said, heard = zip(*pairs, strict=True)
    noises = {
        "no noise": [],
        "RoundTrip": cl.RoundTrip(MT, "es"),
        "SpeechNoise()": cl.SpeechNoise(),
        "SpeechNoise().fit(said, heard)": cl.SpeechNoise().fit(said, heard),
        "the same with min_similarity=0": cl.SpeechNoise(min_similarity=0).fit(said, heard),
    }
    for name, noise in noises.items():
        model = cl.MultiStyle(TAGGER, noise).fit(*train)
        show(
            f"asr_atis: {name}", [100 * speech.SpeechTest()(model)["slot_f1"]], scores(model, clean)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--corpora", nargs="+", default=["fb_mtod", "massive"])
    parser.add_argument("--split", default="test", help="Of those corpora.")
    args = parser.parse_args()
    parts = {
        "strategies": lambda: [strategies(corpus, args.split) for corpus in args.corpora],
        "round-trip": lambda: [round_trips(corpus, args.split) for corpus in args.corpora],
        "few": lambda: few_labels(args.split),
        "speech": recognised,
        "transformer": lambda: [transformer(c, args.split) for c in args.corpora],
    }
    print("| Model | Spanish or speech | English | Fit and test |\n|---|---|---|---|")
    for part in args.parts or parts:
        try:
            parts[part]()
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}")


if __name__ == "__main__":
    main()
