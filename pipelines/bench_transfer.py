"""Aligners and translators beside their peers, on one thread.

OMP_NUM_THREADS=1 python pipelines/bench_transfer.py [align hf apertium]
"""

import argparse
import os
import tempfile
import time
from functools import partial
from unittest.mock import patch

import corpora
from timing import seconds

import crosslu as cl


def align() -> None:
    """Project xSID's English labels onto its German and Chinese test sentences."""
    from simalign import SentenceAligner

    peer = SentenceAligner(matching_methods="i")
    aligners = {
        "simalign": lambda X, Z: [
            peer.get_word_aligns(list(x.tokens), list(z.tokens))["itermax"]
            for x, z in zip(X, Z, strict=True)
        ],
        "SimAligner()": cl.SimAligner().align,
        'SimAligner("bert", hubness=0)': cl.SimAligner("bert", hubness=0).align,
        'with precision="float32"': cl.SimAligner("bert", hubness=0, precision="float32").align,
        "LexicalAligner()": lambda X, Z: cl.LexicalAligner().fit(X, Z).align(X, Z),
    }
    (X, y), targets = (
        corpora.load("xsid", "test"),
        [corpora.load("xsid", "test", x) for x in ("de", "zh")],
    )
    print("| Aligner | de | zh | Pairs a second | Ratio | Pairs with simalign's links |")
    first = None
    for name, run in aligners.items():
        run(X[:2], X[:2])
        start = time.perf_counter()
        links = [run(X, Z) for Z, _ in targets]
        speed = 2 * len(X) / (time.perf_counter() - start)
        first = first or (speed, sum(links, []))
        same = sum(a == b for a, b in zip(first[1], sum(links, []), strict=True)) / (2 * len(X))
        f1s = [
            cl.slot_f1(gold, list(map(cl.project, y, some, map(len, Z), strict=False)))
            for some, (Z, gold) in zip(links, targets, strict=True)
        ]
        cells = [f"{100 * f1:.1f}" for f1 in f1s] + [f"{speed:.0f}", f"{speed / first[0]:.1f}x"]
        print(f"| {name} | {' | '.join(cells)} | {same:.1%} |", flush=True)


def hf() -> None:
    """Time t5-small from English to German, each engine with the same batches and beam."""
    texts = [" ".join(u.tokens) for u in corpora.load("massive", "test")[0][:300]]
    times = []
    for engine in ("transformers", "ctranslate2"):
        translate = cl.HFTranslator("google-t5/t5-small", engine=engine, device="cpu").translate
        translate(["a first text"], "en", "de")
        times.append(seconds(partial(translate, texts, "en", "de")))
    print(f"generate {times[0]:.1f} s, CTranslate2 {times[1]:.1f} s: {times[0] / times[1]:.1f}x")


def apertium() -> None:
    """Split the processor time of a round trip between this process and Apertium's."""
    for corpus in ("atis", "massive"):
        X, y = corpora.load(corpus, "train")
        trip = cl.RoundTrip(cl.ApertiumTranslator(), "es")
        before = os.times()
        trip.augment(X, y)
        user, system, *engine, _ = (b - a for a, b in zip(before, os.times(), strict=True))
        ours = user + system
        print(
            f"{corpus}: ours {ours:.1f} s, Apertium {sum(engine):.1f} s: {ours / sum(engine):.0%}"
        )


def main() -> None:
    parts = {"align": align, "hf": hf, "apertium": apertium}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as cold, patch.dict(os.environ, CROSSLU_CACHE=cold):
            parts[part]()


if __name__ == "__main__":
    main()
