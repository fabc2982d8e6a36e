"""A user's mistake gets a message, and costs no file."""

import json
import shutil
from pathlib import Path

import pytest

import crosslu as cl
from crosslu.cli.demo_run import RECORDING, data_file
from tests.toy import toy_corpus


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "folder", "a.conll":
        cl.save_corpus(name, *toy_corpus(9))
    cl.save(cl.JointTagger().fit(*toy_corpus(9)), "m")
    Path("e.toml").write_text('train = "a.conll"\n[models.a]\n[models.b]\ngrid = {c2 = []}')


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("augment folder/seq.in -o folder --lang en --speech", "also an input"),
        ("train folder/seq.in -o folder/seq.out", "also an input"),
        ("train a.conll --output=~/a.conll", "also an input"),
        ("convert ~/a.conll a.conll", "also an input"),
        ("convert ~nobody-here/a b.csv", "Cannot read"),
        ("compare a.conll ", "path of a corpus is empty"),
        ("train e.toml --pick a --seed 2 -o new", "give only --pick"),
        ("train e.toml --pick b -o new", "Cannot fit the model"),
        ("predict m a.conll --encoding hex", "Unknown encoding"),
    ],
)
def test_it_is_refused(run, command, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert message in run(*command.split(" "), code=1).err
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_a_test_file_is_not_taken_for_the_training_language(run):
    for name in "en_train.tsv", "es_test.tsv", RECORDING:
        shutil.copy(data_file(name), name)
    head = f'train = "en_train.tsv"\nlang = "en"\ntranslator = "{RECORDING}"\n'
    tests = 'open = "es_test.tsv"\nstated = {path = "es_test.tsv", lang = "es"}\n'
    Path("e.toml").write_text(f'{head}[tests]\n{tests}[models.m]\ntranslate_test = "es"')
    first, second = json.loads(run("compare", "e.toml", "--json").out)["runs"]
    assert first["scores"] == second["scores"]
    run("train", "e.toml", "--pick", "m", "-o", "m")
    assert "for es, add --lang" in run("evaluate", "m", "es_test.tsv").err
