"""What unlabelled logs and an hour of labelling give.

    python pipelines/logs.py [students apertium suggest errors speed] [--split dev] [--keep FOLDER]

The logs are a corpus's training texts in the target language. MASSIVE's are translations of its
English rows, so the even rows are the labelled English and the odd ones the logs.
"""

import argparse
import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import corpora
from no_translator import typed_scores
from sklearn.frozen import FrozenEstimator
from timing import seconds

import crosslu as cl
from crosslu.cli.recipes import make_student
from crosslu.core.tags import spell_spans
from crosslu.text.atoms import join_tokens

TARGETS = {"massive": ["de", "zh", "ca"], "fb_mtod": ["th"]}


def english(corpus: str) -> corpora.Data:
    X, y = corpora.load(corpus, "train")
    return (X[::2], y[::2]) if corpus == "massive" else (X, y)


def hidden(corpus: str, lang: str) -> corpora.Data:
    """Return the rows that serve as logs, with the labels that no student sees."""
    X, y = corpora.load(corpus, "train", lang)
    return (X[1::2], y[1::2]) if corpus == "massive" else (X, y)


def texts_of(data: corpora.Data) -> list[str]:
    return [join_tokens(u.tokens) for u in data[0]]


def fitted(model: Any, corpus: str, name: str, keep: Path | None) -> Any:
    """Fit a model to the English rows, unless it is kept from an earlier run."""
    if keep and (path := keep / f"{name}.crosslu").exists():
        return cl.load(path)
    model.fit(*english(corpus))
    if keep:
        cl.save(model, path)
    return model


def show(name: str, *cells: Any) -> None:
    texts = [c if isinstance(c, str) else " / ".join(f"{v:.1f}" for v in c) for c in cells]
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def taught(teacher: Any, student: Any, corpus: str, logs: list[str], lang: str) -> Any:
    model = cl.SelfTraining(student, FrozenEstimator(teacher))
    return model.fit(*english(corpus), unlabelled=logs, lang=lang)


def students(split: str, keep: Path | None) -> None:
    """Set a student against its teacher, also when a fifth of the logs are from another bot."""
    print("| Logs | Teacher | Student | Its speed |\n|---|---|---|---|")
    for corpus, languages in TARGETS.items():
        teacher = fitted(cl.make_ported(None, languages), corpus, f"teacher-{corpus}", keep)
        for lang in languages:
            logs = texts_of(hidden(corpus, lang))
            student = cl.make_ported(None, lang, make_student())
            models = teacher, taught(teacher, student, corpus, logs, lang)
            slow, fast = (seconds(lambda m=m, t=logs: cl.parse(m, t[:500]), 1) for m in models)
            scores = [typed_scores(model, corpus, split, lang) for model in models]
            show(f"{corpus} {lang}", *scores, f"{slow / fast:.0f}x")
            if lang == "de":
                mixed = logs + chatter(len(logs) // 4)
                student = taught(teacher, student, corpus, mixed, lang)
                show("The same, a fifth off topic", "", typed_scores(student, corpus, split, lang))


def chatter(n: int) -> list[str]:
    """Return German words in no order, and English requests to a flight or a dining service."""
    rng, others = random.Random(0), [corpora.load(c, "train") for c in ("atis", "mit_restaurant")]
    words = [word for u in hidden("massive", "de")[0] for word in u.tokens]
    noise = [" ".join(rng.choices(words, k=rng.randint(2, 9))) for _ in range(n // 3)]
    return noise + rng.sample([text for data in others for text in texts_of(data)], n - len(noise))


def apertium(split: str, keep: Path | None) -> None:
    mt = cl.ApertiumTranslator()
    teacher = cl.make_ported(None, "es")
    teacher.set_params(augmenter=[teacher.augmenter, cl.Translate(mt, "es")])
    models = {
        "The vote of feature models": fitted(cl.make_ported(mt, "es"), "massive", "vote", keep),
        "The teacher": (teacher := fitted(teacher, "massive", "teacher-apertium", keep)),
    }
    student, logs = cl.make_ported(mt, "es", strategy="train"), texts_of(hidden("massive", "es"))
    models["The student"] = taught(teacher, student, "massive", logs, "es")
    for name, model in models.items():
        show(f"massive es: {name}", typed_scores(model, "massive", split, "es"))


def suggestions(split: str, keep: Path | None) -> None:
    """Add 200 rows to a ported model of 2,000 English ones, from five samples of the logs."""
    print("| Logs | 200 suggested | 200 at random | As many words | 400 at random |")
    print("|---|---|---|---|---|")
    recorded = cl.TableTranslator(corpora.path("fb_mtod/neural_mt.tsv"))
    for corpus, lang, mt in (
        ("massive", "es", cl.ApertiumTranslator()),
        ("fb_mtod", "es", cl.ApertiumTranslator()),
        ("fb_mtod", "th", recorded),
    ):
        train, (X, y) = english(corpus), hidden(corpus, lang)
        train = tuple(side[:: len(side) // 2000] for side in train)
        model, results = cl.make_ported(mt, lang, strategy="train").fit(*train), []
        for seed in range(5):
            pool = random.Random(seed).sample(range(len(X)), len(X) * 4 // 5)
            chosen = [pool[k] for k in cl.suggest(model, [X[row] for row in pool], 200, lang)]
            size = n_words = 0
            while n_words < sum(len(X[row]) for row in chosen):
                n_words, size = n_words + len(X[pool[size]]), size + 1
            for rows in (chosen, pool[:200], pool[:size], pool[:400]):
                more = train[0] + [X[row] for row in rows], train[1] + [y[row] for row in rows]
                better = cl.make_ported(mt, lang, strategy="train").fit(*more)
                results.append(typed_scores(better, corpus, split, lang))
        means = (map(statistics.fmean, zip(*results[k::4], strict=True)) for k in range(4))
        show(f"{corpus} {lang}", *map(list, means))


def planted(data: corpora.Data, seed: int = 0) -> tuple[list[cl.Frame], set[int]]:
    """Spoil 100 rows: a third each by a wrong intent, a dropped span and a shifted edge."""
    rng, y, spoiled = random.Random(seed), list(data[1]), set()
    intents = sorted({frame.intent for frame in y} - {None})
    for row in rng.sample(range(len(y)), len(y)):
        options = list(_spoiled(y[row], len(spoiled) % 3, intents))
        if options and len(spoiled) < 100:
            y[row] = rng.choice(options)
            spoiled.add(row)
    return y, spoiled


def _spoiled(frame: cl.Frame, kind: int, intents: list[str]) -> Iterator[cl.Frame]:
    if kind == 0:
        yield from (replace(frame, intent=intent) for intent in intents if intent != frame.intent)
    for k, (name, a, b) in enumerate(frame.spans if kind else ()):
        rest, free = frame.spans[:k] + frame.spans[k + 1 :], {*range(a, b)}
        free |= {place for place, tag in enumerate(frame.tags) if tag == "O"}
        moved = [(a - 1, b), (a + 1, b), (a, b - 1), (a, b + 1)]
        moved = [[(name, c, d)] for c, d in moved if c < d and free.issuperset(range(c, d))]
        for new in [[]] if kind == 1 else moved:
            yield replace(frame, tags=spell_spans(sorted(rest + new), len(frame.tags)))


def errors(split: str, keep: Path | None) -> None:
    print("| Corpus | Of 100 planted mistakes, among the first 150 |\n|---|---|")
    for corpus, lang in ("atis", "en"), ("snips", "en"), ("fb_mtod", "th"), ("massive", "en"):
        X, _ = data = corpora.load(corpus, "train" if split == "test" else split, lang)
        y, spoiled = planted(data)
        found = [suspect.row for suspect in cl.find_label_errors(cl.JointTagger(), X, y)]
        show(f"{corpus} {lang}, {len(X):,} rows", str(len(spoiled.intersection(found[:150]))))


def speed(split: str, keep: Path | None) -> None:
    """Time 300,000 distinct texts, each the start of one row and the end of another."""
    rng, (X, y) = random.Random(0), corpora.load("massive", "train")
    model, texts = cl.JointTagger().fit(X[:2000], y[:2000]), set[str]()
    while len(texts) < 300_000:
        texts.add(" ".join([*rng.choice(X).tokens[:4], *rng.choice(X).tokens[-3:]]))
    logs, start = sorted(texts), time.process_time()
    cl.parse(model, logs)
    middle = time.process_time()
    cl.suggest(model, logs, 200)
    parsing, suggesting = middle - start, time.process_time() - middle
    print(f"parse: {parsing:.0f} s; suggest: {suggesting:.0f} s, {suggesting / parsing:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--split", default="test")
    parser.add_argument("--keep", type=Path, help="A folder for the teachers, to use them again.")
    args = parser.parse_args()
    parts = {"students": students, "apertium": apertium, "suggest": suggestions}
    parts |= {"errors": errors, "speed": speed}
    for part in args.parts or parts:
        try:
            parts[part](args.split, args.keep)
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}")


if __name__ == "__main__":
    main()
