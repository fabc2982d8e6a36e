from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.tagger.calibration.calibration import uncalibrated
from tests.toy import Mirror, mirrored, toy_corpus

X, y = toy_corpus(300)
X_xx, y_xx = mirrored(*toy_corpus(40, seed=1))
TAGGER = make_pipeline(cl.WindowFeatures(), cl.CRF())
TRIP = cl.RoundTrip(Mirror(), "xx")


class Scripted:
    def __init__(self, back):
        self.back = back

    def translate(self, texts, source, target):
        return [self.back.get(text, text) if target == "en" else text for text in texts]


class Spy(cl.JointTagger):
    def fit(self, X, y):
        self.seen_ = X, y
        return super().fit(X, y)


@pytest.mark.parametrize("aligner", [None, cl.StringAligner()])
def test_a_round_trip_moves_labels_and_drops_faulty_rows(aligner):
    back = {
        "fly to new york": "to York new I fly",
        "go to oslo": "go to",
        "go to lima": " ",
        "go to bern": "go to bern to bern to bern",
        "go to kyiv": "go <unk> to kyiv",
        "go to rome": "*go to rome",
    }
    rows = [
        cl.Utterance(text.split(), "en", columns={"n": list("abcd")[: text.count(" ") + 1]})
        for text in [*back, "go to #riga"]
    ]
    frames = [
        cl.Frame(["O", "O", "B-c", "I-c"][: len(u)], "trip", weight=2, group="g") for u in rows
    ]
    new = cl.RoundTrip(Scripted(back), "xx", aligner).augment(rows, frames)
    assert new.source.tolist() == [0, 6]
    assert (new.y[0], new.y[0].weight, new.y[0].group) == (
        cl.Frame(["O", "B-c", "I-c", "O", "O"], "trip"),
        2,
        "g",
    )
    assert new.X[0].columns["n"][:3] == ("b", "d", "c")
    assert new.report.dropped == {"empty": 1, "loop": 1, "unknown_token": 2, "lost_slot": 1}
    assert (
        len(cl.RoundTrip(Scripted(back), "xx", aligner, filter=False).augment(rows, frames).X) == 6
    )


def test_the_report_has_sacrebleus_figure():
    from sacrebleu import corpus_bleu

    new = TRIP.augment(X, y)
    outputs, sources = ([" ".join(u.tokens) for u in side] for side in (new.X, X))
    assert new.y == y
    assert new.report.bleu == pytest.approx(corpus_bleu(outputs, [sources]).score / 100)
    assert new.report.n_unchanged == sum("train" not in text for text in sources) < 300


def test_multistyle_shares_nest_and_copies_keep_weight_and_group():
    def seen(**options):
        return cl.MultiStyle(Spy(), TRIP, **options).fit(X, y, np.arange(300)).estimator_.seen_[1]

    tenth, half = ({frame.group for frame in seen(ratio=r, keep_clean=False)} for r in (0.1, 0.5))
    assert (len(tenth), len(half), len(seen(ratio=0))) == (30, 150, 300)
    assert tenth < half
    both = seen()
    assert [(f.weight, f.group) for f in both[300:]] == [(f.weight, f.group) for f in both[1:300]]
    assert len({frame.group for frame in both}) == 300
    assert seen(ratio=2)[-1].weight == 598
    assert len(cl.MultiStyle(TAGGER, [TRIP, TRIP]).fit(X, y).reports_) == 2


def test_no_copy_of_a_test_row_reaches_training():
    rows = [cl.Utterance([f"{a}{b}", "train"], "en") for a in "abcdef" for b in "ghijk"]
    tags = [[f"B-{u.tokens[0]}", "O"] for u in rows]
    assert cross_val_score(cl.MultiStyle(TAGGER, TRIP), rows, tags, cv=3).max() == 0
    inner = cl.MultiStyle(make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1], 3)), TRIP).fit(
        rows, tags
    )
    assert inner.estimator_[-1].best_score_ == 0
    nested = make_pipeline(cl.WindowFeatures(), GridSearchCV(cl.CRF(), {"c2": [1]}))
    with pytest.raises(cl.InputError, match="Put it outside"):
        cl.MultiStyle(cl.JointTagger(nested), TRIP).fit(rows, tags)


@pytest.mark.parametrize("estimator", [cl.JointTagger(), cl.MultiStyle(cl.JointTagger(), TRIP)])
def test_translate_test_answers_on_the_users_tokens(estimator):
    model = cl.TranslateTest(estimator, Mirror()).fit(X, y)
    assert list(model.predict(X_xx + X[:5])) == y_xx + y[:5]
    best = [[model.classes_[k] for k in p.argmax(axis=1)] for p in model.predict_proba(X_xx)]
    assert best == [list(frame.tags) for frame in y_xx]
    text, value = Mirror().translate(["forecast  for new delhi", "new delhi"], "en", "xx")
    (slot,) = cl.parse(model, [text], lang="xx-YY")[0].slots
    assert (slot.name, slot.value, slot.start) == ("place", value, 0)


def test_the_primary_language_needs_no_translator_and_prediction_teaches_nothing():
    model = cl.TranslateTest(TAGGER, Mirror(), languages=["xx"]).fit(X, y)
    counts = model.aligners_["xx"].counts_.copy()
    model.predict(X_xx)
    assert (model.aligners_["xx"].counts_ != counts).nnz == 0
    with pytest.raises(cl.InputError, match="not for fr"):
        model.predict([cl.Utterance(["oui"], "fr")])
    model.translator = None
    assert model.score([X[0], X[1].tokens, replace(X[2], lang="en-GB")], y[:3]) == 1


def test_translate_trains_a_model_that_needs_no_translator(tmp_path):
    cl.save(cl.MultiStyle(cl.JointTagger(), cl.Translate(Mirror(), "xx")).fit(X, y), tmp_path / "m")
    assert cl.load(tmp_path / "m").score(X_xx, y_xx) == 1


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (cl.MultiStyle(TAGGER, TRIP), [u.tokens for u in X], "pass source='en'"),
        (cl.TranslateTest(TAGGER, Mirror()), [u.tokens for u in X], "pass primary='en'"),
        (
            cl.TranslateTest(TAGGER, Mirror()),
            [replace(X[0], lang="de"), *X[1:]],
            "several languages",
        ),
        (cl.TranslateTest(TAGGER, "apertium"), X, "translator must have"),
        (cl.TranslateTest(TAGGER, Mirror(), primary="de"), X, "utterances are in en"),
        (cl.MultiStyle(TAGGER, cl.RoundTrip(Mirror(), "en-GB")), X, "other than 'en'"),
        (cl.MultiStyle(TAGGER, TRIP, ratio=0, keep_clean=False), X, "No rows are left"),
    ],
)
def test_errors(model, rows, message):
    with pytest.raises(cl.InputError, match=message):
        model.fit(rows, y)


@pytest.mark.slow
@pytest.mark.usefixtures("apertium")
@uncalibrated()
def test_round_trip_training_helps_on_real_spanish(corpora):
    X, y = (part[::20] for part in cl.load_corpus(corpora / "fb_mtod", "en", "train"))
    spanish = [part[::2] for part in cl.load_corpus(corpora / "fb_mtod", "es", "dev")]
    mt = cl.ApertiumTranslator()
    robust = cl.MultiStyle(TAGGER, cl.RoundTrip(mt, pivot="es"))
    clean, multi = (
        cl.TranslateTest(model, mt).fit(X, y).score(*spanish) for model in (TAGGER, robust)
    )
    assert multi > max(clean + 0.01, 0.62)


def test_rows_from_any_augmenter_get_their_sources_weight_and_group():
    class Copying:
        def augment(self, X, y):
            return cl.Augmentation([X[2].tokens], [list(y[2].tags)], [2], None)

    _, seen = cl.MultiStyle(Spy(), Copying()).fit(X[:4], y[:4], [1, 2, 3, 4]).estimator_.seen_
    assert (seen[4].weight, seen[4].group) == (3, seen[2].group)


def test_the_translator_gets_the_region_that_was_asked_for(tmp_path):
    (tmp_path / "t.csv").write_text("en,pt-BR,pt-PT\nthe train,o trem,o comboio\n")
    augmenter = cl.Translate(cl.TableTranslator(tmp_path / "t.csv"), "pt-PT", source="eng")
    assert augmenter.augment(["the train"], [["O", "O"]]).X[0].text == "o comboio"


def test_an_aligner_learns_from_a_tables_training_rows_alone(tmp_path):
    (tmp_path / "t.csv").write_text("en,es\ncancel my alarms,quita mis alarmas\nsecret,secreto\n")
    model = cl.TranslateTest(TAGGER, cl.TableTranslator(tmp_path / "t.csv")).fit(X, y)
    assert model.aligners_["es"].target_words_ == ["alarmas", "mis", "quita"]


def test_columns_of_spans_move_as_spans():
    row = cl.Utterance(["new", "york"], "en", columns={"ne": ["B-c", "I-c"], "kind": ["c", "c"]})
    new = cl.RoundTrip(Scripted({"new york": "the york new"}), "xx").augment([row], [["O", "O"]])
    assert new.X[0].columns == {"ne": ("O", "B-c", "I-c"), "kind": ("", "c", "c")}


def test_a_closing_mark_does_not_reach_the_translation():
    class Reversing:
        def translate(self, texts, source, target):
            return [text[::-1].lstrip(".") + "." * text.endswith(".") for text in texts]

    X, y = toy_corpus(20)
    model = cl.TranslateTest(cl.JointTagger(), Reversing(), languages=["xx"])
    model.fit([*X, ["stop", "."]], [*y, ["O", "O"]])
    rows = [model.splitter_.split("olso ot.", "xx", trim=trim) for trim in (True, False)]
    assert [pair[0].tokens for pair in model.translations(rows)] == [("to", "oslo")] * 2
