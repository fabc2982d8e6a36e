import hashlib
import json
import os
import random
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse, stats
from sklearn import linear_model, model_selection, naive_bayes
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MaxAbsScaler, Normalizer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import crosslu as cl
from crosslu import InputError
from crosslu.core.tags import Span
from crosslu.persist import archive as models
from crosslu.persist import stock
from tests.toy import toy_corpus

X, FRAMES = toy_corpus(40)
TEXTS, INTENTS = [" ".join(u.tokens) for u in X], [frame.intent for frame in FRAMES]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.crosslu"


def reloaded(value, path, **options):
    cl.save(value, path)
    return cl.load(path, **options)


def rewrite(path, name, change, *, sign=True):
    """Change one JSON member of a model file."""
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = json.dumps(change(json.loads(members[name]))).encode()
    if sign and name != "manifest.json":
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"][name] = hashlib.sha256(members[name]).hexdigest()
        members["manifest.json"] = json.dumps(manifest).encode()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_plain_data_keeps_its_types(path):
    data = {
        "none": None,
        (1, "a"): [1.5, float("inf"), True, "\ud800é", (), {"type": "object"}],
        frozenset({"a"}): {2, 3},
        7: [Path("no/such/file"), range(1, 9, 2), np.float32, np.dtype("int8"), Counter("aab")],
        "ours": [X[0], FRAMES[0], Span("a", 0, 1), cl.scorer("slot_f1")],
    }
    found = reloaded(data, path)
    assert found == data
    assert repr(found) == repr(data)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24.0).reshape(4, 6)[::2, ::-3],
        np.arange(24, dtype=np.float32).reshape(4, 6).T,
        np.array(3),
        np.zeros((0, 3), bool),
        np.array([["a", "bc"]]),
        np.array(["a", None, ("b", 1)], dtype=object),
    ],
)
def test_arrays(array, path):
    found = reloaded([array], path)[0]
    assert (found.dtype, found.shape, found.tolist()) == (array.dtype, array.shape, array.tolist())
    assert found.flags.writeable


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_matrices(kind, path):
    dense = np.triu(np.arange(12.0).reshape(3, 4))
    assert reloaded([kind(dense)], path)[0].toarray().tolist() == dense.tolist()


@pytest.mark.parametrize(
    "steps",
    [
        (make_union(TfidfVectorizer(), CountVectorizer(analyzer="char")), LinearSVC()),
        (TfidfVectorizer(), linear_model.LogisticRegression()),
        (HashingVectorizer(n_features=64), Normalizer(), linear_model.SGDClassifier()),
        (CountVectorizer(), linear_model.Perceptron(random_state=np.random.RandomState(0))),
        (CountVectorizer(), MaxAbsScaler(), linear_model.RidgeClassifier()),
        (CountVectorizer(), naive_bayes.ComplementNB()),
        (CountVectorizer(), OneVsRestClassifier(naive_bayes.MultinomialNB())),
        (CountVectorizer(), DummyClassifier()),
    ],
)
def test_scikit_learn_pipelines(steps, path):
    model = make_pipeline(*steps).fit(TEXTS, INTENTS)
    found = reloaded(model, path)
    assert found.predict(TEXTS).tolist() == model.predict(TEXTS).tolist()
    assert found.fit(TEXTS, INTENTS).score(TEXTS, INTENTS) > 0.3


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [(None, True), (cl.scorer("intent_accuracy"), True), (["accuracy", "f1_macro"], "accuracy")],
)
def test_fitted_searches(scoring, refit, path):
    search = model_selection.RandomizedSearchCV(
        make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB()),
        {"multinomialnb__alpha": stats.loguniform(0.1, 1)},
        n_iter=2,
        cv=model_selection.ShuffleSplit(2, random_state=0),
        scoring=scoring,
        refit=refit,
    ).fit(TEXTS, INTENTS)
    found = reloaded(search, path)
    assert found.score(TEXTS, INTENTS) == search.score(TEXTS, INTENTS)
    assert found.cv_results_["params"] == search.cv_results_["params"]
    assert found.param_distributions["multinomialnb__alpha"].support() == (0.1, 1)


def test_a_fitted_search_over_taggers(path):
    features = cl.WindowFeatures(gazetteers={"city": ["new delhi"]})
    search = model_selection.GridSearchCV(
        make_pipeline(features, cl.CRF()), {"crf__c2": [0.1, 1]}, cv=2, scoring=cl.scorer("slot_f1")
    ).fit(X, FRAMES)
    found, texts = reloaded(search, path), ["Forecast for New Delhi?", "to Quito from Oslo"]
    assert cl.parse(found, texts) == cl.parse(search, texts)
    assert found.score(X, FRAMES) == search.score(X, FRAMES)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ((CountVectorizer(), DecisionTreeClassifier()), "DecisionTreeClassifier is not among"),
        ((CountVectorizer(analyzer=str.split), LinearSVC()), "analyzer: split"),
    ],
)
def test_other_classes_are_refused_before_writing(steps, message, path):
    with pytest.raises(InputError, match=message):
        cl.save(make_pipeline(*steps).fit(TEXTS, INTENTS), path)
    assert not list(path.parent.iterdir())


def test_mistakes_in_saving(path):
    with pytest.raises(NotFittedError):
        cl.save(LinearSVC(), path)
    with pytest.raises(InputError, match="model first"):
        cl.save(path, LinearSVC())
    loop = []
    loop.append(loop)
    with pytest.raises(InputError, match="nested"):
        cl.save(loop, path)


class Reverser:
    def translate(self, texts, source, target):
        return [text[::-1] for text in texts]


def test_a_translator_of_ones_own_is_supplied_in_loading(path):
    holder = cl.RoundTrip(Reverser(), "es")
    with pytest.raises(InputError, match=r"Reverser.*translator="):
        reloaded(holder, path).translator.translate(["ab"], "en", "es")
    assert cl.load(path, translator=Reverser()).translator.translate(["ab"], "en", "es") == ["ba"]


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    cl.save(["old"], path)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        cl.save(["new"], path)
    assert cl.load(path) == ["old"]
    assert list(path.parent.iterdir()) == [path]


def test_a_parameter_that_an_older_scikit_learn_lacked_takes_its_default(path):
    cl.save(Normalizer("l1"), path)

    def older(tree):
        del tree["state"]["copy"]
        return tree | {"versions": {"sklearn": "1.0"}}

    rewrite(path, "model.json", older)
    assert cl.load(path).get_params() == Normalizer("l1").get_params()


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("manifest.json", {"format_version": 3}, "upgrade crosslu"),
        ("model.json", {"class": "Popen"}, "not among the classes"),
        ("model.json", {"state": {"input": "filename"}}, "input='content'"),
        ("model.json", {"state": {"transform": 1}}, "lacks input"),
        ("model.json", {"type": "call"}, "damaged"),
        ("model.json", {"state": {"a": json.loads("[" * 200 + "]" * 200)}}, "nested"),
    ],
)
def test_unacceptable_files(member, change, message, path):
    cl.save(CountVectorizer(), path)
    rewrite(path, member, lambda tree: tree | change)
    with pytest.raises(InputError, match=message):
        cl.load(path)


def test_altered_oversized_and_missing_files(path, monkeypatch):
    cl.save(["a"], path)
    rewrite(path, "model.json", lambda tree: ["b"], sign=False)
    with pytest.raises(InputError, match="altered"):
        cl.load(path)
    rewrite(path, "model.json", lambda tree: ["b" * 1_000_000])
    monkeypatch.setattr(models, "_SMALL", 1000)
    with pytest.raises(InputError, match="unpacks to"):
        cl.load(path)
    with pytest.raises(InputError, match="No such file"):
        cl.load(path.with_name("other"))


def test_any_damage_gives_our_error_or_the_same_value(path):
    cl.save([np.arange(9), "text"], path)
    whole, rng, refused = path.read_bytes(), random.Random(0), 0
    for trial in range(400):
        at = rng.randrange(len(whole))
        rest = bytes([rng.randrange(256)]) + whole[at + 1 :] if trial % 4 else b""
        path.write_bytes(whole[:at] + rest)
        try:
            array, text = cl.load(path)
        except InputError:
            refused += 1
        else:
            assert (array.tolist(), text) == (list(range(9)), "text")
    assert refused > 200


def test_the_docs_list_each_allowed_scikit_learn_class():
    page = (Path(__file__).parents[2] / "docs" / "model-files.md").read_text("utf-8")
    assert [n for n in stock.MODULE_OF if f"`{n}`" not in page or not stock.stock_schema(n)] == []
