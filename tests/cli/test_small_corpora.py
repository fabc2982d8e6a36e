import json

import pytest

import crosslu as cl
from crosslu.cli import recipes

BANK = r"""
nlu:
- intent: spending
  examples: |
    - how much did I spend at [Amazon](vendor) [today](day)
    - what did I pay to [Target](vendor) [yesterday](day)
    - show my spending at [Starbucks](vendor)
- intent: balance
  examples: |
    - how much do I have in [1234](account)
    - show my balance
- lookup: vendor
  examples: |
    - Home Depot
    - Target
- regex: account
  examples: |
    - \d{4}
"""


@pytest.fixture
def bank(tmp_path):
    (tmp_path / "nlu.yml").write_text(BANK)
    return tmp_path / "nlu.yml"


def test_train_uses_the_lists_and_the_patterns_that_it_can(run, bank, tmp_path):
    bank.write_text(BANK + "    - (unclosed\n")
    assert "Training without it" in run("train", bank, "-o", tmp_path / "m").err
    model = cl.load(tmp_path / "m")
    assert model.patterns == {"account": [r"\d{4}"]}
    slots = cl.parse(model, ["How much did I spend at Home Depot today?"])[0].slots
    assert [slot.value for slot in slots] == ["Home Depot", "today"]


def test_a_neural_model_gets_the_lists_too(bank):
    from crosslu.corpora.reader import read_corpus

    model = recipes.with_lists(recipes.make_model("blstm"), [read_corpus(bank)])
    assert model.augmenter.gazetteers == {"vendor": ["Home Depot", "Target"]}


def test_train_and_compare_take_an_encoder(run, bank, tmp_path, tiny_encoder):
    run("train", bank, "--encoder", tiny_encoder, "--search", "-o", tmp_path / "m")
    features, crf = cl.load(tmp_path / "m").tagger_
    assert (features.vectors_.encoder.network.depth, crf.tie) == (2, 6)
    options = ["--encoder", tiny_encoder, "--lang", "en", "--json", "-o", tmp_path / "report"]
    table = json.loads(run("compare", bank, bank, *options).out)["table"]
    assert "frozen encoder" in [row["model"] for row in table]
    refused = run(
        "train", bank, "--model", "blstm", "--encoder", "auto", "-o", tmp_path / "m", code=1
    )
    assert "encoder is for" in refused.err


def test_auto_is_multilingual_for_a_port():
    assert recipes.make_model(None, encoder="auto", is_ported=True).encoder is True
    assert recipes.make_model(None, encoder="auto").encoder == "auto"
