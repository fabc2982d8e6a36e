"""No split parts a row from the copies that ``crosslu augment`` wrote of it."""

import json
import random

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.corpora.catalog import FORMATS, WRITERS
from crosslu.tagger import folds

WORDS = [
    "fly",
    "to",
    "from",
    "the",
    "four",
    "two",
    "their",
    "wake",
    "me",
    "at",
    "night",
    "for",
    "by",
    "sea",
    "one",
]


@pytest.fixture
def augment(run, tmp_path):
    rng = random.Random(0)
    X = [[*rng.choices(WORDS, k=9), rng.choice(["?", "🙂", ":D"])] for _ in range(30)]
    y = [cl.Frame(["O"] * 8 + ["B-x", "O"], "go", group=[None, 7, None][n % 3]) for n in range(30)]
    cl.save_corpus(tmp_path / "a.jsonl", X, y)

    def augment(format, code=0):
        options = ["--lang", "en", "--speech", "--variants", 3, "--as", format, "--allow-loss"]
        return run("augment", tmp_path / "a.jsonl", "-o", tmp_path / "b", *options, code=code)

    return augment


@pytest.mark.parametrize("format", [name for name in WRITERS if FORMATS[name].has_groups])
def test_every_split_keeps_copies_with_their_source(format, augment, tmp_path, monkeypatch):
    augment(format)
    (X, y), (copies, frames) = (cl.load_corpus(tmp_path / name, "en") for name in ("a.jsonl", "b"))
    source = np.array([*range(30), *json.loads((tmp_path / "b.report.json").read_text())["source"]])
    assert (
        sum(copy.tokens != X[row].tokens for copy, row in zip(copies, source[30:], strict=True))
        > 20
    )
    X, y, found = X + copies, y + frames, []
    for train, test in cl.UtteranceFolds(3).split(X, y):
        assert not set(source[train]) & set(source[test])

    class Seen(Exception):
        pass

    def spy(*arguments, real=folds.split_groups):
        found.append(real(*arguments))
        raise Seen

    for module in "tagger.folds", "crf.cv", "evaluation.compare":
        monkeypatch.setattr(f"crosslu.{module}.split_groups", spy)
    for fit in (
        make_pipeline(cl.WindowFeatures(), cl.CRFCV()).fit,
        cl.BLSTMCRF(validation_fraction=0.3).fit,
        lambda *data: cl.compare({"crf": cl.JointTagger()}, data, cv=3),
    ):
        with pytest.raises(Seen):
            fit(X, y)
        assert (found[-1] == found[-1][source]).all()
        assert len(set(found[-1])) == 21


@pytest.mark.parametrize("format", [name for name in WRITERS if not FORMATS[name].has_groups])
def test_a_format_without_groups_is_refused(format, augment, tmp_path):
    assert "which row a copy comes from" in augment(format, code=1).err
    assert not (tmp_path / "b").exists()


def test_inspect_counts_copies_as_overlap(augment, run, tmp_path):
    augment("jsonl")
    test = json.loads(run("inspect", tmp_path / "a.jsonl", tmp_path / "b", "--json").out)["test"]
    named = sum(frame.group != 7 for frame in cl.load_corpus(tmp_path / "b")[1])
    assert test["also_in_training"] >= named == 60
