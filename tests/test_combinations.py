"""Every tagger in every meta-estimator, searched, saved, and used from threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.tagger.calibration.calibration import uncalibrated
from tests import tiny
from tests.toy import Mirror, mirrored, toy_corpus

pytestmark = pytest.mark.slow
TAGGERS = {
    "crf": make_pipeline(cl.WindowFeatures(), cl.CRF()),
    "crfcv": make_pipeline(cl.WindowFeatures(), cl.CRFCV([0.1, 1], 2)),
    "joint": cl.JointTagger(),
    "frozen": cl.JointTagger(encoder="tiny"),
    "blstm": cl.BLSTMCRF(
        hidden_size=16, n_filters=8, max_epochs=8, batch_size=8, learning_rate=0.03
    ),
    "transformer": cl.TransformerCRF(
        "tiny", n_layers=2, max_epochs=8, batch_size=8, learning_rate=8e-3
    ),
}
WRAPPERS = {
    "multistyle": lambda tagger: cl.MultiStyle(
        tagger, [cl.Translate(Mirror(), "xx"), cl.SpeechNoise()]
    ),
    "translate_test": lambda tagger: cl.TranslateTest(tagger, Mirror(), languages=["xx"]),
    "joint": cl.JointTagger,
    "ported": lambda tagger: cl.make_ported(Mirror(), "xx", tagger),
    "resolver": lambda tagger: cl.ValueResolver(tagger, {"day": {"now": ["today"]}}),
    "student": lambda tagger: cl.SelfTraining(tagger, cl.make_ported(Mirror(), "xx")),
    "voting": lambda tagger: cl.VotingTagger([tagger, cl.JointTagger()]),
}
PORTING = ("multistyle", "translate_test", "ported", "student")
X, y = toy_corpus(40)
NEW = toy_corpus(30, seed=1)
TEXTS = [*X[:4], *mirrored(X[:4], y[:4])[0], "Will it rain in Lima?", ""]


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory):
    """One that has the words of both languages. It reads them without accents."""
    words = sorted({word.replace("й", "и") for u in mirrored(X, y)[0] for word in u.tokens})
    return tiny.encoder(tmp_path_factory.mktemp("encoder"), more=words)


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", TAGGERS)
def test_searched_saved_and_shared(name, wrapper, tiny_encoder, tmp_path):
    tagger = clone(TAGGERS[name])
    tagger.set_params(
        **{key: tiny_encoder for key, v in tagger.get_params().items() if v == "tiny"}
    )
    model = WRAPPERS[wrapper](tagger)
    is_neural = name in ("blstm", "transformer")  # Their twins and their imports are slow.
    n_jobs = 2 if name == "joint" or (wrapper == "multistyle" and not is_neural) else 1
    folds = [next(cl.UtteranceFolds(2).split(X, y))] if is_neural else cl.UtteranceFolds(2)
    search = GridSearchCV(model, {}, cv=folds, n_jobs=n_jobs, error_score="raise")
    logs = {"unlabelled": mirrored(*toy_corpus(50, seed=2))[0]} if wrapper == "student" else {}
    with uncalibrated() if is_neural and wrapper != "translate_test" else nullcontext():
        assert search.fit(X, y, **logs).best_score_ > 0.3
    assert search.score(*NEW) > 0.7
    assert (search.score(*mirrored(*NEW)) > 0.6) == (wrapper in PORTING)
    cl.save(search, tmp_path / "model")
    loaded = cl.load(tmp_path / "model", translator=Mirror())
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cl.parse(loaded, TEXTS), range(8)))
    assert results == [cl.parse(search, TEXTS)] * 8


class Witness(cl.JointTagger):
    """Answers with all the intents that it was trained on. Each row has one of its own."""

    def fit(self, X, y):
        self.intents_ = " ".join(sorted({frame.intent for frame in y}))
        return super().fit(X, y)

    def rank(self, X, n):
        return [[h.with_intents([(self.intents_, 1.0)]) for h in row] for row in super().rank(X, n)]


def leaks(model, X, y):
    return sum(f.intent in p.intent.split() for f, p in zip(y, cl.parse(model, X), strict=True))


@pytest.mark.parametrize("wrapper", ["multistyle", "translate_test", "ported"])
def test_no_test_row_or_copy_of_one_reaches_training(wrapper):
    frames = [replace(f, intent="-".join(u.tokens)) for u, f in zip(X, y, strict=True)]
    model = WRAPPERS[wrapper](Witness())
    search = GridSearchCV(model, {}, scoring=leaks, cv=cl.UtteranceFolds(3)).fit(X, frames)
    assert (search.best_score_, leaks(search, X, frames)) == (0, len(X))
