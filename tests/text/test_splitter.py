import pickle
import random
import unicodedata

import pytest

import crosslu as cl
from crosslu.core.limits import MAX_CHARACTERS, MAX_TOKENS
from crosslu.text.splitter import Splitter


def learned(*sentences):
    return Splitter.learn([cl.Utterance(sentence.split()) for sentence in sentences])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("", ""),
        ("Wake me at 7pm, or 8:45!", "Wake me at 7pm , or 8:45 !"),
        ("to st. paul by 9 a.m. sharp.", "to st. paul by 9 a.m. sharp ."),
        ("don't take Oslo’s one o'clock", "don't take Oslo ’s one o'clock"),
        ("l'hôtel d'Évry aujourd'hui", "l' hôtel d' Évry aujourd'hui"),
        ("¿Lima-Quito a $3.50?", "¿ Lima - Quito a $ 3.50 ?"),
        ("cafe\u0301\xa0noir", "cafe\u0301 noir"),
        ("买3个iPhone15吧。", "买 3 个 iPhone15 吧 。"),
        ("タワーへ行く", "タ ワ ー へ 行 く"),
        ("ตั้งปลุก7", "ตั้ ง ป ลุ ก 7"),
        ("मुझे जगाओ।", "मुझे जगाओ ।"),
        ("\u200fשלום, می\u200cخواهم؟", "שלום , می\u200cخواهم ؟"),
        ("hi👨‍👩‍👧🇵🇪🇳🇴 1️⃣", "hi 👨‍👩‍👧 🇵🇪 🇳🇴 1️⃣"),
        (
            "a.b@example.org, https://example.org/a?b=1.",
            "a.b@example.org , https://example.org/a?b=1 .",
        ),
    ],
)
def test_general_splitting(text, tokens):
    assert list(cl.tokenize(text).tokens) == tokens.split()


@pytest.mark.parametrize(
    ("corpus", "text", "tokens"),
    [
        (
            ["ring at 6 : 10 ?", "it's 5pm"],
            "Won't it ring at 8:45pm?",
            "Won't it ring at 8 : 45pm ?",
        ),
        (["leave st. paul at 6 am"], "St.Paul, at 7am.", "St. Paul at 7 am"),
        (["i d go", "we d stay"], "I'd go, for -3 € & 8:45!", "I d go for -3 € & 8:45"),
        (["he 's out , i do n't know"], "Lima's shops aren't open", "Lima 's shops are n't open"),
        (["prends l' avion"], "Prends l'autobus", "Prends l' autobus"),
        (["at six p. m."], "At two p.m.", "At two p. m."),
        (["a list", "my list", "the list."], "Clear that list.", "Clear that list"),
        (["明 天 下 雨"], "后天下雨吗？", "后 天 下 雨 吗"),
        (["明天 北京 下雨 吗 ？", "北京 的 火车"], "北京明天的火车？", "北京 明天 的 火车 ？"),
        (["พรุ่งนี้ ฝน ตก", "ฝน หยุด"], "ฝนตกพรุ่งนี้", "ฝน ตก พรุ่งนี้"),
    ],
)
def test_splitting_as_a_corpus_was_split(corpus, text, tokens):
    assert list(learned(*corpus).split(text).tokens) == tokens.split()


def test_closing_marks_are_trimmed_only_if_the_corpus_mostly_lacks_them():
    bare, closed = learned("a b", "c", "d ?"), learned("a b ?", "c ?", "d")
    assert bare.split("So? Go?", trim=True).tokens == ("So", "?", "Go")
    assert bare.split("Go?").tokens == closed.split("Go?", trim=True).tokens == ("Go", "?")


def test_particles_at_which_slots_end_are_cut_off():
    corpus = [
        cl.Utterance([city, "에서", "출발"], None, f"{city}에서 출발", [(0, 2), (2, 4), (5, 7)])
        for city in ("서울", "부산", "대구")
    ]
    splitter = Splitter.learn(corpus)
    for form in "NFC", "NFD":
        tokens = splitter.split(unicodedata.normalize(form, "인천에서 출발")).tokens
        assert [unicodedata.normalize("NFC", token) for token in tokens] == ["인천", "에서", "출발"]


def test_any_text_keeps_its_letters_and_offsets(tmp_path):
    rng = random.Random(0)
    pieces = [*"ab nİß7 .,'’-:@ \t\n\xa0\u0301\u200d北京กัー😀🇵", "n't", "st.", "www.", "\ud800"]

    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(14)))

    for trial in range(60):
        split = cl.tokenize if trial % 2 else lambda t: cl.Utterance(t.split(" "))
        splitter = Splitter.learn([split(text()) for _ in range(trial)])
        cl.save(splitter, tmp_path / "splitter")
        copies = cl.load(tmp_path / "splitter"), pickle.loads(pickle.dumps(splitter))
        for sample in (text() for _ in range(30)):
            found = splitter.split(sample)
            edges = [edge for span in found.offsets for edge in span]
            assert edges == sorted(edges)
            assert all(found.tokens)
            assert list(filter(str.isalnum, "".join(found.tokens))) == list(
                filter(str.isalnum, sample)
            )
            assert all(copy.split(sample) == found for copy in copies)


@pytest.mark.parametrize("text", ["a" * (MAX_CHARACTERS + 1), "a " * (MAX_TOKENS + 1)], ids=len)
def test_limits(text):
    with pytest.raises(cl.InputError, match="limit"):
        cl.tokenize(text)


def test_a_closing_mark_is_trimmed_even_where_the_corpus_has_it_in_a_word():
    corpus = [["显示", "我的", "提醒"]] * 3 + [["显示", "我", "的提醒。"]] * 2
    splitter = Splitter.learn(list(map(cl.Utterance, corpus)))
    assert splitter.split("显示我的提醒。 ", trim=True).tokens == ("显示", "我的", "提醒")


@pytest.mark.parametrize("number", ["-3", "–3", "−3", ".5", "-.5", "-0.5"])
def test_a_number_keeps_its_sign_and_point(number):
    for splitter in Splitter(), Splitter.learn([cl.Utterance(["set", "to", "5"])]):
        assert splitter.split(f"set to {number}").tokens == ("set", "to", number)
