"""Time the encoders on rows of 500 tokens, against the same tokens in rows of nine.

OMP_NUM_THREADS=1 python pipelines/bench_long_rows.py
"""

from bench_scale import Data, generate
from timing import seconds

import crosslu as cl
from crosslu.core.tags import spell_spans
from crosslu.tagger.calibration.calibration import uncalibrated

N_ROWS, SHORT = 32, 9


def cut(data: Data) -> Data:
    """Return the same tokens and slots in short rows."""
    X, y = [], []
    for utterance, frame in zip(*data, strict=True):
        for first in range(0, len(utterance), SHORT):
            X.append(cl.Utterance(utterance.tokens[first : first + SHORT], utterance.lang))
            spans = cl.Frame(frame.tags[first : first + SHORT]).spans
            y.append(cl.Frame(spell_spans(spans, len(X[-1])), frame.intent))
    return X, y


def aligning(data: Data) -> float:
    cl.SimAligner().align(["to load it"], ["to load it"])
    return seconds(lambda: cl.SimAligner().align(data[0], data[0][::-1]))


@uncalibrated()
def one_step(data: Data) -> float:
    model = cl.TransformerCRF(device="cpu", max_steps=1, batch_size=len(data[0]))
    return model.fit(*data).history_[0]["seconds"]


if __name__ == "__main__":
    long = generate(N_ROWS, 10, 55)
    print("| What | Short rows | Long rows | Ratio |\n|---|---|---|---|")
    for name, job in {"`SimAligner`": aligning, "A step of `TransformerCRF`": one_step}.items():
        in_short, in_long = job(cut(long)), job(long)
        print(f"| {name} | {in_short:.1f} s | {in_long:.1f} s | {in_long / in_short:.1f}x |")
