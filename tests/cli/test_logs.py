"""From logs to a better model: train --unlabelled, suggest, --labelled and --label-errors."""

import json
from xml.etree.ElementTree import fromstring

import pytest

import crosslu as cl
from tests.toy import Mirror, mirrored, toy_corpus

X, Y = toy_corpus(60)
LOGS = [" ".join(u.tokens) for u in mirrored(*toy_corpus(80, seed=1))[0]]
TRAIN = ("train", "en.csv", "--lang", "en", "--translator", "mt.csv", "-o")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cl.save_corpus("en.csv", X, Y)
    texts = sorted({" ".join(u.tokens) for u in X})
    rows = [
        f"{a},{b},{b}\n" for a, b in zip(texts, Mirror().translate(texts, "en", "xx"), strict=True)
    ]
    (tmp_path / "mt.csv").write_text("".join(["en,ru,uk\n", *rows]), "utf-8")
    (tmp_path / "logs.txt").write_text("\r\n".join(["", *LOGS, "🙂"]), "utf-8-sig")


@pytest.mark.parametrize("name", ["logs.txt", "logs.csv"])
def test_a_student_learns_from_logs(run, tmp_path, name):
    (tmp_path / "logs.csv").write_text("".join(f"{text}\n" for text in ["text", *LOGS]), "utf-8")
    summary = json.loads(run(*TRAIN, "m", "--to", "ru", "--unlabelled", name, "--json").out)
    assert summary["model"].startswith("SelfTraining")
    assert summary["logs"].endswith(f"of {len(set(LOGS))} messages")
    assert cl.load("m").score(*mirrored(*toy_corpus(30, seed=2))) > 0.9


@pytest.mark.parametrize("name", ["todo.xlsx", "todo.csv", "todo.json"])
def test_suggested_rows_go_back_into_training(run, tmp_path, name):
    run(*TRAIN, "m", "--to", "ru")
    odd = ['=HYPERLINK("x") [a : b] ' + LOGS[0], "-1,\t'a' <b>" + LOGS[1]]
    (tmp_path / "logs.txt").write_text("\n".join([*odd, *LOGS[:8]]), "utf-8")
    printed = run("suggest", "m", "logs.txt", "-n", "20", "-o", name, "--lang", "ru")
    rows, guesses = cl.load_corpus(name)
    texts = [u.text for u in rows]
    assert set(texts) == {odd[0], odd[1].replace("\t", " "), *LOGS[:8]}
    for u, frame, answer in zip(rows, guesses, cl.parse(cl.load("m"), texts, "ru"), strict=True):
        assert (u.lang, frame.intent) == ("ru", answer.intent)
        assert [u.value(a, b) for _, a, b in frame.spans] == [slot.value for slot in answer.slots]
    if name == "todo.json":
        values = {part.get("value") for part in fromstring(printed.out).iter()}
        assert {"goal", "weather", "$text"} <= values
    assert "may hold corrections" in run("suggest", "m", "logs.txt", "-o", name, code=1).err
    summary = run(*TRAIN, "m2", "--to", "ru,uk", "--labelled", name, "--json").out
    assert json.loads(summary)["utterances"] == len(X) + len(rows)


def test_a_file_must_tell_which_of_several_languages_it_is_in(run):
    several = (*TRAIN, "m", "--to", "ru,uk")
    assert "LANG=logs.txt" in run(*several, "--unlabelled", "logs.txt", code=1).err
    cl.save_corpus("more.csv", LOGS[:1], mirrored(*toy_corpus(1, seed=1))[1])
    assert "more.csv, line 2" in run(*several, "--labelled", "more.csv", code=1).err
    run(*several, "--labelled", "uk=more.csv", "--unlabelled", "ru=logs.txt")


def test_a_wrong_label_is_shown_with_its_line(run, tmp_path):
    with (tmp_path / "en.csv").open("a") as file:
        file.write("\nforecast for [place : bergen],travel,en\n")
    printed = run("inspect", "en.csv", "--label-errors", "--json", "--top", "1").out
    (worst,) = json.loads(printed)["suspects"]
    assert worst["place"] == f"en.csv, line {len(X) + 3}"
    assert worst["suggested"] == {"intent": "weather", "text": "forecast for [place : bergen]"}
    assert f"{worst['place']}\n  given " in run("inspect", "en.csv", "--label-errors").out


@pytest.mark.plots
def test_compare_draws_the_learning_curve_and_adds_a_student(run, tmp_path):
    rows = mirrored(*toy_corpus(56, seed=3))
    for name, part in (("more.csv", slice(16)), ("test.csv", slice(16, None))):
        cl.save_corpus(name, [u.tokens for u in rows[0][part]], rows[1][part])
    words = {word for u in X for word in u.tokens}
    with (tmp_path / "mt.csv").open("a", encoding="utf-8") as file:
        texts = sorted({" ".join(u.tokens) for n in (1, 3) for u in toy_corpus(80, n)[0]} | words)
        for a, b in zip(texts, Mirror().translate(texts, "en", "xx"), strict=True):
            file.write(f"{a},{b},{b}\n")
    options = ("--to", "ru", "--labelled", "more.csv", "--unlabelled", "logs.txt")
    command = "compare", "en.csv", "ru=test.csv", *TRAIN[2:], "out", *options, "--protect", "place"
    result = json.loads(run(*command, "--json").out)
    assert result["table"][-1]["model"] == "student of vote"
    assert [point["n_labelled"] for point in result["learning_curve"]] == [0, 2, 4, 8, 16]
    assert "Learning curve: slot_f1" in (tmp_path / "out/report.html").read_text("utf-8")
    advised = run(*command).out.partition("crosslu train ")[2].partition("\n")[0]
    for option in ("--lang en", "--translator mt.csv", "--protect place", "--labelled more.csv"):
        assert option in advised
    run("train", *advised.split())
