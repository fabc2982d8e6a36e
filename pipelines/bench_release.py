"""Time large fits and whole ports beside an earlier release, on one core.

    OMP_NUM_THREADS=1 python pipelines/bench_release.py SOURCE [PART ...]

SOURCE is a checkout of the earlier release. The parts are massive, generated, port, search and
transformer. Each figure is the processor time in a new process, after a small fit that compiles.
The ports need Apertium, and are timed with a filled cache.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sklearn.model_selection import GridSearchCV, KFold

import crosslu as cl

DATA = Path(os.environ.get("CROSSLU_DATA", "."))
SEARCHED_ROWS, C2S = 3000, (0.03, 0.1, 0.3, 1.0, 3.0)
Figures = Iterator[tuple[str, float, str]]


def seconds(job: Callable[..., object], *arguments: Any) -> float:
    """Return the processor time of a call."""
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def crf_fits(name: str, X: list[Any], y: list[Any]) -> Figures:
    for step in (1000, 10, 1):
        features, crf = cl.WindowFeatures().fit_transform(X[::step]), cl.CRF()
        crf.fit(features[:600], y[::step][:600])
        if step < 1000:
            took = seconds(crf.fit, features, y[::step])
            yield f"`CRF.fit`, {name}, {len(features):,} rows", took, f"{crf.objective_:.1f}"


def massive() -> Figures:
    langs, splits = ("en-US", "de-DE", "es-ES", "ca-ES"), ("train", "dev", "test")
    parts = [
        cl.load_corpus(DATA / f"massive/{lang}.jsonl", split=split)
        for lang in langs
        for split in splits
    ]
    yield from crf_fits("MASSIVE", *([row for part in parts for row in part[k]] for k in (0, 1)))


def generated() -> Figures:
    from bench_scale import generate

    yield from crf_fits("generated", *generate(300_000, 10, 1))


def port() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        model, options = Path(folder, "model"), ["--lang", "en", "--split", "train", "--to", "es"]
        command = [sys.executable, "-m", "crosslu.cli", "train", DATA / "fb_mtod", *options]
        for _ in range(2):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                [*command, "--translator", "apertium", "-o", model], check=True, capture_output=True
            )
        took = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        score = cl.load(model).score(*cl.load_corpus(DATA / "fb_mtod", "es", "dev"))
    yield "`crosslu train --to es`, fb_mtod", took, f"{100 * score:.1f}"


def search() -> Figures:
    X, y = cl.load_corpus(DATA / "fb_mtod", "en", "train")
    X, y = (rows[:: len(X) // SEARCHED_ROWS][:SEARCHED_ROWS] for rows in (X, y))
    model = cl.make_ported(cl.ApertiumTranslator(), "es").fit(X, y)
    parts = "train__estimator", "test__estimator__estimator"
    grid = [{f"{part}__tagger__crf__c2": [c2] for part in parts} for c2 in C2S]
    found = GridSearchCV(model, grid, cv=KFold(5, shuffle=True, random_state=0))
    took = seconds(found.fit, X, y)
    yield f"A search of the vote, {len(X):,} rows", took, f"{100 * found.best_score_:.1f}"


def transformer() -> Figures:
    model, dev = cl.TransformerCRF(device="cpu"), cl.load_corpus(DATA / "massive", "en", "dev")
    took = seconds(model.fit, *cl.load_corpus(DATA / "massive", "en", "train"))
    found = model.predict(dev[0])
    scores = (f"{100 * metric(dev[1], found):.1f}" for metric in (cl.slot_f1, cl.intent_accuracy))
    yield "`TransformerCRF.fit`, MASSIVE", took, " / ".join(scores)


def figures_of(source: Path, part: str) -> list[Any]:
    """Run one part with the package in a folder."""
    command, folder = [sys.executable, Path(__file__).resolve(), "--part", part], source.resolve()
    settings = os.environ | {"PYTHONPATH": str(folder), "CROSSLU_DATA": str(DATA.resolve())}
    return json.loads(subprocess.check_output(command, cwd=folder, env=settings))


def main() -> None:
    parts = {part.__name__: part for part in (massive, generated, port, search, transformer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--part", help="Run this part alone, and print JSON.")
    args = parser.parse_args()
    if args.part:
        print(json.dumps(list(parts[args.part]())))
    elif args.source:
        print("| What | Earlier | Now | Ratio | Objective or score |\n|---|---|---|---|---|")
        for part in args.parts:
            both = (figures_of(folder, part) for folder in (args.source, Path(__file__).parents[1]))
            for (what, old, then), (_, new, now) in zip(*both, strict=True):
                cells = what, f"{old:.3g} s", f"{new:.3g} s", f"{old / new:.1f}x", f"{then}, {now}"
                print(f"| {' | '.join(cells)} |", flush=True)
    else:
        print("Skipped: give the checkout of an earlier release.")


if __name__ == "__main__":
    main()
