import json

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import crosslu as cl


def test_the_intent_report_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    gold, found = (rng.choice(list(names), 200).tolist() for names in ("abcd", "bcde"))
    weights = rng.uniform(0, 2, 200)
    report = cl.intent_report(gold, found, sample_weight=weights)
    ours = [(s.precision, s.recall, s.f1, s.support) for s in report.intents.values()]
    theirs = precision_recall_fscore_support(
        gold, found, sample_weight=weights, zero_division=0, average=None
    )
    np.testing.assert_allclose(np.transpose(ours), theirs)
    matrix = confusion_matrix(gold, found, sample_weight=weights)
    wrong = sorted(matrix[(matrix > 0) & ~np.eye(5, dtype=bool)], reverse=True)
    assert [n for _, _, n in report.confusions] == pytest.approx(wrong)


def test_the_confidence_report_agrees_with_counting():
    rng = np.random.default_rng(0)
    stated, familiar = rng.random((2, 300))
    gold = rng.choice(["a", "b", "off"], 300)
    ranked = [
        [cl.Hypothesis(cl.Frame([], "a"), 1, [], p, familiarity=f)]
        for p, f in zip(stated, familiar.round(1), strict=True)
    ]
    report = cl.confidence_report([cl.Frame([], str(g)) for g in gold], ranked, off_topic=["off"])
    inside, taken = gold != "off", familiar.round(1) > 0.25
    right, mean = calibration_curve(
        gold[inside] == "a", stated[inside], n_bins=10, strategy="uniform"
    )
    sizes = np.histogram(stated[inside], 10, (0, 1))[0]
    assert report.calibration_errors == {
        "intent": pytest.approx(np.average(abs(right - mean), weights=sizes))
    }
    share, accuracy = taken[inside].mean(), (gold[inside & taken] == "a").mean()
    assert list(report.at(0.75).values()) == pytest.approx(
        [share, accuracy, 1 - taken[~inside].mean()]
    )
    assert np.isclose(np.transpose(report.acceptance()), [share, accuracy]).all(axis=1).any()
    assert json.dumps(report.to_dict(), allow_nan=False)
    assert "off topic recall" in str(report)


def test_slots_count_where_their_tokens_are_labelled():
    found = [[cl.Hypothesis(cl.Frame(["B-a", "B-b", "B-c"]), 0.5, [0.9, 0.8, 0.7])]]
    report = cl.confidence_report([["B-a", "O", None]], found)
    assert report.outcomes["slot"].tolist() == [[0.9, 1, 1], [0.8, 0, 1]]
    with pytest.raises(cl.InputError, match="what nbest gives"):
        cl.confidence_report([["O"]], [cl.Frame(["O"])])
