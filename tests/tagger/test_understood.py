import pytest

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
