"""Every way into another language and into speech, scored on the public test sets.

    python pipelines/transfer.py [languages no-translator strategies round-trip few transformer
                                  speech] [--split dev]

On one core, "no-translator" takes about 45 minutes, "transformer" 25, and the others together 25.
"""

import argparse
import statistics
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import corpora
import no_translator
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


def show(name: str, *cells: Sequence[float], start: float | None = None) -> None:
    texts = [" / ".join(f"{score:.2f}" for score in cell) for cell in cells]
    texts += [] if start is None else [f"{time.perf_counter() - start:.0f} s"]
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def languages(split: str) -> None:
    """Score typed text by its characters, and then the corpus's own tokens."""
    recorded = cl.TableTranslator(corpora.path("fb_mtod/neural_mt.tsv"))
    for corpus, lang, translator, strategy in (
        ("fb_mtod", "th", recorded, "train"),
        ("fb_mtod", "es", recorded, "train"),
        ("massive", "ca", MT, "vote"),
    ):
        start, model = time.perf_counter(), cl.make_ported(translator, lang, strategy=strategy)
        model.fit(*corpora.load(corpus, "train"))
        for name, each in with_parts(model) if strategy == "vote" else [(strategy, model)]:
            show(
                f"{corpus} {lang}, {type(translator).__name__}, strategy={name!r}",
                no_translator.typed_scores(each, corpus, split, lang),
                scores(each, corpora.load(corpus, split, lang)),
                start=start if each is model else None,
            )


def without_translator(split: str) -> None:
    parts = [no_translator.no_translator(corpus, split) for corpus in no_translator.LANGUAGES]
    for name, cell in chain(*parts, no_translator.serbian(split)):
        show(name, cell)


def with_parts(voting: Any) -> Iterator[tuple[str, Any]]:
    return zip(("vote", "train", "test"), (voting, *voting.estimators_), strict=True)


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
    for name, model in with_parts(voting):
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
    pairs = [pair for pair in zip(*corpora.speech("train"), strict=True) if pair[0] not in tested]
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
        "languages": lambda: languages(args.split),
        "no-translator": lambda: without_translator(args.split),
        "strategies": lambda: [strategies(corpus, args.split) for corpus in args.corpora],
        "round-trip": lambda: [round_trips(corpus, args.split) for corpus in args.corpora],
        "few": lambda: few_labels(args.split),
        "speech": recognised,
        "transformer": lambda: [transformer(c, args.split) for c in args.corpora],
    }
    for part in args.parts or parts:
        is_typed = part in ("languages", "no-translator")
        columns = "Typed | The corpus's tokens" if is_typed else "Spanish or speech | English"
        print(f"\n| Model | {columns} | Fit and test |\n|---|---|---|---|")
        try:
            parts[part]()
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}")


if __name__ == "__main__":
    main()
