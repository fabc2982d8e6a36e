import json
from functools import cache

import pytest

import crosslu as cl
from crosslu.cli import demo_run
from crosslu.cli.demo_run import RECORDING, data_file

TRAIN = data_file("en_train.tsv")


def test_the_demo_trains_and_says_what_is_recorded(run, monkeypatch):
    asked, once = [], cache(demo_run.run_demo)
    monkeypatch.setattr(demo_run, "run_demo", lambda neural: asked.append(neural) or once())
    printed = run("demo").out
    assert all(part in printed for part in ("recorded from", "blstm", "report.html"))
    result = json.loads(run("demo", "--json", "--no-neural").out)
    assert asked == [True, False]
    assert result["scores"]["vote"]["es"]["slot_f1"] > 0.8
    assert [{s["name"]: s["value"] for s in parse["slots"]} for parse in result["parses"]] == [
        {"task": "llamar al dentista", "date": "mañana", "time": "cinco"},
        {"origin": "Madrid", "destination": "Nueva York", "date": "el viernes"},
        {"device": "luces", "room": "cocina"},
    ]


def test_an_off_topic_intent_is_saved_and_not_understood(run, tmp_path):
    X, y = cl.load_corpus(TRAIN, "en")
    run("train", TRAIN, "-o", tmp_path / "m", "--off-topic", y[0].intent)
    (tmp_path / "texts").write_text(f"{' '.join(X[0].tokens)}\n{' '.join(X[-1].tokens)}\n")
    lines = run("predict", tmp_path / "m", tmp_path / "texts", "--accept", "1").out.splitlines()
    assert [json.loads(line)["understood"] for line in lines] == [False, True]


def test_train_port_evaluate_and_inspect(run, tmp_path):
    model, options = (
        tmp_path / "m",
        ["--lang", "en", "--to", "es", "--translator", data_file(RECORDING)],
    )
    summary = json.loads(run("train", TRAIN, "-o", model, "--search", "--json", *options).out)
    assert summary["model"] == "MultiStyle > JointTagger > CRFCV"
    scores = json.loads(
        run("evaluate", model, data_file("es_test.tsv"), "--lang", "es", "--json").out
    )
    assert scores["slot_f1"] > 0.6
    assert (
        "'w[-1]=from'" in run("inspect", model).out.partition("'B-origin'")[2].partition("\n\n")[0]
    )


@pytest.mark.usefixtures("apertium")
def test_the_best_strategy_for_the_installed_parts_is_named(run, tmp_path, monkeypatch):
    monkeypatch.setattr("crosslu.utils.optional.find_spec", lambda package: None)
    command = ["train", TRAIN, "-o", tmp_path / "m", "--lang", "en", "--to", "es"]
    assert "voting with ApertiumTranslator, since" in run(*command).err
    (slot,) = cl.parse(cl.load(tmp_path / "m"), ["apaga las luces"], "es")[0].slots
    assert (slot.value, slot.translation) == ("luces", "lights")
    printed = run(*command, "--labelled", data_file("es_test.tsv"))
    assert "translate-train with ApertiumTranslator, since there are labelled rows" in printed.err
    assert "No translator is ready" in run(*command[:-1], "zh", code=1).err


def test_train_a_transformer_for_speech(run, tmp_path, tiny_encoder, monkeypatch):
    monkeypatch.setattr("crosslu.utils.progress._FIRST_LINE", 0)
    options = ["--model", "transformer", "--encoder", tiny_encoder, "--speech", "--lang", "en"]
    printed = run(
        "train", data_file("en_test.tsv"), "-o", tmp_path / "m", *options, "--max-steps", 3
    )
    assert "MultiStyle > TransformerCRF" in printed.out
    assert "Training the network: 0 of 3" in printed.err


def test_train_a_blstm(run, tmp_path):
    corpus = tmp_path / "c.tsv"
    corpus.write_text("intent\ttext\ngo\tto [city : oslo]\nstop\tstop it\n")
    assert "BLSTMCRF" in run("train", corpus, "-o", tmp_path / "m", "--model", "blstm").out
    assert cl.parse(cl.load(tmp_path / "m"), ["to oslo"])[0].slots[0].value == "oslo"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", TRAIN], "also an input"),
        (["--to", "es"], "--lang"),
        (["--max-steps", "5"], "is for the model transformer"),
        (["--lang", "en", "--to", "es", "--translator", "x"], "--translator must be"),
    ],
)
def test_mistakes_get_a_message(run, tmp_path, options, message):
    assert message in run("train", TRAIN, "-o", tmp_path / "m", *options, code=1).err


@pytest.mark.parametrize("command", ["train", "experiment"])
def test_a_glossary_and_protected_slots_reach_the_model(run, tmp_path, command):
    (tmp_path / "c.tsv").write_text("intent\ttext\npay\tpay [card : visa] at [shop : target]\n")
    (tmp_path / "mt.csv").write_text("en,es\npay visa at target,paga visado en apuntar\n")
    (tmp_path / "g.csv").write_text("en,es\nvisa,tarjeta\n")
    (tmp_path / "e.toml").write_text(
        'train = "c.tsv"\nlang = "en"\ntranslator = "mt.csv"\nglossary = "g.csv"\n'
        '[models.m]\nto = "es"\nprotect = "shop"\n'
    )
    options = [tmp_path / "c.tsv", "--lang", "en", "--to", "es", "--protect", "shop"]
    options += ["--translator", tmp_path / "mt.csv", "--glossary", tmp_path / "g.csv"]
    given = options if command == "train" else [tmp_path / "e.toml", "--pick", "m"]
    run("train", *given, "-o", tmp_path / "m")
    features = run("inspect", tmp_path / "m").out
    assert "w[0]=tarjeta" in features
    assert "visado" not in features
    assert "apuntar" not in features
    assert "also an input" in run("train", *given, "-o", tmp_path / "g.csv", code=1).err
    run("augment", *options, "-o", tmp_path / "es.jsonl")
    assert cl.load_corpus(tmp_path / "es.jsonl")[0][0].tokens == ("paga", "tarjeta", "en", "target")
