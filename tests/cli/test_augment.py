import json

import pytest

import crosslu as cl
from crosslu.cli.demo_run import RECORDING, data_file

TRAIN, TABLE = data_file("en_train.tsv"), ["--translator", data_file(RECORDING)]


@pytest.mark.parametrize(
    ("options", "lang"),
    [(["--to", "es", *TABLE], "es"), (["--pivot", "es", *TABLE], "en"), (["--speech"], "en")],
)
def test_the_corpus_and_its_report(run, tmp_path, options, lang):
    output = tmp_path / "new.jsonl"
    assert (
        "kept" in run("augment", TRAIN, "--lang", "en", "-o", output, "--variants", 2, *options).out
    )
    X, y = cl.load_corpus(output)
    report = json.loads((tmp_path / "new.jsonl.report.json").read_text())
    assert len(X) == len(report["source"]) == report["n_kept"] + report["n_variants"] > 400
    assert {u.lang for u in X} == {lang}
    old = cl.load_corpus(TRAIN)[1]
    assert [f.intent for f in y] == [old[row].intent for row in report["source"]]


def test_errors_are_learned_from_two_files(run, tmp_path):
    said, heard, corpus = (tmp_path / name for name in ("said", "heard", "c.tsv"))
    said.write_bytes(b"\xef\xbb\xbf" + b"to oslo\r\nto\r\n" * 500)
    heard.write_text("two oslo\ntwo\n" * 500)
    corpus.write_text("intent\ttext\ngo\tto [city : oslo]\n")
    run("augment", corpus, "--lang", "en", "--heard", said, heard, "-o", tmp_path / "o.conll")
    assert cl.load_corpus(tmp_path / "o.conll")[0][0].tokens == ("two", "oslo")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "Give one of"),
        (["--speech"], "--lang"),
        (["--speech", "--report", TRAIN], "also an input"),
        (["--lang", "en", "--to", "es", "--translator", "chat"], "--mt-url"),
    ],
)
def test_mistakes(run, tmp_path, options, message):
    assert message in run("augment", TRAIN, "-o", tmp_path / "o.jsonl", *options, code=1).err
