import csv
import io
import json
import os

import pytest
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.mt.base import CachedTranslator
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


class Broken(cl.JointTagger):
    def fit(self, X, y):
        raise ZeroDivisionError("no luck")


class Fatal(cl.JointTagger):
    def fit(self, X, y):
        os._exit(1)


class Interrupted(cl.JointTagger):
    def fit(self, X, y):
        raise KeyboardInterrupt


def test_scores_gains_costs_and_overlap():
    weak = cl.JointTagger().set_params(tagger__crf__c2=1e4)
    test = [" ".join(u.tokens).upper() for u in TEST[0]], TEST[1]
    result = cl.compare(
        {"a": cl.JointTagger(), "weak": weak}, toy_corpus(99), {"t": test}, baseline="weak"
    )
    a, base = result.records
    assert a["slot_f1_low"] < a["slot_f1"] == result.mean("a", "t") <= a["slot_f1_high"]
    assert a["slot_f1_gain"] == pytest.approx(a["slot_f1"] - base["slot_f1"])
    assert a["slot_f1_p"] < 0.01 < a["intent_accuracy_p"]
    assert min(a["fit_seconds"], a["latency_ms"], a["model_bytes"]) > 0
    seen = [k for k, u in enumerate(TEST[0]) if u in toy_corpus(99)[0]]
    assert result.tests["t"].seen == seen
    assert f"{len(seen)} of the 30 rows of 't' also occur in training" in str(result)
    assert "better" in result._repr_html_()
    assert (
        result.to_pandas().loc[0, "slot_f1"] == json.loads(result.to_json())["table"][0]["slot_f1"]
    )


def test_cross_validation_tests_each_row_once_and_never_on_a_copy():
    X = [
        cl.Utterance([f"{a}{b}".swapcase() if k else f"{a}{b}"])
        for a in "abcd"
        for b in "xyz"
        for k in (0, 1)
    ]
    y = [[f"B-{u.tokens[0].lower()}"] for u in X]
    search = GridSearchCV(cl.JointTagger(), {"tagger__crf__c2": [0.1, 1]}, cv=cl.UtteranceFolds(2))
    for cv in (3, KFold(3, shuffle=True, random_state=0)):
        (run,) = cl.compare({"m": search}, (X, y), cv=cv).runs
        assert (run.test, len(run.predictions), run.scores["slot_f1"]) == (
            "cross-validation",
            24,
            0,
        )
        assert run.curves == [("regularisation", [0.1, 1], [0, 0])]


@pytest.mark.parametrize(
    ("bad", "n_jobs", "reason"), [(Broken, None, "no luck"), (Fatal, 2, "Terminated")]
)
def test_a_model_that_fails_is_shown_and_the_rest_go_on(bad, n_jobs, reason):
    with pytest.warns(UserWarning, match=f"'bad' failed: .*{reason}"):
        result = cl.compare(
            {"bad": bad(), "good": cl.JointTagger()}, TRAIN, {"t": TEST}, n_jobs=n_jobs
        )
    assert [run.model for run in result.runs] == ["good"]
    assert all(reason in text for text in (str(result), result.to_csv(), result.to_html()))
    with pytest.raises(cl.InputError, match="failed"):
        result.mean("bad", "t")


def test_kept_runs_are_for_their_owner_alone(tmp_path):
    cl.compare({"m": cl.JointTagger()}, TRAIN, {"t": TEST}, keep=tmp_path / "runs")
    assert (tmp_path / "runs").stat().st_mode & 0o777 == 0o700


def test_an_interrupted_comparison_resumes_and_a_changed_file_is_noticed(tmp_path, monkeypatch):
    template = tmp_path / "template"
    template.write_text("U0:%x[0,0]")
    models = {"m": make_pipeline(cl.TemplateFeatures(template), cl.CRF())}
    with pytest.raises(KeyboardInterrupt):
        cl.compare(models | {"stop": Interrupted()}, TRAIN, {"t": TEST}, keep=tmp_path)
    monkeypatch.setattr(cl.CRF, "fit", Broken.fit)
    assert not cl.compare(models, TRAIN, {"t": TEST}, keep=tmp_path).failures
    template.write_text("U0:%x[-1,0]")
    with pytest.warns(UserWarning, match="no luck"):
        cl.compare(models, TRAIN, {"t": TEST}, keep=tmp_path)


def test_names_stay_text_in_every_export():
    name = "=1+1|<script>*[a](b)\nx"
    result = cl.compare({name: cl.JointTagger()}, TRAIN, {"@t": TEST})
    assert list(csv.reader(io.StringIO(result.to_csv())))[1][:2] == [f"'{name}", "'@t"]
    assert r"=1+1\|&lt;script&gt;\*\[a\](b) x" in result.to_markdown()
    assert "<script>" not in result._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": "x"}, "baseline must be one of 'm'"),
        ({"tests": {"t": (TEST[0], TEST[1][::-1])}}, "'t': Row 0 has . tokens but . tags"),
        ({"models": {"m": cl.JointTagger}}, "no estimator"),
        ({"cv": 99}, "lower cv"),
    ],
)
def test_mistakes_are_refused_before_any_fit(options, message):
    with pytest.raises(cl.InputError, match=message):
        cl.compare(**{"models": {"m": Broken()}, "train": TRAIN} | options)


def test_seeds_reach_splitters_and_the_estimators_of_a_grid():
    grid = {"tagger": [cl.BLSTMCRF(hidden_size=2, max_epochs=1)]}
    models = {
        "split": GridSearchCV(
            cl.JointTagger(), {"tagger__crf__c2": [1]}, cv=KFold(2, shuffle=True)
        ),
        "grid": GridSearchCV(cl.JointTagger(), grid, cv=KFold(2)),
    }
    first, again = (cl.compare(models, TRAIN, {"t": TEST}, [0, 1]).runs for _ in range(2))
    for runs in (first[:2], first[2:]):
        assert runs[0].curves != runs[1].curves
    assert [run.curves for run in first] == [run.curves for run in again]


OUTSIDE_DATA = [TEST]


def score_on_outside_data(model):
    return {"score": model.score(*OUTSIDE_DATA[0])}


def test_a_kept_run_notices_the_data_that_a_test_function_reads(tmp_path):
    def score():
        tests = {"t": score_on_outside_data}
        return cl.compare({"m": cl.JointTagger()}, TRAIN, tests, keep=tmp_path).mean(
            "m", "t", "score"
        )

    before, OUTSIDE_DATA[0] = score(), TRAIN
    assert before < score() == 1


def test_a_failed_search_and_a_bad_score_say_why():
    search = GridSearchCV(cl.JointTagger(), {"tagger__crf__c2": [-1]}, cv=2)
    with pytest.warns(UserWarning, match="failed"):
        result = cl.compare(
            {"s": search, "m": cl.JointTagger()}, TRAIN, {"t": lambda m: {"x": float("nan")}}
        )
    assert "c2 must be" in result.failures["s"]
    assert "must be finite" in result.failures["m"]


@pytest.mark.parametrize(
    "source",
    [
        "def f(model, *data, own=D): return {'s': own}",
        "def f(model, *data): return {'s': sum(D for _ in [0])}",
        "def g(): return D\ndef f(model, *data): return {'s': g()}",
    ],
)
def test_a_kept_run_notices_what_a_scripts_function_reads(source, tmp_path, monkeypatch):
    for value in 0.25, 0.5:
        script = {"__name__": "__main__", "D": value}
        exec(source, script)
        monkeypatch.setattr("__main__.f", script["f"], raising=False)
        search = GridSearchCV(cl.JointTagger(), {}, cv=2, scoring=script["f"], refit="s")
        search.set_params(param_grid={"tagger__crf__c2": [1]})
        options = {"train": TRAIN, "keep": tmp_path}
        tested = cl.compare({"m": cl.JointTagger()}, tests={"t": script["f"]}, **options)
        searched = cl.compare({"m": search}, tests={"t": TEST}, **options)
        assert [tested.mean("m", "t", "s"), *searched.runs[0].curves[0].y] == [value, value]


def test_our_own_and_stratified_splitters_serve_as_cv():
    def rows(cv):
        return cl.compare({"m": cl.JointTagger()}, TEST, cv=cv).tests["cross-validation"].y

    assert rows(cl.UtteranceFolds(3)) == rows(3)
    assert len(rows(StratifiedKFold(2))) == len(TEST[1])


def test_a_folder_that_cannot_be_written_costs_only_the_keeping(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="Going on without keeping runs") as caught:
        result = cl.compare({"a": cl.JointTagger()}, toy_corpus(12), cv=2, keep=tmp_path / "file")
    assert (len(result.runs), len(caught)) == (1, 1)


def test_scoring_fills_the_translation_cache_and_latency_does_without_it():
    asked = []

    class Noting(CachedTranslator):
        def _identity(self, source, target):
            return 1

        def _run(self, texts, source, target):
            asked.extend(texts)
            return [text[::-1] for text in texts]

    test = [cl.Utterance(["hacia", "lima"], "es")], [["O", "B-city"]]
    models = {"a": cl.TranslateTest(cl.JointTagger(), Noting(), languages=["es"])}
    counts = []
    for _ in range(2):
        asked.clear()
        assert not cl.compare(models, toy_corpus(12), {"t": test}).failures
        counts.append(asked.count("hacia lima"))
    assert counts == [3, 2]


def test_a_new_test_set_needs_no_new_fit(tmp_path, monkeypatch):
    models = {"m": cl.JointTagger()}
    first = cl.compare(models, TRAIN, {"t": TEST}, keep=tmp_path)
    monkeypatch.setattr(cl.JointTagger, "learn", None)
    second = cl.compare(models, TRAIN, {"t": TEST, "own": TRAIN}, keep=tmp_path)
    assert not second.failures
    assert [run.fit_seconds for run in second.runs] == [first.runs[0].fit_seconds] * 2
