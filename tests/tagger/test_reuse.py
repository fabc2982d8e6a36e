import gc
from collections import Counter
from functools import wraps

import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score

import crosslu as cl
from crosslu.align.lexical import LexicalAligner
from crosslu.intents.svm import SparseSVC
from crosslu.tagger import reuse
from tests.toy import toy_corpus

X, y = toy_corpus(30)
C2S = [0.03, 30]


class Backwards(cl.Translator):
    def translate(self, texts, source, target):
        return [" ".join(word[::-1] for word in text.split()) for text in texts]


def ported():
    return cl.make_ported(Backwards(), "es", source="en")


def scores(grid):
    return GridSearchCV(ported(), grid, cv=2, refit=False).fit(X, y).cv_results_["mean_test_score"]


def both(name, values):
    names = "train__estimator__", "test__estimator__estimator__"
    return [{part + name: [value] for part in names} for value in values]


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        method = getattr(owner, name)

        @wraps(method)
        def counted(*args, **kwargs):
            counts[owner.__name__] += 1
            return method(*args, **kwargs)

        monkeypatch.setattr(owner, name, counted)

    for owner in (SparseSVC, LexicalAligner, cl.CRF):
        count(owner, "fit")
    count(cl.WindowFeatures, "_learn")
    return counts


def test_only_the_crf_is_fitted_again_for_another_penalty(calls):
    scores(both("tagger__crf__c2", C2S[:1]))
    once = Counter(calls)
    calls.clear()
    scores(both("tagger__crf__c2", C2S))
    assert len(once) == 4
    assert calls == once + Counter(CRF=once["CRF"])
    gc.collect()
    assert not reuse._stores


@pytest.mark.parametrize(
    "grid",
    [
        both("tagger__crf__c2", C2S),
        both("tagger__windowfeatures__preset", ["rich", "lexical"]),
        both("classifier__linearsvc__C", [1e-6, 2]),
        [
            {"train__ratio": [ratio], "weights": [[1, 0]], "train__keep_clean": [False]}
            for ratio in (0.1, 1)
        ],
    ],
)
def test_each_candidate_scores_as_it_does_alone(grid):
    settings = [{name: value for name, (value,) in each.items()} for each in grid]
    alone = [cross_val_score(ported().set_params(**s), X, y, cv=2).mean() for s in settings]
    assert list(scores(grid)) == alone


def test_nothing_is_kept_past_the_limit(calls, monkeypatch):
    monkeypatch.setattr(reuse, "_MOST_BYTES", 0)
    scores(both("tagger__crf__c2", C2S))
    assert calls["SparseSVC"] == calls["CRF"]
