import pytest
from sklearn.pipeline import make_pipeline

import crosslu as cl
from tests.toy import Mirror

VENDORS = {"vendor": ["Amazon", "Target", "Home Depot", "Bed Bath and Beyond"]}
ROWS = [
    ("how much did I spend at", "Amazon", "last week"),
    ("how much did I spend at", "Starbucks", ""),
    ("what did I pay to", "Target", "last month"),
    ("show my spending at", "Amazon", ""),
]


def corpus(slot="vendor"):
    X, y = [], []
    for before, value, after in ROWS:
        X.append(cl.Utterance(f"{before} {value} {after}".split(), "en"))
        tags = ["O"] * len(before.split()) + [f"B-{slot}"] + ["B-time", "I-time"] * bool(after)
        y.append(cl.Frame(tags, "spending"))
    X += [cl.Utterance(text.split(), "en") for text in ("how much do I have", "is my card at home")]
    return X, [*y, *(cl.Frame(["O"] * 5, "balance") for _ in range(2))]


def values(model, text, lang=None):
    return {slot.name: slot.value for slot in cl.parse(model, [text], lang)[0].slots}


@pytest.mark.parametrize("name", ["Home Depot", "home depot", "Bed Bath and Beyond"])
def test_a_listed_value_of_a_new_length_is_found(name):
    text, wanted = (
        f"how much did I spend at {name} last week",
        {"vendor": name, "time": "last week"},
    )
    assert values(cl.JointTagger().fit(*corpus()), text) != wanted
    own = make_pipeline(cl.WindowFeatures(gazetteers=VENDORS), cl.CRF())
    for model in cl.JointTagger(gazetteers=VENDORS), cl.JointTagger(own):
        assert values(model.fit(*corpus()), text) == wanted
        assert values(model, "is my card at home") == {}


def test_a_long_list_is_learned_from_a_sample_of_it():
    words = [a + b + c for a in "bdfgk" for b in ("al", "or", "im") for c in ("a", "ex", "ur")]
    names = [f"{a} {b}" for a in words for b in words] + words
    model = cl.JointTagger(gazetteers={"vendor": names}).fit(*corpus())
    answers = cl.parse(model, [f"show my spending at {name} last week" for name in names[::20]])
    assert [answer.slots[0].value for answer in answers] == names[::20]


class KeepsNames(Mirror):
    def translate(self, texts, source, target):
        plain = super().translate
        return [
            " ".join(w if w.istitle() else plain([w], source, target)[0] for w in text.split())
            for text in texts
        ]


@pytest.mark.parametrize("strategy", ["train", "test", "vote"])
def test_a_ported_model_finds_it(strategy):
    model = cl.make_ported(KeepsNames(), "xx", cl.JointTagger(gazetteers=VENDORS), strategy)
    text = KeepsNames().translate(["show my spending at Home Depot"], "en", "xx")[0]
    assert values(model.fit(*corpus()), text, "xx") == {"vendor": "Home Depot"}


def test_an_unspaced_value():
    X = [["去", city, "的", "火车"] for city in ("北京", "上海", "广州")]
    model = cl.JointTagger(gazetteers={"city": ["北京", "呼和浩特东站"]})
    model.fit(X, [["O", "B-city", "O", "O"]] * 3)
    assert values(model, "去呼和浩特东站的火车") == {"city": "呼和浩特东站"}


@pytest.mark.parametrize(
    ("slot", "lists", "is_tied"),
    [
        ("vendor", {"Vendor": ["Home Depot"]}, True),
        ("vendor@payee", {"vendor": ["Home Depot"]}, True),
        ("payee", VENDORS, True),
        ("payee", {"vendor": ["Target", "Home Depot"]}, False),
    ],
)
def test_a_list_goes_with_a_slot_by_name_or_by_its_values(slot, lists, is_tied):
    new = cl.ListValues(lists).augment(*corpus(slot))
    assert any("Depot" in utterance.tokens for utterance in new.X) == is_tied


def test_new_rows_keep_the_weight_group_and_scheme_of_their_sources():
    y = [cl.Frame(["O", "S-vendor"], "pay", weight, group) for weight, group in [(3, 7), (0, 8)]]
    new = cl.ListValues({"vendor": ["a b c", " "]}).augment(["pay x", "pay y"], y)
    assert {(f.tags, f.intent, f.weight, f.group) for f in new.y} == {
        (("O", "B-vendor", "I-vendor", "E-vendor"), "pay", 3, 7)
    }
    assert list(new.source) == [0] * 10


def test_the_contract():
    cl.check_tagger(cl.JointTagger(gazetteers={"city": ["rio de janeiro"]}, patterns={"n": r"\d"}))
