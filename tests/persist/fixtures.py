"""Writes a small model of every kind with its answers, for a release's folder in ``released``.

Run ``python -m tests.persist.fixtures VERSION`` with that version. Old files never change.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from scipy import stats
from sklearn import linear_model, model_selection, naive_bayes, preprocessing
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import crosslu as cl
from tests import tiny
from tests.toy import Mirror, toy_corpus

FOLDER = Path(__file__).with_name("released")
TEXTS = [
    "Get me to New Delhi from Bern on Friday!",
    "will it rain at 7:30",
    "forecast for são tomé next week",
    "cancel the train to lima",
    "明天北京天气",
]
FOREIGN = ["forecast for san juan", "get me to lima from perth today"]


def as_dicts(texts):
    return [[{"word": word, "size": len(word) / 5} for word in text.split()] for text in texts]


def answers(name, model):
    """Return parses in two languages, and the three best tag sequences."""
    rows, parses = as_dicts(TEXTS), []
    if name != "dicts":
        foreign = Mirror().translate(FOREIGN, "en", "xx")
        rows, parses = TEXTS[1:4], cl.parse(model, TEXTS) + cl.parse(model, foreign, "xx")
    ranked = [
        [{"tags": h.frame.tags, "probability": h.probability} for h in row]
        for row in cl.nbest(model, rows, 3)
    ]
    return {"parses": [parse.to_dict() for parse in parses], "nbest": ranked}


def _joint(*steps):
    return cl.JointTagger(classifier=make_pipeline(*steps))


def _models(X):
    Path("vectors.txt").write_text("oslo 1 0 0 1\nbern 1 0 1 1\n")
    Path("words.template").write_text("U0:%x[0,0]\nU1:%x[-1,0]/%x[0,0]\nB\n")
    texts = sorted({" ".join(u.tokens) for u in X} | {*FOREIGN})
    pairs = zip(texts, Mirror().translate(texts, "en", "xx"), strict=True)
    Path("table.tsv").write_text("en\txx\n" + "".join(f"{a}\t{b}\n" for a, b in pairs), "utf-8")
    table, window = cl.TableTranslator("table.tsv"), cl.WindowFeatures(window=1)
    listed = cl.WindowFeatures(gazetteers={"city": ["bern", "new delhi"]}, fold_digits=False)
    sizes = {"hidden_size": 6, "char_dim": 4, "n_filters": 4, "attention_dim": 4}
    sizes |= {"learning_rate": 0.05, "max_epochs": 20}
    speech = cl.SpeechNoise().fit(["to 7"], ["two seven"])
    unused = [
        cl.ApertiumTranslator(),
        cl.HFTranslator(),
        cl.AzureTranslator(),
        cl.ChatTranslator("http://localhost/v1", "m"),
    ]
    return {
        "dicts": cl.CRF(c1=0.01),
        "crfsuite": make_pipeline(window, cl.CRF(algorithm="ap")),
        "template": make_pipeline(cl.TemplateFeatures("words.template"), cl.CRFCV([0.1, 1], 2)),
        "grid": model_selection.GridSearchCV(
            make_pipeline(listed, cl.CRF(margin=1)),
            {"crf__c2": [0.1, 1]},
            cv=cl.UtteranceFolds(2),
            scoring=cl.scorer("slot_f1"),
        ),
        "randomised": model_selection.RandomizedSearchCV(
            cl.JointTagger(),
            {"tagger__crf__c2": stats.loguniform(0.1, 1)},
            n_iter=2,
            cv=model_selection.ShuffleSplit(2, random_state=0),
            random_state=0,
        ),
        "joint": cl.JointTagger(),
        "frozen": cl.JointTagger(encoder=tiny.encoder("frozen", 8)),
        "lists": cl.MultiStyle(
            cl.JointTagger(gazetteers={"city": ["são tomé"]}, patterns={"time": r"\d+:\d+"}),
            cl.ListValues({"city": ["rio de janeiro"]}),
        ),
        "slots_only": cl.JointTagger(),
        "one_intent": cl.JointTagger(),
        "two_intents": cl.JointTagger(),
        "unspaced": cl.JointTagger(),
        "own_svm": cl.JointTagger().set_params(classifier__linearsvc__C=0.5),
        "union": _joint(
            make_union(TfidfVectorizer(), CountVectorizer(analyzer="char")), LinearSVC()
        ),
        "logistic": _joint(TfidfVectorizer(), linear_model.LogisticRegression()),
        "hashing": _joint(
            HashingVectorizer(n_features=64),
            preprocessing.Normalizer(),
            linear_model.SGDClassifier(random_state=0),
        ),
        "ridge": _joint(
            CountVectorizer(), preprocessing.MaxAbsScaler(), linear_model.RidgeClassifier()
        ),
        "perceptron": _joint(
            CountVectorizer(), preprocessing.Binarizer(), linear_model.Perceptron()
        ),
        "bayes": _joint(CountVectorizer(), OneVsRestClassifier(naive_bayes.MultinomialNB())),
        "bernoulli": _joint(CountVectorizer(), naive_bayes.BernoulliNB()),
        "dummy": cl.JointTagger(classifier=DummyClassifier()),
        "blstm": cl.BLSTMCRF(char_encoder="lstm", crf=False, word_dim=4, **sizes),
        "blstm_shared": cl.MultiStyle(
            cl.BLSTMCRF(share="chars+encoder", vectors={"en": "vectors.txt"}, **sizes),
            cl.Translate(table, "xx"),
        ),
        "transformer": cl.TransformerCRF(tiny.encoder("encoder", 8), learning_rate=0.02),
        "speech": cl.MultiStyle(cl.JointTagger(), speech),
        "ported_train": cl.make_ported(table, "xx", strategy="train"),
        "ported_test": cl.make_ported(table, "xx", strategy="test"),
        "ported_vote": cl.make_ported(table, "xx"),
        "switched": cl.MultiStyle(cl.JointTagger(), cl.CodeSwitch("es", {"rain": "llueve"})),
        "student": cl.SelfTraining(cl.JointTagger(), cl.make_ported(table, "xx", strategy="train")),
        "resolver": cl.ValueResolver(cl.JointTagger(), {"goal": {"DEL": ["new delhi"]}}),
        "string_aligner": cl.TranslateTest(cl.JointTagger(), table, cl.StringAligner()),
        "own_translator": cl.TranslateTest(cl.JointTagger(), Mirror()),
        "translators": cl.MultiStyle(
            cl.JointTagger(), [cl.Translate(mt, "xx", cl.SimAligner()) for mt in unused], ratio=0
        ),
    }


def _corpus(name, X, y):
    if name == "dicts":
        return as_dicts(" ".join(u.tokens) for u in X), y
    if name == "slots_only":
        return X, [list(frame.tags) for frame in y]
    if name.endswith(("_intent", "_intents")):
        return X, [cl.Frame(f.tags, str(name == "one_intent" or f.intent == "travel")) for f in y]
    if name == "unspaced":
        rows = [[day, city, "天气"] for day in ("明天", "今天") for city in ("北京", "上海")]
        return X[:8] + rows, y[:8] + [cl.Frame(["B-day", "B-place", "O"], "weather")] * 4
    return X, y


def write_models(folder):
    X, y = toy_corpus(24)
    folder.mkdir(exist_ok=True)
    for name, model in _models(X).items():
        if not (folder / f"{name}.crosslu").exists():
            logs = {"unlabelled": TEXTS} if name == "student" else {}
            cl.save(model.fit(*_corpus(name, X, y), **logs), folder / f"{name}.crosslu")
            text = json.dumps(answers(name, model), ensure_ascii=False)
            (folder / f"{name}.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_models(FOLDER / sys.argv[1])
