import io
import json
import subprocess
import sys

import pytest

import crosslu as cl
from crosslu.utils.files import stream_lines
from tests.toy import toy_corpus


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.crosslu"
    cl.save(cl.JointTagger().fit(*toy_corpus(80)), path)
    return path


def test_predict_gives_one_line_per_line(run, model, tmp_path):
    lines = ["Forecast for Oslo?", "", "é\u2028北京", "wake me early today"]
    (tmp_path / "texts").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    parses = [
        json.loads(line) for line in run("predict", model, tmp_path / "texts").out.splitlines()
    ]
    assert parses == [parse.to_dict() for parse in cl.parse(cl.load(model), lines)]
    assert (parses[0]["intent"], parses[0]["slots"][0]["value"]) == ("weather", "Oslo")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a\ncaf\xe9\n", "line 2: not utf-8"),
        (b"a\n" + b"a " * 100_001, "line 2: a text is longer"),
        (b"a\n" + b"a" * 2_100_000, "line 2: longer than"),
    ],
    ids=["encoding", "tokens", "characters"],
)
def test_predict_names_a_bad_line(content, message, run, model, tmp_path):
    (tmp_path / "texts").write_bytes(content)
    assert message in run("predict", model, tmp_path / "texts", code=1).err


def test_lines_are_whole_across_reads():
    lines = ["é" * 999] * 200
    batches = list(stream_lines(io.BytesIO("\r\n".join(lines).encode()), "input", "utf-8"))
    assert len(batches) > 3
    assert [line for batch in batches for line in batch] == list(enumerate(lines, 1))


def test_predict_answers_at_once_and_is_quiet_on_a_closed_pipe(model):
    command = [sys.executable, "-m", "crosslu.cli", "predict", model]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True) as process:
        print("cancel my alarms", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["intent"] == "alarm"
        process.stdout.close()
        print("cancel my alarms", file=process.stdin, flush=True)
        process.stdin.close()
        assert process.stderr.read() == ""


def test_evaluate(run, model, tmp_path):
    X, y = toy_corpus(20, seed=1)
    y[0] = cl.Frame(["B-new"] * len(X[0]), "new")
    cl.save_corpus(tmp_path / "test.conll", X, y)
    scores = json.loads(run("evaluate", model, tmp_path / "test.conll", "--json").out)
    assert scores["slot_f1"] == cl.slot_f1(y, cl.load(model).predict(X)) < 1
    assert (scores["intent_accuracy"], scores["slots"]["new"]["recall"]) == (0.95, 0)
    assert "intent accuracy      0.9500" in run("evaluate", model, tmp_path / "test.conll").out
    assert "no crosslu model" in run("evaluate", tmp_path / "test.conll", model, code=1).err
