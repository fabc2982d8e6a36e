"""The command line's start-up and memory, and two processes against one, on two idle cores.

OMP_NUM_THREADS=1 python pipelines/bench_commands.py [start_up] [memory] [two_processes]
"""

import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import corpora
from distributed import Client, LocalCluster
from timing import seconds

import crosslu as cl

# A child's peak counts its parent's memory too, so a small process stands between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def start_up(data: corpora.Data) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cl.save(cl.JointTagger().fit(*data), model := Path(folder, "atis.crosslu"))
        for arguments in (["--help"], ["predict", model]):
            command = [sys.executable, "-m", "crosslu.cli", *arguments]
            run = partial(
                subprocess.run, command, input=b"fly to boston", capture_output=True, check=True
            )
            print(f"crosslu {arguments[0]}: {seconds(run, 6):.2f} s", flush=True)


def memory(data: corpora.Data) -> None:
    """Predict lines that each have names and numbers never seen before."""
    rng, peaks = random.Random(0), []
    with tempfile.TemporaryDirectory() as folder:
        model, texts = Path(folder, "atis.crosslu"), Path(folder, "texts.txt")
        cl.save(cl.JointTagger().fit(*data), model)
        for n_lines in (1, 20_000, 600_000):  # The first run compiles whatever is not cached.
            with texts.open("w") as file:
                for _ in range(n_lines):
                    a, b = ("".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(2))
                    print(f"show flight {rng.randrange(10**9)} from {a} to {b.title()}", file=file)
            command = [sys.executable, "-m", "crosslu.cli", "predict", model, texts]
            peaks.append(int(subprocess.check_output([sys.executable, "-c", PEAK, *command])))
    few, many = (peak / 1024 for peak in peaks[1:])
    print(f"predict: {few:.0f} MB at 20,000 lines, {many:.0f} at 600,000: {many / few:.2f}x")


def two_processes(data: corpora.Data) -> None:
    """Cross-validate two models in four folds. The cluster's workers are new, as joblib's are."""
    models = {f"c2={c2}": cl.JointTagger().set_params(tagger__crf__c2=c2) for c2 in (0.3, 1)}
    run = partial(cl.compare, models, data, cv=4)
    one, two = seconds(run), seconds(partial(run, n_jobs=2))
    print(f"compare: {one:.1f} s; with n_jobs=2, {two:.1f} s: {one / two:.2f}x", flush=True)
    one, two = (on_cluster(run, n_workers) for n_workers in (1, 2))
    print(f"One Dask worker: {one:.1f} s; two, {two:.1f} s: {one / two:.2f}x")


def on_cluster(run: Callable[[], object], n_workers: int) -> float:
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
        cl.on_dask(client),
    ):
        return seconds(run)


if __name__ == "__main__":
    atis = corpora.load("atis", "train")
    for part in (start_up, memory, two_processes):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part(atis)
