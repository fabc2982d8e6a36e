"""What a file leaves in doubt is an error, and the option that it names settles it."""

import random
import re

import pandas as pd
import pytest

import crosslu as cl
from crosslu import InputError
from crosslu.corpora.reader import read_corpus

OSLO, WAKE = "go: fly to [city : oslo]", "alarm: wake me up"
PLAIN = ["go: fly to oslo", WAKE]
NESTED = "[IN:GO to [SL:GOAL [IN:FIND [SL:WHO my ] home ] ] ]"


def spans(text, *places, **more):
    return {"text": text, "spans": [[*place, "x"] for place in places], **more}


CLEAR = {
    "labels in an object": (
        "a.jsonl",
        [{"text": "fly to oslo", "output": {"intent": "go", "slots": {"city": "oslo"}}}],
        [OSLO],
    ),
    "quoted tokens": (
        "a.jsonl",
        [
            {
                "text": "to New York?",
                "spans": [{"start": 1, "stop": 2, "text": "New York", "label": "x"}],
            },
            {"text": "at Rome", "spans": [{"start": 1, "stop": 1, "text": "Rome", "label": "x"}]},
        ],
        ["to [x : New York]?", "at [x : Rome]"],
    ),
    "dashes in CoNLL": ("a.iob2", "1\tto\tO\t-\n2\tx\tB-c\t-\n", ["to [c : x]"]),
    "a comment with a tab": ("a.conll", "# id 1\tdomain=en\nto _ _ O\nx _ _ B-c\n", ["to [c : x]"]),
    "spans in one cell": (
        "a.tsv",
        'go\t7:11:city\tfly to oslo\ten_XX\t{"a": [1]}\nalarm\t\twake me up\ten_XX\t{"a": []}',
        [OSLO, WAKE],
    ),
    "intents like tags": (
        "a.tsv",
        "fly to oslo\ti_go\nwake me up\ti_wake",
        ["i_go: fly to oslo", "i_wake: wake me up"],
    ),
    "a blank cell of slots": ("a.csv", "text,slots\nto oslo,O B-c\nhi,", ["to [c : oslo]", "hi"]),
    "no-break spaces": ("a.csv", "text,tags\nto oslo,O\xa0B-c", ["to [c : oslo]"]),
    "a name that is in the text": (
        "a.jsonl",
        [
            {
                "text": "city of Oslo",
                "spans": [{"name": "city", "type": "LOC", "start": 8, "end": 12}],
            }
        ],
        ["city of [city : Oslo]"],
    ),
    "brackets in an export": (
        "a.jsonl",
        [{"id": 1, "text": "[a : b]", "label": ["x"]}],
        [r"x: \[a : b\]"],
    ),
    "unknown text column": ("a.csv", "Frage,intent\nfly to oslo,go\nwake me up,alarm", PLAIN),
    "unknown tag column": ("a.csv", "text,intent,gold\nfly to oslo,go,O O B-city", [OSLO]),
    "unknown marked column": (
        "a.jsonl",
        [{"text": "fly to oslo", "intent": "go", "x": "fly to [oslo](city)"}],
        [OSLO],
    ),
    "tag as intent": ("a.csv", "pattern,tag\nfly to oslo,go\nwake me up,alarm", PLAIN),
    "named numbers": (
        "a.csv",
        "text,label,label_text\nfly to oslo,0,go\nwake me up,1,alarm",
        PLAIN,
    ),
    "remarks": (
        "a.csv",
        "id,text,annotator,notes\n1,to [a : b],x,ok\n2,hi,y,no",
        ["to [a : b]", "hi"],
    ),
    "no header": ("a.csv", "fly to oslo,go\nwake me up,alarm", PLAIN),
    "no header, semicolons": ("a.txt", "fly to oslo;go\nwake me up;alarm", PLAIN),
    "no header, tags": (
        "a.tsv",
        "1\tfly to oslo\tO O B-city\tgo\n2\thi you\tO O\thi\n3\ta b\tO O\thi",
        [OSLO, "hi: hi you", "hi: a b"],
    ),
    "no header, an intent like one": (
        "a.tsv",
        "fly to oslo\tgo\nwhat is it\tquery",
        [PLAIN[0], "query: what is it"],
    ),
    "no header, unspaced": (
        "a.txt",
        "明天天气好吗\tw\n今天会下雨吗\tw\n\n叫我早点起床\ta",
        ["w: 明天天气好吗", "w: 今天会下雨吗", "a: 叫我早点起床"],
    ),
    "no header, tokens": ("a.tsv", "1\tto\tO\n1\toslo\tB-c\n2\thi\tO", ["to [c : oslo]", "hi"]),
    "TOP": ("a.tsv", "To Oslo?\tTo Oslo ?\t[IN:GO To [SL:C Oslo ] ? ]", ["GO: To [C : Oslo]?"]),
    "decoupled TOP": (
        "a.csv",
        "text,tree\nfly to Oslo,[IN:GO [SL:C oslo ] ]",
        ["GO: fly to [C : Oslo]"],
    ),
    "sentence numbers once": (
        "a.csv",
        "Sentence #,Word,POS,Tag\nSentence: 1,to,TO,O\n,Oslo,NNP,B-geo\nSentence: 2,NA,UH,O",
        ["to [geo : Oslo]", "NA"],
    ),
    "tokens and blank rows": (
        "a.csv",
        "word,tag,intent\nto,O,go\noslo,B-c,\n,,\nhi,O,hi",
        ["go: to [c : oslo]", "hi: hi"],
    ),
    "token numbers": (
        "a.tsv",
        "id\ttoken\ttag\n1\tto\tO\n2\toslo\tB-c\n1\thi\tO",
        ["to [c : oslo]", "hi"],
    ),
    "tags with commas": ("a.csv", 'text,tags\nto oslo,"O, B-c"', ["to [c : oslo]"]),
    "tuples": ("a.csv", "text,entities\nto oslo,\"[(3, 7, 'c')]\"\nhi,[]", ["to [c : oslo]", "hi"]),
    "numpy scalars": (
        "a.csv",
        'words,tags\n"[np.str_(\'a\'), np.str_(""it\'s"")]","[\'O\'\n \'B-c\']"',
        ["a [c : it's]"],
    ),
    "listed intents": ("a.csv", "text,labels\nfly to oslo,\"['a', 'b']\"", ["a#b: fly to oslo"]),
    "IO in a cell": ("a.csv", "text,label\nto new york,O city city", ["to [city : new york]"]),
    "IO with another outside": (
        "a.conll",
        "to Other\nthe Other\nsea goal\n",
        ["to the [goal : sea]"],
    ),
    "a tag for each character": (
        "a.jsonl",
        [{"text": "去青岛", "tags": ["O", "B-c", "I-c"]}],
        ["去[c : 青岛]"],
    ),
    "intent above": ("a.txt", "go\nto O\nx B-c\n\nhi\nhi O", ["go: to [c : x]", "hi: hi"]),
    "label comment": ("a.conll", "# label = go\nto O\nx B-c", ["go: to [c : x]"]),
    "a few blank intents": (
        "a.csv",
        "text,intent\na,x\nb,x\nc,\nd,x",
        ["x: a", "x: b", "c", "x: d"],
    ),
    "bytes": (
        "a.jsonl",
        [spans("éé à Oslo là", (8, 12)), spans("è à Rome ou", (6, 10))],
        ["éé à [x : Oslo] là", "è à [x : Rome] ou"],
    ),
    "from 1": (
        "a.jsonl",
        [spans("to Oslo", (4, 7)), spans("Rome it is", (1, 4))],
        ["to [x : Oslo]", "[x : Rome] it is"],
    ),
    "tokens alone": (
        "a.jsonl",
        [
            {"tokens": ["to", "Oslo"], "spans": [[1, 2, "x"]]},
            {"tokens": ["at", "New", "York"], "spans": [[1, 3, "x"]]},
        ],
        ["to [x : Oslo]", "at [x : New York]"],
    ),
    "particles": (
        "a.jsonl",
        [spans("부산에 가요", (0, 2)), spans("제주로 가요", (0, 2))],
        ["[x : 부산]에 가요", "[x : 제주]로 가요"],
    ),
    "suffixes": (
        "a.jsonl",
        [spans("eve git", (0, 2)), spans("okul nerede", (0, 4))],
        ["[x : ev]e git", "[x : okul] nerede"],
    ),
    "emoji, unspaced": (
        "a.jsonl",
        [spans("去青岛吧", (1, 3)), spans("🙂去青岛吧", (3, 5))],
        ["去[x : 青岛]吧", "🙂去[x : 青岛]吧"],
    ),
    "values with ranges": (
        "a.jsonl",
        [{"text": "去青岛吧", "label": {"c": {"青岛": [[1, 2]]}}}],
        ["去[c : 青岛]吧"],
    ),
    "values alone": (
        "a.jsonl",
        [{"text": "a car to Carlow", "entities": [{"entity": "v", "value": "car"}]}],
        ["a [v : car] to Carlow"],
    ),
    "turned down": (
        "a.jsonl",
        [spans("a b", (0, 1), answer="accept"), spans("c", answer="reject")],
        ["[x : a] b"],
    ),
    "by intent": ("a.json", {"go": ["fly to oslo"], "alarm": ["wake me up"]}, PLAIN),
    "patterns": (
        "a.json",
        {"intents": [{"tag": "go", "patterns": ["fly to oslo"], "responses": ["ok"]}]},
        PLAIN[:1],
    ),
    "under a key": (
        "a.json",
        {"name": "x", "sentences": [{"text": "wake me up", "intent": "alarm"}]},
        [WAKE],
    ),
    "by identifier": ("a.json", {"0": {"query": "wake me up", "label": "alarm"}}, [WAKE]),
    "a late key": (
        "a.jsonl",
        [{"text": "a"}] * 998 + [{"text": "b"}, {"text": "c", "x": [[0, 1, "y"]]}],
        ["a"] * 998 + ["b", "[y : c]"],
    ),
}
DOUBTFUL = {
    "other marks": (
        "a.csv",
        "text,intent\n<city>Oslo</city>,go",
        "fields",
        "slots=",
        ["go: <city>Oslo</city>"],
    ),
    "a span in each row": (
        "a.csv",
        "text,start,end,label\nto Oslo,3,7,go",
        "fields",
        "slots=",
        ["go: to Oslo"],
    ),
    "few tokens": (
        "a.jsonl",
        [spans("eve git", (0, 2)), spans("suyu aç", (0, 2))],
        "offsets",
        "characters",
        ["[x : ev]e git", "[x : su]yu aç"],
    ),
    "a long target": (
        "a.jsonl",
        [{"input": "hi", "target": "Greet ( name « a b » )"}],
        "fields",
        "intent=",
        ["hi"],
    ),
    "unknown header": (
        "a.tsv",
        "Die Frage\tAbsicht\nfly to oslo\tgo\nwake me up\talarm",
        "fields",
        "text=Die Frage,intent=Absicht",
        PLAIN,
    ),
    "two label columns": (
        "a.tsv",
        "fly to oslo\tgo\ta\nwake me up\talarm\tb",
        "fields",
        "text=1,intent=2",
        PLAIN,
    ),
    "two texts": (
        "a.csv",
        "src,tgt,intent\nwake me up,weck mich,alarm",
        "fields",
        "text=src",
        [WAKE],
    ),
    "intent unread": (
        "a.csv",
        "text,topic\nfly to [city : oslo],go\nwake me up,alarm",
        "fields",
        "intent=topic",
        [OSLO, WAKE],
    ),
    "no intent after all": ("a.jsonl", [{"text": "hi", "topic": "x"}], "fields", "intent=", ["hi"]),
    "predicted tags": (
        "a.csv",
        "text,intent,predicted\nfly to oslo,go,O O B-city",
        "fields",
        "tags=predicted",
        [OSLO],
    ),
    "a column for each slot": (
        "a.csv",
        "text,intent,city\nfly to oslo,go,oslo\nto rome,go,rome",
        "fields",
        "slots=city",
        [OSLO, "go: to [city : rome]"],
    ),
    "intent column in CoNLL": (
        "a.conll",
        "to O go\nx B-c go\n\nhi O hi\nu O hi",
        "fields",
        "intent=3",
        ["go: to [c : x]", "hi: hi u"],
    ),
    "merged or not": (
        "a.csv",
        "text,intent\na,x\nb,\nc,y",
        "blank_intents",
        "above",
        ["x: a", "x: b", "y: c"],
    ),
    "one short span": (
        "a.jsonl",
        [spans("two cats here", (4, 7))],
        "offsets",
        "characters",
        ["two [x : cat]s here"],
    ),
    "shifted": (
        "a.jsonl",
        [spans("in Porto today ok", (5, 11)), spans("a b", (0, 1))],
        "offsets",
        "characters",
        ["in Po[x : rto to]day ok", "[x : a] b"],
    ),
    "all start inside": (
        "a.jsonl",
        [spans("Nordwetter", (4, 10)), spans("Südwetter", (3, 9))],
        "offsets",
        "characters",
        ["Nord[x : wetter]", "Süd[x : wetter]"],
    ),
    "token ends": (
        "a.jsonl",
        [{"tokens": ["fly", "to", "New", "York"], "spans": [[2, 3, "x"]]}],
        "offsets",
        "tokens-inclusive",
        ["fly to [x : New York]"],
    ),
    "doccano's emoji": (
        "a.jsonl",
        [{"id": 1, "text": "🙂去青岛吧", "label": [[3, 5, "x"]]}],
        "offsets",
        "utf16",
        ["🙂去[x : 青岛]吧"],
    ),
    "outer": ("a.csv", f"text\n{NESTED}", "nested", "outer", ["GO: to [GOAL : my home]"]),
    "overlap": ("a.jsonl", [spans("a b c", (0, 3), (2, 3))], "nested", "outer", ["[x : a b] c"]),
    "one sentence of labels": ("a.txt", "rain\tn\nfalls\tv", "format", "conll", ["rain falls"]),
}


@pytest.mark.parametrize("case", CLEAR)
def test_what_is_clear_is_read(case, write, shown):
    name, content, right = CLEAR[case]
    assert shown(*cl.load_corpus(write(name, content))) == right


@pytest.mark.parametrize("case", DOUBTFUL)
def test_the_error_names_the_option_that_settles_it(case, write, shown):
    name, content, option, value, right = DOUBTFUL[case]
    with pytest.raises(InputError, match=re.escape(f"{option}={value!r}")):
        cl.load_corpus(write(name, content))
    assert shown(*cl.load_corpus(write(name, content), **{option: value})) == right


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "wake me\nplay jazz\n\nhi there\n", "no corpus format fits"),
        ("a.csv", 'text,tags\n"hi, you",UH PUNCT PRP', "2 tokens but 3 tags"),
        ("a.csv", "word,tag\nto,O\nnew,B-c\nyork,I-c", "where a sentence ends"),
        ("a.jsonl", [{"word": "a", "tag": tag} for tag in ["O", "B-c", "I-c"] * 2], "one token"),
        ("a.csv", "a b,go\nc d,go\ntext,intent\nz z,go", "rows above the header"),
        ("a.csv", "text,intent\na,b\nintent,text\nb,a", "another order"),
        ("a.csv", "tokens,tags\n['a' ... 'b'],['O' ... 'O']", "wanted a list"),
        ("a.iob", "BOS a b EOS\tO ['O', 'O'] x", "piece of a list"),
        ("a.jsonl", [{"text": "a b a", "slots": {"x": "a"}}], "in the text 2 times"),
        (
            "a.jsonl",
            [{"text": "to Oslo", "spans": [{"start": 3, "end": 7, "text": "Rome", "label": "x"}]}],
            "not 'Rome'",
        ),
        ("a.csv", "text\n[IN:GO to [SL:C x ]", "do not pair up"),
        ("a.csv", "annotation_id,text,label\n1,a,x\n,b,", "not been labelled"),
        ("a.spacy", b"x\x9c\0", "to_json"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refusals(name, content, message, write):
    with pytest.raises(InputError, match=message):
        cl.load_corpus(write(name, content))


def test_the_other_choices(write, shown):
    path = write("a.csv", f"text\n{NESTED}")
    assert shown(*cl.load_corpus(path, nested="inner")) == ["GO: to [WHO : my] home"]
    path = write("a.conll", "a O\nb x\n")
    assert cl.load_corpus(path, scheme="plain")[1][0].tags == ("O", "x")
    assert cl.load_corpus(write("a.conll", "a y\nb x\n"), scheme="io")[1][0].tags == ("B-y", "B-x")
    path = write("a.csv", "text,label\nhi,1\nbye,0")
    assert shown(*cl.load_corpus(path, label_names=["bye", "hi"])) == ["hi: hi", "bye: bye"]
    for option in {"fields": {"txt": 1}}, {"fields": "text"}, {"nested": True}:
        with pytest.raises(InputError, match="must be"):
            cl.load_corpus(path, **option)


@pytest.mark.parametrize("unit", ["characters", "utf16", "bytes", "tokens"])
@pytest.mark.parametrize("last", [0, 1], ids=["exclusive", "inclusive"])
def test_any_counting_is_found(unit, last, write):
    rng, records, values = random.Random(0), [], []
    size = {
        "characters": len,
        "utf16": lambda text: len(text.encode("utf-16-le")) // 2,
        "bytes": lambda text: len(text.encode()),
        "tokens": lambda text: len(text.split()),
    }[unit]
    for _ in range(40):
        words = rng.choices(["to", "the", "café", "Zürich", "🙂", "tomorrow", "Москва"], k=7)
        start = rng.randrange(1, 7)
        before, value = (
            " ".join(words[:start]) + " ",
            " ".join(words[start : start + rng.randint(1, 2)]),
        )
        records.append(spans(" ".join(words), (size(before), size(before + value) - last)))
        values.append(value)
    X, y = cl.load_corpus(write("a.jsonl", records))
    assert [u.value(*f.spans[0][1:]) for u, f in zip(X, y, strict=True)] == values


@pytest.mark.parametrize(
    "how", ["csv", "xlsx", "parquet", "records", "columns", "split", "index", "table"]
)
def test_whatever_pandas_writes(how, tmp_path, shown):
    table = pd.DataFrame(
        {
            "tokens": [["fly", "to", "oslo"], ["wake", "me", "up"]],
            "tags": [["O", "O", "B-city"], ["O"] * 3],
            "intent": ["go", "alarm"],
        }
    )
    writers = {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    path = tmp_path / f"a.{how if how in writers else 'json'}"
    writers.get(how, lambda path: table.to_json(path, orient=how))(path)
    corpus = read_corpus(path)
    assert shown(corpus.X, corpus.y) == [OSLO, WAKE]


@pytest.mark.parametrize(
    ("text", "message", "options", "n_rows"),
    [
        (
            "intent,text,text 2\ngo,fly to oslo,get me to lima\nalarm,wake me up,\n",
            "'text 2' holds further utterances",
            {"fields": "text=text"},
            2,
        ),
        (
            'intent,text\ngo,"fly to oslo\nget me to lima"\nalarm,"wake me up\nset an alarm"\n',
            "line 2: each intent has one row",
            {"fields": "text=text"},
            2,
        ),
        ("text,intent\nfly to oslo,go\nwake me up,#N/A\n", "line 3.*lost", {"errors": "skip"}, 1),
        ("text,intent\nfly to oslo,go\nwake me up,nan\n", "line 3.*lost", {"errors": "skip"}, 1),
        ("text,intent\nfly to oslo,go\n#NAME?,go\n", "line 3.*lost", {"errors": "skip"}, 1),
    ],
)
@pytest.mark.filterwarnings("ignore::crosslu.CorpusWarning")
def test_a_row_that_is_not_one_labelled_utterance(text, message, options, n_rows, write):
    with pytest.raises(InputError, match=message):
        cl.load_corpus(path := write("a.csv", text))
    assert len(cl.load_corpus(path, **options)[0]) == n_rows
