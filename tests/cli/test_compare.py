import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import crosslu as cl
from crosslu.cli.demo_run import RECORDING, data_file
from crosslu.cli.experiments import load_experiment

TRAIN, SPANISH, ENGLISH = (data_file(f"{name}.tsv") for name in ("en_train", "es_test", "en_test"))
EXAMPLES = Path(__file__).parents[2] / "pipelines" / "experiments"
BASE = 'train = "c.tsv"\nlang = "en"\n'


def test_the_short_form(run, tmp_path):
    options = ["--lang", "en", "--to", "es", "--translator", data_file(RECORDING), "-o", tmp_path]
    printed = run("compare", TRAIN, SPANISH, ENGLISH, *options, "--json")
    assert "es_test.tsv to be in es" in printed.err
    assert "en_test.tsv" not in printed.err
    table = json.loads(printed.out)["table"]
    assert len(table) == 8
    assert min(row["slot_f1"] for row in table) > 0.5
    assert json.loads((tmp_path / "results.json").read_text())["table"] == table
    again = run("compare", TRAIN, f"es={SPANISH}", f"en={ENGLISH}", *options, "--json")
    assert (json.loads(again.out)["table"], again.err) == (table, "")


@pytest.mark.plots
def test_an_experiment_file_as_windows_saves_it(run, tmp_path):
    shutil.copy(ENGLISH, tmp_path / "c.tsv")
    text = (
        BASE
        + "cv = 2\n[models.a]\nspeech = true\ngrid.ratio = [0, 1]\nparams.c2 = 1\n"
        + "[models.b]\nparams.c2 = -1\n"
    )
    (tmp_path / "e.toml").write_text(text, "utf-8-sig", newline="\r\n")
    printed = run("compare", tmp_path / "e.toml", "-o", tmp_path / "out", code=1)
    assert "'b' failed: c2 must be" in printed.out
    assert printed.out.endswith(f"Report: {tmp_path / 'out' / 'report.html'}\n")
    assert "Share of noise" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[modles.a]", "unknown setting 'modles'. Did you mean 'models'?"),
        ("[models.a]\nserch = true", "models.a: unknown setting 'serch'. Did you mean 'search'?"),
        ("[models.a]\nsearch = 'no'", "models.a: search must be true or false"),
        ("[models.a]\nmodel = 'lstm'", "models.a: The model must be one of"),
        ("[models.a]\nparams.margn = 1", "unknown parameter 'margn'. Did you mean 'margin'?"),
        ("[models.a]\nspeech = true\nratio = []", "ratio is []"),
        ("[models.a]\nparams.crf.c3 = 1", "unknown parameter 'tagger__crf__c3'"),
        ("[models.a]\nparams.crf = 1", "'crf' is a part of the model"),
        ("[models.a]\nratio = 1", "ratio needs pivot or speech"),
        ("baseline = 'A1'\n[models.a1]", "unknown baseline 'A1'"),
        ("tests.t = {path = 'c.tsv', lnag = 'es'}\n[models.a]", "tests.t: unknown setting 'lnag'"),
        ("tests.t = 'd.tsv'\n[models.a]", "d.tsv"),
        ("[models.a", "e.toml is not valid TOML"),
        ("", "models is missing"),
    ],
)
def test_typos_are_named(run, tmp_path, text, message):
    shutil.copy(ENGLISH, tmp_path / "c.tsv")
    (tmp_path / "e.toml").write_text(BASE + text)
    assert message in run("compare", tmp_path / "e.toml", "-o", tmp_path / "out", code=1).err


def test_no_input_is_overwritten(run, tmp_path):
    shutil.copy(ENGLISH, tmp_path / "results.csv")
    assert "also an input" in run("compare", tmp_path / "results.csv", "-o", tmp_path, code=1).err
    shutil.copy(data_file(RECORDING), tmp_path / "results.csv")
    options = ["--lang", "en", "--to", "es", "--translator", tmp_path / "results.csv"]
    assert "also an input" in run("compare", TRAIN, SPANISH, *options, "-o", tmp_path, code=1).err


def test_the_winner_is_trained_with_its_parameters_and_lookup_tables(run, tmp_path):
    rasa = "nlu:\n- intent: go\n  examples: |\n    - to [oslo](city)\n"
    rasa += "- lookup: city\n  examples: |\n    - lima\n"
    (tmp_path / "nlu.yml").write_text(rasa)
    (tmp_path / "e.toml").write_text("train = 'nlu.yml'\n[models.a]\n[models.b]\nparams.crf.c2 = 7")
    assert "one of 'a', 'b'" in run("train", tmp_path / "e.toml", "-o", tmp_path / "m", code=1).err
    run("train", tmp_path / "e.toml", "--pick", "b", "-o", tmp_path / "m")
    features, crf = cl.load(tmp_path / "m").tagger_
    assert (features.gazetteers, crf.c2) == ({"city": ["lima"]}, 7)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.stem)
@pytest.mark.usefixtures("apertium")
def test_the_examples_load(path, corpora, monkeypatch):
    monkeypatch.setenv("CROSSLU_DATA", str(corpora))
    assert len(load_experiment(path).models) >= 3


def test_ctrl_c_is_clean(tmp_path):
    options = ["--lang", "en", "--to", "es", "--translator", data_file(RECORDING), "-o", tmp_path]
    command = [
        sys.executable,
        "-m",
        "crosslu.cli",
        "compare",
        TRAIN,
        SPANISH,
        *options,
        "--seeds",
        "999",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=_hear_ctrl_c
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" not in process.stderr.read()
        assert process.wait() == 130


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
