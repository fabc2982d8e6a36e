import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.core.ranking import IntentRanking
from crosslu.metrics.confidence import calibration_error, outcomes_of
from crosslu.tagger.calibration.calibration import uncalibrated
from crosslu.tagger.calibration.curve import Curve
from crosslu.tagger.calibration.scale import Scale
from tests.toy import Mirror, mirrored, toy_corpus


def noisy(n, seed):
    """Rows with a random word each. A third of their intents are drawn at random."""
    rng, (X, y) = random.Random(seed), toy_corpus(n, seed)
    X = [cl.Utterance([*u.tokens, "".join(rng.choices("bdgklmnrst", k=5))], "en") for u in X]
    intents = [rng.choice(y).intent if rng.random() < 1 / 3 else f.intent for f in y]
    return X, [cl.Frame([*f.tags, "O"], intent) for f, intent in zip(y, intents, strict=True)]


X, y = noisy(120, 0)


@pytest.fixture
def fits(monkeypatch):
    """The frames of each fit of a JointTagger."""
    seen, learn = [], cl.JointTagger.learn

    def spy(self, utterances, frames):
        seen.append(frames)
        learn(self, utterances, frames)

    monkeypatch.setattr(cl.JointTagger, "learn", spy)
    return seen


def test_a_curve_is_a_logistic_regression_on_the_logits():
    rng = np.random.default_rng(0)
    stated, weights = rng.uniform(0.01, 0.99, 4000), rng.uniform(0.5, 1.5, 4000)
    right = rng.random(4000) < expit(0.6 * logit(stated) + 1)
    curve = Curve.fit(list(zip(stated, right, weights, strict=True)))
    oracle = LogisticRegression(alpha=1e-6).fit(logit(stated)[:, None], right, weights)
    assert (curve.slope, curve.bias) == pytest.approx(
        (oracle.coef_[0, 0], *oracle.intercept_), abs=0.01
    )


@pytest.mark.parametrize("outcomes", [[(1.0, True)], [(1.0, False)], [(0.1, True), (0.9, False)]])
def test_a_curve_rises_whatever_the_outcomes(outcomes):
    curve = Curve.fit([(*outcome, 1.0) for outcome in outcomes] * 500)
    assert 0 < curve(0) < curve(0.5) < curve(0.9) <= curve(1) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_a_scale_keeps_every_order_and_gives_distributions(seed):
    rng = np.random.default_rng(seed)
    scale = Scale(*(Curve(rng.uniform(0.1, 3), rng.normal(0, 3)) for _ in range(3)))
    ranking = IntentRanking(tuple("abcd"), rng.dirichlet([rng.choice([0.5, 50])] * 4))
    chances = sorted(rng.dirichlet([1] * 4).tolist(), reverse=True)[:3]
    ranked = [cl.Hypothesis(cl.Frame(["B-x"]), p, [p]).with_intents(ranking) for p in chances]
    stated = scale.apply(ranked, None)
    assert [name for name, _ in stated[0].intent_ranking] == [name for name, _ in ranking]
    assert stated[0].intent_ranking[0] == (stated[0].frame.intent, stated[0].intent_confidence)
    assert sum(p for _, p in stated[0].intent_ranking) == pytest.approx(1)
    paths = [h.probability for h in stated]
    assert paths == sorted(paths, reverse=True)
    assert sum(paths) <= 1
    assert scale.apply(ranked[:1], None) == stated[:1]


def test_confidences_become_as_often_right_as_they_say():
    model, (X_new, y_new) = cl.JointTagger().fit(*noisy(300, 1)), noisy(1000, 2)

    def error():
        best = [ranked[0] for ranked in cl.nbest(model, X_new, 1)]
        return calibration_error(outcomes_of(zip(y_new, best, strict=True)).intents)

    with uncalibrated():
        before = error()
    assert error() < 0.06 < 0.1 < before


MODELS = {
    "crf": lambda: make_pipeline(cl.WindowFeatures(), cl.CRF()),
    "crfcv": lambda: make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1], 2)),
    "joint": cl.JointTagger,
    "blstm": lambda: cl.BLSTMCRF(hidden_size=8, max_epochs=2),
    "ported": lambda: cl.make_ported(Mirror(), "xx"),
}


@pytest.mark.parametrize("name", MODELS)
def test_calibration_changes_confidences_alone_and_is_saved(name, tmp_path):
    model, rows = MODELS[name]().fit(X[:60], y[:60]), X[60:] + mirrored(X[:9], y[:9])[0]
    with uncalibrated():
        plain = MODELS[name]().fit(X[:60], y[:60])
    cl.save(model, tmp_path / "model")
    ours, theirs = cl.nbest(model, rows, 2), cl.nbest(plain, rows, 2)
    assert [[h.frame for h in row] for row in ours] == [[h.frame for h in row] for row in theirs]
    assert [row[0].probability for row in ours] != [row[0].probability for row in theirs]
    loaded = cl.load(tmp_path / "model", Mirror() if name == "ported" else None)
    assert cl.nbest(loaded, rows, 2) == ours


def test_a_pickle_of_a_bare_crf_holds_its_calibration_and_no_row():
    model = make_pipeline(cl.WindowFeatures(), cl.CRF()).fit(X, y)
    assert b"Utterance" not in (pickled := pickle.dumps(model))
    assert cl.parse(pickle.loads(pickled), X) == cl.parse(model, X)


def test_a_twin_has_all_the_rows_of_a_group_or_none(fits):
    frames = [replace(frame, group=row % 40) for row, frame in enumerate(y)]
    cl.JointTagger().fit(X, frames)
    assert len(fits) == 5
    for seen in fits[1:]:
        assert set(np.bincount([frame.group for frame in seen]).tolist()) == {0, 3}


def test_twins_learn_from_a_small_share_of_a_large_corpus(monkeypatch):
    sizes, fit = [], cl.CRF.fit
    monkeypatch.setattr(cl.CRF, "fit", lambda m, X, y: sizes.append(len(y)) or fit(m, X, y))
    rows = [[{"word": str(k), "odd": k % 2}] for k in range(12_000)]
    model = cl.CRF().fit(rows, [["B-odd" if k % 2 else "O"] for k in range(12_000)])
    model.predict(rows[:1]), model.predict_marginals(rows[:1])
    assert sizes == [12_000]
    cl.nbest(model, rows[:1], 1)
    assert sum(sizes[1:]) == pytest.approx(1200, rel=0.02)


def test_a_search_calibrates_its_last_fit_alone(fits):
    GridSearchCV(cl.JointTagger(), {"tagger__crf__c2": [0.1]}, cv=2).fit(X[:40], y[:40])
    assert [len(frames) for frames in fits] == [20, 20, 40, 30, 30, 30, 30]


def test_twins_take_the_penalty_that_a_search_chose(monkeypatch):
    penalties, fit = [], cl.CRF.fit
    monkeypatch.setattr(cl.CRF, "fit", lambda m, X, y: penalties.append(m.c2) or fit(m, X, y))
    model = cl.JointTagger(make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.2, 7], 2))).fit(X, y)
    assert penalties == [model.tagger_[-1].c2_] * 4
    assert isinstance(model.tagger[-1], cl.CRFCV)


def test_a_fold_that_is_asked_for_confidences_gives_calibrated_ones():
    folds = [(np.arange(60), np.arange(60, 120))]
    (model,) = cross_validate(cl.JointTagger(), X, y, cv=folds, return_estimator=True)["estimator"]
    assert cl.parse(model, X) == cl.parse(cl.JointTagger().fit(X[:60], y[:60]), X)
