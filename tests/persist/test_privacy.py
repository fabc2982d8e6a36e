"""A model file holds words of its corpus, but no text, no order and no place on the disk."""

import json
import pickle
import re

import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import crosslu as cl
from tests import tiny
from tests.persist.edits import Opened, nodes_in
from tests.persist.fixtures import FOLDER
from tests.toy import Mirror, mirrored, toy_corpus

SECRET = ["tell", "zelda", "quillfeather", "that", "card", "4929175533018", "pays", "marmot"]
X, Y = toy_corpus(24)
X += [cl.Utterance(SECRET, "en")] * 2
Y += [cl.Frame(["O", "B-who", "I-who", "O", "O", "B-card", "O", "O"], "pay")] * 2
FOREIGN = mirrored(X, Y)[0]
UNSEEN = "forecast for ulan bator pretty please"
SMALL = {"hidden_size": 4, "word_dim": 4, "char_dim": 4, "n_filters": 4, "max_epochs": 1}


def table(folder):
    texts = sorted({" ".join(u.tokens) for u in X} | {UNSEEN})
    pairs = zip(texts, Mirror().translate(texts, "en", "xx"), strict=True)
    (folder / "t.tsv").write_text("en\txx\n" + "".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")
    return cl.TableTranslator(folder / "t.tsv")


def written(folder, text):
    (folder / "file.txt").write_text(text, "utf-8")
    return str(folder / "file.txt")


def heard():
    return cl.SpeechNoise().fit([SECRET], [[word + "s" for word in SECRET]])


KINDS = {
    "joint": lambda _: cl.JointTagger(),
    "stock": lambda _: cl.JointTagger(
        classifier=make_pipeline(TfidfVectorizer(), LogisticRegression())
    ),
    "template": lambda f: make_pipeline(
        cl.TemplateFeatures(written(f, "U0:%x[0,0]\nU1:%x[-1,0]/%x[0,0]\n")),
        cl.CRFCV([1], 2),
        memory=str(f),
    ),
    "train": lambda f: cl.make_ported(table(f), "xx", strategy="train"),
    "test": lambda _: cl.make_ported(Mirror(), "xx", strategy="test"),
    "vote": lambda _: cl.make_ported(Mirror(), "xx"),
    "glossary": lambda f: cl.make_ported(
        Mirror(), "xx", glossary=written(f, "en\txx\noslo\toslo\n")
    ),
    "any_language": lambda _: cl.TranslateTest(cl.JointTagger(), Mirror()),
    "searched": lambda f: GridSearchCV(
        cl.make_ported(table(f), "xx", strategy="train"),
        {"augmenter__translator__path": [str(f / "t.tsv")]},
        cv=cl.UtteranceFolds(2),
    ),
    "speech": lambda _: cl.MultiStyle(cl.JointTagger(), heard()),
    "no_translator": lambda f: cl.MultiStyle(
        cl.JointTagger(),
        cl.CodeSwitch("es", written(f, "en\tes\nto\tot\n"), unlabelled=[UNSEEN], n_variants=1),
    ),
    "blstm": lambda f: cl.BLSTMCRF(vectors={"en": written(f, "oslo 1 0 0 1\n")}, **SMALL),
    "transformer": lambda f: cl.TransformerCRF(tiny.encoder(f / "encoder", 8), max_epochs=1),
}


@pytest.fixture(scope="module", params=KINDS)
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    cl.save(model := KINDS[request.param](folder).fit(X, Y), folder / "model")
    return model, folder / "model"


def strings_in(path):
    opened = Opened(path)
    text = json.dumps(opened.tree, ensure_ascii=False)
    packed = (
        a.tobytes().decode(errors="ignore") for a in opened.arrays.values() if a.itemsize == 1
    )
    return [*re.findall(r'"((?:[^"\\]|\\.)*)"', text), *packed]


def test_a_file_holds_no_text_and_no_path(saved):
    strings = strings_in(saved[1])
    rows = [SECRET, FOREIGN[-1].tokens, UNSEEN.split()]
    runs = [r"\W+".join(row[k : k + 4]) for row in rows for k in range(len(row) - 3)]
    wanted = re.compile("|".join([*runs, re.escape(saved[1].parent.name)]))
    assert list(filter(wanted.search, strings)) == []


def test_the_words_of_a_file_are_in_alphabetical_order(saved):
    parts = [n["state"] if n["type"] == "object" else n for n in nodes_in(Opened(saved[1]).tree)]
    lists = [value for part in parts for value in part.values() if isinstance(value, list)]
    planted = [v for v in lists if any(isinstance(s, str) and "quillfeather" in s for s in v)]
    assert planted or isinstance(saved[0], cl.TransformerCRF)
    assert [words[:9] for words in planted if words != sorted(words)] == []


def test_predicting_changes_nothing(saved, tmp_path):
    model, path = saved
    before = pickle.dumps(model)
    cl.parse(model, [UNSEEN, *FOREIGN[:3]])
    cl.save(model, tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == path.read_bytes()
    assert b"ulan" in before or b"ulan" not in pickle.dumps(model)


def test_a_loaded_model_fits_again_or_says_what_it_lacks(saved):
    model, path = saved
    twin = clone(cl.load(path, Mirror() if "Mirror" in strings_in(path) else None))
    twin = twin.estimator if isinstance(twin, GridSearchCV) else twin
    if "WithheldPath" in strings_in(path):
        with pytest.raises(cl.InputError, match="To fit again, give the path"):
            twin.fit(X, Y)
    else:
        assert cl.parse(twin.fit(X, Y), X) == cl.parse(model, X)


@pytest.mark.parametrize("strategy", ["test", "vote"])
def test_a_model_that_translates_from_a_table_holds_it_once(strategy, tmp_path):
    model = cl.make_ported(table(tmp_path), "xx", strategy=strategy).fit(X, Y)
    cl.save(model, tmp_path / "m")
    (tmp_path / "t.tsv").unlink()
    assert cl.parse(cl.load(tmp_path / "m"), FOREIGN) == cl.parse(model, FOREIGN)
    strings = strings_in(tmp_path / "m")
    assert strings.count(UNSEEN) == 2  # One for each direction.
    assert not any(tmp_path.name in string for string in strings)


@pytest.mark.parametrize("name", ["own_translator", "ported_train"])
def test_saving_an_old_file_again_drops_its_texts(name, tmp_path):
    old, text = FOLDER / "0.3.0" / f"{name}.crosslu", " ".join(max(X[:24], key=len).tokens)
    cl.save(cl.load(old, Mirror() if name == "own_translator" else None), tmp_path / "new")
    assert (text in strings_in(old), text in strings_in(tmp_path / "new")) == (True, False)
