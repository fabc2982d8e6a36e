import json
from datetime import date, datetime, timedelta

import pytest
from sklearn.model_selection import GridSearchCV

import crosslu as cl
from crosslu.cli import main
from crosslu.utils import optional
from crosslu.values import resolver
from crosslu.values.synonyms import look_up, pairs_in, table_of

NOW = datetime(2022, 3, 15, 9)
CARDS = {"credit": ["visa", "gold card"], "debit": ["maestro"]}
ROWS = {
    "pay 20 euros tomorrow": "O B-sum I-sum B-when",
    "pay 5 pounds friday": "O B-sum I-sum B-when",
    "block my visa": "O O B-card",
    "block my gold card": "O O B-card I-card",
    "block my amex": "O O B-card",
}
X = [cl.Utterance(text.split(), "en") for text in ROWS]
y = [cl.Frame(tags.split(), text.split()[0]) for text, tags in ROWS.items()]
TYPES = {"sum": "money", "when": "date", "card": CARDS}


class Spanish(cl.Translator):
    def translate(self, texts, source, target):
        pairs = {"block": "bloquea", "my": "mi", "gold": "oro", "card": "tarjeta"}
        pairs |= {"friday": "finde"}  # No word that dateparser has.
        words = pairs if target == "es" else {new: old for old, new in pairs.items()}
        return [" ".join(words.get(word, word) for word in text.split()) for text in texts]


def resolved(model, text, **options):
    return [slot.resolved for slot in cl.parse(model, [text], **options)[0].slots]


def test_it_keeps_the_contract():
    cl.check_tagger(cl.ValueResolver(cl.JointTagger(), {"city": {"OSL": ["oslo"]}}))


def test_values_come_from_the_users_own_words_and_survive_a_file(tmp_path):
    cl.save(cl.ValueResolver(cl.JointTagger(), TYPES).fit(X, y), tmp_path / "model")
    model = cl.load(tmp_path / "model")
    wanted = [{"amount": 20.0, "currency": "EUR"}, "2022-03-16"]
    assert resolved(model, "PAY ２０ Euros Tomorrow 🙂", now=NOW) == wanted
    assert resolved(model, "pay 20 euros tomorrow")[1] == str(date.today() + timedelta(1))
    known, other = cl.parse(model, ["Block my Gold Card!", "block my amex"])
    assert known.to_dict()["slots"][0]["resolved"] == "credit"
    assert (other.slots[0].value, other.slots[0].resolved) == ("amex", None)
    with pytest.raises(cl.InputError, match="now must be a datetime"):
        cl.parse(model, ["a"], now="today")


def test_each_row_is_read_in_its_own_language():
    rows = [
        cl.Utterance(["明天"], "zh"),
        cl.Utterance(["3/4"], "en-GB"),
        cl.Utterance(["3/4"], "en-US"),
    ]
    model = cl.ValueResolver(cl.JointTagger(), {"when": "date"}).fit(rows, [["B-when"]] * 3)
    found = [parse.slots[0].resolved for parse in cl.parse(model, rows, now=NOW)]
    assert found == ["2022-03-16", "2022-04-03", "2023-03-04"]


def test_it_works_inside_other_models():
    inner = cl.ValueResolver(cl.JointTagger(), {"card": CARDS})
    search = GridSearchCV(inner, {"estimator__tagger__crf__c2": [0.1]}, cv=2)
    assert resolved(cl.VotingTagger([search]).fit(X * 2, y * 2), "block my visa") == ["credit"]


def test_fit_parameters_reach_the_estimator():
    class Noting(cl.JointTagger):
        def learn(self, utterances, frames, note):
            self.seen = note, [frame.weight for frame in frames]
            super().learn(utterances, frames)

    model = cl.ValueResolver(Noting(), {}).fit(X, y, [1, 2, 3, 4, 5], note="x")
    assert model.estimator_.seen == ("x", [1, 2, 3, 4, 5])


@pytest.mark.filterwarnings("ignore:.*(copies|unchanged)")
@pytest.mark.parametrize("strategy", ["train", "test", "vote"])
def test_synonyms_carry_over_into_a_ported_language(strategy):
    ported = cl.make_ported(Spanish(), "es", strategy=strategy)
    model = cl.ValueResolver(ported, TYPES).fit(X * 3, y * 3)
    assert resolved(model, "bloquea mi oro tarjeta", lang="es-MX") == ["credit"]
    assert resolved(model, "bloquea mi visa", lang="es") == ["credit"]
    day = resolved(model, "pay 5 pounds finde", lang="es", now=NOW)[1]
    assert day == (None if strategy == "train" else "2022-03-18")


@pytest.mark.filterwarnings("ignore:.*(copies|unchanged)")
def test_translated_synonyms_follow_the_glossary():
    ported = cl.make_ported(Spanish(), "es", strategy="train", glossary={"gold card": "dorada"})
    model = cl.ValueResolver(ported, TYPES).fit(X * 3, y * 3)
    assert resolved(model, "bloquea mi dorada", lang="es") == ["credit"]


def test_the_closest_spelling_decides_and_a_tie_is_none():
    lists = {
        "dad": ["papá"],
        "potato": ["papa"],
        "a": ["both", "1 2"],
        "b": ["both"],
        "NYC": ["New York"],
    }
    tables = [table_of(pairs_in(lists))]
    phrases = {
        "Papá": "dad",
        "PAPA": "potato",
        "pàpa": None,
        "both": None,
        "new-york": "NYC",
        "12": None,
    }
    assert {phrase: look_up(phrase, tables) for phrase in phrases} == phrases


@pytest.mark.parametrize(
    ("types", "message"),
    [(["date"], "must be a dict"), ({"when": "day"}, "'date'"), ({"card": {"a": "b"}}, "lists of")],
)
def test_bad_types_are_refused(types, message):
    with pytest.raises(cl.InputError, match=message):
        cl.ValueResolver(cl.JointTagger(), types).fit(X, y)


def test_only_the_kinds_need_the_extra(monkeypatch):
    monkeypatch.setattr(optional, "is_installed", lambda package: False)
    resolver._require_readers.cache_clear()
    with pytest.warns(UserWarning, match="'crad', which no training row has"):
        cl.ValueResolver(cl.JointTagger(), {"crad": CARDS}).fit(X, y)
    with pytest.raises(ImportError, match=r"\.\[values\]"):
        cl.ValueResolver(cl.JointTagger(), TYPES).fit(X, y)


def test_train_applies_synonyms_and_slot_types(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit):
            main(arguments)
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    examples = "    - block [two](count) [visa](card)\n    - block [3](count) [ec](card:debit)\n"
    (tmp_path / "nlu.yml").write_text(f"nlu:\n- intent: block\n  examples: |\n{examples}")
    (tmp_path / "lists.yml").write_text("nlu:\n- synonym: credit\n  examples: |\n    - visa\n")
    (tmp_path / "texts").write_text("block two Visa\nblock 3 ec\n")
    train = "train", "nlu.yml", "lists.yml", "-o", "model", "--slot-type"
    assert "Warning" not in run(*train, "count=number").err
    lines = map(json.loads, run("predict", "model", "texts").out.splitlines())
    assert [[s["resolved"] for s in line["slots"]] for line in lines] == [
        [2, "credit"],
        [3, "debit"],
    ]
    assert "as in when=date" in run(*train, "count").err
    assert "one of 'card', 'count'" in run(*train, "cuont=number").err
