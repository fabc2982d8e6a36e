"""How soon a model answers, side by side with an earlier release, on one core.

python pipelines/bench_latency.py FOLDER [--old SOURCE] [--spacy PYTHON] [ROW ...]

FOLDER keeps the fitted models, so only the first run fits them. SOURCE is a checkout of the earlier
release, and PYTHON an interpreter that has spaCy. The rows are joint, vote, transformer, fresh and
server. All texts are from MASSIVE's test set, and each is asked once.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ROWS = ("joint", "vote", "transformer", "fresh", "server")
ONE_CORE = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
ROUNDS = 3  # The releases take turns, and each keeps its best figure.
N_TEXTS = {"joint": 2000, "vote": 30, "transformer": 300, "spacy": 500}


def one_a_call(answer: Callable[[str], Any], texts: list[str], n: int) -> float:
    """Return the median time for a text, after ten others."""
    times = []
    for text in texts[: n + 10]:
        start = time.perf_counter()
        answer(text)
        times.append(time.perf_counter() - start)
    return statistics.median(times[10:])


def fit(kind: str, path: str, data: dict[str, Any]) -> None:
    import crosslu as cl

    X = [cl.Utterance(tokens, "en") for tokens, _, _ in data["train"]]
    y = [cl.Frame(tags, intent) for _, tags, intent in data["train"]]
    if kind == "vote":
        model = cl.make_ported(cl.ApertiumTranslator(), "es").fit(X[::6], y[::6])
    else:
        model = (cl.JointTagger() if kind == "joint" else cl.TransformerCRF(max_steps=10)).fit(X, y)
    cl.save(model, path)


def ask(kind: str, path: str, data: dict[str, Any]) -> dict[str, float]:
    import crosslu as cl

    lang = "es" if kind == "vote" else "en"
    model, texts = cl.load(path), data[lang]
    found = {"one": one_a_call(lambda text: cl.parse(model, [text], lang), texts, N_TEXTS[kind])}
    if kind == "joint":
        batch = one_a_call(lambda _: cl.parse(model, texts, lang), texts, 5)
        found["batch"] = batch / len(texts)
    return found


def ask_spacy(_: str, path: str, data: dict[str, Any]) -> dict[str, float]:
    """Time its default entity recogniser and its quickest classifier, after a short training."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example

    if not Path(path).exists():
        nlp, examples = spacy.blank("en"), []
        bag = {"@architectures": "spacy.TextCatBOW.v3", "exclusive_classes": True}
        nlp.add_pipe("textcat", config={"model": bag | {"ngram_size": 1, "no_output_layer": False}})
        nlp.add_pipe("ner")
        intents = {intent for *_, intent in data["train"]}
        for words, tags, intent in data["train"][::4]:
            gold = Doc(nlp.vocab, words, ents=tags)
            gold.cats = {name: float(name == intent) for name in intents}
            examples.append(Example(Doc(nlp.vocab, words), gold))
        optimizer = nlp.initialize(lambda: examples)
        for batch in spacy.util.minibatch(examples, 32):
            nlp.update(batch, sgd=optimizer)
        nlp.to_disk(path)
    return {"one": one_a_call(spacy.load(path), data["en"], N_TEXTS["spacy"])}


class Release:
    """Runs jobs in new processes that import one version of crosslu."""

    def __init__(self, name: str, source: Path, folder: Path, python: str = sys.executable) -> None:
        self.name, self.source, self.folder, self.python = name, source, folder, python

    def run(self, *arguments: Any, **settings: str) -> str:
        with tempfile.TemporaryDirectory() as cache:
            own = {"PYTHONPATH": str(self.source), "CROSSLU_CACHE": cache}
            environment = os.environ | ONE_CORE | own | settings
            command = [self.python, *map(str, arguments)]
            return subprocess.check_output(command, cwd=self.folder, env=environment, text=True)

    def job(self, job: str, kind: str) -> Any:
        return json.loads(self.run(Path(__file__).resolve(), "--job", job, kind, self.path(kind)))

    def path(self, kind: str) -> Path:
        return self.folder / f"{kind}-{self.name}.crosslu"

    def fitted(self, kind: str) -> Release:
        if not self.path(kind).exists():
            self.job("fit", kind)
        return self

    def first_answer(self, kind: str, **settings: str) -> float:
        code = (
            f"import crosslu as cl; cl.parse(cl.load({str(self.path(kind))!r}), ['wake me at 7'])"
        )
        start = time.perf_counter()
        self.run("-c", code, **settings)
        return time.perf_counter() - start


def measure(row: str, release: Release) -> dict[str, float]:
    if row == "fresh":
        with tempfile.TemporaryDirectory() as empty:
            seconds = release.fitted("joint").first_answer("joint", NUMBA_CACHE_DIR=empty)
        return {"JointTagger, the first answer on a fresh install, s": seconds}
    found = release.fitted(row).job("ask", row)
    if row == "vote":
        return {"The vote with Apertium, a new text, ms": 1e3 * found["one"]}
    if row == "joint":
        return {
            "JointTagger, one text a call, µs": 1e6 * found["one"],
            "JointTagger, each text of a batch, µs": 1e6 * found["batch"],
        }
    return {
        "TransformerCRF, one text a call, ms": 1e3 * found["one"],
        "TransformerCRF, its file, MB": release.path(row).stat().st_size / 1e6,
        "TransformerCRF, a new process's first answer, s": release.first_answer(row),
    }


def write_data(folder: Path) -> None:
    from corpora import load

    rows = zip(*load("massive", "train"), strict=True)
    data: dict[str, Any] = {"train": [(u.tokens, f.tags, f.intent) for u, f in rows]}
    for lang in ("en", "es"):
        data[lang] = list(dict.fromkeys(u.located()[0] for u in load("massive", "test", lang)[0]))
    (folder / "en.txt").write_text("\n".join(data["en"]), "utf-8")
    (folder / "data.json").write_text(json.dumps(data))


def show(label: str, theirs: float | None, ours: float) -> None:
    before, ratio = ("-", "-") if theirs is None else (f"{theirs:.1f}", f"{theirs / ours:.1f}x")
    print(f"| {label} | {before} | {ours:.1f} | {ratio} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--old", type=lambda name: Path(name).resolve())
    parser.add_argument("--spacy")
    given = parser.parse_intermixed_args()
    if not set(given.rows) <= set(ROWS):
        parser.error(f"the rows are {', '.join(ROWS)}")
    given.folder.mkdir(parents=True, exist_ok=True)
    if not (given.folder / "data.json").exists():
        write_data(given.folder)
    new, earlier = Release("new", ROOT, given.folder), Release("old", given.old, given.folder)
    print("| | Before | Now | Ratio |\n|---|---|---|---|")
    for row in (row for row in given.rows if row != "server"):
        releases = [earlier] * bool(given.old) + [new]
        rounds = [[measure(row, release) for release in releases] for _ in range(ROUNDS)]
        *before, found = (
            {label: min(each[label] for each in own) for label in own[0]}
            for own in zip(*rounds, strict=True)
        )
        old = before[0] if before else {}
        for label, figure in found.items():
            show(label, old.get(label), figure)
        if row == "joint" and given.spacy:
            theirs = Release("peer", ROOT, given.folder, given.spacy).job("ask_spacy", "spacy")
            show("spaCy, one text a call, µs", 1e6 * theirs["one"], next(iter(found.values())))
    if "server" in given.rows:
        script, model = ROOT / "pipelines/bench_serving.py", new.fitted("joint").path("joint")
        before = ["--old", given.old, earlier.fitted("joint").path("joint")] if given.old else []
        print("\n" + new.run(script, model, "en.txt", "--seconds", "5", *before))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        shared = json.loads(Path("data.json").read_text())
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:], shared)))
    else:
        main()
