"""The size of a JointTagger's file, and the peak memory of its fit.

OMP_NUM_THREADS=1 python pipelines/bench_files.py
"""

import random
import resource
import string
import tempfile
from pathlib import Path

import corpora

import crosslu as cl


def many_intents(n_rows: int = 5000, n_intents: int = 500) -> corpora.Data:
    """Return rows of nine words: four of their intent's eight, four common ones and a slot."""
    rng = random.Random(0)

    def words(n: int) -> list[str]:
        return ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(n)]

    own, common, names = [words(8) for _ in range(n_intents)], words(2000), words(1000)
    X, y = [], []
    for row in range(n_rows):
        tokens = rng.sample(own[row % n_intents], 4) + rng.sample(common, 4)
        X.append(cl.Utterance([*rng.sample(tokens, 8), rng.choice(names)]))
        y.append(cl.Frame(["O"] * 8 + ["B-name"], f"intent{row % n_intents}"))
    return X, y


def megabytes(data: corpora.Data) -> float:
    with tempfile.TemporaryDirectory() as folder:
        cl.save(cl.JointTagger().fit(*data), path := Path(folder, "model.crosslu"))
        return path.stat().st_size / 1e6


if __name__ == "__main__":
    size = megabytes(many_intents())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"5,000 generated rows, 500 intents: {size:.1f} MB, and {peak:.2f} GB at the peak")
    print(f"MASSIVE English: {megabytes(corpora.load('massive', 'train')):.1f} MB")
