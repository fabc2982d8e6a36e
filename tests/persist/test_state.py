"""A file that was edited, and given fresh checksums, is refused at load and opens no path."""

import re
import sys
from importlib import import_module

import numpy as np
import pytest

import crosslu as cl
from crosslu import InputError
from crosslu.persist import registry, stock
from tests.persist.edits import Opened
from tests.persist.fixtures import FOLDER

OLD = FOLDER / "0.3.0"
# Each class is edited in the smallest file that has it.
CLASSES_IN = {
    "dicts": "CRF DictVocabulary Weights",
    "template": "CRFCV Speller Splitter Template TemplateFeatures Vocabulary",
    "crfsuite": "Gazetteers WindowFeatures",
    "joint": "JointTagger SentenceFeatures SparseSVC",
    "speech": "AugmentationReport MultiStyle SpeechNoise",
    "ported_test": "AlignmentPriors LexicalAligner TranslateTest",
    "ported_vote": "VotingRules VotingTagger",
    "blstm": "Architecture BLSTMCRF Lexicon",
    "transformer": "PieceLexicon Pieces TransformerCRF",
}
OPENED = []
sys.addaudithook(
    lambda event, given: event == "open" and "bait" in str(given[0]) and OPENED.append(given[0])
)


@pytest.fixture(params=[1, 2], ids="format{}".format)
def opened(request, tmp_path):
    def open_file(name):
        if request.param == 1:
            return Opened(OLD / f"{name}.crosslu")
        cl.save(cl.load(OLD / f"{name}.crosslu"), tmp_path / "new")
        return Opened(tmp_path / "new")

    return open_file


@pytest.fixture
def loads(tmp_path):
    def attempt(file):
        try:
            cl.load(file.write(tmp_path / "edited"))
        except InputError:
            return False
        return True

    return attempt


def edits_of(state):
    """Yield edited states. Of the parameters, which are many and alike, take the first three."""
    yield "added", state | {"extra_": 1}
    fitted = [name for name in state if name[-1] == "_"]
    for name in fitted + [name for name in state if name not in fitted][: 3 if fitted else None]:
        rest = {key: value for key, value in state.items() if key != name}
        yield f"{name} renamed", rest | {f"new_{name}": state[name]}
        yield f"{name} dropped", rest
        yield f"{name} retyped", rest | {name: [1.5] if isinstance(state[name], str) else "text"}


@pytest.mark.parametrize("name", CLASSES_IN)
def test_an_edited_state_is_refused(name, opened, loads):
    file, accepted = opened(name), []
    assert loads(file)
    for kind in CLASSES_IN[name].split():
        nodes = sorted(file.objects(kind), key=lambda node: len(node["state"]))
        assert nodes or file.manifest["format_version"] == 1
        for node in nodes[-1:]:
            state = node["state"]
            for what, node["state"] in edits_of(state):
                accepted += [f"{kind}: {what}"] * loads(file)
            node["state"] = state
    # Only fitting uses these parameters. scikit-learn checks them, or they may be any text.
    lenient = re.compile(r"(CRFCV: (cv|scoring)|JointTagger: encoder|SparseSVC: \w+[^_]) retyped")
    assert [what for what in accepted if not lenient.fullmatch(what)] == []


@pytest.mark.parametrize(
    ("name", "kind", "attribute"),
    [
        ("dicts", "Weights", "transitions"),
        ("dicts", "Weights", "labels"),
        ("dicts", "DictVocabulary", "attributes"),
        ("joint", "SentenceFeatures", "idf_"),
        ("joint", "SentenceFeatures", "names_"),
        ("logistic", "LogisticRegression", "coef_"),
        ("logistic", "LogisticRegression", "classes_"),
        ("ported_test", "LexicalAligner", "jumps_"),
        ("ported_test", "LexicalAligner", "source_words_"),
        ("ported_vote", "VotingTagger", "weights_"),
        ("blstm", "Lexicon", "words"),
        ("transformer", "PieceLexicon", "labels"),
    ],
)
def test_an_array_of_another_size_is_refused(name, kind, attribute, opened, loads):
    file = opened(name)
    nodes = file.objects(kind) + file.objects(f"sklearn.{kind}")
    value = next(node["state"][attribute] for node in nodes if attribute in node["state"])
    if isinstance(value, list):
        value.pop()
    elif value["type"] == "array":
        file.arrays[value["key"]] = np.delete(file.arrays[value["key"]], 0, axis=0)
    else:
        value["items"].pop()
        value["shape"][0] -= 1
    assert not loads(file)


@pytest.mark.parametrize(
    ("name", "attribute"), [("grid", "best_estimator_"), ("union", "classes_")]
)
def test_an_attribute_of_scikit_learn_must_have_its_type(name, attribute, opened, loads):
    file = opened(name)
    [node for node in file.objects() if attribute in node["state"]][0]["state"][attribute] = "text"
    assert not loads(file)


@pytest.mark.parametrize("place", ["aligners_", "aligner", "translator", "estimator_"])
def test_a_part_cannot_be_swapped_for_one_that_reads_a_file(place, opened, loads, tmp_path):
    (bait := tmp_path / "bait").write_text("U0:%x[0,0]\n")
    OPENED.clear()
    reader = opened("template").objects("TemplateFeatures")[0]
    reader = reader | {"state": {"template": str(bait)}, "id": -1}
    file = opened("ported_test")
    state = file.objects("TranslateTest")[0]["state"]
    state[place] = state[place] | {"values": [reader]} if place == "aligners_" else reader
    assert (loads(file), OPENED) == (False, [])


def test_a_table_without_its_rows_is_not_read_from_its_path(opened, loads, tmp_path):
    (bait := tmp_path / "bait.tsv").write_text("en\txx\nto\tot\n")
    OPENED.clear()
    file = opened("ported_test")
    for node in file.objects("TableTranslator"):
        node["state"] = {"path": str(bait)}
    assert (loads(file), OPENED) == (False, [])


@pytest.mark.parametrize("kind", ["JointTagger", "BaseTagger"])
def test_a_newer_version_of_a_class_asks_for_an_upgrade(kind, tmp_path):
    cl.save(cl.load(OLD / "joint.crosslu"), tmp_path / "model")
    file = Opened(tmp_path / "model")
    file.tree["versions"][kind] += 1
    with pytest.raises(InputError, match=f"of {kind}.*upgrade it"):
        cl.load(file.write(tmp_path / "model"))


@pytest.mark.parametrize("name", ["grid", "union", "ridge", "hashing", "bayes", "dummy"])
def test_no_private_attribute_is_written(name, tmp_path):
    cl.save(cl.load(OLD / f"{name}.crosslu"), tmp_path / "model")
    nodes = Opened(tmp_path / "model").objects()
    assert any(node["class"].startswith(stock.PREFIX) for node in nodes)
    assert [key for node in nodes for key in node["state"] if key[0] == "_"] == []


def test_each_class_is_registered_where_the_table_says():
    found = {name: registry.entry_named(name).cls.__module__ for name in registry.MODULE_OF}
    assert found == registry.MODULE_OF
    public = [getattr(import_module("crosslu"), name) for name in cl.__all__]
    entries = filter(None, (registry.entry_of(cls) for cls in public if isinstance(cls, type)))
    assert {entry.name for entry in entries} <= registry.MODULE_OF.keys()
