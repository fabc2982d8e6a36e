import json
import subprocess
import sys

import pytest

import crosslu as cl

TRAIN = "text,intent,id\nto [city : oslo],go,1\nTo oslo,go,2\nhello,greet,3\n"
TEST = "text,intent\nhello,greet\nwake me [day : today],alarm\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text(TRAIN)
    (tmp_path / "test.csv").write_text(TEST)
    return tmp_path


def test_help_loads_no_heavy_package():
    script = (
        "import sys, crosslu.cli\n"
        "try: crosslu.cli.main(['--help'])\n"
        "finally: print(sorted({'numpy', 'sklearn', 'rich', 'yaml'} & set(sys.modules)))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "predict" in output
    assert output.endswith("[]\n")


def test_version_and_bad_usage(run):
    assert run("--version").out.startswith("crosslu 0.")
    assert "No such option" in run("convert", "--wrong", code=2).err


def test_convert(run, folder):
    assert "Not carried over: id" in run("convert", "train.csv", "train.yml").err
    assert cl.load_corpus("train.yml") == cl.load_corpus("train.csv")
    assert "also an input" in run("convert", "train.csv", "./train.csv", code=1).err
    assert (folder / "train.csv").read_text() == TRAIN
    assert "No such file" in run("convert", "none.csv", "a.conll", code=1).err


def test_convert_says_first_what_would_be_lost(run, folder):
    (folder / "a.csv").write_text("text,intent,weight,split\nhi,greet,2,dev\nho,greet,1,test\n")
    assert "--split" in run("convert", "a.csv", "a.iob", code=1).err
    assert "weights" in run("convert", "a.csv", "a.iob", "--split", "dev", code=1).err
    assert not (folder / "a.iob").exists()
    assert "the splits" in run("convert", "a.csv", "a.iob", "--allow-loss").err
    assert len(cl.load_corpus("a.iob")[0]) == 2


def test_inspect(run):
    summary = json.loads(run("inspect", "train.csv", "test.csv", "--json").out)
    train, test = summary["corpus"], summary["test"]
    assert (train["utterances"], train["tokens"], train["rare_slots"]) == (3, 5, {"city": 1})
    assert [reading["text"] for reading in train["conflicts"][0]] == ["to [city : oslo]", "To oslo"]
    assert (test["intents_only_in_test"], test["slots_only_in_test"]) == ({"alarm": 1}, {"day": 1})
    assert "also in training: 1 (50.0%)" in run("inspect", "train.csv", "test.csv").out


def test_fetch(run, folder, monkeypatch):
    (folder / "snips").mkdir()
    monkeypatch.setenv("CROSSLU_DATA", str(folder))
    result = run("fetch", "snips")
    assert (result.out, "CC0" in result.err) == (f"{folder / 'snips'}\n", True)
    assert "github.com/alexa/massive" in run("fetch", "massive", code=1).err
    assert "fb_mtod" in run("fetch").out


def test_punctuation_makes_no_new_text_and_no_conflict(run, folder):
    (folder / "a.csv").write_text("text,intent\nWake [who : me] up!,a\nwake [who : me] up,a\n")
    (folder / "b.csv").write_text("text,intent\nwake me up.,a\nwake me up 2,a\n")
    train, test = json.loads(run("inspect", "a.csv", "b.csv", "--json").out).values()
    assert (train["repeats"], train["conflicts"], test["also_in_training"]) == (1, [], 1)


def test_reading_options_reach_every_command(run, folder):
    (folder / "a.csv").write_text("Frage,Absicht\n" + "".join(f"w{n},i{n % 2}\n" for n in range(6)))
    (folder / "lists.yml").write_text("nlu: [{lookup: city, examples: [Graz]}]")
    (folder / "e.toml").write_text(
        'train = [{path = "a.csv", fields = {text = "Frage", intent = 2}}, "lists.yml"]\n[models.a]'
    )
    assert "--fields" in run("inspect", "a.csv", code=1).err
    for command in (
        "inspect a.csv",
        "convert a.csv a.xlsx",
        "train a.csv lists.yml -o m",
        "evaluate m a.csv",
    ):
        run(*command.split(), "--fields", "text=Frage,intent=Absicht")
    assert "utterances: 6" in run("inspect", "a.xlsx").out
    run("train", "e.toml", "--pick", "a", "-o", "m")
    assert "only lists" in run("train", "lists.yml", "lists.yml", "-o", "m", code=1).err
