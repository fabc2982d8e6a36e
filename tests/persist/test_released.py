"""Files of each release, which every later version must open whole."""

import json
from functools import partial

import pytest

import crosslu as cl
from tests.persist.fixtures import FOLDER, answers
from tests.toy import Mirror

TEXTS = ["Get me to New Delhi from Bern on Friday!", "will it rain at 7:30"]


def parses(model):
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


def of_slots(answered):
    return [
        parse["slots"] for parse in (answered if type(answered) is list else answered["parses"])
    ]


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*/*.crosslu")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_released_model_gives_the_answers_that_it_gave(path, tmp_path):
    gave = json.loads(path.with_suffix(".json").read_text("utf-8"))
    translator = Mirror() if path.stem == "own_translator" else None
    ask = parses if isinstance(gave, list) else partial(answers, path.stem)
    gives = ask(model := cl.load(path, translator))
    cl.save(model, tmp_path / "again")
    assert ask(cl.load(tmp_path / "again", translator)) == gives
    found, numbers = numbers_apart(fields_of(gave, gives))
    expected, expected_numbers = numbers_apart(gave)
    assert found == expected
    if "vot" in path.stem:  # Its intents were elected from each model's best alone.
        numbers, expected_numbers = (numbers_apart(of_slots(side))[1] for side in (gives, gave))
    # An encoder in 8 bits may round a state the other way on another processor.
    is_rounded = path.stem in ("frozen", "transformer") and path.parent.name >= "0.4"
    assert numbers == pytest.approx(expected_numbers, abs=0.02 if is_rounded else 1e-4)
