"""Small files as other programs write them, each with its right reading."""

import random
import shutil
import warnings
from pathlib import Path

import pytest

import crosslu as cl

INPUTS = Path(__file__).with_name("inputs")
FERRY, WIND = "a ferry to [city : Bergen]", "is it windy in [city : Porto]"
A, B = f"book: {FERRY}", f"weather: {WIND}"
TOP = [
    "GET_WEATHER: is it windy in [LOCATION : Porto]",
    "CREATE_ALARM: wake me [DATE_TIME : at six]",
]
HAVEN = ["to [city : New Haven]", "in [city : Porto]"]
RIGHT = {
    "address_in_brackets.csv": [
        r"browse: open \[http://example.com\] now",
        "alarm: wake me at [time : six]",
    ],
    "alexa.json": [A],
    "bmes.conll": ["去 [city : 哈 尔 滨]", "去 [city : 沪]"],
    "clinc.json": ["weather: is it windy in Porto"],
    "clu_project.json": [A],
    "clu_utterances.json": [A],
    "concatenated.csv": ["travel: réserve un café à [city : Zürich]", "pay: it’s 5 €"] * 2,
    "conll_intent_line.txt": ["book: ferry to [city : Bergen]", "weather: windy in [city : Porto]"],
    "conll_space_token.conll": ["播 放 [song : 晴 天]", "你 好"],
    "conll_spaced_token.conll": [HAVEN[0], "to [city : Bergen]"],
    "conll_with_header.conll": ["fly to [city : New York]", "hi"],
    "dialogflow_book_usersays_en.json": [A],
    "doccano_cats.jsonl": [A, B],
    "doccano_label_list.jsonl": ["greet: hello there", "thank: thanks", "leave: see you later"],
    "doccano_numbered_labels.jsonl": [FERRY],
    "fasttext.txt": ["travel: fly to oslo", "alarm: wake me up", "greet: hello there you"],
    "header_hwu.csv": ["book: a ferry to [city : bergen]"],
    "header_question.csv": ["[city : 부산] 가는 배", "[city : 제주] 날씨"],
    "header_question.tsv": ["travel: fly to oslo", "alarm: wake me up"],
    "intent_first.tsv": [
        "book: a ferry to Bergen",
        "weather: is it windy in Porto",
        "alarm: wake me at six",
    ],
    "labelstudio_full.json": [FERRY],
    "labelstudio_label_as_intent.csv": [FERRY, WIND],
    "labelstudio_label_dropped.csv": [A, B],
    "labelstudio_min.json": [A],
    "luis_app.json": [A],
    "merged_cells.csv": [
        *(
            f"travel: {a} to [city : {b}]"
            for a, b in [("fly", "oslo"), ("go", "lima"), ("trip", "rome")]
        ),
        *["alarm: wake me", "alarm: set an alarm"],
    ],
    "mtop.txt": TOP,
    "nlupp.json": [A, "greet: hello"],
    "numpy_lists.csv": ["travel: fly to [city : oslo]", "alarm: wake me at [time : seven]"],
    "offsets_in_tokens.jsonl": ["book: a ferry to [city : New Haven]"],
    "offsets_inclusive.json": [f"{A} today", B],
    "offsets_utf16.jsonl": ["🙂🙂 book a table in [city : Porto] for tonight please"],
    "pandas_lists.csv": ["book: to [city : Bergen]", "weather: in [city : New Haven]"],
    "rasa_folder": [A, B],
    "rasa_old.json": [A],
    "rasa_old.md": [A, B],
    "slots_by_value.json": ["book: [date : 明天]去[city : 青岛]的船票"],
    "slurp.jsonl": ["book: to [city : bergen]"],
    "slurp_annotation_only.jsonl": ["book: a ferry to [city : bergen]"],
    "snips.yaml": ["book: a ferry to [goal : Bergen]", "agree: yes"],
    "spacy_pairs.json": [FERRY],
    "span_name_is_value.jsonl": [FERRY, WIND],
    "span_pair.json": ["[city : 神戸]行きの船"],
    "tag_column.csv": ["travel: fly to [city : oslo]"],
    "tags_bare_bio.conll": ["to [slot : New Haven]", "in [slot : Porto]"],
    "tags_integer.csv": ["to [city : Bergen]", "in [city : New Haven]"],
    "tags_integer.jsonl": ["to [city : Bergen]"],
    "tags_io.conll": HAVEN,
    "tags_suffix.conll": HAVEN,
    "token_rows.csv": HAVEN,
    "top_parse.jsonl": TOP[:1],
    "topv2.tsv": TOP,
    "universal.conllu": ["I don't fly."],
}
NAMES = {
    "doccano_numbered_labels.jsonl": {3: "city"},
    "tags_integer.csv": ["O", "B-city", "I-city"],
    "tags_integer.jsonl": "O,B-city",
}


@pytest.mark.parametrize("name", RIGHT)
def test_the_right_reading(name, shown):
    split = "test" if name == "clinc.json" else None
    corpus = cl.load_corpus(INPUTS / name, split=split, label_names=NAMES.get(name))
    assert shown(*corpus) == RIGHT[name]


@pytest.mark.parametrize("name", NAMES)
def test_numbered_labels_need_names(name):
    with pytest.raises(cl.InputError, match="is a number.*label_names="):
        cl.load_corpus(INPUTS / name)


def test_conllu_gives_its_words_and_any_column_as_tags():
    (utterance,), (frame,) = cl.load_corpus(INPUTS / "universal.conllu")
    assert utterance.tokens == ("I", "do", "n't", "fly", ".")
    assert frame.tags == ("PRON", "AUX", "PART", "VERB", "PUNCT")
    (frame,) = cl.load_corpus(INPUTS / "universal.conllu", fields={"tags": "DEPREL"})[1]
    assert frame.tags == ("nsubj", "aux", "advmod", "root", "punct")


def test_a_folder_gives_its_lookup_tables():
    for path in "rasa_folder", "rasa_folder/lookups.yml":
        assert cl.load_gazetteers(INPUTS / path) == {"city": ["Graz", "Lyon"]}
    with pytest.raises(cl.InputError, match="only lists"):
        cl.load_corpus(INPUTS / "rasa_folder/lookups.yml")


@pytest.mark.parametrize("name", sorted(RIGHT.keys() - {"rasa_folder"}))
def test_a_damaged_file_gives_a_corpus_or_our_error(name, tmp_path):
    rng, path = random.Random(0), Path(shutil.copy(INPUTS / name, tmp_path))
    whole, refused = path.read_text("utf-8"), []
    noise = [*"\n\t \"#:;,[]{}()-'0", "", "\n\n", "null", "[]", "{}", '"a"']
    for _ in range(15):
        start = rng.randrange(len(whole))
        path.write_text(
            whole[:start] + rng.choice(noise) + whole[start + rng.choice([0, 1, 9]) :], "utf-8"
        )
        try:
            with warnings.catch_warnings(action="ignore", category=cl.CorpusWarning):
                X, y = cl.load_corpus(path, label_names=NAMES.get(name))
        except cl.InputError as error:
            refused.append(str(error))
        else:
            assert [len(u) for u in X] == [len(frame.tags) for frame in y]
    assert all(name in message for message in refused)
