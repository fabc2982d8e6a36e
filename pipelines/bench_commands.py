"""The command line's start-up, and two processes against one. It needs two idle cores.

OMP_NUM_THREADS=1 python pipelines/bench_commands.py
"""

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


def start_up(data: corpora.Data) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cl.save(cl.JointTagger().fit(*data), model := Path(folder, "atis.crosslu"))
        for arguments in (["--help"], ["predict", model]):
            command = [sys.executable, "-m", "crosslu.cli", *arguments]
            run = partial(
                subprocess.run, command, input=b"fly to boston", capture_output=True, check=True
            )
            print(f"crosslu {arguments[0]}: {seconds(run, 6):.2f} s", flush=True)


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
    start_up(atis)
    two_processes(atis)
