from collections import Counter

import numpy as np
import pytest

import crosslu as cl
from crosslu.augment.induction import WordSpace
from crosslu.hub.pretrained import LABSE, Pretrained
from tests.toy import Mirror, mirrored, toy_corpus

X, y = toy_corpus(120)
WORDS = {word: word.translate(Mirror.THERE)[::-1] for u in X for word in u.tokens}


def values(utterance, frame):
    return Counter((s.name, utterance.tokens[s.start : s.end]) for s in frame.spans)


def test_slots_stay_whole_while_words_and_their_order_change():
    new = cl.CodeSwitch("ru", WORDS, n_variants=3).augment(X, y)
    back, n_moved = {there: word for word, there in WORDS.items()}, 0
    for utterance, frame, row in zip(new.X, new.y, new.source, strict=True):
        english = cl.Utterance([back.get(token, token) for token in utterance.tokens])
        assert values(english, frame) == values(X[row], y[row])
        assert (utterance.lang, frame.intent) == ("ru", y[row].intent)
        n_moved += [s.name for s in frame.spans] != [s.name for s in y[row].spans]
    assert n_moved > 30
    assert 0.6 < np.mean([token in back for u in new.X for token in u.tokens]) < 0.9
    assert (len(new.X), new.report.n_kept, new.report.n_variants) == (360, 120, 240)


def test_a_dictionary_carries_a_feature_model_into_another_language():
    model = cl.MultiStyle(cl.JointTagger(), cl.CodeSwitch("ru", WORDS)).fit(X, y)
    texts, frames = mirrored(*toy_corpus(40, seed=1))
    assert cl.intent_accuracy(frames, model.predict(texts)) > 0.95
    assert model.reports_[0].n_variants == 7 * len(X)


def test_many_targets_take_turns_in_a_large_corpus():
    targets = ["ru", "uk", "bg"]
    new = cl.CodeSwitch(targets, dict.fromkeys(targets, WORDS)).for_corpus(50_000).augment(X, y)
    assert Counter(u.lang for u in new.X) == dict.fromkeys(targets, 80)
    assert np.bincount(new.source).tolist() == [2] * len(X)


def test_a_seed_fixes_the_rows_and_each_keeps_its_weight_and_group():
    frames = [cl.Frame(f.tags, f.intent, 1 + k, k) for k, f in enumerate(y)]
    first, again, other = (
        cl.CodeSwitch("ru", WORDS, random_state=seed).augment(X, frames) for seed in (0, 0, 1)
    )
    assert first.X == again.X != other.X
    assert [(f.weight, f.group) for f in first.y] == [(1 + k, k) for k in range(len(y))]


def test_phrases_capitals_and_an_unspaced_script(tmp_path):
    (tmp_path / "d.csv").write_text("en,zh,fr\nnew york,纽约,la grosse pomme\n", "utf-8")
    switch = cl.CodeSwitch(["zh", "fr-CA"], tmp_path / "d.csv", n_variants=20, source="en")
    new = switch.augment(["to New York"], [["O", "B-city", "I-city"]])
    found = {value for row in zip(new.X, new.y, strict=True) for _, value in values(*row)}
    assert found == {("New", "York"), ("纽约",), ("La", "grosse", "pomme")}


@pytest.mark.parametrize("tags", [["N", "V", "ADV"], ["B-what", None, "O"]])
def test_labels_that_are_no_whole_spans_stay_on_their_words(tags):
    new = cl.CodeSwitch("de", {"rain": "regen"}, n_variants=9, source="en").augment(
        [["rain", "falls", "today"]], [tags]
    )
    assert {f.tags for f in new.y} == {tuple(tags)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "en"}, "other than 'en'"),
        ({"target": ["de", "fr"]}, "no words from en into de"),
        ({"dictionary": {"fr": {"rain": "pluie"}}}, "no words from en into de"),
        ({"dictionary": {"rain": " "}}, "none blank"),
        ({"dictionary": ["rain"]}, "a mapping or a path"),
        ({"target": ["de", "fr"], "unlabelled": ["regen"]}, "for one target"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(cl.InputError, match=message):
        cl.CodeSwitch("de", WORDS).set_params(**options).augment(X, y)


def test_induced_words_are_the_nearest_by_csls(tiny_encoder):
    space, words = WordSpace(Pretrained.find(tiny_encoder, "test")), sorted(WORDS)
    ours, theirs = words[:15], words[15:]
    cosines = space._vectors(ours) @ space._vectors(theirs).T
    scores = 2 * cosines - np.sort(cosines, 0)[-10:].mean(0)
    scores -= 0.04 * np.log(10 + np.arange(len(theirs)))
    found = [
        some[np.argmax(weights)] for some, weights in space.translations(ours, theirs).values()
    ]
    assert found == [theirs[k] for k in scores.argmax(1)]


def test_where_the_words_of_a_language_come_from(tiny_encoder):
    space = WordSpace(Pretrained.find(tiny_encoder, "test"))
    german = space.common_words("de-AT", "en")
    assert ("und" in german[:5], "was" in german, "the" in german) == (True, True, False)
    assert "je" in space.common_words("sr", "en")[:5]
    assert "forecast" in space.common_words("sw", "en")
    with pytest.raises(cl.InputError, match="no words of Thai"):
        cl.CodeSwitch("th", model=tiny_encoder).augment(X, y)


def test_logs_give_the_words_and_stay_out_of_the_model_file(tiny_encoder, tmp_path):
    switch = cl.CodeSwitch("sw", unlabelled=["mvua kesho"], model=tiny_encoder)
    assert {t for u in switch.augment(X, y).X for t in u.tokens} - WORDS.keys() == {"mvua", "kesho"}
    cl.save(cl.MultiStyle(cl.JointTagger(), switch).fit(X, y), tmp_path / "m")
    assert cl.load(tmp_path / "m").augmenter.unlabelled is None
    assert switch.unlabelled == ["mvua kesho"]


@pytest.mark.slow
def test_the_default_encoder_finds_translations(pretrained):
    space = WordSpace(Pretrained.find(pretrained(LABSE), "test"))
    for lang, wanted in {"de": "heute", "th": "วันนี้"}.items():
        found = space.translations(sorted(WORDS), space.common_words(lang, "en"))
        assert wanted in found["today"][0]
    found = space.translations(["snow", *sorted(WORDS)], space.common_words("de", "en"))
    assert "schnee" in found["snow"][0]
