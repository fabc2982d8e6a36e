import random

import pytest
from seqeval import metrics as seqeval
from seqeval.scheme import BILOU, IOB2, IOBES
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV

import crosslu as cl
from crosslu import Frame, InputError
from crosslu.tagger.estimator import object_array


def noisy_pair(prefixes, seed):
    rng = random.Random(seed)
    labels = ["O", "O", *(f"{prefix}-{name}" for prefix in prefixes for name in ("a", "b-c"))]
    gold = [rng.choices(labels, k=rng.randint(1, 7)) for _ in range(150)]
    return gold, [[rng.choice(labels) if rng.random() < 0.2 else t for t in row] for row in gold]


@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
@pytest.mark.parametrize("seed", range(3))
def test_equals_conlleval(prefixes, seed):
    gold, guess = noisy_pair(prefixes, seed)
    assert cl.slot_f1(gold, guess) == pytest.approx(seqeval.f1_score(gold, guess))
    assert cl.token_accuracy(gold, guess) == pytest.approx(seqeval.accuracy_score(gold, guess))
    expected = seqeval.classification_report(gold, guess, output_dict=True)
    for name, scores in cl.slot_report(gold, guess).slots.items():
        found = scores.precision, scores.recall, scores.f1, scores.support
        assert found == pytest.approx(tuple(expected[name].values()))


@pytest.mark.parametrize(("prefixes", "scheme"), [("BI", IOB2), ("BIES", IOBES), ("BILU", BILOU)])
@pytest.mark.parametrize("seed", range(3))
def test_strict_mode_equals_seqeval(prefixes, scheme, seed):
    gold, guess = noisy_pair(prefixes, seed)
    expected = seqeval.f1_score(gold, guess, mode="strict", scheme=scheme)
    assert cl.slot_f1(gold, guess, strict=True) == pytest.approx(expected)


@pytest.mark.parametrize(
    "metric", [cl.slot_f1, cl.token_accuracy, cl.intent_accuracy, cl.frame_accuracy]
)
def test_weights_equal_repeated_rows(metric):
    gold = [Frame(["B-a", "O"], "x", weight=2), Frame(["B-a"], "y")]
    guess = [Frame(["B-a", "O"], "x"), Frame(["B-b"], "x")]
    repeated = metric([Frame(["B-a", "O"], "x")] * 6 + gold[1:], guess[:1] * 6 + guess[1:])
    assert metric(gold, guess, sample_weight=[3, 1]) == pytest.approx(repeated)


@pytest.mark.parametrize("strict", [False, True])
def test_unlabelled_tokens_earn_and_cost_nothing(strict):
    gold = [[None, None, "B-a"], [None, "I-a", "B-b"], [{"O", "B-a"}, {"B-b", "B-c"}]]
    guess = [["B-b", "O", "B-a"], ["B-a", "I-a", "O"], ["B-a", "O"]]
    overall = cl.slot_report(gold, guess, strict=strict).overall
    assert (overall.precision, overall.recall) == (1.0, 0.5)
    assert cl.token_accuracy(gold, guess) == 3 / 5
    assert cl.frame_accuracy(gold, guess) == 1 / 3


def test_intents():
    gold = ["a#b", "a#b", "a#b", None, "c"]
    guess = ["b#a", "a", "a#c", "a", None]
    assert cl.intent_accuracy(gold, guess) == 1 / 4
    assert cl.intent_accuracy(gold, guess, any_of=True) == 2 / 4


def test_a_frame_needs_its_spans_and_any_gold_intent():
    gold = [Frame(["B-a"], "x"), Frame(["B-a"], "x"), Frame(["B-a"]), Frame(["B-a"], "x")]
    guess = [Frame(["I-a"], "x"), Frame(["B-a"], "y"), Frame(["B-a"], "y"), Frame(["O"], "x")]
    assert cl.frame_accuracy(gold, guess) == 0.5
    assert cl.frame_accuracy([["NN"], ["VB"]], [["NN"], ["NN"]]) == 0.5


def test_report_prints_and_exports():
    report = cl.slot_report([["B-a", "B-b"]], [["B-a", "O"]])
    assert str(report).splitlines()[-1].split() == ["overall", "1.0000", "0.5000", "0.6667", "2"]
    assert report.to_dict()["slots"]["b"]["f1"] == 0


@pytest.mark.parametrize(
    ("metric", "gold", "guess", "message"),
    [
        (cl.slot_f1, [["O"]], [], "1 rows but y_pred has 0"),
        (cl.slot_f1, [], [], "empty"),
        (cl.slot_f1, [["O"], ["O"]], [["O"], []], "Row 1 has 1 tags"),
        (cl.slot_f1, [["B-a"], ["Oa"]], [["O"], ["O"]], "y_true, row 1: broken tag"),
        (cl.slot_f1, [["NN"]], [["NN"]], "token_accuracy"),
        (cl.slot_f1, ["B-a", "O"], ["B-a", "O"], "row 0"),
        (cl.intent_accuracy, [["O"]], [["O"]], "no intents"),
    ],
)
def test_bad_input(metric, gold, guess, message):
    with pytest.raises(InputError, match=message):
        metric(gold, guess)


class Constant(BaseEstimator):
    def __init__(self, tag="O"):
        self.tag = tag

    def fit(self, X, y, sample_weight=None):
        return self

    def predict(self, X):
        return object_array([Frame([self.tag] * len(row), "x") for row in X])


def test_scorers_in_a_weighted_search_over_raw_text():
    X, y = ["oslo, now", "lima"] * 2, [Frame(["B-a", "O"], "x"), Frame(["B-a"], "y")] * 2
    scoring = {name: cl.scorer(name) for name in ("slot_f1", "intent_accuracy")}
    search = GridSearchCV(
        Constant(), {"tag": ["O", "B-a"]}, scoring=scoring, refit="slot_f1", cv=2
    ).fit(X, y, sample_weight=[1, 3, 1, 3])
    assert search.best_score_ == pytest.approx(8 / 9)
    assert search.cv_results_["mean_test_intent_accuracy"].tolist() == [0.25, 0.25]
    with pytest.raises(InputError, match="slot_f1"):
        cl.scorer("f1")
