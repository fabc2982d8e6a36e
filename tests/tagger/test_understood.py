import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import crosslu as cl
from tests.toy import toy_corpus


@pytest.fixture(scope="module")
def model():
    X, y = toy_corpus(80)
    return cl.JointTagger().fit([*X, cl.Utterance(["👍"], "en")], [*y, cl.Frame(["O"], "yes")])


@pytest.mark.parametrize("text", ["", "  \t", "?!", "...", "🙂", "\u200b"])
def test_a_text_with_no_words_has_no_intent(model, text):
    assert cl.parse(model, [text])[0].to_dict() == {
        "text": text,
        "intent": None,
        "confidence": 0,
        "understood": False,
        "slots": [],
        "intent_ranking": [],
    }


def test_an_emoji_that_the_corpus_labels_is_a_word(model):
    assert cl.parse(model, ["👍"])[0].intent == "yes"


@pytest.mark.parametrize("accept", [-0.1, 95, "most", None])
def test_accept_is_a_share(model, accept):
    with pytest.raises(cl.InputError, match="accept must be a number from 0 to 1"):
        cl.parse(model, ["forecast for lima"], accept=accept)


OFF_TOPIC = ["who painted the mona lisa", "how tall is everest", "sing us something sad"]


def test_off_topic_text_is_not_understood_and_a_new_value_is(model):
    answers = cl.parse(model, [*OFF_TOPIC, "will it rain in madrid today", "forecast for madrid"])
    assert [answer.understood for answer in answers] == [False, False, False, True, True]
    assert all(answer.intent for answer in answers)
    assert all(answer.understood for answer in cl.parse(model, OFF_TOPIC, accept=1))


@pytest.mark.parametrize(
    "make", [cl.JointTagger, lambda: make_pipeline(cl.WindowFeatures(), cl.CRF())]
)
def test_a_model_without_intents_tells_by_the_words(make):
    X, y = toy_corpus(80)
    answers = cl.parse(
        make().fit(X, [f.tags for f in y]), [*OFF_TOPIC, "will it rain in rome today"]
    )
    assert [answer.understood for answer in answers] == [False, False, False, True]


def test_the_share_accepted_is_about_what_is_asked(corpora):
    model = cl.JointTagger().fit(*cl.load_corpus(corpora / "hwu64/train_10", "en"))
    X, _ = cl.load_corpus(corpora / "hwu64/valid", "en")
    for accept in (0.7, 0.95):
        share = np.mean([answer.understood for answer in cl.parse(model, X, accept=accept)])
        assert share == pytest.approx(accept, abs=(1 - accept) / 2)


@pytest.mark.parametrize("vote", [False, True])
def test_a_text_with_the_off_topic_intent_is_not_understood(vote):
    X, y = toy_corpus(80)
    model = cl.JointTagger(off_topic="alarm")
    model = cl.VotingTagger([model, cl.JointTagger()]) if vote else model
    answers = cl.parse(model.fit(X, y), X, accept=1)
    assert [answer.understood for answer in answers] == [frame.intent != "alarm" for frame in y]


def test_the_off_topic_intent_must_exist():
    with pytest.raises(cl.InputError, match=r"off_topic is 'oos'.*alarm, travel, weather"):
        cl.JointTagger(off_topic="oos").fit(*toy_corpus(20))
