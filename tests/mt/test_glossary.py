"""Glossaries: their forms, and holding each kind of translator to one."""

import pytest

import crosslu as cl
from crosslu.mt.glossary import with_glossary
from crosslu.mt.terms import Finder, read_glossary, terms_for
from crosslu.utils.spreadsheets import write_workbook
from tests.toy import Mirror

WORDS = {"pay": "paga", "with": "con", "at": "en", "visa": "visado", "target": "apuntar"}
TERMS = {"Visa": "Visa", "gift card": "tarjeta regalo"}


class WordByWord(cl.Translator):
    def translate(self, texts, source, target):
        words = WORDS if target == "es" else {new: old for old, new in WORDS.items()}
        return [" ".join(words.get(w.lower(), w) for w in text.split()) for text in texts]


def held(translator, glossary, lang="es"):
    return with_glossary(translator, read_glossary(glossary, [lang], "en"), "en")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my VISA, or a Gift  Card", ["VISA", "tarjeta regalo"]),
        ("visas, gifts and advisa", []),
        ("用Visa卡", ["Visa"]),
        ("Visa를 써", ["Visa"]),
        ("a gift, a gift card box", ["regalo", "tarjeta regalo"]),
    ],
)
def test_whole_terms_are_found_in_any_script(text, expected):
    finder = Finder((TERMS | {"gift": "regalo"}).items())
    assert [found.wanted for found in finder.find(text)] == expected


def test_an_engine_follows_the_glossary_both_ways():
    translator = held(WordByWord(), TERMS | {"Target": "Target"})
    texts = ["pay with Visa at Target", "", "pay with gift card", "pay"]
    there = ["paga con Visa en Target", "", "paga con tarjeta regalo", "paga"]
    assert translator.translate(texts, "en", "es") == there
    assert translator.translate(there, "es", "en") == texts


def test_an_engine_that_loses_code_words_gets_the_parts_between_the_terms():
    found = held(Mirror(), {"new delhi": "Dilli"}, "xx").translate(["to new delhi"], "en", "xx")
    assert found == [Mirror().translate(["to"], "en", "xx")[0] + " Dilli"]


def test_a_table_is_mended_through_its_own_alignment(tmp_path):
    rows = [
        "pay with Visa,paga con visado",
        "pay with cash,paga con efectivo",
        "Visa now,visado ya",
    ]
    (tmp_path / "t.csv").write_text("\n".join(["en,es", *rows]))
    translator = held(cl.TableTranslator(tmp_path / "t.csv"), {"Visa": "Visa", "cash": "metálico"})
    found = translator.translate(["pay with Visa", "pay with cash", "Visa now"], "en", "es")
    assert found == ["paga con Visa", "paga con metálico", "Visa ya"]


@pytest.mark.parametrize(
    "content",
    [
        "en,es\nVisa,Visa\ngift card,tarjeta regalo\n",
        "\ufeffOur terms\r\n\r\nES;de;EN\r\n;;Visa\r\ntarjeta regalo;Gutschein;gift card\r\n",
        "Term\tTranslation\tNote\nVisa\t\ta brand\ngift card\ttarjeta regalo\t\n",
        "Visa\ngift card,tarjeta regalo\n",
        "Visa\tVisa\ngift card\ttarjeta regalo",
        [["en", "es"], ["Visa", ""], ["gift card", "tarjeta regalo"]],
    ],
)
@pytest.mark.parametrize("source", ["en", None])
def test_a_file_gives_the_same_terms_however_it_was_saved(tmp_path, content, source):
    path = tmp_path / ("terms.csv" if isinstance(content, str) else "terms.xlsx")
    path.write_bytes(content.encode() if isinstance(content, str) else write_workbook(content))
    if source is None and "Gutschein" in content:
        with pytest.raises(cl.InputError, match="which of de, en"):
            read_glossary(path, ["es"], source)
    else:
        assert terms_for(read_glossary(path, ["es"], source), "es-MX") == TERMS


@pytest.mark.parametrize(
    ("glossary", "target", "message"),
    [
        ({"Visa": ""}, "es", "none blank"),
        (7, "es", "must be a dict"),
        ({"card": "tarjeta"}, ["es", "de"], "which of es, de"),
        ({"de": {"card": "Karte"}}, "es", "is for de, and not for es"),
        ("en,de\ncard,Karte", "es", "is for de, and not for es"),
        ("en,es\ncard,tarjeta\ncard,carta", "es", "line 3: 'card' is already"),
        ("en,es\n,tarjeta", "es", "line 2: the term is blank"),
        ("Visa,Target,Amex", "es", "line 1: over two columns"),
        ("", "es", "no terms"),
    ],
)
def test_a_faulty_glossary_is_refused_before_the_fit(tmp_path, glossary, target, message):
    if isinstance(glossary, str):
        (tmp_path / "g.csv").write_text(glossary)
        glossary = tmp_path / "g.csv"
    with pytest.raises(cl.InputError, match=message):
        cl.make_ported(WordByWord(), target, source="en", glossary=glossary)


def test_a_saved_model_keeps_its_glossary_with_another_translator(tmp_path):
    (path := tmp_path / "terms.csv").write_text("en,es\ngift card,tarjeta regalo")
    X, y = ["pay with gift card", "pay at home"], [["O", "O", "B-card", "I-card"], ["O"] * 3]
    model = cl.TranslateTest(cl.JointTagger(), WordByWord(), None, "en", ["es"], path).fit(X, y)
    cl.save(model, tmp_path / "m.crosslu")
    path.unlink()
    model = cl.load(tmp_path / "m.crosslu", translator=WordByWord())
    (slot,) = cl.parse(model, ["paga con tarjeta regalo"], lang="es")[0].slots
    assert (slot.value, slot.translation) == ("tarjeta regalo", "gift card")


def test_a_glossary_reaches_code_switching():
    switch = cl.make_ported(None, "es", cl.JointTagger(), source="en", glossary=TERMS).augmenter
    switch.set_params(dictionary={"gift card": "carta"}, n_variants=20)
    words = {t for u in switch.augment(["gift card"], [["B-card", "I-card"]]).X for t in u.tokens}
    assert "tarjeta" in words
    assert "carta" not in words
