"""Classes of a user's own, in wrappers and in model files."""

import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from threading import Lock

import pytest
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu import InputError
from tests.toy import Mirror, mirrored, toy_corpus

X, Y = toy_corpus(24)
ROOT = Path(__file__).parents[2]


@pytest.fixture
def reloaded(tmp_path):
    def reload(model):
        cl.save(model, tmp_path / "model")
        return cl.load(tmp_path / "model")

    return reload


@cl.register("tests.Empty")
class Empty(cl.JointTagger):
    pass


@cl.register("tests.Renaming")
class Renaming(cl.JointTagger):
    def __init__(self, tagger=None, classifier=None, suffix="!"):
        super().__init__(tagger, classifier)
        self.suffix = suffix

    def fit(self, X, y, sample_weight=None):
        self.n_rows_ = len(X)
        return super().fit(X, [cl.Frame(f.tags, f.intent + self.suffix) for f in y], sample_weight)


@cl.register("tests.Memory")
class Memory(cl.BaseTagger):
    tags_: dict[str, str]
    _otherwise = None

    def learn(self, utterances, frames):
        rows = zip(utterances, frames, strict=True)
        self.tags_ = {w: tag for u, f in rows for w, tag in zip(u.tokens, f.tags, strict=True)}
        self._otherwise, self.intent = "O", frames[0].intent

    def tag(self, utterances):
        return [cl.Frame(list(map(self._tag, u.tokens)), self.intent) for u in utterances]

    def _tag(self, word):
        with self._lock:
            return self.tags_.get(word, self._otherwise)

    @cached_property
    def _lock(self):
        return Lock()

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    @property
    def classes_(self):
        return sorted({"O", *self.tags_.values()})


@cl.register("tests.Backwards")
class Backwards(cl.Translator):
    def translate(self, texts, source, target):
        return Mirror().translate(texts, source, target)


@cl.register("tests.Crossing")
class Crossing(cl.Aligner):
    n_pairs_: int

    def fit(self, sources, targets):
        self.n_pairs_ = len(sources)
        return self

    def align(self, sources, targets):
        return [[(k, len(t) - 1 - k) for k in range(len(t))] for t in targets]


@cl.register("tests.Polite")
class Polite(cl.Augmenter):
    def augment(self, X, y):
        rows = [cl.Utterance([*u.tokens, "please"], u.lang) for u in X]
        return cl.Augmentation(rows, [cl.Frame([*f.tags, "O"], f.intent) for f in y], range(len(X)))


@pytest.mark.parametrize("model", [Empty(), Renaming(suffix="?"), Memory()], ids=repr)
def test_a_subclass_keeps_the_contract_and_all_its_attributes(model, reloaded):
    cl.check_tagger(model)
    names = set(vars(model.fit(X, Y)))
    answers = cl.parse(model, X)
    found = reloaded(model)
    assert (type(found), set(vars(found)) - {"_may_connect"}) == (type(model), names)
    assert cl.parse(found, X) == answers


def test_own_parts_work_inside_our_wrappers(reloaded):
    ported = cl.make_ported(Backwards(), "xx", cl.MultiStyle(Empty(), Polite()))
    model = ported.set_params(test__aligner=Crossing(), train__augmenter__aligner=Crossing())
    found, foreign = reloaded(model.fit(X, Y)), mirrored(X, Y)
    assert cl.parse(found, foreign[0]) == cl.parse(model, foreign[0])
    assert found.score(*foreign) == 1
    assert found.estimators_[1].aligners_["xx"].n_pairs_ > 0


def test_a_subclass_without_a_name_is_refused(reloaded):
    class Nameless(cl.JointTagger):
        pass

    with pytest.raises(InputError, match=r"Nameless.*register"):
        reloaded(Nameless().fit(X, Y))


@pytest.mark.parametrize(
    ("change", "message"), [({"count_": 1}, "does not declare"), ({"tags_": [1]}, "must be dict")]
)
def test_annotations_are_checked_in_saving(change, message, reloaded):
    vars(model := Memory().fit(X, Y)).update(change)
    with pytest.raises(InputError, match=message):
        reloaded(model)


def test_an_older_version_is_upgraded_or_refused(tmp_path):
    def define(version, upgrade=None):
        @cl.register("tests.Changing", version, upgrade)
        class Changing(Backwards):
            if version > 1:

                def __init__(self, is_loud=True):
                    self.is_loud = is_loud

        return Changing

    cl.save(define(1)(), tmp_path / "old")
    define(2)
    with pytest.raises(InputError, match=r"version 1 of tests\.Changing.*upgrade="):
        cl.load(tmp_path / "old")
    define(2, lambda state, version: state | {"is_loud": version != 1})
    assert cl.load(tmp_path / "old").is_loud is False


def test_a_name_serves_one_class():
    for name in ("tests.Empty", "JointTagger", "BLSTMCRF", "sklearn.Pipeline"):
        with pytest.raises(InputError, match="taken"):
            cl.register(name)(Memory)


def test_a_new_process_loads_the_manuals_model_once_it_has_the_classes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "extending.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    exec("".join(blocks), {})
    attempt = (
        "import crosslu as cl\n"
        "try: print(cl.parse(cl.load('trips.crosslu'), ['vuela a oslo'], 'es')[0].slots[0].value)\n"
        "except cl.InputError as error: print(error)\n"
    )
    script = attempt + "".join(blocks[:2]).replace("cl.check_tagger", "") + attempt
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert re.fullmatch(r".*'manual\.\w+'.*import the module that registers it.*\noslo\n", printed)


class Neighbourly(Memory):
    def tag(self, utterances):
        return [cl.Frame(f.tags, str(len(utterances))) for f in super().tag(utterances)]


class Counting(Memory):
    def tag(self, utterances):
        self.n_calls = getattr(self, "n_calls", 0) + 1
        return super().tag(utterances)


class Hoarding(Memory):
    def learn(self, utterances, frames):
        super().learn(utterances, frames)
        self._heard = set()

    def tag(self, utterances):
        self._heard.update(utterances)
        return super().tag(utterances)


class Short(Memory):
    def tag(self, utterances):
        return [cl.Frame(f.tags[1:], f.intent) for f in super().tag(utterances)]


class Skipping(Memory):
    def tag(self, utterances):
        return super().tag([u for u in utterances if u.tokens])


class Remembering(Memory):
    def learn(self, utterances, frames):
        first = getattr(self, "intent", str(len(frames)))
        super().learn(utterances, frames)
        self.intent = first


class OnlyPredict(cl.JointTagger):
    def predict(self, X):
        return [cl.Frame(frame.tags, "other") for frame in super().predict(X)]


@pytest.mark.parametrize(
    ("kind", "promise"),
    [
        (Neighbourly, "does not depend on its batch"),
        (Counting, "changes nothing"),
        (Hoarding, "changes nothing"),
        (Short, "each token gets one tag"),
        (Skipping, "one answer for each row"),
        (Remembering, "a second fit"),
        (OnlyPredict, "nbest begins with predict's frame"),
    ],
)
def test_check_tagger_names_the_broken_promise(kind, promise):
    with pytest.raises(AssertionError, match=promise):
        cl.check_tagger(kind())


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(cl.WindowFeatures(), cl.CRFCV([1], 2)),
        cl.BLSTMCRF(hidden_size=4, word_dim=4, max_epochs=1),
        cl.MultiStyle(cl.JointTagger(), cl.SpeechNoise()),
        cl.make_ported(Backwards(), "xx", strategy="test"),
        cl.make_ported(Backwards(), "xx"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_our_taggers_keep_the_contract(model):
    cl.check_tagger(model)
