"""Exports of platforms and labelling tools, written from their documentation."""

import json
import random
import shutil
from copy import deepcopy

import openpyxl
import pyarrow.parquet
import pytest

import crosslu as cl
from crosslu import InputError
from crosslu.corpora.reader import read_corpus

A = "book: 🙂 to [goal : Bergen]"
PORTS = {"Bergen": ["BGO"]}
LUIS = {
    "luis_schema_version": "7.0.0",
    "culture": "en-us",
    "intents": [{"name": "book", "features": []}],
    "closedLists": [{"name": "goal", "subLists": [{"canonicalForm": "Bergen", "list": ["BGO"]}]}],
    "phraselists": [{"name": "boats", "mode": True, "words": "ferry, ship", "activated": True}],
    "regex_entities": [{"name": "code", "regexPattern": "[A-Z]{3}", "roles": []}],
    "patterns": [{"pattern": "to {goal}", "intent": "book"}],
    "utterances": [
        {
            "text": "🙂 to Bergen",
            "intent": "book",
            "entities": [{"entity": "goal", "startPos": 6, "endPos": 11, "children": []}],
        }
    ],
}
CLU = {
    "projectFileVersion": "2022-10-01-preview",
    "stringIndexType": "Utf16CodeUnit",
    "metadata": {"projectKind": "Conversation", "language": "en-us"},
    "assets": {
        "intents": [{"category": "book"}],
        "entities": [
            {
                "category": "goal",
                "list": {
                    "sublists": [
                        {
                            "listKey": "Bergen",
                            "synonyms": [
                                {"language": "en-us", "values": ["BGO"]},
                                {"language": "is", "values": ["Björgvin"]},
                            ],
                        }
                    ]
                },
            },
            {
                "category": "code",
                "regex": {
                    "expressions": [
                        {"regexKey": "a", "language": "en-us", "regexPattern": "[A-Z]{3}"}
                    ]
                },
            },
        ],
        "utterances": [
            {
                "text": "🙂 to Bergen",
                "intent": "book",
                "dataset": "Train",
                "entities": [{"category": "goal", "offset": 6, "length": 6}],
            }
        ],
    },
}
RASA_JSON = {
    "rasa_nlu_data": {
        "common_examples": [
            {
                "text": "🙂 to Bergen",
                "intent": "book",
                "entities": [{"start": 5, "end": 11, "value": "Bergen", "entity": "goal"}],
            }
        ],
        "entity_synonyms": [{"value": "Bergen", "synonyms": ["BGO"]}],
        "lookup_tables": [{"name": "goal", "elements": ["Bergen", "BGO"]}],
        "regex_features": [{"name": "code", "pattern": "[A-Z]{3}"}],
    }
}
ALEXA = {
    "interactionModel": {
        "languageModel": {
            "invocationName": "ferries",
            "intents": [
                {"name": "AMAZON.StopIntent", "samples": []},
                {
                    "name": "book",
                    "slots": [{"name": "goal", "type": "PORT", "samples": ["{goal}"]}],
                    "samples": ["🙂 to {goal}"],
                },
            ],
            "types": [
                {
                    "name": "PORT",
                    "values": [{"id": "1", "name": {"value": "Bergen", "synonyms": ["BGO"]}}],
                }
            ],
        }
    }
}
TASK = {
    "id": 1,
    "data": {"utterance": "🙂 to Bergen", "intent": "old"},
    "predictions": [],
    "annotations": [
        {"was_cancelled": True, "result": []},
        {
            "result": [
                {
                    "from_name": "ner",
                    "to_name": "t",
                    "type": "labels",
                    "value": {"start": 6, "end": 12, "text": "Bergen", "labels": ["goal"]},
                },
                {
                    "from_name": "topic",
                    "to_name": "t",
                    "type": "choices",
                    "value": {"choices": ["book"]},
                },
                {
                    "from_name": "note",
                    "to_name": "t",
                    "type": "textarea",
                    "value": {"text": ["fine"]},
                },
            ]
        },
    ],
}
DOC = {
    "text": "🙂 to Bergen",
    "ents": [{"start": 5, "end": 11, "label": "goal"}],
    "cats": {"book": 1.0, "greet": 0.0},
    "sents": [{"start": 0, "end": 11}],
    "spans": {},
    "tokens": [
        {"id": n, "start": a, "end": b} for n, (a, b) in enumerate([(0, 1), (2, 4), (5, 11)])
    ],
}
PARAGRAPH = {
    "raw": "🙂 to Bergen",
    "cats": [{"label": "book", "value": 1}],
    "sentences": [
        {
            "tokens": [
                {"orth": a, "ner": b} for a, b in [("🙂", "O"), ("to", "O"), ("Bergen", "U-goal")]
            ]
        }
    ],
}
SLURP = {
    "slurp_id": 1,
    "sentence": "🙂 to Bergen",
    "sentence_annotation": "🙂 two [goal : Bergen]",
    "intent": "book",
    "tokens": [{"surface": word, "id": n} for n, word in enumerate(["🙂", "to", "Bergen"])],
    "entities": [{"span": [2], "type": "goal"}],
}
PHRASES = [
    {
        "data": [
            {"text": "🙂 "},
            {"text": "to", "meta": "@sys.ignore"},
            {"text": " "},
            {"text": "Bergen", "alias": "goal", "meta": "@PORT", "userDefined": True},
        ],
        "isTemplate": False,
    }
]
ENTRIES = [{"value": "Bergen", "synonyms": ["Bergen", "BGO"]}]
CODES = [{"value": "[A-Z]{3}", "synonyms": ["[A-Z]{3}"]}]
EXPORTS = {
    "luis": {"a.json": LUIS},
    "clu": {"a.json": CLU},
    "rasa json": {"a.json": RASA_JSON},
    "alexa": {"a.json": ALEXA},
    "rasa folder": {
        "config.yml": "language: en",
        "tests/nlu.yml": "nlu:\n- intent: held\n  examples: |\n    - out",
        "data/nlu.yml": "nlu:\n- intent: book\n  examples: |\n    - 🙂 to [Bergen](goal)",
        "data/stories.yml": "stories:\n- story: a\n  steps: &steps\n  - intent: book",
        "data/more/lists.yaml": "nlu:\n- synonym: Bergen\n  examples: |\n    - BGO\n"
        "- regex: code\n  examples: |\n    - [A-Z]{3}\n"
        "- lookup: goal\n  examples: |\n    - Bergen\n    - BGO\n",
    },
    "rasa markdown": {
        "data/nlu.md": "<!-- a\nb -->\n## intent:book\n* 🙂 to [Bergen](goal) <!-- c -->\n\n"
        "## synonym:Bergen\n+ BGO\n## regex:code\n- [A-Z]{3}\n## lookup:goal\n  data/ports.txt\n",
        "data/ports.txt": "Bergen\nBGO\n",
        "data/stories.md": "## a story\n* book\n  - utter_ok\n",
    },
    "snips folder": {
        "book.yaml": "type: intent\nname: book\nslots:\n- {name: goal, entity: PORT}\n"
        "utterances:\n- 🙂 to [goal]",
        "port.yaml": "# Ports\n---\ntype: entity\nname: PORT\nvalues:\n- [Bergen, BGO]",
    },
    "dialogflow es": {
        "agent.json": {"language": "en"},
        "intents/bo_ok.json": {"name": "book", "responses": []},
        "intents/bo_ok_usersays_en.json": PHRASES,
        "intents/bo_ok_usersays_de.json": [{"data": [{"text": "nach Bergen"}]}],
        "intents/Default Fallback Intent.json": {"name": "Default Fallback Intent"},
        "entities/PORT.json": {"name": "PORT", "isRegexp": False},
        "entities/PORT_entries_en.json": ENTRIES,
        "entities/code.json": {"name": "code", "isRegexp": True},
        "entities/code_entries_en.json": CODES,
    },
    "dialogflow, oldest": {
        "agent.json": {"language": "en"},
        "intents/a.json": {
            "name": "book",
            "userSays": [{"data": [{"text": "🙂 to @PORT:goal"}], "isTemplate": True}],
        },
        "entities/PORT.json": {"name": "PORT", "entries": ENTRIES},
    },
    "dialogflow cx": {
        "agent.json": {"defaultLanguageCode": "en"},
        "intents/b/b.json": {
            "name": "0f1",
            "displayName": "book",
            "parameters": [{"id": "goal", "entityType": "@PORT"}],
        },
        "intents/b/trainingPhrases/en.json": {
            "trainingPhrases": [
                {
                    "parts": [{"text": "🙂 to "}, {"text": "Bergen", "parameterId": "goal"}],
                    "repeatCount": 1,
                }
            ]
        },
        "entityTypes/PORT/PORT.json": {"displayName": "PORT", "kind": "KIND_MAP"},
        "entityTypes/PORT/entities/en.json": {"entities": ENTRIES},
        "entityTypes/code/code.json": {"displayName": "code", "kind": "KIND_REGEXP"},
        "entityTypes/code/entities/en.json": {"entities": CODES},
    },
}
TOOLS = {
    "labelstudio": ("a.json", [TASK]),
    "spacy": ("a.json", [DOC]),
    "spacy 2": ("a.json", [{"id": 0, "paragraphs": [PARAGRAPH]}]),
    "spacy pairs": (
        "a.jsonl",
        [[DOC["text"], {"entities": [[5, 11, "goal"]], "cats": {"book": True}}]],
    ),
    "slurp": ("a.jsonl", [SLURP]),
    "doccano": (
        "a.jsonl",
        [
            {
                "id": 1,
                "data": DOC["text"],
                "cats": ["book"],
                "relations": [],
                "Comments": [],
                "entities": [{"id": 4, "label": "goal", "start_offset": 6, "end_offset": 12}],
            }
        ],
    ),
}


@pytest.mark.parametrize("is_zipped", [False, True], ids=["plain", "zipped"])
@pytest.mark.parametrize("name", EXPORTS)
def test_a_platform_gives_its_rows_and_lists(name, is_zipped, write, tmp_path, shown):
    for file, content in EXPORTS[name].items():
        write(f"bot/{file}", content)
    path = tmp_path / "bot"
    corpus = read_corpus(shutil.make_archive(path, "zip", path) if is_zipped else path, "en")
    assert (corpus.format, shown(corpus.X, corpus.y)) == (name.split()[0].strip(","), [A])
    assert (corpus.X[0].lang, corpus.synonyms) == ("en", {"goal": PORTS})
    assert ["Bergen", "BGO"] in corpus.gazetteers.values()
    has_patterns = "[A-Z]{3}" in str(EXPORTS[name])
    assert corpus.patterns == ({"code": ["[A-Z]{3}"]} if has_patterns else {})


@pytest.mark.parametrize("name", TOOLS)
def test_a_tool_gives_its_rows(name, write, shown):
    corpus = read_corpus(write(*TOOLS[name]))
    assert (corpus.format, shown(corpus.X, corpus.y)) == (name.split()[0], [A])


def test_any_value_in_an_export_gives_a_corpus_or_our_error(write, tmp_path):
    rng, outcomes = random.Random(0), set()

    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], (dict, list)):
                yield from places(value[key])

    exports = [*EXPORTS.values(), *(dict([files]) for files in TOOLS.values())]
    for number, export in enumerate(exports):
        for _ in range(30 * any(not isinstance(content, str) for content in export.values())):
            files = deepcopy(export)
            parent, key = rng.choice(list(places(list(files.values()))))
            parent[key] = rng.choice([None, 3, -1, 2.5, "", "a", [], [1], [[]], {}, {"a": 1}, True])
            for file, content in files.items():
                write(f"{number}/{file}", content)
            try:
                outcomes.add(bool(read_corpus(tmp_path / str(number)).X))
            except InputError as error:
                outcomes.add("named" if str(tmp_path) in str(error) else str(error))
    assert outcomes == {True, "named"}


def test_a_value_that_is_not_the_text_is_a_synonym(write, shown):
    entity = {"start": 4, "end": 10, "value": "pizza", "entity": "food"}
    example = {"text": "two pizzas", "intent": "order", "entities": [entity]}
    corpus = read_corpus(write("a.json", {"rasa_nlu_data": {"common_examples": [example]}}))
    assert shown(corpus.X, corpus.y) == ["order: two [food : pizzas]"]
    assert corpus.synonyms == {"food": {"pizza": ["pizzas"]}}


def test_children_in_luis_are_nested_slots(write, shown):
    app = deepcopy(LUIS)
    app["utterances"][0]["entities"] = [
        {
            "entity": "trip",
            "startPos": 3,
            "endPos": 11,
            "children": [{"entity": "port", "role": "to", "startPos": 6, "endPos": 11}],
        }
    ]
    with pytest.raises(InputError, match="nested='outer'"):
        cl.load_corpus(path := write("a.json", app))
    assert shown(*cl.load_corpus(path, nested="inner")) == ["book: 🙂 to [port@to : Bergen]"]


def test_the_test_rows_of_clu_are_a_split(write):
    project = deepcopy(CLU)
    project["assets"]["utterances"] += [
        {"text": "a", "intent": "b", "dataset": "Test"},
        {"text": "c"},
    ]
    assert len(cl.load_corpus(write("a.json", project), split="train")[0]) == 2


def test_built_in_types_need_values(write, shown):
    slots = [{"name": "day", "type": "AMAZON.DATE"}, {"name": "n", "type": "AMAZON.NUMBER"}]
    intent = {"name": "a", "slots": slots, "samples": ["{n} {day}", "{day}", "{now|day}"]}
    with pytest.raises(InputError, match="fill='AMAZON.DATE="):
        cl.load_corpus(path := write("a.json", {"languageModel": {"intents": [intent]}}))
    assert shown(*cl.load_corpus(path, fill={"AMAZON.DATE": ["today", "friday"]})) == [
        "a: [n : 2] [day : today]",
        "a: [day : friday]",
        "a: [day : now]",
    ]


def test_label_studio_tasks_without_one_answer_are_bad_rows(write, shown):
    other = {"result": []}
    tasks = [TASK | {"annotations": given} for given in ([], [*TASK["annotations"], other])]
    with pytest.raises(InputError, match="(?s)item 1: .* not been labelled.*item 2: .* differ"):
        cl.load_corpus(write("a.json", tasks))
    other["ground_truth"] = True
    assert shown(*cl.load_corpus(write("a.json", [TASK, tasks[1]]))) == [A, "🙂 to Bergen"]


def test_written_tasks_have_their_labels_filled_in(tmp_path):
    cl.save_corpus(
        tmp_path / "a.json", ["to New York"], [cl.Frame(["O", "B-c", "I-c"], "go")], "labelstudio"
    )
    (task,) = json.loads((tmp_path / "a.json").read_text())
    assert task["data"] == {"text": "to New York"}
    assert [(r["type"], r["value"]) for r in task["annotations"][0]["result"]] == [
        ("labels", {"start": 3, "end": 11, "text": "New York", "labels": ["c"]}),
        ("choices", {"choices": ["go"]}),
    ]


def test_a_rasa_folder_does_not_mix_splits_or_languages(write, tmp_path):
    def intents(folder, **options):
        return [frame.intent for frame in cl.load_corpus(tmp_path / folder, **options)[1]]

    for name in (
        "a/training_data",
        "a/test_data",
        "b/en/nlu",
        "b/en/faq",
        "b/es/nlu",
        "c/nlu",
        "c/it_help",
    ):
        write(f"{name}.yml", f"nlu:\n- intent: {name}\n  examples: |\n    - [LA](city:los angeles)")
    for folder, remedy in ("a", "split="), ("b", "lang="):
        with pytest.raises(InputError, match=remedy):
            intents(folder)
    assert intents("a", split="test") == ["a/test_data"]
    assert intents("a", format="rasa") == ["a/test_data", "a/training_data"]
    assert intents("b", lang="en") == ["b/en/faq", "b/en/nlu"]
    assert intents("c", lang="en") == ["c/it_help", "c/nlu"]
    assert read_corpus(tmp_path / "c").synonyms == {"city": {"los angeles": ["LA"]}}


def test_a_rasa_folder_passes_over_no_rows(write, tmp_path):
    write("nlu.yml", "nlu: [{intent: a, examples: [hi]}]")
    write("train.json", [{"text": "ho", "intent": "b"}])
    assert cl.load_corpus(tmp_path, split="train")[1][0].intent == "b"
    with pytest.raises(InputError, match="holds nlu.yml, train.json"):
        cl.load_corpus(tmp_path)
    write("more.yml", "nul:\n- intent: c\n  examples: [hu]")
    with pytest.raises(InputError, match="more.yml: wanted .* 'nlu'"):
        cl.load_corpus(tmp_path, format="rasa")


def test_the_sheets_of_a_workbook(tmp_path, shown):
    def save(*names):
        book = openpyxl.Workbook()
        book.active.append(["How to label"])
        for name in names:
            sheet = book.create_sheet(name)
            for row in ["My rows"], [], ["Intent", "Text"], [name, "to [a : b]"], [None, 7]:
                sheet.append(row)
            sheet.merge_cells("A4:A5")
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    assert shown(*cl.load_corpus(save("x"))) == ["x: to [a : b]", "x: 7"]
    assert cl.load_corpus(save("Train", "Test"), split="test")[1][1].intent == "Test"
    assert cl.load_corpus(save("en", "de"), lang="de")[1][1].intent == "de"
    with pytest.raises(InputError, match="sheet='x,y'"):
        cl.load_corpus(save("x", "y"))
    assert len(cl.load_corpus(save("x", "y"), sheet="x,y")[0]) == 4


def test_parquet_has_the_names_of_its_numbers(tmp_path, shown, monkeypatch):
    features = {
        "ner_tags": {
            "feature": {"names": ["O", "B-c"], "_type": "ClassLabel"},
            "_type": "Sequence",
        },
        "label": {"names": ["stay", "go"], "_type": "ClassLabel"},
    }
    table = pyarrow.table(
        {"tokens": [["to", "x"]], "pos_tags": [[3, 4]], "ner_tags": [[0, 1]], "label": [1]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert shown(*cl.load_corpus(tmp_path / "a.parquet")) == ["go: to [c : x]"]
    monkeypatch.setattr("crosslu.utils.optional.find_spec", lambda package: None)
    with pytest.raises(cl.CrossluError, match=r"\.\[parquet\]"):
        cl.load_corpus(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("path", "options", "rows"),
    [
        ("clinc150/data_full.json", {"split": "dev"}, 3000),
        ("clinc150/data_full.json", {"split": "oos_test"}, 1000),
        ("hwu64", {"split": "test"}, 1076),
        ("nlupp_hotels/fold0.json", {}, 47),
    ],
)
def test_public_layouts(path, options, rows, corpora):
    assert len(cl.load_corpus(corpora / path, **options)[0]) == rows
