"""A student learns another language from logs that a teacher labels."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, cross_val_predict

import crosslu as cl
from crosslu.tagger.inference import taggers_in
from crosslu.transfer.self_training import _surest
from crosslu.utils.cache import may_keep_text
from tests.toy import Mirror, mirrored, toy_corpus

X, Y = toy_corpus(80)
LOGS = [" ".join(u.tokens) for u in mirrored(*toy_corpus(150, seed=1))[0]]
TEST = mirrored(*toy_corpus(40, seed=2))


def teacher():
    return cl.make_ported(Mirror(), "xx", strategy="test")


class Spy(cl.JointTagger):
    seen = []  # noqa: RUF012

    def learn(self, utterances, frames):
        Spy.seen.append([(" ".join(u.tokens), f) for u, f in zip(utterances, frames, strict=True)])
        super().learn(utterances, frames)

    def _calibrate(self, utterances, frames):
        return None


@pytest.fixture(scope="module")
def model():
    return cl.SelfTraining(cl.JointTagger(), teacher()).fit(X, Y, unlabelled=LOGS, lang="xx")


def test_the_student_alone_speaks_the_language_of_the_logs(model, tmp_path):
    assert cl.JointTagger().fit(X, Y).score(*TEST) < 0.5 < 0.95 < model.score(*TEST)
    assert model.score(*toy_corpus(40, seed=3)) > 0.95
    cl.save(model, tmp_path / "m")
    loaded = cl.load(tmp_path / "m")
    assert not any(isinstance(part, cl.TranslateTest) for part in taggers_in(loaded))
    assert cl.parse(loaded, TEST[0]) == cl.parse(model, TEST[0])


def test_repeats_blanks_and_documents_change_nothing(model):
    junk = ["", "  ", "🙂", "?!", None, float("nan"), "word " * 500]
    logs = [*LOGS, *junk, *(f"{text.upper()}!" for text in LOGS[:5] * 50)]
    other = cl.SelfTraining(cl.JointTagger(), teacher()).fit(X, Y, unlabelled=logs, lang="xx")
    assert (other.n_messages_, other.n_kept_) == (len(set(LOGS)), model.n_kept_)
    assert cl.parse(other, TEST[0]) == cl.parse(model, TEST[0])


def test_a_frozen_teacher_is_not_fitted_again_and_not_saved(tmp_path):
    frozen = FrozenEstimator(cl.JointTagger().fit(*mirrored(X, Y)))
    model = cl.SelfTraining(cl.JointTagger(), frozen).fit(X, Y, unlabelled=LOGS, lang="xx")
    assert model.score(*TEST) > 0.95
    cl.save(model, tmp_path / "m")
    assert not hasattr(cl.load(tmp_path / "m").teacher, "tagger_")


@pytest.mark.parametrize("way", ["search", "cross_val_predict", "compare"])
def test_test_rows_are_left_out_of_the_logs(way):
    rows = dict(zip((" ".join(u.tokens) for u in X), Y, strict=True))
    texts, y = list(rows)[:20], list(rows.values())[:20]
    logs = [f"{text.title()}?" for text in texts] + ["forecast for bergen"]
    model, folds = cl.SelfTraining(Spy(), cl.JointTagger(), keep=1), [(range(12), range(12, 20))]
    folds, Spy.seen = [tuple(map(np.array, fold)) for fold in folds], []
    if way == "search":
        GridSearchCV(model, {}, cv=folds, refit=False).fit(texts, y, unlabelled=logs)
    elif way == "compare":
        tests = {"t": (texts[12:], y[12:])}
        cl.compare({"m": model}, (texts[:12], y[:12]), tests, unlabelled=logs)
    else:
        cross_val_predict(model, texts, y, cv=[*folds, folds[0][::-1]], params={"unlabelled": logs})
    trained = {text for text, _ in next(rows for rows in Spy.seen if len(rows) >= 12)}
    assert trained - {"forecast for bergen"} == set(texts[:12])


def test_a_persons_labels_outweigh_the_teachers():
    Spy.seen, (X_xx, y_xx) = [], mirrored(*toy_corpus(4, seed=5))
    model = cl.SelfTraining(Spy(), teacher()).fit(X + X_xx, Y + y_xx, unlabelled=LOGS, lang="xx")
    weights = [frame.weight for _, frame in Spy.seen[0]]
    assert weights[80:84] == pytest.approx([(model.n_kept_ / 4) ** 0.5] * 4)
    assert set(weights[:80] + weights[84:]) == {1}


def test_each_intent_keeps_its_surest_rows():
    def path(tags, probability, intent="a", confidence=0.9, **more):
        frame = cl.Frame(tags.split(), intent)
        return cl.Hypothesis(frame, probability, [1] * len(frame.spans), confidence, **more)

    answers = [path("O", 1, i, c) for i, c in [("a", 0.8), ("a", 0.9), ("b", 0.2), ("b", 0.1)]]
    assert _surest([*answers, path("O", 1, "c", familiarity=0.001)], 0.5) == [1, 2]


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        (None, "needs logs"),
        (["", "🙂"], "no text"),
        ("a text", "single string"),
        (["a", 3], "row 1"),
    ],
)
def test_bad_logs_are_named(logs, message):
    with pytest.raises(cl.InputError, match=message):
        cl.SelfTraining(cl.JointTagger()).fit(X, Y, unlabelled=logs)


def test_logs_that_are_all_labelled_leave_the_plain_student():
    with pytest.warns(UserWarning, match="labelled already"):
        model = cl.SelfTraining(cl.JointTagger()).fit(X, Y, unlabelled=X[:5])
    assert (model.n_kept_, model.score(X, Y)) == (0, 1)


class Wrapping:
    def __init__(self, inner):
        self.augment = inner.augment


@pytest.mark.parametrize(
    ("lang", "case"), [("xx", ""), ("en", ""), (None, ""), ("en", "minority"), ("en", "own")]
)
def test_no_log_is_translated_where_it_could_be_cached(lang, case):
    exposed, asked = [], []

    class Watching(Mirror):
        def translate(self, texts, source, target):
            asked.extend(texts)
            exposed.extend(texts * may_keep_text())
            return super().translate(texts, source, target)

    logs = [f"{text} 4711" for text in (LOGS if lang == "xx" else [" ".join(u.tokens) for u in X])]
    student, teacher = (cl.make_ported(Watching(), "xx", strategy=s) for s in ("train", "test"))
    student.augmenter = Wrapping(student.augmenter) if case == "own" else student.augmenter
    X_more, y_more = mirrored(*toy_corpus(100 * (case == "minority"), seed=3))
    cl.SelfTraining(student, teacher).fit([*X, *X_more], [*Y, *y_more], unlabelled=logs, lang=lang)
    assert exposed
    assert lang != "xx" or exposed.count(exposed[0]) > 1  # The student may use the teacher's cache.
    assert "4711" in " ".join(asked)
    assert "4711" not in " ".join(exposed)
