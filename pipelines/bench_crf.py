"""Time the feature CRF beside sklearn-crfsuite, on the same features and one thread.

    python pipelines/bench_crf.py [atis snips mit_restaurant conll2000 l1 threads memory search]

"search" takes CRFsuite about 85 minutes, and the others together about twenty minutes.
"""

import argparse
import multiprocessing
import random
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path
from typing import Any

import corpora
import sklearn_crfsuite
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from timing import seconds

import crosslu as cl
from crosslu.features.views import view_tokens
from crosslu.text.folding import fold_case, fold_digits

C2 = 0.1
FITS = ["atis", "snips", "mit_restaurant", "conll2000"]


def load(corpus: str) -> tuple[Any, cl.TokenFeatures, list[list[str]]]:
    """Return the fitted feature step, the training features and the tags."""
    X, y = corpora.load(corpus, "train")
    template = Path(__file__).with_name("chunking.template")
    step = cl.TemplateFeatures(template) if corpus == "conll2000" else cl.WindowFeatures()
    return step, step.fit_transform(X), [list(frame.tags) for frame in y]


def report(what: str, theirs: float, ours: float, unit: str = "s", note: str = "") -> None:
    cells = what, f"{theirs:.3g} {unit}", f"{ours:.3g} {unit}", f"{theirs / ours:.1f}x", note
    print("| " + " | ".join(cells) + " |", flush=True)


def fit(corpus: str, c1: float = 0.0) -> None:
    step, features, y = load(corpus)
    dicts = list(features)
    peer, ours = sklearn_crfsuite.CRF(c1=c1, c2=C2), cl.CRF(c1=c1, c2=C2, constrain=False)
    ours.fit(features[:50], y[:50])
    theirs, mine = seconds(lambda: peer.fit(dicts, y)), seconds(lambda: ours.fit(features, y), 8)
    log = peer.training_log_.iterations
    clock = accumulate(entry["time"] for entry in log)
    reached = next(
        (t for t, e in zip(clock, log, strict=True) if e["loss"] <= ours.objective_), theirs
    )
    note = (
        f"objective {ours.objective_ / log[-1]['loss'] - 1:+.3%}, which it reaches in "
        f"{reached:.0f} s; "
        f"{1e3 * theirs / len(log):.0f} against {1e3 * mine / ours.n_iter_:.0f} ms an iteration"
    )
    report(f"Fit, {corpus}" + f", c1={c1}" * bool(c1), theirs, mine, note=note)
    if corpus == "atis" and not c1:
        report("Fit from dicts, atis", theirs, seconds(lambda: cl.CRF(c2=C2).fit(dicts, y), 8))
        predict(step, peer, ours)


def predict(step: cl.WindowFeatures, peer: Any, crf: cl.CRF) -> None:
    """Time tokens to tags. The peer's features come from a plain Python function, as is usual."""
    rows = [list(u.tokens) for u in corpora.load("atis", "test")[0]]
    model = make_pipeline(step, crf)
    known = set(step.get_feature_names_out())
    for row, features in zip(rows, step.transform(rows), strict=True):
        if features != [{k: v for k, v in token.items() if k in known} for token in by_hand(row)]:
            raise SystemExit(f"The features written by hand differ from WindowFeatures for {row}.")
    jobs = {
        "a batch": (lambda: peer.predict(list(map(by_hand, rows))), lambda: model.predict(rows)),
        "one a call": (
            lambda: [peer.predict_single(by_hand(row)) for row in rows],
            lambda: [model.predict([row]) for row in rows],
        ),
    }
    for name, pair in jobs.items():
        times = [1e6 * seconds(job, 2) / len(rows) for job in pair]
        report(f"Tokens to tags, atis, {name}", times[0], times[1], "µs", "for each utterance")


def by_hand(tokens: list[str]) -> list[dict[str, float]]:
    """Return the features of ``WindowFeatures()`` for lower-case text, without crosslu's tables."""
    w = ["_B-2", "_B-1", *(fold_digits(fold_case(token)) for token in tokens), "_B+1", "_B+2"]
    shape = ["_B-2", "_B-1", *view_tokens(["token.shape"], tokens)[0], "_B+1"]
    rows = []
    for i in range(2, len(w) - 2):
        word = w[i]
        row = {
            "bias": 1.0,
            f"w[-2]={w[i - 2]}": 0.5,
            f"w[-1]={w[i - 1]}": 1.0,
            f"w[0]={word}": 2.0,
            f"w[1]={w[i + 1]}": 1.0,
            f"w[2]={w[i + 2]}": 0.5,
            f"w[-2]|w[-1]={w[i - 2]}|{w[i - 1]}": 0.5,
            f"w[-1]|w[0]={w[i - 1]}|{word}": 1.0,
            f"w[0]|w[1]={word}|{w[i + 1]}": 1.0,
            f"w[1]|w[2]={w[i + 1]}|{w[i + 2]}": 0.5,
            f"length[0]={min(len(word), 8)}": 1.0,
            f"shape[-1]={shape[i - 1]}": 1.0,
            f"shape[0]={shape[i]}": 1.0,
            f"shape[1]={shape[i + 1]}": 1.0,
            f"w[-1]|shape[0]={w[i - 1]}|{shape[i]}": 1.0,
            f"shape[0]|w[1]={shape[i]}|{w[i + 1]}": 1.0,
        }
        for n in range(1, min(5, len(word))):
            row[f"prefix{n}[0]={word[:n]}"] = row[f"suffix{n}[0]={word[-n:]}"] = 1.0
        for side, value, words in (
            ("near", 0.5, w[max(2, i - 3) : i]),
            ("left", 0.5, w[max(2, i - 10) : i - 2]),
            ("right", 0.25, w[i + 3 : min(i + 7, len(w) - 2)]),
        ):
            for other in words:
                row[f"{side}={other}"] = row.get(f"{side}={other}", 0.0) + value
        rows.append(row)
    return rows


def threads() -> None:
    for corpus in ("atis", "snips"):
        _, features, y = load(corpus)
        cl.CRF().fit(features[:50], y[:50])
        one, two = (
            seconds(lambda n=n, f=features, y=y: cl.CRF(n_jobs=n).fit(f, y), 8) for n in (1, 2)
        )
        report(f"Two threads, {corpus}", one, two, note="against our own one thread")


def search() -> None:
    _, features, y = load("atis")
    c2s, folds = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0], KFold(5, shuffle=True, random_state=0)
    ours = seconds(lambda: cl.CRFCV(c2s, folds).fit(features, y))
    print(f"CRFCV took {ours:.0f} s.", flush=True)
    grid = GridSearchCV(Searchable(), {"c2": c2s}, cv=folds, error_score="raise")
    report("5 folds x 6 values, atis", seconds(lambda: grid.fit(list(features), y)), ours)


class Searchable(sklearn_crfsuite.CRF):
    """sklearn-crfsuite, scored by span F1 as ours is."""

    def score(self, X: Any, y: Any) -> float:
        return cl.slot_f1(y, self.predict(X))


def large_corpus() -> Iterator[tuple[list[str], list[str]]]:
    """Yield ten times fb_mtod's training rows, made distinct by changing two words."""
    X, y = corpora.load("fb_mtod", "train")
    words, rng, seen = sorted({token for u in X for token in u.tokens}), random.Random(0), set()
    while len(seen) < 10 * len(X):
        row = rng.randrange(len(X))
        tokens = list(X[row].tokens)
        for place in rng.choices(range(len(tokens)), k=2):
            tokens[place] = rng.choice(words)
        if (key := hash(tuple(tokens))) not in seen:
            seen.add(key)
            yield tokens, list(y[row].tags)


def peak_memory(is_ours: bool) -> float:
    """Return the GiB that a process takes from tokens through 12 iterations, which fill L-BFGS."""
    X, y = zip(*large_corpus(), strict=True)
    if is_ours:
        make_pipeline(cl.WindowFeatures(), cl.CRF(max_iterations=12)).fit(X, y)
    else:
        sklearn_crfsuite.CRF(c2=C2, max_iterations=12).fit(list(map(by_hand, X)), y)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def memory() -> None:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        theirs, ours = pool.map(peak_memory, [False, True])
    report("Peak memory, 10 x fb_mtod", theirs, ours, "GiB")


def main() -> None:
    others = {
        "l1": lambda: fit("atis", c1=0.1),
        "threads": threads,
        "memory": memory,
        "search": search,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*FITS, *others])
    parts = parser.parse_args().parts
    print("| What | sklearn-crfsuite | Ours | Ratio | |\n|---|---|---|---|---|")
    for part in parts:
        try:
            others[part]() if part in others else fit(part)
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}")


if __name__ == "__main__":
    main()
