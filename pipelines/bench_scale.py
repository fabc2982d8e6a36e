"""Time each feature through each interface, on generated corpora of several sizes and shapes.

    OMP_NUM_THREADS=1 python pipelines/bench_scale.py [--shapes 1 1000 ...] [--parts crf ...]

Each cell runs in a new process, and gives its seconds and that process's peak memory.
"""

import argparse
import itertools
import multiprocessing
import random
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.core.tags import spell_spans

Data = tuple[list[cl.Utterance], list[cl.Frame]]
Job = Callable[[], object]
# Rows, slot names, and the clauses of about nine words in a row.
SHAPES = {
    "1": (1, 10, 1),
    "1000": (1000, 10, 1),
    "30000": (30_000, 10, 1),
    "300000": (300_000, 10, 1),
    "401 labels": (1000, 200, 1),
    "500 tokens": (100, 10, 55),
}
TAGGER = make_pipeline(cl.WindowFeatures(), cl.CRF())
TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nU2:%x[1,0]\nU3:%x[-1,0]/%x[0,0]"
# Past these, a cell would only time a library's matrix products, and for very long.
MOST_ROWS = {"TransformerCRF parse": 30_000, "SimAligner": 1000}


def generate(n_rows: int, n_slots: int, n_clauses: int, seed: int = 0) -> Data:
    """Return rows of Zipfian words, in which a cue word mostly opens each slot."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgilmnoprstu", k=rng.randint(2, 9))) for _ in range(20_000)]
    odds = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    rng, X, y = random.Random(seed), [], []
    for _ in range(n_rows):
        intent = rng.randrange(10)
        tokens, spans = [words[500 + intent]], []
        for _ in range(2 * n_clauses):
            slot, size = rng.randrange(n_slots), rng.randint(1, 2)
            tokens += rng.choices(words, cum_weights=odds, k=rng.randint(1, 3))
            tokens += [words[1000 + slot]] * (rng.random() < 0.9)
            spans.append((f"s{slot}", len(tokens), len(tokens) + size))
            tokens += rng.choices(words[2000 + 50 * slot :][:60], k=size)
        X.append(cl.Utterance(tokens, "en"))
        y.append(cl.Frame(spell_spans(spans, len(tokens)), f"i{intent}"))
    return X, y


class Reversing:
    """A translator that takes no time, so that only our own is measured."""

    def translate(self, texts: list[str], source: str, target: str) -> list[str]:
        return [text[::-1] for text in texts]


def texts_of(data: Data) -> list[str]:
    return [" ".join(u.tokens) for u in data[0]]


def parsing(model: Any, data: Data, small: Data, lang: str = "en") -> Job:
    texts = [text if lang == "en" else text[::-1] for text in texts_of(data)]
    return partial(cl.parse, model.fit(*small), texts, lang)


def command(name: str, data: Data, small: Data, folder: Path) -> Job:
    corpus, model, texts = (folder / file for file in ("c.conll", "m.crosslu", "texts"))
    cl.save_corpus(corpus, *data)
    cl.save(cl.JointTagger().fit(*small), model)
    texts.write_text("\n".join(texts_of(data)))
    arguments = {
        "train": [corpus, "-o", model],
        "predict": [model, texts],
        "evaluate": [model, corpus],
        "augment": [corpus, "--speech", "-o", folder / "new.conll"],
        "convert": [corpus, folder / "new.jsonl"],
        "inspect": [corpus],
    }
    line = [sys.executable, "-m", "crosslu.cli", name, *arguments[name]]
    return partial(subprocess.run, line, check=True, capture_output=True)


def report(data: Data, small: Data) -> Job:
    models = {"a": TAGGER, "b": cl.JointTagger()}
    return lambda: cl.compare(models, small, {"test": data}).to_html()


def blstm() -> Any:
    return cl.BLSTMCRF(max_epochs=1, validation_fraction=0)


def scoring(data: Data, small: Data) -> Job:
    predicted = cl.JointTagger().fit(*small).predict(data[0])
    return lambda: (cl.slot_report(data[1], predicted), cl.frame_accuracy(data[1], predicted))


def storing(data: Data, small: Data) -> Job:
    model = cl.JointTagger().set_params(tagger__crf__max_iterations=3).fit(*data)

    def job() -> None:
        with tempfile.TemporaryDirectory() as folder:
            cl.save(model, path := Path(folder, "m.crosslu"))
            cl.parse(cl.load(path), ["a"])

    return job


# Each takes the data and 1,000 training rows, and returns the job to time.
PARTS: dict[str, Callable[[Data, Data], Job]] = {
    "features": lambda data, _: partial(cl.WindowFeatures().fit_transform, data[0]),
    "template": lambda data, _: partial(cl.TemplateFeatures(TEMPLATE).fit_transform, data[0]),
    "CRF fit": lambda data, _: partial(
        cl.CRF().fit, cl.WindowFeatures().fit_transform(data[0]), data[1]
    ),
    "Pipeline predict": lambda data, small: partial(TAGGER.fit(*small).predict, data[0]),
    "Pipeline nbest": lambda data, small: partial(cl.nbest, TAGGER.fit(*small), data[0], 3),
    "JointTagger fit": lambda data, _: partial(cl.JointTagger().fit, *data),
    "JointTagger parse": lambda data, small: parsing(cl.JointTagger(), data, small),
    "CRFCV": lambda data, _: partial(
        make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1, 1], 2, max_iterations=20)).fit, *data
    ),
    "GridSearchCV": lambda data, _: partial(
        GridSearchCV(TAGGER, {"crf__c2": [0.1, 1], "crf__max_iterations": [20]}, cv=2).fit, *data
    ),
    "RoundTrip": lambda data, _: partial(cl.RoundTrip(Reversing(), "xx").augment, *data),
    "SpeechNoise": lambda data, _: partial(cl.SpeechNoise().augment, *data),
    "TranslateTest parse": lambda data, small: parsing(
        cl.TranslateTest(cl.JointTagger(), Reversing(), languages=["xx"]), data, small, "xx"
    ),
    "vote parse": lambda data, small: parsing(cl.make_ported(Reversing(), "xx"), data, small, "xx"),
    "metrics": scoring,
    "save and load": storing,
    "compare and report": report,
    "BLSTM epoch": lambda data, _: partial(blstm().fit, *data),
    "BLSTM parse": lambda data, small: parsing(blstm(), data, small),
    "TransformerCRF step": lambda data, _: partial(cl.TransformerCRF(max_steps=1).fit, *data),
    "TransformerCRF parse": lambda data, small: parsing(
        cl.TransformerCRF(max_steps=1), data, small
    ),
    "SimAligner": lambda data, _: partial(cl.SimAligner().align, data[0], data[0][::-1]),
}
COMMANDS = [
    f"crosslu {name}" for name in ("train", "predict", "evaluate", "augment", "convert", "inspect")
]


def cell(part: str, shape: str) -> str:
    n_rows, *rest = SHAPES[shape]
    if (n_rows == 1 and "CV" in part) or n_rows > MOST_ROWS.get(part, n_rows):
        return "-"
    warnings.simplefilter("ignore")
    data, small = generate(n_rows, *rest, seed=1), generate(1000, rest[0], 1)
    with tempfile.TemporaryDirectory() as folder:
        if part in COMMANDS:
            job = command(part.split()[1], data, small, Path(folder))
        else:
            PARTS[part](*[generate(8, 2, 1)] * 2)()  # Loads the kernels.
            job = PARTS[part](data, small)
        start = time.perf_counter()
        job()
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    memory = f", {peak:.1f} GiB" * (part not in COMMANDS and (n_rows >= 30_000 or peak > 2))
    return (f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s") + memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument(
        "--parts", nargs="+", choices=[*PARTS, *COMMANDS], default=[*PARTS, *COMMANDS]
    )
    parser.add_argument("--jobs", type=int, default=1, help="Cells to time at once.")
    args = parser.parse_args()
    print(f"| What | {' | '.join(args.shapes)} |\n{'|---' * (1 + len(args.shapes))}|")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "crosslu.cli.recipes"])
    with ProcessPoolExecutor(args.jobs, context, max_tasks_per_child=1) as pool:
        rows = {part: [pool.submit(cell, part, s) for s in args.shapes] for part in args.parts}
        for part, cells in rows.items():
            print(f"| {part} | {' | '.join(done.result() for done in cells)} |", flush=True)


if __name__ == "__main__":
    main()
