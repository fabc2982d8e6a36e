import pytest

import crosslu as cl
from tests.toy import Mirror, toy_corpus

TRAIN, TEST = toy_corpus(12), toy_corpus(30, seed=1)


def test_each_model_is_scored_on_each_test_with_each_seed():
    noisy = cl.MultiStyle(cl.JointTagger(), cl.RoundTrip(Mirror(), "xx"), 0.5, keep_clean=False)
    tests = {"held out": TEST, "own": lambda model: {"labels": len(model.classes_)}}
    result = cl.compare({"plain": cl.JointTagger(), "noisy": noisy}, TRAIN, tests, seeds=[1, 2])
    assert [run.seed for run in result.runs] == [None, None, 1, 1, 2, 2]
    expected = [
        cl.slot_f1(TEST[1], noisy.set_params(random_state=s).fit(*TRAIN).predict(TEST[0]))
        for s in (1, 2)
    ]
    assert result.scores("noisy", "held out") == expected != expected[::-1]
    assert f"{sum(expected) / 2:.4f} ±" in str(result)
    with pytest.raises(cl.InputError, match="no slot_f1"):
        result.mean("plain", "own")


def test_kept_runs_are_reused_only_for_the_same_data_and_parameters(tmp_path):
    def seconds(train=TRAIN, c2=1):
        model = cl.JointTagger().set_params(tagger__crf__c2=c2)
        return cl.compare({"m": model}, train, {"t": TEST}, keep=tmp_path).runs[0].fit_seconds

    first = seconds()
    reweighted = TRAIN[0], [cl.Frame(f.tags, f.intent, 2) for f in TRAIN[1]]
    assert seconds(toy_corpus(12)) == first
    assert first not in (seconds(c2=2), seconds(reweighted))
