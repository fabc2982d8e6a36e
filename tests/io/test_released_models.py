"""Files of each released format, which every later version must open whole.

A new format gets a folder of its own, written by running this file. Old folders never change.
"""

import json
from pathlib import Path

import pytest

import crosslu as cl
from tests.toy import Mirror, toy_corpus

FOLDER = Path(__file__).with_name("released")
TEXTS = ["Get me to New Delhi from Bern on Friday!", "will it rain at 7:30"]


def answers(model):
    foreign = cl.parse(model, Mirror().translate(["forecast for san juan"], "en", "xx"), "xx")
    return [parse.to_dict() for parse in cl.parse(model, TEXTS) + foreign]


def numbers_apart(value):
    numbers = []
    return json.loads(json.dumps(value), parse_float=lambda x: numbers.append(float(x))), numbers


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.crosslu")), ids=lambda path: path.stem)
def test_a_released_model_gives_the_answers_that_it_gave(path):
    found, numbers = numbers_apart(answers(cl.load(path)))
    expected, expected_numbers = numbers_apart(json.loads(path.with_suffix(".json").read_text()))
    assert found == expected
    assert numbers == pytest.approx(expected_numbers, abs=1e-4)


def write_models(folder):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    from crosslu.io.files import replacing

    X, y = toy_corpus(40)
    Path("vectors.txt").write_text("oslo 1 0 0 1\nbern 1 0 1 1\n")
    texts = sorted({" ".join(u.tokens) for u in X} | {"forecast for san juan"})
    pairs = zip(texts, Mirror().translate(texts, "en", "xx"), strict=True)
    Path("table.tsv").write_text("en\txx\n" + "".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")
    table, window = (
        cl.TableTranslator("table.tsv"),
        cl.WindowFeatures(gazetteers={"c": ["bern", "oslo"]}),
    )
    sizes = {
        "hidden_size": 8,
        "char_dim": 4,
        "n_filters": 4,
        "attention_dim": 4,
        "learning_rate": 0.05,
    }
    augmenters = [cl.RoundTrip(table, "xx", cl.StringAligner()), cl.Translate(table, "xx")]
    models = {
        "search": GridSearchCV(make_pipeline(window, cl.CRF(margin=1)), {"crf__c2": [0.1]}, cv=2),
        "template": make_pipeline(
            cl.TemplateFeatures("U0:%x[0,0]\nU1:%x[-1,0]"), cl.CRFCV([0.1], 2)
        ),
        "translate_test": cl.TranslateTest(cl.MultiStyle(cl.JointTagger(), augmenters[0]), table),
        "blstm": cl.MultiStyle(
            cl.BLSTMCRF(share="chars+encoder", vectors={"en": "vectors.txt"}, **sizes),
            augmenters[1],
        ),
    }
    for name, model in models.items():
        cl.save(model.fit(X, y), folder / f"{name}.crosslu")
        with replacing(folder / f"{name}.json") as file:
            file.write(json.dumps(answers(model), indent=1).encode())


if __name__ == "__main__":
    import contextlib
    import sys
    import tempfile

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_models(FOLDER / sys.argv[1])
