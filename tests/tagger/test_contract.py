"""What every estimator promises."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import estimator_checks

import crosslu as cl
from crosslu.tagger.calibration.calibration import uncalibrated
from crosslu.tagger.estimator import parts_of
from tests.toy import Mirror, toy_corpus

X, y = toy_corpus(60)
TAGS = [list(frame.tags) for frame in y]
TRIP = cl.RoundTrip(Mirror(), "xx", cl.StringAligner(), source="en")
BLSTM = cl.BLSTMCRF(
    hidden_size=24,
    n_filters=8,
    max_epochs=12,
    batch_size=10,
    learning_rate=0.03,
    dropout=0.1,
    intent_weight=1,
)
MODELS = {
    "crf": make_pipeline(cl.WindowFeatures(gazetteers={"city": ["new delhi"]}), cl.CRF()),
    "crfsuite": make_pipeline(
        cl.TemplateFeatures("U0:%x[0,0]\nU1:%x[-1,0]"), cl.CRF(engine="crfsuite")
    ),
    "crfcv": make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1, 1], cv=2)),
    "joint": cl.JointTagger(),
    "blstm": BLSTM,
    "transformer": cl.TransformerCRF("tiny", learning_rate=8e-3, batch_size=10),
    "voting": cl.VotingTagger(
        [cl.JointTagger(), cl.MultiStyle(cl.JointTagger(), cl.SpeechNoise(source="en"))]
    ),
    "multistyle": cl.MultiStyle(BLSTM, TRIP),
    "translate_test": cl.TranslateTest(
        cl.MultiStyle(cl.JointTagger(), TRIP), Mirror(), cl.LexicalAligner(), "en"
    ),
}
PARTS = {
    type(p).__name__: p for m in MODELS.values() for p in parts_of(m) if not isinstance(p, Pipeline)
}
PARTS |= {
    "Apertium": cl.ApertiumTranslator(),
    "HF": cl.HFTranslator(),
    "Azure": cl.AzureTranslator(),
    "Chat": cl.ChatTranslator("http://localhost/v1", "model"),
    "Sim": cl.SimAligner(),
    "Table": cl.TableTranslator("t"),
    "Translate": cl.Translate(Mirror(), "xx"),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    if request.param == "transformer":
        return clone(MODELS["transformer"]).set_params(
            model=request.getfixturevalue("tiny_encoder")
        )
    return MODELS[request.param]


@pytest.fixture(scope="module")
def fitted(model):
    return clone(model).fit(X, y)


@pytest.mark.parametrize("name", PARTS)
@pytest.mark.parametrize(
    "check",
    [
        "estimator_cloneable",
        "estimator_repr",
        "no_attributes_set_in_init",
        "get_params_invariance",
        "parameters_default_constructible",
        "valid_tag_types",
    ],
)
def test_scikit_learns_data_free_checks(name, check):
    getattr(estimator_checks, f"check_{check}")(name, PARTS[name])


def test_predictions_are_flat_object_arrays_like_y(model, fitted):
    with uncalibrated():
        on_tags = clone(model).fit([" ".join(u.tokens) for u in X], TAGS)
    for estimator, kind in ((fitted, cl.Frame), (on_tags, list)):
        for rows in ([], X[:1], [X[0], X[0].tokens], ["", [], "never seen ✈"]):
            predicted = estimator.predict(rows)
            assert (predicted.dtype, predicted.shape) == (object, (len(rows),))
            assert all(type(row) is kind for row in predicted)
        assert estimator.score(X, y) > 0.9
    assert [len(tags) for tags in on_tags.predict(["", [], "never seen"])] == [0, 0, 2]


def test_probabilities_parses_and_n_best_agree(fitted):
    rows = [*X[:5], cl.Utterance([])]
    results = (
        fitted.predict(rows),
        fitted.predict_proba(rows),
        cl.nbest(fitted, rows, 3),
        cl.parse(fitted, rows),
    )
    for row, frame, marginals, ranked, parse in zip(rows, *results, strict=True):
        assert marginals.shape == (len(row), len(fitted.classes_))
        np.testing.assert_allclose(marginals.sum(axis=1), 1)
        assert (ranked[0].frame, parse.intent, len(ranked)) == (
            frame,
            frame.intent if len(row) else None,
            3 if len(row) else 1,
        )
        assert [h.probability for h in ranked] == sorted(
            (h.probability for h in ranked), reverse=True
        )
        assert [(s.name, s.value) for s in parse.slots] == [
            (n, " ".join(row.tokens[a:b])) for n, a, b in frame.spans
        ]
    (parse,) = cl.parse(fitted, ["  Will it rain in  New Delhi?"])
    assert [(s.value, parse.text[s.start : s.end]) for s in parse.slots] == [
        ("New Delhi", "New Delhi")
    ]


def test_copies_and_threads_predict_the_same(fitted, tmp_path):
    expected = cl.parse(fitted, X)
    cl.save(fitted, tmp_path / "model")
    copies = [cl.load(tmp_path / "model", translator=Mirror()), pickle.loads(pickle.dumps(fitted))]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda copy: cl.parse(copy, X), copies * 3)) == [expected] * 6


@uncalibrated()
def test_searches_and_cross_validation(model):
    assert cl.slot_f1(y, cross_val_predict(model, X, y, cv=2)) > 0.4
    search = GridSearchCV(model, {}, cv=2, error_score="raise").fit(X[:10], y[:10])
    assert cl.parse(search, X[:1])[0].text == " ".join(X[0].tokens)


def test_score_takes_weights(fitted):
    wrong = cl.Frame(["B-none"] * len(X[0]), "none")
    right = fitted.predict(X[:9])
    assert fitted.score([X[0], *X[:9]], [wrong, *right], sample_weight=[0] + [1] * 9) == 1
    assert fitted.score([X[0], *X[:9]], [wrong, *right]) < 1


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X, y[1:], "60 rows but y has 59"),
        (X, [*TAGS[:3], TAGS[3][1:], *TAGS[4:]], "Row 3 has . tokens but . tags"),
        (X, [*TAGS[:3], ["Bday", *TAGS[3][1:]], *TAGS[4:]], "row 3: broken tag 'Bday'"),
        (X, [*TAGS[:3], "O O", *TAGS[4:]], "row 3: wanted a list"),
        ([X[0], None], y[:2], "row 1: wanted a list"),
        ([], [], "empty"),
        ("one text", y, "single string"),
        (X, None, "y is missing"),
    ],
)
def test_bad_training_data(model, rows, labels, message):
    with pytest.raises(cl.InputError, match=message):
        clone(model).fit(rows, labels)


def test_an_unfitted_model_and_a_bare_string(model, fitted):
    for use in (model.predict, model.predict_proba, lambda rows: cl.parse(model, rows)):
        with pytest.raises(NotFittedError):
            use(X)
    with pytest.raises(cl.InputError, match="single string"):
        fitted.predict("one text")


@pytest.mark.parametrize(
    ("use", "absent"),
    [
        ("crosslu.JointTagger, crosslu.TranslateTest, crosslu.load", "torch"),
        ("crosslu.HFTranslator(), crosslu.SimAligner(), crosslu.make_ported", "transformers"),
        ("crosslu.BLSTMCRF", "pycrfsuite"),
    ],
)
def test_imports_load_no_more_than_they_need(use, absent):
    code = f"import sys, crosslu; {use}; print({absent!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
