import pytest
from sklearn.base import clone

import crosslu as cl
from crosslu.augment.spoken_forms import spoken
from tests.toy import toy_corpus

X, y = toy_corpus(300)


@pytest.mark.parametrize(
    ("lang", "text", "heard"),
    [
        ("en", "Wake me @ 7:05PM !", "wake me @ seven zero five pm"),
        ("es-MX", "¿ A las 21 h. ?", "a las veintiuno h"),
        ("xx", "It's No. 21 , OK ?", "it's no 21 ok"),
    ],
)
def test_the_spoken_form(lang, text, heard):
    row = cl.Utterance(text.split(), lang)
    new = cl.SpeechNoise(rate=0).augment(
        [row], [cl.Frame(["O"] * 3 + ["B-t"] + ["O"] * (len(row) - 4), "i", 2)]
    )
    assert " ".join(new.X[0].tokens) == heard
    assert (new.y[0].intent, new.y[0].weight) == ("i", 2)
    assert [s.name for s in new.y[0].spans] == ["t"] * (lang != "xx")


def test_general_errors_come_at_their_rate_and_follow_the_seed():
    def texts(**options):
        return [u.tokens for u in cl.SpeechNoise(**options).augment(X, y).X]

    n_clean = cl.SpeechNoise(0.05).augment(X, y).report.n_unchanged
    assert n_clean == pytest.approx(sum(0.95 ** len(u) for u in X), rel=0.1)
    assert texts() == texts() != texts(random_state=1)
    assert len(texts(n_variants=3)) == pytest.approx(900, abs=5)


def test_a_recognisers_errors_are_learned_and_survive_cloning_and_saving(tmp_path):
    said, heard = ["Gate 730 to Oslo", ""] * 500, ["gate seven thirty two also", "um"] * 500
    noise = cl.SpeechNoise(rate=0, source="en").fit(said, heard)
    cl.save(noise, tmp_path / "m")
    for copy in (clone(noise), cl.load(tmp_path / "m")):
        new = copy.augment(["gate 730 to oslo"], [["O", "B-gate", "O", "B-city"]])
        assert new.X[0].tokens == tuple(heard[0].split())
        assert new.y[0].spans == [("gate", 1, 3)]
    new = noise.set_params(min_similarity=0).augment(["to oslo"], [["O", "B-city"]])
    assert new.y[0].spans == [("city", 1, 2)]


def test_errors():
    with pytest.raises(cl.InputError, match="2 references and 1 hypotheses"):
        cl.SpeechNoise().fit(["a", "b"], ["a"])
    with pytest.raises(cl.InputError, match="source='en'"):
        cl.SpeechNoise().augment(["at 7"], [["O", "O"]])


def test_values_are_scored_across_different_tokens():
    gold, said, heard = [["O", "B-c", "I-c", "B-t"]], ["to New York 7"], ["newyork at six"]
    assert cl.value_f1(gold, [["B-c", "O", "B-t"]], said, heard) == 0.5
    assert cl.value_f1(gold, [[("t", "six")]], said, normalise=lambda value: "") == 2 / 3
    assert (
        cl.value_f1(gold * 2, [[], [("c", "new york"), ("t", "7")]], said * 2, sample_weight=[0, 1])
        == 1
    )
    assert cl.value_f1(y, cl.parse(cl.JointTagger().fit(X, y), X), X) == 1
    with pytest.raises(cl.InputError, match="as X_true"):
        cl.value_f1(gold, gold)


@pytest.mark.parametrize(
    ("token", "lang", "words"),
    [
        ("1,000", "en", "one thousand"),
        ("1.000", "es", "mil"),
        ("7:00", "en", "seven"),
        ("21st", "en", "twenty first"),
        ("3.5", "en", "three point five"),
        ("7", "fil", "7"),
        ("9" * 5000 + "th", "en", "9" * 5000 + "th"),
    ],
    ids=range(7),
)
def test_numbers(token, lang, words):
    assert " ".join(spoken(token, lang)) == words


def test_case_punctuation_and_missing_spaces_are_no_errors():
    assert cl.SpeechNoise().fit(["fly to oslo"], ["Fly to Oslo."]).error_rate_ == 0
    assert cl.SpeechNoise().fit(["明天天气"], ["明天天汽"]).error_rate_ == 0.25


def test_learned_errors_stay_in_their_language():
    noise = cl.SpeechNoise(rate=0).fit(["gate 21"] * 500, ["get twenty one"] * 500)
    new = noise.augment(
        [cl.tokenize("puerta 21", "es"), cl.tokenize("gate 21", "en")], [["O", "O"]] * 2
    )
    assert [" ".join(u.tokens) for u in new.X] == ["puerta veintiuno", "get twenty one"]
