import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.hub import frozen, memo
from crosslu.hub.onnx_encoder import OnnxEncoder
from crosslu.intents import joint
from crosslu.intents.blend import words_of_name
from crosslu.intents.prototypes import Prototypes
from tests.persist.edits import Opened
from tests.toy import Mirror, mirrored, toy_corpus

X, y = toy_corpus(40)


@pytest.fixture
def encoded(monkeypatch, tiny_encoder):
    """The sentences that go through the network, which starts with an empty memo."""
    sentences, encode = [], OnnxEncoder.encode
    vars(frozen.FrozenEncoder.of(tiny_encoder)).pop("_memo", None)

    def counting(self, some, *options):
        sentences.extend(some)
        return encode(self, some, *options)

    monkeypatch.setattr(OnnxEncoder, "encode", counting)
    return sentences


def test_the_contract(tiny_encoder):
    cl.check_tagger(cl.JointTagger(encoder=tiny_encoder))
    cl.check_tagger(make_pipeline(cl.WindowFeatures(encoder=tiny_encoder), cl.CRFCV([1], 2)))


def test_meaning_carries_over_to_words_and_languages_that_training_lacks(pretrained):
    pretrained(frozen.MULTILINGUAL)
    rows = {"weather": ["is it raining", "will it be sunny"], "music": ["play some jazz", "a song"]}
    texts = [text for some in rows.values() for text in some]
    frames = [cl.Frame(["O"] * len(t.split()), i) for i, some in rows.items() for t in some]
    model = cl.JointTagger(encoder=True).fit(texts, frames)
    asked = ["any snow expected", "is it a guitar tune", "明天会下雪吗", "我想听摇滚乐"]
    assert [answer.intent for answer in cl.parse(model, asked)] == ["weather", "music"] * 2


def test_a_search_encodes_each_text_once(tiny_encoder, encoded):
    grid = {"tagger__crf__c2": [0.1, 1]}
    GridSearchCV(cl.JointTagger(encoder=tiny_encoder), grid, cv=2, error_score="raise").fit(X, y)
    assert len(encoded) == len(set(encoded)) >= len({u.tokens for u in X})


def test_a_prediction_takes_one_pass_and_is_not_kept(tiny_encoder, encoded):
    model = cl.JointTagger(encoder=tiny_encoder).fit(X, y)
    encoded.clear()
    for text in "To Quito", "to accra", "to quito":
        cl.parse(model, [text])
    assert encoded == [("to", "quito"), ("to", "accra"), ("to", "quito")]


def test_the_memo_is_bounded(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_BYTES", 20_000)
    store, made = memo.Memo(), []

    def encode(some):
        made.extend(some)
        return [memo.Vectors(np.zeros(0), np.array([int(s[0])])) for s in some]

    for number in [*range(100), 95, 0]:
        assert store.get([(str(number),)], encode)[0].sentence == [number]
    assert made[100:] == [("0",)]


def test_a_long_batch_is_answered_in_parts(tiny_encoder, monkeypatch):
    model = cl.JointTagger(encoder=tiny_encoder).fit(X, y)
    whole = list(model.predict(X))
    monkeypatch.setattr(joint, "ROWS_AT_ONCE", 2)
    assert list(model.predict(X)) == whole == [row[0].frame for row in cl.nbest(model, X, 2)]


def test_a_file_holds_the_encoder_once_and_answers_without_torch(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "secret" / "bert")
    model = cl.make_ported(Mirror(), "xx", cl.JointTagger(encoder=str(folder)), "train").fit(X, y)
    cl.save(model, tmp_path / "m")
    shutil.rmtree(folder)
    file = Opened(tmp_path / "m")
    assert len(list(file.objects("OnnxEncoder"))) == 1
    assert "secret" not in str(file.manifest)
    code = (
        "import sys, crosslu as cl; print(cl.parse(cl.load(sys.argv[1]), ['a train to oslo'])[0]"
        ".intent, {'torch', 'transformers'} & {*sys.modules})"
    )
    out = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m"], text=True)
    assert out.strip() == f"{cl.parse(model, ['a train to oslo'])[0].intent} set()"


def test_a_file_cannot_start_a_download(tmp_path):
    model = cl.JointTagger().fit(X, y).set_params(encoder="someone/something")
    cl.save(model, tmp_path / "m")
    with pytest.raises(cl.InputError, match="asks to download"):
        clone(cl.load(tmp_path / "m")).fit(X, y)


@pytest.mark.parametrize("strategy", ["train", "test", "vote"])
def test_it_is_ported(tiny_encoder, strategy):
    model = cl.make_ported(Mirror(), "xx", cl.JointTagger(encoder=tiny_encoder), strategy)
    assert model.fit(X, y).score(*mirrored(X, y)) > 0.9


def test_small_and_odd_corpora(tiny_encoder):
    model = cl.JointTagger(encoder=tiny_encoder)
    assert model.fit(["oslo"], [["B-city"]]).predict(["oslo"])[0] == ["B-city"]
    frames = [cl.Frame(["O"], "1"), cl.Frame(["O"], "2"), cl.Frame([], "2")]
    assert [f.intent for f in model.fit(["a", "b", ""], frames).predict(["a", "b"])] == ["1", "2"]
    assert model.tagger_[0].vectors_ is None
    model.set_params(classifier=make_pipeline(CountVectorizer(), MultinomialNB()))
    assert model.fit(X, y).score(X, y) > 0.95
    with pytest.raises(cl.InputError, match="encoder must be"):
        cl.JointTagger(encoder=3).fit(X, y)


def test_each_token_has_its_own_vector_after_its_other_features(tiny_encoder):
    step = cl.WindowFeatures(encoder=tiny_encoder)
    matrix, plain = step.fit_transform(X).matrix, cl.WindowFeatures().fit_transform(X).matrix
    vectors, size = step.vectors_, plain.shape[1]
    rows, half = [], vectors.axes.shape[1] // 2
    for utterance in X:
        own = (vectors.encoder.words([utterance.tokens]) - vectors.mean) @ vectors.axes
        edged = np.pad(0.7 * own[:, :half], ((1, 1), (0, 0)))
        rows.append(np.hstack([own, edged[:-2], edged[2:]]))
    wanted = np.hstack([plain.toarray(), np.vstack(rows)])
    np.testing.assert_allclose(matrix.toarray(), wanted, atol=1e-4)
    assert step.get_feature_names_out()[size] == "vector[0]:0"


def test_prototypes_are_cosines_under_the_shrunk_covariance():
    random = np.random.default_rng(0)
    vectors, classes = random.normal(size=(30, 6)).astype(np.float32), np.arange(30) % 3
    weights = random.integers(1, 4, 30)
    rows, labels = vectors.repeat(weights, axis=0), classes.repeat(weights)
    residuals = rows - np.array([rows[labels == c].mean(axis=0) for c in range(3)])[labels]
    values, axes = np.linalg.eigh(residuals.T @ residuals)
    white = frozen.unit((rows - rows.mean(axis=0)) @ axes / np.sqrt(values + 3 * values.mean()))
    means = frozen.unit(np.array([white[labels == c].mean(axis=0) for c in range(3)]))
    found = Prototypes.learn(vectors, classes, weights).cosines(rows)
    np.testing.assert_allclose(found, white @ means.T, atol=1e-4)


def test_auto_is_english_only_where_every_row_is():
    def chosen(*langs):
        return frozen.chosen_encoder("auto", [cl.Utterance(["a"], lang) for lang in langs])

    assert chosen("en", "en-GB") == frozen.ENGLISH
    assert chosen("en", "de") is chosen("en", None) is True


def test_the_words_of_a_name():
    names = ["AddToPlaylist", "IN:GET_WEATHER", "faq/askSMSCost2", "查天气", "17"]
    words = ["add to playlist", "in get weather", "faq ask sms cost", "查天气", ""]
    assert list(map(words_of_name, names)) == words


def test_a_model_with_an_encoder_understands_rows_like_its_own(tiny_encoder):
    X, y = toy_corpus(120)
    model = cl.JointTagger(encoder=tiny_encoder).fit(X[:80], y[:80])
    assert sum(answer.understood for answer in cl.parse(model, X[80:])) >= 36
