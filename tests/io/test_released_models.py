"""Files of each released format, which every later version must open whole.

Running this file with a folder's name writes the kinds that it lacks. Old files never change.
"""

import json
from pathlib import Path

import pytest

import crosslu as cl
from tests import tiny
from tests.toy import Mirror, toy_corpus

FOLDER = Path(__file__).with_name("released")
TEXTS = ["Get me to New Delhi from Bern on Friday!", "will it rain at 7:30"]


def answers(model):
    foreign = cl.parse(model, Mirror().translate(["forecast for san juan"], "en", "xx"), "xx")
    return [parse.to_dict() for parse in cl.parse(model, TEXTS) + foreign]


def numbers_apart(value):
    numbers = []
    return json.loads(json.dumps(value), parse_float=lambda x: numbers.append(float(x))), numbers


def fields_of(old, new):
    """Leave out the fields that an answer has gained."""
    if isinstance(old, list):
        return [fields_of(*pair) for pair in zip(old, new, strict=True)]
    return {key: fields_of(old[key], new[key]) for key in old} if isinstance(old, dict) else new


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.crosslu")), ids=lambda path: path.stem)
def test_a_released_model_gives_the_answers_that_it_gave(path):
    gave = json.loads(path.with_suffix(".json").read_text())
    found, numbers = numbers_apart(fields_of(gave, answers(cl.load(path))))
    expected, expected_numbers = numbers_apart(gave)
    assert found == expected
    assert numbers == pytest.approx(expected_numbers, abs=1e-4)


def write_models(folder):
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    from crosslu.core.files import replacing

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
    unused = [
        cl.ApertiumTranslator(),
        cl.HFTranslator(),
        cl.AzureTranslator(),
        cl.ChatTranslator("http://localhost/v1", "m"),
    ]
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
        "voting": cl.make_ported(
            table,
            "xx",
            cl.MultiStyle(cl.JointTagger(), cl.SpeechNoise().fit(["to 7"], ["two seven"]), 0.2),
        ),
        "transformer": cl.TransformerCRF(tiny.encoder("encoder", 8), learning_rate=0.02),
        "translators": cl.MultiStyle(
            cl.JointTagger(),
            [cl.Translate(mt, "xx", cl.SimAligner()) for mt in unused],
            ratio=0,
        ),
    }
    for name, model in models.items():
        if (folder / f"{name}.crosslu").exists():
            continue
        cl.save(model.fit(X, y), folder / f"{name}.crosslu")
        with replacing(folder / f"{name}.json") as file:
            file.write(json.dumps(answers(model), indent=1).encode())


if __name__ == "__main__":
    import contextlib
    import sys
    import tempfile

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_models(FOLDER / sys.argv[1])
