"""Several pivots and variants, slot values, slot markers and labelled target rows."""

import random

import pytest

import crosslu as cl
from crosslu.core.tags import Span
from crosslu.mt.marks import mark, slots_at, tidy, unmark
from crosslu.text.identity import group_of_copies
from tests.toy import CITIES, Mirror, mirrored, toy_corpus
from tests.transfer.test_transfer import Scripted, Spy

X, y = toy_corpus(200)


def values(new):
    return [[(n, u.value(a, b)) for n, a, b in f.spans] for u, f in zip(new.X, new.y, strict=True)]


@pytest.mark.filterwarnings("ignore:Scripted copied")
def test_each_pivot_and_variant_gives_a_row():
    new = cl.RoundTrip(Scripted({}), ["xx", "yy"], n_variants=3).augment(X, y)
    assert new.source.tolist() == [row for row in range(200) for _ in range(3)] * 2
    assert (new.report.n_rows, new.report.n_kept, new.report.n_variants) == (400, 400, 800)
    assert [u.tokens for u in new.X[:600:3]] == [u.tokens for u in X]
    assert {u.tokens for u in new.X} > {u.tokens for u in X}
    for u, frame, row in zip(new.X, new.y, new.source, strict=True):
        assert [s.name for s in frame.spans] == [s.name for s in y[row].spans]
        outside = [
            [t for t, tag in zip(a.tokens, b.tags, strict=True) if tag == "O"]
            for a, b in ((u, frame), (X[row], y[row]))
        ]
        assert outside[0] == outside[1]


def test_multistyle_asks_for_variants_of_a_large_corpus_only():
    def report(n, **options):
        model = cl.MultiStyle(cl.JointTagger(), cl.RoundTrip(Mirror(), "xx", **options))
        return model.fit(*toy_corpus(n)).reports_[0]

    assert [r.n_variants for r in (report(999), report(1000), report(1000, n_variants=1))] == [
        0,
        1000,
        0,
    ]


def test_wholesale_copying_is_reported():
    with pytest.warns(UserWarning, match=r"copied \d+ of \d+ texts"):
        report = cl.Translate(Scripted({}), "xx").augment(X, y).report
    assert report.n_copied == 200
    assert "200 copied" in str(report)
    assert cl.Translate(Mirror(), "xx").augment(X, y).report.n_copied == 0


def test_values_are_reported_protected_or_substituted():
    text, tags = "to salt lake city at 7", [["O", "B-city", "I-city", "I-city", "O", "B-time"]]
    mt = Scripted({text: "to city of lake of the salt at 17"})

    def augment(**options):
        return cl.RoundTrip(mt, "xx", cl.StringAligner(), "en", **options).augment([text], tags)

    report = augment().report
    assert report.changed_values == {"city": 1, "time": 1}
    assert report.commonest_changes[0] == ("city", "salt lake city", "city of lake of the salt", 1)
    kept = augment(protect=["city"])
    assert (values(kept), kept.report.changed_values) == (
        [[("city", "salt lake city"), ("time", "17")]],
        {"time": 1},
    )
    assert augment(protect=True).X[0].tokens == tuple(text.split())
    assert values(augment(substitute={"time": ["half past 2"]}))[0][1] == ("time", "half past 2")
    with pytest.warns(UserWarning, match="No row has the slot .town"):
        augment(protect=["town"])
    for options in (
        {"protect": "city"},
        {"substitute": {"city": "oslo"}},
        {"substitute": {"city": []}},
    ):
        with pytest.raises(cl.InputError, match="must be"):
            augment(**options)


def test_a_parse_has_the_value_in_both_languages():
    model = cl.TranslateTest(cl.JointTagger(), Mirror()).fit(X, y)
    text, value = Mirror().translate(["forecast for new delhi", "new delhi"], "en", "xx")
    slot = cl.parse(model, [text], "xx")[0].to_dict()["slots"][0]
    assert (slot["value"], slot["translation"]) == (value, "new delhi")
    assert "translation" not in cl.parse(model, ["forecast for lima"])[0].to_dict()["slots"][0]


def test_labelled_target_rows_are_kept_and_weigh_more():
    X_xx, y_xx = mirrored(*toy_corpus(8, seed=1))

    def fit(**options):
        model = cl.MultiStyle(Spy(), cl.Translate(Mirror(), "xx"), **options)
        return [f.weight for f in model.fit(X + X_xx, y + y_xx).estimator_.seen_[1]]

    assert fit() == [1] * 200 + [5] * 8 + [1] * 200
    assert fit(keep_clean=False, target_weight=2) == [2] * 8 + [1] * 200


@pytest.mark.parametrize("seed", range(20))
def test_marking_changes_no_text(seed):
    rng = random.Random(seed)
    u = cl.tokenize("".join(rng.choices(["a", "bc", " ", "  ", ",", "雨"], k=rng.randint(1, 12))))
    cuts = sorted(rng.sample(range(len(u) + 1), min(len(u) + 1, 3)))
    spans = [Span("s", a, b) for a, b in zip(cuts, cuts[1:], strict=False)]
    marked = mark(u.text, u.offsets, spans)
    assert (unmark(marked), tidy(marked)) == (" ".join(u.text.split()), marked)
    expected = [
        tuple(k for k, s in enumerate(spans) if s.start <= j < s.end) for j in range(len(u))
    ]
    assert slots_at(marked, cl.tokenize(unmark(marked)).offsets) == expected


@pytest.mark.usefixtures("apertium")
def test_apertium_carries_slot_markers_through_a_reordering():
    texts = ["a big red house for [[1]] dogs", "the Red house"]
    tags = [["O", "B-size", "B-colour", "O", "O", "B-who", "I-who"], ["O", "B-colour", "B-what"]]
    mt = cl.ApertiumTranslator()
    assert values(cl.Translate(mt, "es", source="en").augment(texts, tags)) == [
        [("colour", "roja"), ("size", "grande"), ("who", "[[1]] perros")],
        [("what", "casa"), ("colour", "Roja")],
    ]
    assert values(cl.RoundTrip(mt, "es", source="en").augment(texts, tags))[1] == [
        ("colour", "Red"),
        ("what", "house"),
    ]


def test_variants_leave_chosen_values_alone():
    options = {"protect": ["place", "goal", "origin"], "substitute": {"day": ["to me in from"]}}
    new = cl.RoundTrip(Mirror(), "xx", n_variants=4, **options).augment(X, y)
    assert {value for row in values(new) for _, value in row} == {*CITIES, "to me in from"}


@pytest.mark.usefixtures("apertium")
@pytest.mark.parametrize("value", ["50 %", "+ 44 20", "c + +", "%", "( 7 )", "x ~ z"])
def test_symbols_stay_in_their_slot(value):
    tags = ["O", "O", "B-v", *["I-v"] * value.count(" "), "O"]
    for augmenter in (cl.Translate, cl.RoundTrip):
        new = augmenter(cl.ApertiumTranslator(), "es", source="en").augment(
            [f"change to {value} today"], [tags]
        )
        assert values(new) == [[("v", value)]]


def test_the_translator_gets_each_region_that_was_named():
    class Noting(Mirror):
        def translate(self, texts, source, target):
            asked.append((source, target))
            return super().translate(texts, source[:2], target[:2])

    asked = []
    model = cl.make_ported(Noting(), ["xx-AA", "xx-BB"], source="en-GB").fit(X, y)
    assert asked[:2] == [("en-GB", "xx-AA"), ("en-GB", "xx-BB")]
    cl.parse(model, ["а"], "xx_aa")
    assert asked[-1] == ("xx-AA", "en")


def test_every_strategy_takes_labelled_target_rows():
    X_xx, y_xx = mirrored(*toy_corpus(8, seed=1))
    assert cl.make_ported(Mirror(), "xx").fit(X + X_xx, y + y_xx).score(X_xx, y_xx) == 1


@pytest.mark.parametrize("augmenter", [cl.Translate(Mirror(), "xx"), cl.SpeechNoise()])
def test_copies_name_their_source_so_that_no_fold_parts_them(augmenter):
    new = augmenter.augment(X[:20], y[:20])
    assert [f.group for f in new.y] == [group_of_copies(X[row], y[row]) for row in new.source]
