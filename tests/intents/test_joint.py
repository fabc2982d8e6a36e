import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.tagger.calibration.calibration import uncalibrated
from tests.toy import toy_corpus

X, y = toy_corpus(60)


def test_the_intent_decides_between_slots_that_the_window_cannot():
    filler = ["so"] * 9
    rows = [[verb, *filler, "blue"] for verb in ("play", "paint")]
    frames = [cl.Frame(["O"] * 10 + [f"B-{slot}"], slot) for slot in ("song", "colour")]
    assert list(cl.JointTagger().fit(rows, frames).predict(rows)) == frames


def test_without_intents_it_fills_slots_only():
    model = cl.JointTagger().fit(X, [cl.Frame(frame.tags) for frame in y])
    assert model.classifier_ is None
    assert model.predict(X[:1])[0] == cl.Frame(y[0].tags)


@pytest.mark.parametrize("kept", [{"travel"}, {"travel", "alarm"}])
def test_rows_without_an_intent_and_few_intents(kept):
    model = cl.JointTagger().fit(X, [f if f.intent in kept else cl.Frame(f.tags) for f in y])
    parses = cl.parse(model, X)
    assert {parse.intent for parse in parses} == kept
    assert all(
        p.intent == f.intent and p.confidence > 0.8
        for p, f in zip(parses, y, strict=True)
        if f.intent in kept
    )


def test_any_text_classifier_serves():
    bayes = make_pipeline(CountVectorizer(), MultinomialNB())
    model = cl.JointTagger(classifier=bayes).fit(X, y, np.arange(60) + 1)
    expected = model.classifier_.predict_proba(["cancel my alarms"]).max()
    with uncalibrated():
        assert cl.parse(model, ["Cancel my alarms"])[0].confidence == pytest.approx(expected)
    with pytest.raises(cl.InputError, match="takes no sample_weight"):
        cl.JointTagger(classifier=make_pipeline(CountVectorizer(), KNeighborsClassifier())).fit(
            X, y, np.arange(60)
        )


def test_the_default_parts_can_be_searched():
    search = GridSearchCV(
        cl.JointTagger(), {"tagger__crf__c2": [1e5, 0.5]}, cv=2, error_score="raise"
    )
    assert search.fit(X, y).best_params_ == {"tagger__crf__c2": 0.5}


def test_intents_alone_score_as_intents():
    frames = [cl.Frame(["O"] * len(f.tags), f.intent) for f in y]
    assert cl.JointTagger().fit(X, frames).score(X, frames) == 1


def test_partial_labels_without_an_outside_tag_or_an_opening_one():
    with pytest.warns(UserWarning, match="No token is tagged 'O'"):
        model = cl.JointTagger().fit([["a", "b"]], [[None, "I-x"]])
    assert model.predict([["a", "b"]])[0] == ["B-x", "I-x"]


def test_a_number_alone_can_decide_the_intent():
    X = [f"{verb} {digit}" for verb in ("press", "option", "choose") for digit in "12"]
    y = [cl.Frame(["O", "O"], intent) for intent in ["billing", "support"] * 3]
    assert list(cl.JointTagger().fit(X, y).predict(X)) == y
