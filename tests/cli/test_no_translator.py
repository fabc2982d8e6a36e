import json
from pathlib import Path

import pytest

import crosslu as cl
from crosslu.cli.compare import _models
from crosslu.cli.experiments import make_experiment
from tests.toy import toy_corpus

NONE = ["--to", "de", "--translator", "none"]


@pytest.fixture
def corpus(tmp_path):
    cl.save_corpus(tmp_path / "en.jsonl", *toy_corpus(6))
    return tmp_path / "en.jsonl"


def test_train(run, corpus, tiny_encoder, tmp_path):
    command = ["train", corpus, "-o", tmp_path / "m", *NONE]
    summary = json.loads(run(*command, "--encoder", tiny_encoder, "--json").out)
    assert (summary["model"], summary["translator"]) == ("MultiStyle > TransformerCRF", "none")
    assert cl.load(tmp_path / "m").estimator.n_frozen > 0
    assert "needs a translator" in run(*command, "--strategy", "vote", code=1).err


def test_experiments_and_compare(corpus):
    settings = {"train": str(corpus), "translator": "none"}
    models = make_experiment(settings | {"models": _models("de", [], "none")}, Path()).models
    assert repr(models["code-switching"]) == repr(cl.make_ported(None, ["de"], source="en"))
    with pytest.raises(cl.InputError, match="need a translator"):
        make_experiment(settings | {"models": {"m": {"pivot": "de"}}}, Path())
