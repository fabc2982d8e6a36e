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
    ("bad", "encoding", "message"),
    [
        (b"caf\xe9", "utf-8", "not utf-8"),
        (b"\x00\xd8", "utf-16-le", "not utf-16-le"),
        (b"\x81", "shift_jis", "not shift_jis"),
        ("utf-16".encode("utf-16-le"), "utf-8", "not utf-8"),
        (b"a " * 100_001, "utf-8", "a text is longer"),
        (b"a" * 2_200_000, "utf-8", "longer than"),
    ],
    ids=["utf-8", "utf-16", "shift_jis", "nulls", "tokens", "characters"],
)
def test_a_bad_line_costs_one_answer(bad, encoding, message, run, model, tmp_path):
    before, after = "one\ntwo\n".encode(encoding), "\nfour\n".encode(encoding)
    (tmp_path / "texts").write_bytes(before + bad + after + bad)
    printed = run("predict", model, tmp_path / "texts", "--encoding", encoding, code=1)
    answers = list(map(json.loads, printed.out.splitlines()))
    assert [a.get("text") or a["line"] for a in answers] == ["one", "two", 3, "four", 5]
    assert answers[2]["error"].startswith(message)
    assert f"texts, line 3: {message}" in printed.err


def test_a_line_that_cannot_be_translated_costs_one_answer(run, tmp_path):
    (tmp_path / "table.tsv").write_text("en\tes\nto oslo\thacia oslo\n")
    table = cl.TableTranslator(tmp_path / "table.tsv")
    model = cl.TranslateTest(cl.JointTagger(), table, primary="en", languages=["es"])
    cl.save(model.fit(["to oslo"], [["O", "B-city"]]), tmp_path / "model")
    (tmp_path / "texts").write_text("\n".join(["hacia oslo", "a " * 2001, "otro", "hacia oslo"]))
    command = "predict", tmp_path / "model", tmp_path / "texts", "--lang"
    printed = run(*command, "es", code=1)
    assert [json.loads(a).get("line") for a in printed.out.splitlines()] == [None, 2, 3, None]
    assert "line 2: has 2,001 tokens" in printed.err
    assert run(*command, "de", code=1).out == ""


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


def test_evaluate_shows_intents_and_confidences(run, model, tmp_path):
    X, y = toy_corpus(20, seed=1)
    y[0] = cl.Frame(y[0].tags, wrong := "alarm" if y[0].intent != "alarm" else "travel")
    X, y = [*X, cl.Utterance(["who", "painted", "that"])], [*y, cl.Frame(["O"] * 3, "chat")]
    cl.save_corpus(path := tmp_path / "test.conll", X, y)
    found = json.loads(run("evaluate", model, path, "--json", "--plot", tmp_path / "a.png").out)
    assert [wrong, toy_corpus(1, seed=1)[1][0].intent, 1] in found["confusions"]
    assert found["intents"][wrong]["recall"] < 1 == found["off_topic_recall"]
    assert found["acceptance"][0] == {
        "accept": 1,
        "understood": 1,
        "accuracy": 0.95,
        "off_topic_recall": 0,
    }
    assert sum(row["answers"] for row in found["reliability"]["intent"]) == 20
    assert (tmp_path / "a.png").read_bytes()[1:4] == b"PNG"
    assert "taken for" in run("evaluate", model, path).out
    assert ".svg" in run("evaluate", model, path, "--plot", tmp_path / "a.txt", code=1).err


def test_evaluate_scores_typed_text(run, model, tmp_path):
    cl.save_corpus(tmp_path / "dev.conll", *toy_corpus(12, seed=1))
    found = json.loads(run("evaluate", model, tmp_path / "dev.conll", "--perturb", "--json").out)
    assert found["perturbed"]["emoji"]["slot_f1"] == found["slot_f1"] == 1
    assert "capitals" in run("evaluate", model, tmp_path / "dev.conll", "--perturb").out
