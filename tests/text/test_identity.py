import unicodedata

import pytest

import crosslu as cl
from crosslu.text.identity import content_of

SAME = [
    ["Wake me up!", "wake me up", "wake  me,up…", ["Wake", "me", "up", "."], "¡WAKE\u200b ME UP!"],
    ["don't", "don’t", "don´t", ["do", "n't"], "dont"],
    ["at 8:45.", "at 8 : 45", "ａｔ ８：４５"],
    ["café", unicodedata.normalize("NFD", "CAFÉ")],
    ["明天去青岛。", list("明天去青岛")],
    ["KIRMIZI", "kırmızı"],
    ["İzmir", "izmir"],
    ["covid-19", "covid 19"],
    ["set to -5", "set to −5"],
    ["ok ❤", "ok ❤\ufe0f"],
    ["ทำ", "ทํา"],
]
DIFFERENT = [
    *["5", "-5", ".5", "$5", "5€", "5%", "25", "2 5", "2.5", "2,5", "2:5", "2/5", "2-5", "2+5"],
    *["2⁵", "c", "c++", "c#", "ok", "ok 🙂", "ok 🙁", "?", "!", "si", "sí", "ปา", "ป่า"],
]


@pytest.mark.parametrize("texts", SAME, ids=lambda texts: texts[0])
def test_case_spacing_form_and_punctuation_do_not_count(texts):
    assert len(set(map(content_of, texts))) == 1


def test_symbols_numbers_and_accents_count():
    assert len(set(map(content_of, DIFFERENT))) == len(DIFFERENT)
    for text in DIFFERENT:
        assert content_of(cl.tokenize(text)) == content_of(text)
