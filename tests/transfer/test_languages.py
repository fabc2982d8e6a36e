"""Small ports into an unspaced script and into Catalan, tested on typed sentences."""

import random

import pytest

import crosslu as cl
from crosslu.core.tags import spell_spans

THAI = {
    "day": {"today": "วันนี้", "tomorrow": "พรุ่งนี้", "tonight": "คืนนี้", "on friday": "วันศุกร์"},
    "city": {"london": "ลอนดอน", "paris": "ปารีส", "tokyo": "โตเกียว", "rome": "โรม"},
    "sky": {"rain": "ฝน", "snow": "หิมะ", "fog": "หมอก"},
}
# Thai puts the day first, and a question's particle where English has the day.
PATTERNS = [
    ("weather", "will there be {sky} {day}", "{day}จะมี{sky}ไหม"),
    ("weather", "will there be {sky} in {city} {day}", "{day}จะมี{sky}ที่{city}ไหม"),
    ("weather", "is there {sky} in {city}", "ที่{city}มี{sky}ไหม"),
    ("travel", "can i go to {city} {day}", "{day}ฉันไป{city}ได้ไหม"),
    ("travel", "book a train to {city}", "จองรถไฟไป{city}"),
    ("alarm", "wake me {day}", "{day}ปลุกฉันด้วย"),
    ("alarm", "can i cancel the alarm", "ฉันยกเลิกนาฬิกาปลุกได้ไหม"),
]


def labelled(pattern, intent, values):
    tokens, spans = [], []
    for word in pattern.split():
        name = word.strip("{}")
        words = [word] if name == word else values[name].split()
        spans += [(name, len(tokens), len(tokens) + len(words))] * (name != word)
        tokens += words
    return cl.Utterance(tokens, "en"), cl.Frame(spell_spans(spans, len(tokens)), intent)


def answers(model, texts, lang):
    parses = cl.parse(model, list(texts), lang=lang)
    return {
        text: (parse.intent, {slot.name: slot.value for slot in parse.slots})
        for text, parse in zip(texts, parses, strict=True)
    }


def test_a_port_into_thai(tmp_path):
    rng, rows, lines = random.Random(0), [], ["en,th"]
    for intent, english, thai in PATTERNS * 15:
        values = {name: rng.choice(list(some)) for name, some in THAI.items()}
        rows.append(labelled(english, intent, values))
        translated = {name: THAI[name][value] for name, value in values.items()}
        lines.append(f"{english.format(**values)},{thai.format(**translated)}")
    (tmp_path / "mt.csv").write_text("\n".join(lines), "utf-8")
    X, y = map(list, zip(*rows, strict=True))
    model = cl.make_ported(cl.TableTranslator(tmp_path / "mt.csv"), "th", strategy="train")
    expected = {
        "พรุ่งนี้ที่โตเกียวจะมีหิมะไหม": ("weather", {"day": "พรุ่งนี้", "city": "โตเกียว", "sky": "หิมะ"}),
        "คืนนี้ฉันไปปารีสได้ไหม": ("travel", {"day": "คืนนี้", "city": "ปารีส"}),
        "ช่วยจองรถไฟไปลอนดอน": ("travel", {"city": "ลอนดอน"}),
        "วันศุกร์ช่วยปลุกฉันด้วย": ("alarm", {"day": "วันศุกร์"}),
        "ยกเลิกนาฬิกาปลุกได้ไหม": ("alarm", {}),
    }
    assert answers(model.fit(X, y), expected, "th") == expected
    unported = answers(cl.JointTagger().fit(X, y), expected, "th")
    assert sum(unported[text] == answer for text, answer in expected.items()) <= 1


BANK = {
    "amount": ["20 euros", "5 euros", "300 dollars", "45 euros"],
    "person": ["Jordi", "Anna", "Peter", "Laura", "Omar", "Nadia"],
    "card": ["Visa", "Mastercard"],
    "shop": ["Target", "Zara", "Lidl"],
}
REQUESTS = [
    ("send", "send {amount} to {person}"),
    ("send", "I want to send {amount} to {person} now"),
    ("pay", "pay {amount} with my {card}"),
    ("spending", "how much did I spend at {shop}"),
    ("block", "block my {card}"),
]


def bank(n):
    rng = random.Random(0)
    rows = [
        labelled(pattern, intent, {name: rng.choice(some) for name, some in BANK.items()})
        for intent, pattern in REQUESTS * n
    ]
    return map(list, zip(*rows, strict=True))


@pytest.mark.usefixtures("apertium")
@pytest.mark.parametrize("strategy", ["train", "test", "vote"])
def test_a_port_into_catalan(strategy):
    model = cl.make_ported(cl.ApertiumTranslator(), "ca", strategy=strategy).fit(*bank(12))
    expected = {
        "envia 20 euros a Jordi": ("send", {"amount": "20 euros", "person": "Jordi"}),
        "vull enviar 70 euros a Montse": ("send", {"amount": "70 euros", "person": "Montse"}),
        "paga 8 dòlars amb la meva Visa": ("pay", {"amount": "8 dòlars", "card": "Visa"}),
        "quant vaig gastar a Target": ("spending", {"shop": "Target"}),
    }
    assert answers(model, expected, "ca") == expected


def values(new):
    return {u.value(a, b) for u, f in zip(new.X, new.y, strict=True) for _, a, b in f.spans}


@pytest.mark.usefixtures("apertium")
@pytest.mark.parametrize("n", [1, 12])
def test_no_preposition_stays_in_a_marker(n):
    X, y = bank(n)
    glossary = [*BANK["card"], *BANK["shop"], *BANK["person"]]
    new = cl.Translate(cl.ApertiumTranslator(), "ca", glossary=glossary).augment(X, y)
    assert len(new.X) == len(X)
    assert {value for value in values(new) if not value[0].isdigit()} <= set(glossary)
    assert new.report.edge_words == []


def test_the_report_names_a_word_that_slots_have_swallowed(tmp_path):
    class Greedy(cl.Aligner):
        def align(self, sources, targets):
            return [[(2, 1), (2, 2)]] * len(sources)

    class Catalan:
        def translate(self, texts, source, target):
            return [text.replace("write to", "escriu a") for text in texts]

    X, y = [f"write to {name}" for name in BANK["person"]], [["O", "O", "B-person"]] * 6
    model = cl.MultiStyle(cl.JointTagger(), cl.Translate(Catalan(), "ca", Greedy(), "en")).fit(X, y)
    assert model.reports_[0].edge_words == [("person", "start", "a", 6)]
    assert "6 values of person start with 'a'" in str(model.reports_[0])
    cl.save(model.set_params(augmenter__aligner=None), tmp_path / "m")
    assert cl.load(tmp_path / "m").reports_[0].edge_words == []


def test_names_numbers_and_listed_values_stay_in_every_second_row():
    class Spanish:
        def translate(self, texts, source, target):
            words = {"pay": "paga", "Visa": "visado", "gold": "oro", "cash": "efectivo"}
            words |= {"3": "tres", "days": "días"}
            return [" ".join(words[word] for word in text.split()) for text in texts]

    X = ["pay Visa", "pay gold", "pay cash", "pay 3 days"]
    y = [["O", "B-card"]] * 3 + [["O", "B-term", "I-term"]]
    tagger = cl.JointTagger().set_params(tagger__windowfeatures__gazetteers={"card": ["Gold"]})
    translate = cl.make_ported(Spanish(), "es", tagger, "train", "en").augmenter
    translated = {"visado", "oro", "efectivo", "tres días"}
    assert values(translate.augment(X, y)) == translated | {"Visa", "gold", "3 días"}
    assert values(translate.set_params(n_variants=1).augment(X, y)) == translated
