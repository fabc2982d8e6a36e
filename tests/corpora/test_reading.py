import json
import unicodedata

import pandas as pd
import pytest

import crosslu as cl
from crosslu import CorpusWarning, Frame, InputError
from crosslu.corpora.reader import read_corpus
from crosslu.text.inputs import check_training
from crosslu.utils import files

TOKENS = [("fly", "to", "san", "josé"), ("NA", "#", "null")]
FRAMES = [Frame(["O", "O", "B-city", "I-city"], "go"), Frame(["O", "O", "B-code"], "no")]
SNIPS = {
    "go": [{"data": [{"text": "fly to "}, {"text": "san josé", "entity": "city"}]}],
    "no": [{"data": [{"text": "NA # "}, {"text": "null", "entity": "e", "slot_name": "code"}]}],
}
SAMPLES = {
    "tabs.conll": "# intent = go\nfly\tO\nto\tO\nsan\tB-city\njosé\tI-city\n\n"
    "# intent = no\nNA\tO\n#\tO\nnull\tB-code\n",
    "iob1.txt": "-DOCSTART- -X- O\n\n# intent: go\nfly O\nto o\nsan I-city\njosé i-city\n\n"
    "# a remark\n# intent: no\nNA O\n# O\nnull I-code\n",
    "numbered.conllu": "1\tfly\tgo\tNoLabel\n2\tto\tgo\tNoLabel\n3\tsan\tgo\tB-city\n"
    "4\tjosé\tgo\tE-city\n\n1\tNA\tno\tNoLabel\n2\t#\tno\tNoLabel\n3\tnull\tno\tS-code\n",
    "tag_first.bio": "# intent = go\nO\tfly\nO\tto\nB-city\tsan\nI-city\tjosé\n\n"
    "# intent = no\nO\tNA\nO\t#\nB-code\tnull\n",
    "a.iob": "BOS fly to san josé EOS\t O O O B-city I-city go\n"
    "BOS NA # null EOS\tO O O B-code no\n",
    "pairs": "fly:O to:O san:B-city josé:I-city <=> go\nNA:O #:O null:B-code <=> no\n",
    "multiatis.tsv": "id\tutterance\tslot_labels\tintent\n"
    "1\tfly to san josé\tO O B-city I-city\tgo\n"
    "2\tNA # null\tO O B-code\tno\n",
    "sheet.csv": "My data;;\n\nIntent; Text ;\ngo;fly to [city : san josé];\n"
    ";;\nno;NA # [code:null];\n",
    "massive.jsonl": '{"intent": "go", "utt": "fly to san josé", "annot_utt": "fly to [city : san '
    'josé]"}\n{"intent": "no", "utt": "NA # null", "annot_utt": "NA # [code : null]"}\n',
    "tokens.jsonl": "".join(
        json.dumps({"tokens": t, "ner_tags": f.tags, "Intent": f.intent}, ensure_ascii=False) + "\n"
        for t, f in zip(TOKENS, FRAMES, strict=True)
    ),
    "spans.jsonl": '{"text": "fly to san jos\\u00e9", "intent": "go", "spans": [[7, 15, "city"]]}\n'
    '{"text": "NA # null", "intent": "no", '
    '"entities": [{"start": 5, "end": 9, "label": "code"}]}\n',
    "snips.json": json.dumps(SNIPS, ensure_ascii=False, indent=1) + "\n",
    "nlu.yml": "nlu:\n- intent: go\n  examples: |\n    - fly to [san josé](city)\n"
    '- intent: no\n  examples:\n  - text: |\n      NA # [null]{"entity": "code"}\n',
}
SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "blank lines": lambda text: "\n" + text.replace("\n\n", "\n \n\n") + "\n\n",
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_however_it_was_saved(name, write):
    for how, change in SAVED_AS.items():
        X, y = cl.load_corpus(write(name, change(SAMPLES[name])), lang="en")
        assert ([u.tokens for u in X], y) == (TOKENS, FRAMES), how
        for utterance in X:
            text, offsets = utterance.located()
            assert (utterance.lang, *(text[a:b] for a, b in offsets)) == ("en", *utterance.tokens)


def test_folders_by_language_and_split(write, tmp_path):
    write("c/es/valid/seq.in", "fly  to san josé \n\nNA # null")
    write("c/es/valid/seq.out", "O O B-city I-city\n\nO O B-code\n\n")
    write("c/es/valid/label", "go\nno\n")
    write("c/es/train/text.es", "fly to san josé\nNA # null\n")
    write("c/es/train/label.es", "O O B-city I-city\tgo\nO O B-code\tno\n")
    write("c/en/train", "a:O <=> <NULL>\n")
    for split in "dev", "train":
        X, y = cl.load_corpus(tmp_path / "c", "es", split)
        assert ([u.tokens for u in X], y) == (TOKENS, FRAMES)
    assert cl.load_corpus(tmp_path / "c/es/valid/seq.in")[1] == FRAMES
    assert cl.load_corpus(tmp_path / "c", "en", "train")[1] == [Frame(["O"])]
    with pytest.raises(InputError, match="train, valid.*split="):
        cl.load_corpus(tmp_path / "c", "es")
    with pytest.raises(InputError, match="none is 'test'"):
        cl.load_corpus(tmp_path / "c", "en", "test")
    with pytest.raises(InputError, match="holds en, es"):
        cl.load_corpus(tmp_path / "c", "de", "train")
    write("c/es/valid/label", "go\n")
    with pytest.raises(InputError, match="seq.in 2, seq.out 2, label 1"):
        cl.load_corpus(tmp_path / "c/es/valid")


def test_a_region_is_no_language(write, tmp_path):
    for locale in "ca-ES", "es-ES", "zh-CN", "zh-TW":
        write(f"{locale}.csv", f"text,intent\nhi,{locale}")
    for lang, locale in ("es", "es-ES"), ("ca", "ca-ES"), ("zh_tw", "zh-TW"):
        assert cl.load_corpus(tmp_path, lang)[1][0].intent == locale


def test_massive_splits_languages_and_unspaced_text(write):
    row = {
        "locale": "zh-CN",
        "intent": "a",
        "utt": "后天去tv塔",
        "annot_utt": "[day : 后天] 去tv塔",
    }
    path = write("zh.jsonl", "\n".join(json.dumps(row | {"partition": p}) for p in ("dev", "test")))
    (utterance,), (frame,) = cl.load_corpus(path, split="validation")
    assert (utterance.tokens, utterance.lang) == (("后", "天", "去", "tv", "塔"), "zh-CN")
    assert (utterance.text, frame.spans) == ("后天去tv塔", [("day", 0, 2)])
    with pytest.warns(CorpusWarning, match="splits dev, test"):
        assert len(cl.load_corpus(path)[0]) == 2
    with pytest.raises(InputError, match="choose from dev, test"):
        cl.load_corpus(path, split="train")
    with pytest.raises(InputError, match="in zh-CN, not in es"):
        cl.load_corpus(path, "es", "dev")


def test_further_columns(write):
    path = write("a.txt", "rain NN B-NP x O\n# # I-NP y B-a\n")
    columns = {"pos": ("NN", "#"), "chunk": ("B-NP", "I-NP"), "column4": ("x", "y")}
    assert cl.load_corpus(path)[0][0].columns == columns
    assert list(cl.load_corpus(path, columns=["a", "b", "ne"])[0][0].columns) == ["a", "b", "ne"]
    with pytest.raises(InputError, match="3 columns besides"):
        cl.load_corpus(path, columns=["ne"])
    X, y = cl.load_corpus(write("b.tsv", "Token\tLemma\tTag\nrains\train\tVERB\n"))
    assert (X[0].columns, y) == ({"Lemma": ("rain",)}, [Frame(["VERB"])])


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("a", "::O 8:45:O 1\xa0000:O <=> x\n", (":", "8:45", "1\xa0000")),
        ("a.conll", '#tag O\n" O\n1\xa0000 O\n#a:b O\n', ("#tag", '"', "1\xa0000", "#a:b")),
        ("a.iob", "BOS a\xa0b EOS\tO O O x\n", ("a", "b")),
        ("a.conll", "new york\tO\n=\tO\n", ("new york", "=")),
        ("a.tsv", 'utterance\tslot_labels\n" a "\tO O O\n"\tO\n', ('"', "a", '"')),
        ("a.tsv", 'utterance\tslot_labels\n""" a """\tO O O\n', ('"', "a", '"')),
        (
            "a.csv",
            'text\n"a, \\[b c\\] [noise]"\n',
            ("a", ",", "[", "b", "c", "]", "[", "noise", "]"),
        ),
    ],
)
def test_awkward_tokens(name, text, tokens, write):
    assert cl.load_corpus(write(name, text))[0][0].tokens == tokens


def test_a_label_column_holds_intents_or_tags(write):
    assert cl.load_corpus(write("a.csv", "text,label\nhi,go"))[1] == [Frame(["O"], "go")]
    assert cl.load_corpus(write("a.csv", "text,label\na b,O B-x"))[1] == [Frame(["O", "B-x"])]


def test_a_span_inside_a_token_splits_it(write):
    (utterance,), (frame,) = cl.load_corpus(write("a.csv", "text\nat [hour : 7]pm un[x : do]ne"))
    assert utterance.tokens == ("at", "7", "pm", "un", "do", "ne")
    assert frame.spans == [("hour", 1, 2), ("x", 4, 5)]


@pytest.mark.parametrize("span", [[6, 10, "x"], [7, 11, "x"]], ids=["composed", "as saved"])
def test_spans_in_text_with_decomposed_accents(span, write):
    path = write("a.jsonl", json.dumps({"text": "Cafe\u0301, Oslo?", "spans": [span]}))
    (utterance,), (frame,) = cl.load_corpus(path)
    assert (utterance.tokens, frame.spans) == (("Café", ",", "Oslo", "?"), [("x", 2, 3)])
    assert utterance.offsets[2] == (6, 10)


def test_rasa_roles_and_lookup_tables(write):
    path = write(
        "nlu.yaml",
        'nlu:\n- intent: go\n  examples: |\n    - [oslo]{"entity": "city", "role": "from"} '
        "[LA](city:los angeles)\n- lookup: city\n  examples: |\n    - oslo\n    - san juan\n",
    )
    assert cl.load_corpus(path)[1] == [Frame(["B-city@from", "B-city"], "go")]
    assert cl.load_gazetteers(path) == {"city": ["oslo", "san juan"]}


BAD = "a:O b:Ocity <=> x\nc:B-city d:city <=> x\nno tags <=> x\ne:O <=> x\n"


def test_bad_rows_are_listed_together(write):
    with pytest.raises(InputError, match=r"(?s)3 bad rows.*line 1: broken.*line 2.*line 3.*skip"):
        cl.load_corpus(write("bad", BAD))


def test_skipping_and_repairing_report_their_counts(write):
    with pytest.warns(CorpusWarning, match="Skipped 3 bad rows"):
        assert cl.load_corpus(write("bad", BAD), errors="skip")[0] == [cl.Utterance(["e"])]
    with pytest.warns(CorpusWarning, match="in 2 of the rows"):
        _, y = cl.load_corpus(write("bad", BAD.replace("no tags", "f:O")), errors="repair")
    assert [frame.tags for frame in y[:2]] == [("O", "O"), ("B-city", "I-city")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "", "no utterances"),
        ("a.conll", "a\tO\nb\nc\tO\n", "line 2: 1 columns"),
        ("a.conll", "a\tB-x\nb\tO\nc\tBx\n", "line 3: broken tag 'Bx'"),
        ("a.conll", "# intent = x\na\tO\n# intent = y\nb\tO\n", "line 3: a second intent"),
        ("a.conll", "a\tO\ncaf\xe9\tO\n".encode("cp1252"), "line 2: not utf-8.*encoding="),
        ("a.conll", "a\tO\n".encode("utf-16-le"), "encoding="),
        ("a.txt", "wake me\nis it cold\nplay some slow jazz\n", "no corpus format fits"),
        ("a.iob", "BOS a b EOS\tO O x\n", "line 1: 2 tokens but 1 tags"),
        ("a.csv", "wake me,alarm\n", "no header"),
        ("a.csv", "text,intent\nhi, you,greet\n", "line 2: 3 cells"),
        ("a.csv", 'text,intent\n"hi,greet\nbye,leave\n', "line 2: unexpected end"),
        ("a.csv", "text,intent\nat [time : five,x\n", "line 2: broken mark"),
        ("a.csv", "text,intent\n,x\n", "line 2: the row has no text"),
        ("a.csv", "text,Absicht\nhi,x\n", "intent=Absicht"),
        ("a.csv", "text,utterance\na,b\n", "both 'text' and 'utterance'"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"tokens": ["a"], "tags": [0]}', "label_names"),
        ("a.jsonl", '{"text": "ab", "spans": [[0, 3, "x"]]}', "from 0 to 3"),
        ("a.jsonl", '{"text": "ab", "spans": [[0, 2, "x"], [1, 2, "y"]]}', "overlap"),
        (
            "a.jsonl",
            '{"text": "to oslo", "slots": [{"start": 3, "end": 5, "name": "x", "value": "oslo"}]}',
            "end exclusive",
        ),
        ("a.jsonl", '{"text": "e\\u0301 abcd", "spans": [[4, 5, "x"]]}', "decomposed accents"),
        ("a.json", '{"a": [], "a": []}', "'a' occurs twice"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.yml", "[" * 150 + "]" * 150, "limit of 100"),
        ("a.yml", "a: &a [1]\nnlu: *a\n", "line 2: YAML aliases"),
        ("a.yml", "nlu:\n- intent: a\n  examples: |\n    - hi\n    ho\n", "line 5: wanted"),
        ("a.conll", "".join(f"a\tB-{i}\n" for i in range(5000)), "limit is 4,096"),
        ("a.conll", "a\tO\n" * 100_001, "limit is 100,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files(name, content, message, write):
    with pytest.raises(InputError, match=message) as error:
        cl.load_corpus(write(name, content))
    assert name in str(error.value)


def test_encoding_size_and_missing_files(write, monkeypatch):
    path = write("a.conll", "café\tO\n".encode("utf-16"))
    assert cl.load_corpus(path, encoding="utf-16")[0][0].tokens == ("café",)
    with pytest.raises(InputError, match="Unknown encoding"):
        cl.load_corpus(path, encoding="utf-9")
    with pytest.raises(InputError, match="No such file"):
        cl.load_corpus(path.with_name("b"))
    monkeypatch.setattr(files, "MAX_CORPUS_BYTES", 5)
    with pytest.raises(InputError, match="limit of 5 bytes"):
        cl.load_corpus(path)


def test_table_columns_work_as_X_and_y():
    table = pd.DataFrame({"tokens": TOKENS, "tags": [f.tags for f in FRAMES]}, index=[7, 3])
    table["text"] = table["tokens"].str.join(" ")
    for column in "tokens", "text":
        X, labels = check_training(table[column], table["tags"])
        assert [u.tokens for u in X] == TOKENS
        assert cl.slot_f1(table["tags"], labels.frames) == 1


@pytest.mark.parametrize(
    ("path", "lang", "split", "rows", "tokens"),
    [
        ("atis/atis.test.w-intent.iob", None, None, 893, 9164),
        ("atis/atis_ne.test.conll", None, None, 893, 9164),
        ("snips", None, "test", 700, 6354),
        ("mit_restaurant", None, "test", 1521, 14256),
        ("fb_mtod", "es", "test", 3043, 23019),
        ("massive", "zh", "dev", 2033, 20929),
        ("xsid", "zh", "test", 500, 3592),
        ("conll2000", None, "test", 2012, 47377),
    ],
)
def test_public_corpora(path, lang, split, rows, tokens, corpora):
    corpus = read_corpus(corpora / path, lang, split)
    assert (len(corpus.X), sum(map(len, corpus.X))) == (rows, tokens)
    assert cl.slot_f1(corpus.y, corpus.y, strict=True) == 1
