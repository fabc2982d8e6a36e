from collections import Counter

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from joblib import Parallel, delayed
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import metrics

import crosslu as cl
from crosslu.core.tags import respell
from crosslu.crf.training import thread_count
from tests.toy import toy_corpus

utterances, frames = toy_corpus(80)
F = cl.WindowFeatures().fit_transform(utterances)
X = [
    [{"w": w, "before": u.tokens[k - 1], "long": len(w) > 4} for k, w in enumerate(u.tokens)]
    for u in utterances
]
y = [list(frame.tags) for frame in frames]
EXACT = {"delta": 1e-8}


def marginals(model, rows=X):
    return np.vstack(model.predict_proba(rows))


def test_the_sklearn_crfsuite_tutorial_runs():
    crf = cl.CRF(
        algorithm="lbfgs", c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True
    ).fit(X, y)
    labels = list(crf.classes_)
    labels.remove("O")
    assert metrics.flat_f1_score(y, crf.predict(X), average="weighted", labels=labels) > 0.95
    assert Counter(crf.transition_features_).most_common(1)[0][0][1].startswith("I-")
    assert crf.state_features_["before:from", "B-origin"] > 1
    assert crf.top_features(1)["B-origin"] == [
        ("before:from", crf.state_features_["before:from", "B-origin"])
    ]
    assert crf.predict_single(X[0]) == y[0]
    assert [max(p, key=p.get) for p in crf.predict_marginals_single(X[0])] == y[0]
    assert crf.size_ > 0 < crf.num_attributes_ == len(crf.attributes_)


def test_features_are_named_as_python_crfsuite_names_them():
    token = {
        "s": "x",
        "b": False,
        "n": 2.5,
        "l": ["p", "q"],
        "d": {"e": {"f": "g"}, "h": 3},
        "z": {"u"},
    }
    for row in ([token], [["a", "b"], []]):
        assert list(cl.crf.estimator.DictVocabulary().learn([row])) == [
            pycrfsuite.ItemSequence(row).items()
        ]


def test_the_crfsuite_engine_reaches_the_same_model():
    ours, theirs = (cl.CRF(engine=engine).fit(F, y) for engine in ("native", "crfsuite"))
    assert ours.objective_ == pytest.approx(theirs.objective_, rel=1e-3)
    assert_allclose(marginals(ours, F), marginals(theirs, F), atol=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "l2sgd", "calibration_samples": 50},
        {"algorithm": "ap"},
        {"algorithm": "pa", "pa_type": 2, "c": 0.5},
        {"algorithm": "arow", "variance": 0.5},
    ],
)
def test_other_algorithms_run_through_crfsuite(options):
    assert cl.CRF(max_iterations=20, **options).fit(F, y).score(F, y) > 0.9


@pytest.mark.parametrize(
    ("options", "fit", "message"),
    [
        ({"engine": "crfsuite", "margin": 1}, {}, "CRFsuite has no margin"),
        ({"engine": "crfsuite", "warm_start": True}, {}, "CRFsuite has no warm_start"),
        ({"engine": "crfsuite"}, {"sample_weight": [2] * 80}, "no weights"),
        ({"engine": "crfsuite"}, {"y": [[None, *tags[1:]] for tags in y]}, "no partial labels"),
        ({"algorithm": "ap", "c1": 1}, {}, "'ap' has no c1"),
        ({"engine": "native", "algorithm": "ap"}, {}, "needs engine='crfsuite'"),
        ({"c2": -1}, {}, "c2 must be"),
        ({}, {"X": utterances}, "row 0: .* make_pipeline"),
        ({}, {"X": [u.tokens for u in utterances]}, "row 0: .* make_pipeline"),
        (
            {},
            {"X": [[{"v": 1.0}], [{"v": np.nan}]], "y": [["O"], ["O"]]},
            "row 1: feature 'v' is nan",
        ),
        ({}, {"X": [[{"v": np.array([1, np.inf])}]], "y": [["O"]]}, "row 0: feature 'v:1' is inf"),
        ({}, {"y": [[None] * len(tags) for tags in y]}, "No token has a label"),
    ],
)
def test_refusals(options, fit, message):
    with pytest.raises(cl.InputError, match=message):
        cl.CRF(**options).fit(**{"X": X, "y": y} | fit)


def test_a_crfsuite_file_gives_the_same_tags(tmp_path):
    theirs = sklearn_crfsuite.CRF(model_filename=str(tmp_path / "m")).fit(X[:30], y[:30])
    ours = cl.CRF.from_crfsuite(tmp_path / "m")
    assert [list(tags) for tags in theirs.predict(X)] == list(ours.predict(X))
    assert ours.predict_marginals(X)[3][0] == pytest.approx(
        theirs.predict_marginals_single(X[3])[0], abs=1e-4
    )
    (tmp_path / "cut").write_bytes((tmp_path / "m").read_bytes()[:200])
    with pytest.raises(cl.InputError, match="cut short"):
        cl.CRF.from_crfsuite(tmp_path / "cut")


def test_any_thread_count_gives_the_same_weights():
    rows, labels = toy_corpus(3000)
    features = cl.WindowFeatures().fit_transform(rows)
    first, *others = (cl.CRF(n_jobs=n).fit(features, labels).state_features_ for n in (1, 2, 5))
    assert others == [first, first]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_of_a_search_keep_to_their_share_of_threads(backend, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(8) == 8
    assert Parallel(2, backend)(delayed(thread_count)(n) for n in (8, -1)) == [1, 1]


def test_a_weight_of_two_is_a_repeat_and_of_zero_a_removal():
    odd = [[{"w": "odd"}]], [["B-odd"]]
    weighted = cl.CRF(**EXACT).fit(X + odd[0], y + odd[1], sample_weight=[2] * 10 + [1] * 70 + [0])
    repeated = cl.CRF(**EXACT).fit(X + X[:10], y + y[:10])
    assert weighted.state_features_ == pytest.approx(repeated.state_features_, abs=1e-3)
    by_frame = [cl.Frame(tags, weight=0.5) for tags in y]
    assert cl.CRF(**EXACT).fit(X, by_frame, [4] * 10 + [2] * 70).objective_ == pytest.approx(
        repeated.objective_
    )


def test_a_warm_start_takes_in_new_features_and_labels():
    model = make_pipeline(cl.WindowFeatures(), cl.CRF(warm_start=True)).fit(utterances, y)
    more = [["zebra", "time"], *utterances], [["B-animal", "O"], *y]
    cold = make_pipeline(cl.WindowFeatures(), cl.CRF()).fit(*more)
    assert model.fit(*more)[-1].objective_ == pytest.approx(cold[-1].objective_, rel=1e-3)
    assert model.predict(more[0][:1])[0] == more[1][0]
    model.set_params(crf__max_iterations=1).fit(more[0][::-1], more[1][::-1])
    assert model[-1].objective_ == pytest.approx(cold[-1].objective_, rel=1e-3)


def test_large_and_negative_dense_values():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 3, 4))
    tags = [["up" if v[0] > v[1] else "down" for v in row] for row in vectors]
    for scale in (1, 1e4):
        rows = [[{"v": v * scale, "bias": 1} for v in row] for row in vectors]
        model = cl.CRF().fit(rows, tags)
        assert np.isfinite(marginals(model, rows)).all()
        assert model.score(rows, tags) > 0.98


def test_partial_labels_train():
    hidden = [
        [
            None if (row + k) % 3 == 0 else {tag, "O"} if k == 1 else tag
            for k, tag in enumerate(tags)
        ]
        for row, tags in enumerate(y)
    ]
    assert cl.CRF().fit(F, hidden).score(F, y) > 0.9


def test_allowed_tags_bind_decoding():
    model, free = cl.CRF().fit(X, y), [None] * (len(X[0]) - 2)
    allowed = [[{"B-day", "B-goal"}, "I-goal", *free]]
    assert model.predict(X[:1], allowed)[0][:2] == ["B-goal", "I-goal"]
    assert model.predict_proba(X[:1], allowed)[0][
        0, model.classes_.index("B-goal")
    ] == pytest.approx(1)
    with pytest.raises(cl.InputError, match="Row 0 has no valid sequence"):
        model.predict(X[:1], [["O", "I-goal", *free]])
    with pytest.raises(cl.InputError, match="row 0: the model has no tag 'B-x'"):
        model.predict(X[:1], [["O", "B-x", *free]])


@pytest.mark.parametrize("scheme", ["bio", "bioes", "bilou"])
def test_decoding_is_valid_on_scrambled_input(scheme):
    model = cl.CRF().fit(X, [respell(tags, scheme) for tags in y])
    rng, tokens = np.random.default_rng(0), [token for row in X for token in row]
    scrambled = [list(rng.choice(tokens, 4)) for _ in range(200)]
    assert all(tags == respell(tags, scheme) for tags in model.predict(scrambled))
    assert any(
        tags != respell(tags, scheme)
        for tags in model.set_params(constrain=False).predict(scrambled)
    )


def test_spans_that_begin_with_i_are_learned():
    io_tags = [[tag.replace("B-", "I-") for tag in tags] for tags in y]
    assert cl.CRF().fit(F, io_tags).score(F, io_tags) == 1


def test_features_from_another_vocabulary_are_refused():
    model = cl.CRF().fit(F, y)
    assert list(model.predict(cl.WindowFeatures().fit_transform(utterances))) == y
    with pytest.raises(cl.InputError, match="feature step that this CRF was trained with"):
        model.predict(cl.WindowFeatures().fit_transform(utterances[:5]))


def test_crfcv_scores_as_a_grid_search_does():
    rows = sorted({u.tokens: row for row, u in enumerate(utterances)}.values())
    features, labels, c2s = F[rows], [y[row] for row in rows], [3.0, 0.1, 30.0]
    ours = cl.CRFCV(c2s, KFold(3), **EXACT).fit(features, labels)
    theirs = GridSearchCV(cl.CRF(**EXACT), {"c2": c2s}, cv=KFold(3)).fit(features, labels)
    assert ours.cv_results_.keys() == theirs.cv_results_.keys()
    for key in ("mean_test_score", "split1_test_score", "std_test_score", "rank_test_score"):
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key])
    assert ours.best_params_ == theirs.best_params_ == {"c2": ours.c2_}
    assert ours.objective_ == pytest.approx(theirs.best_estimator_.objective_, rel=1e-4)


@pytest.mark.parametrize("cv", [3, KFold(3)])
@pytest.mark.parametrize("tied_by", ["group", "repeat"])
def test_crfcv_never_tests_on_a_copy(cv, tied_by):
    """Each row has a label of its own, which only its copy could teach."""
    rows = [[[f"w{k % 30}", f"copy{k // 30 * (tied_by == 'group')}"]] for k in range(60)]
    labels = [
        cl.Frame([f"t{k % 30}"], group=k % 30 if tied_by == "group" else None) for k in range(60)
    ]
    assert cl.CRFCV([0.1], cv).fit(rows, labels).best_score_ == 0


@pytest.mark.parametrize(
    "tags", ["B-P M-P E-P", "B-NP I-NP PUNCT", "U-turn L-turn S-bend", "I-P I-P O"]
)
def test_any_labels_come_back_as_they_were(tags):
    rows, labels = [["a", "b", "c"]], [tags.split()]
    model = make_pipeline(
        cl.WindowFeatures(), cl.CRF(constrain=False, c1=None, algorithm=None)
    ).fit(rows, labels)
    assert list(model.predict(rows)) == labels
    assert model.score(rows, labels) == 1


def test_a_pipeline_scores_strings_whose_spaced_words_are_labelled():
    model = make_pipeline(cl.WindowFeatures(), cl.CRF()).fit(
        [*utterances, ["so", ",", "no"]], [*y, ["O"] * 3]
    )
    assert model.score(["wake me tomorrow, early"], [["O", "O", "B-day", "O"]]) == 1


def test_crfcv_scores_rows_whose_closing_mark_the_model_drops():
    rows = [
        cl.Utterance(["to", city, "?"], "en", f"to {city}?", [(0, 2), (3, 7), (7, 8)])
        for city in ("oslo", "lima", "bern", "graz")
    ]
    model = make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1], 2))
    assert model.fit(rows, [["O", "B-city", "O"]] * 4)[-1].best_score_ == 1


@pytest.mark.parametrize("scoring", ["slot_f1", cl.scorer("slot_f1")])
def test_crfcv_takes_our_scorers_and_ignores_rows_without_weight(scoring):
    weighted = cl.CRFCV([30], 2, scoring=scoring).fit(F, y, [1] * 40 + [0] * 40)
    assert 0 < weighted.best_score_ == cl.CRFCV([30], 2).fit(F[:40], y[:40]).best_score_ < 1
