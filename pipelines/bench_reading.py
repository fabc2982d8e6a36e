"""How fast corpora are read, on generated files.

Usage: python pipelines/bench_reading.py [--sizes 100000 1000000] [--formats conll tokens ...]
"""

import argparse
import json
import random
import string
import tempfile
import time
from pathlib import Path

import crosslu as cl
from crosslu.core.tags import spell_spans
from crosslu.corpora.marks import write_marks
from crosslu.corpora.spans import pieces_of

FORMATS = ("conll", "tokens", "spans", "massive")


def generate(path: Path, format: str, size: int) -> None:
    """Write utterances of 5 to 13 words, with two slots each."""
    rng = random.Random(0)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(20_000)
    ]
    with path.open("w", encoding="utf-8") as file:
        for _ in range(size):
            tokens = rng.choices(words, k=rng.randint(5, 13))
            cut = rng.randint(1, len(tokens) - 3)
            spans = [
                (f"a{rng.randrange(20)}", cut - 1, cut),
                (f"b{rng.randrange(20)}", cut + 1, cut + 3),
            ]
            frame = cl.Frame(spell_spans(spans, len(tokens)), f"intent{rng.randrange(20)}")
            file.write(row(format, cl.Utterance(tokens), frame) + "\n")


def row(format: str, utterance: cl.Utterance, frame: cl.Frame) -> str:
    """Return one utterance in a format."""
    if format == "conll":
        lines = (f"{a}\t{b}\n" for a, b in zip(utterance.tokens, frame.tags, strict=True))
        return f"# intent = {frame.intent}\n{''.join(lines)}"
    text, offsets = utterance.located()
    if format == "tokens":
        fields = {"tokens": utterance.tokens, "tags": frame.tags}
    elif format == "spans":
        spans = [
            {"start": offsets[a][0], "end": offsets[b - 1][1], "label": n}
            for n, a, b in frame.spans
        ]
        fields = {"text": text, "spans": spans}
    else:
        fields = {"utt": text, "annot_utt": write_marks(pieces_of(utterance, frame))}
    return json.dumps(fields | {"intent": frame.intent})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    arguments = parser.parse_args()
    load = cl.load_corpus
    print(f"{'format':10}{'utterances':>12}{'CPU s':>8}{'wall s':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for format in arguments.formats:
            for size in arguments.sizes:
                generate(path := Path(folder, "corpus"), format, size)
                cpu, wall = time.process_time(), time.perf_counter()
                X, y = load(path)
                cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
                print(f"{format:10}{len(X):12,}{cpu:8.2f}{wall:8.2f}", flush=True)
                del X, y


if __name__ == "__main__":
    main()
