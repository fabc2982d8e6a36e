import itertools
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import crosslu as cl
from crosslu.core.tags import respell
from crosslu.neural.blstm.encoders import BLSTM, CharCNN
from crosslu.neural.dropout import Noise
from crosslu.neural.training import stepper, trainer
from crosslu.tagger.calibration.calibration import uncalibrated
from crosslu.tagger.folds import hold_out
from tests.toy import Mirror, toy_corpus

X, y = toy_corpus(60)
X_new, y_new = toy_corpus(30, seed=1)
# Another language, from another domain and without intents.
X_de = [
    cl.Utterance(f"spiel {what} {tail}".split(), "de-DE")
    for what in ("jazz", "rock", "pop")
    for tail in ("", "bitte")
] * 4
y_de = [cl.Frame(["O", "B-genre", "O"][: len(u)]) for u in X_de]


def small(**options):
    sizes = {"hidden_size": 24, "char_dim": 8, "n_filters": 8, "attention_dim": 8}
    recipe = {"max_epochs": 22, "batch_size": 10, "learning_rate": 0.03, "dropout": 0.1}
    return cl.BLSTMCRF(**sizes | recipe | {"device": "cpu"} | options)


def same_weights(a, b):
    return all(np.array_equal(a.weights_[name], b.weights_[name]) for name in a.weights_)


def write_vectors(path, words, size=4):
    rng = np.random.default_rng(0)
    path.write_text("".join(f"{w} {' '.join(map(str, rng.normal(size=size)))}\n" for w in words))
    return path


@pytest.mark.parametrize(
    ("char_encoder", "crf"), [(None, False), (None, True), ("lstm", True), ("cnn", True)]
)
@uncalibrated()
def test_each_architecture_learns_and_ignores_its_batch(char_encoder, crf):
    model = small(char_encoder=char_encoder, crf=crf).fit(X, y)
    assert model.score(X_new, y_new) > 0.95
    assert any("crf" in name for name in model.weights_) == crf
    rows = [*X_new[:3], cl.Utterance(["Oslo"]), cl.Utterance(["extraordinarily" * 3] * 9)]
    for row, *together in zip(
        rows, model.predict_proba(rows), model.attention_weights(rows), strict=True
    ):
        assert_allclose(model.predict_proba([row])[0], together[0], atol=1e-5)
        assert_allclose(model.attention_weights([row])[0], together[1], atol=1e-5)
        assert together[1].sum() == pytest.approx(1)


def test_the_blstm_equals_a_packed_bidirectional_lstm():
    ours, theirs = BLSTM(3, 4), torch.nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    back = {f"{name}_reverse": value for name, value in ours.back.state_dict().items()}
    theirs.load_state_dict(ours.onward.state_dict() | back)
    inputs, lengths = torch.randn(3, 5, 3), torch.tensor([5, 3, 1])
    mask = torch.arange(5) < lengths[:, None]
    packed = theirs(torch.nn.utils.rnn.pack_padded_sequence(inputs, lengths, True))[0]
    expected = torch.nn.utils.rnn.pad_packed_sequence(packed, True)[0]
    torch.testing.assert_close(ours(inputs, mask)[mask], expected[mask])


@pytest.mark.parametrize("width", [1, 3, 4])
def test_the_character_cnn_equals_a_convolution(width):
    cnn, word = CharCNN(9, 5, 6, width), torch.tensor([3, 1, 8, 2])
    filters = cnn.filters.weight.view(width, 6, 5).permute(1, 2, 0)
    embedded = torch.nn.functional.pad(cnn.embedding(word).T, ((width - 1) // 2, width // 2))
    expected = torch.conv1d(embedded[None], filters, cnn.bias).amax(2).tanh()
    torch.testing.assert_close(cnn(torch.tensor([[3, 1, 8, 2, 0, 0]]), Noise()), expected)


def test_dropout_drops_its_share_and_keeps_the_mean():
    kept = Noise(0.3, torch.Generator().manual_seed(0))(torch.ones(100_001))
    assert [(kept == 0).float().mean(), kept.mean()] == pytest.approx([0.3, 1], abs=0.01)


@pytest.mark.parametrize(
    ("share", "shared"),
    [("none", set()), ("chars", {"chars"}), ("chars+encoder", {"chars", "blstm"})],
)
@uncalibrated()
def test_languages_share_what_is_asked_and_keep_their_own_labels(share, shared, tmp_path):
    model = small(share=share).fit(X + X_de, y + y_de)
    assert {name.partition(".")[0] for name in model.weights_} == {"branches", *shared}
    assert model.lexicons_["de"].labels == ["B-genre", "O"]
    cl.save(model, tmp_path / "model")
    model = cl.load(tmp_path / "model")
    assert list(model.predict([X_de[1], X[0], X[0].tokens])) == [y_de[1], y[0], y[0]]
    assert model.predict_proba(X_de[:1])[0].shape == (2, len(model.classes_))
    with pytest.raises(cl.InputError, match="Row 1 is in 'fr', and this model knows de, en"):
        model.predict([X[0], cl.Utterance(["oui"], "fr")])


@uncalibrated()
def test_sharing_everything_never_asks_for_a_language():
    model = small().fit(X + X_de, y + y_de)
    assert model.predict([cl.Utterance(X_de[0].tokens, "fr")])[0].tags == y_de[0].tags


def test_a_word_dimension_for_each_language():
    options = {"word_dim": {"en": 6, "de": 9}, "max_epochs": 1}
    model = small(share="chars", **options).fit(X + X_de, y + y_de)
    assert [model.weights_[f"branches.{k}.words.weight"].shape[1] for k in (0, 1)] == [9, 6]
    with pytest.raises(cl.InputError, match="one word dimension, got de 9, en 6"):
        small(share="chars+encoder", **options).fit(X + X_de, y + y_de)


def test_words_outside_training_keep_their_vectors_up_to_the_limit(tmp_path):
    path = write_vectors(tmp_path / "v.txt", ["quito", "Bern", "tokyo", "oslo"])
    options = {"char_encoder": None, "shortcuts": False, "max_epochs": 2}
    model = small(vectors={"en": path}, max_other_words=2, **options).fit(X, y)
    pretrained = np.loadtxt(path, usecols=range(1, 5))
    path.unlink()
    assert_allclose(model.weights_["branches.0.other_words"], pretrained[:2], rtol=1e-6)
    quito, tokyo, unknown = model.predict_proba([[word] for word in ("quito", "tokyo", "zzz")])
    assert_allclose(tokyo, unknown)
    assert not np.allclose(quito, unknown)


def test_a_seed_repeats_a_fit_and_global_generators_stay():
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = states()
    first, again, other = (
        small(max_epochs=2, random_state=seed).fit(X, y) for seed in (1, 1, None)
    )
    first.predict(X)
    assert states() == before
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_early_stopping_keeps_the_best_epoch_and_stops_the_twins_there(monkeypatch):
    trainers, run = [], trainer.Trainer.run
    monkeypatch.setattr(trainer.Trainer, "run", lambda t, *a: trainers.append(t) or run(t, *a))
    wrong = [replace(frame, intent="travel") for frame in y_new]
    model = small(max_epochs=100, patience=2, batch_size=3).fit(X, y, X_val=X_new, y_val=wrong)
    scores = [epoch["validation_score"] for epoch in model.history_]
    assert len(scores) < 100
    assert model.score(X_new, wrong) == max(scores) == scores[model.best_epoch_ - 1]
    assert [len(twin.history) for twin in trainers[1:]] == [model.best_epoch_] * 2


def test_the_held_out_part_takes_whole_groups_and_repeats():
    contents = [row // 2 for row in range(200)]
    frames = [
        cl.Frame([], group=(row + 1) // 2 if row % 8 in (1, 2) else None) for row in range(200)
    ]
    is_held = hold_out(contents, frames, 0.25, seed=0)
    assert 48 <= is_held.sum() <= 50
    assert (is_held[::2] == is_held[1::2]).all()
    assert (is_held[1::8] == is_held[2::8]).all()


def test_a_noisy_copy_is_held_out_with_its_source():
    words = [f"w{a}{b}" for a in "abcdef" for b in "abcdef"]
    rows = [[word + tail] for tail in ("", "x") for word in words]
    frames = [cl.Frame(["O"], group=word) for word in words * 2]
    known = small(validation_fraction=0.3, max_epochs=1).fit(rows, frames).lexicons_[""].words
    assert len(known) == 50
    assert all((word in known) == (word + "x" in known) for word in words)


@uncalibrated()
def test_weights_decide_between_conflicting_rows():
    rows, frames = [["go"]] * 20, [cl.Frame(["B-a"], "p"), cl.Frame(["B-b"], "q")] * 10
    for weights, expected in (([9, 1], frames[0]), ([1, 9], frames[1])):
        assert small().fit(rows, frames, weights * 10).predict([["go"]])[0] == expected
    assert same_weights(
        small(max_epochs=1).fit(X + X_de, y + y_de, [1] * 60 + [0] * 24),
        small(max_epochs=1).fit(X, y),
    )


@pytest.mark.parametrize("crf", [True, False])
@uncalibrated()
def test_partial_labels_and_missing_intents(crf):
    hidden = [
        cl.Frame(
            [None if (row + k) % 3 == 0 else tag for k, tag in enumerate(f.tags)],
            f.intent if row % 2 else None,
        )
        for row, f in enumerate(y)
    ]
    assert small(crf=crf, max_epochs=20).fit(X, hidden).score(X, y) > 0.9


def test_a_warm_start_keeps_what_it_knew_and_takes_in_more():
    model = small(share="chars").fit(X, y)
    model.set_params(warm_start=True, max_epochs=1, learning_rate=1e-6).fit(
        X_de + [cl.Utterance(["hi"], "en")], y_de + [cl.Frame(["B-new"], "greet")]
    )
    assert model.score(X_new, y_new) > 0.95
    assert {"B-new", "B-genre"} < set(model.classes_)
    with pytest.raises(cl.InputError, match="warm_start cannot change"):
        model.set_params(hidden_size=8).fit(X, y)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@uncalibrated()
def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, monkeypatch, optimizer):
    options = {"max_epochs": 4, "validation_fraction": 0.2, "optimizer": optimizer}
    whole, begin, epochs = small(**options).fit(X, y), stepper.Stepper.begin_epoch, []

    def interrupt_once(stepper, epoch):
        epochs.append(epoch)
        if epochs == [0, 1, 2]:
            raise KeyboardInterrupt
        begin(stepper, epoch)

    monkeypatch.setattr(stepper.Stepper, "begin_epoch", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        small(checkpoint=tmp_path, **options).fit(X, y)
    small(checkpoint=tmp_path, **options).fit(X[1:], y[1:])
    resumed = small(checkpoint=tmp_path, **options).fit(X, y)
    assert epochs == [0, 1, 2, 0, 1, 2, 3, 2, 3]
    assert same_weights(resumed, whole)
    assert not list(tmp_path.iterdir())


def test_the_paper_preset_has_its_schedule_and_sizes():
    model = cl.BLSTMCRF(preset="paper", max_epochs=3, device="cpu").fit(X, y)
    assert_allclose(
        [h["learning_rate"] for h in model.history_], [0.015, 0.015 / 1.05, 0.015 / 1.1], rtol=1e-6
    )
    assert model.weights_["branches.0.blstm.onward.weight_ih_l0"].shape == (800, 130)


def test_a_model_from_a_missing_device_runs_on_the_cpu():
    model = small().fit(X, y)
    moved = pickle.loads(pickle.dumps(model)).set_params(device="cuda:7")
    assert list(moved.predict(X)) == list(model.predict(X))
    with pytest.raises(cl.InputError, match="no device 'cuda:7'"):
        moved.fit(X, y)


@pytest.mark.parametrize(
    "options",
    [{}, {"optimizer": "sgd", "char_encoder": "lstm", "intent_weight": 1}, {"crf": False}],
)
def test_a_gpu_trains_in_graphs_and_its_model_runs_on_the_cpu(cuda, options, tmp_path, monkeypatch):
    trainers, run = [], trainer.Trainer.run
    monkeypatch.setattr(
        trainer.Trainer, "run", lambda self, *a: trainers.append(self) or run(self, *a)
    )
    partial = [cl.Frame([None, *frame.tags[1:]]) for frame in y_de[:2]] + y_de[2:]
    model = small(
        device="auto", share="chars+encoder", max_epochs=45, checkpoint=tmp_path, **options
    )
    model.fit(X + X_de, y + partial)
    assert any(trainers[0].stepper.graphs.values())
    assert model.score(X_new + X_de, y_new + y_de) > 0.9
    cl.save(model, tmp_path / "model")
    on_cpu = cl.load(tmp_path / "model").set_params(device="cpu")
    assert_allclose(*(np.vstack(m.predict_proba(X_new)) for m in (model, on_cpu)), atol=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learning_rate": 1e38, "optimizer": "sgd"}, "lower learning_rate"),
        ({"share": "some"}, "share must be one of"),
        ({"dropout": 1}, "dropout must be"),
        ({"max_epochs": 0}, "max_epochs must be"),
        ({"device": "gpu"}, "device must be"),
        ({"vectors": {"fr": "x.vec"}}, "names the language 'fr'"),
        ({"vectors": "missing.vec"}, "Cannot read the vectors in missing.vec"),
    ],
)
def test_errors(options, message):
    with pytest.raises(cl.InputError, match=message):
        small(**options).fit(X, y)


@uncalibrated()
def test_a_warm_start_keeps_the_scheme_and_the_splitting_and_reads_new_vectors(tmp_path):
    clock = [cl.Utterance(["at", "7", ":", "30"], "en")], [cl.Frame(["O"] * 4)]
    bioes = [replace(f, tags=respell(f.tags, "bioes")) for f in y]
    model = small(vectors=write_vectors(tmp_path / "v", ["oslo"])).fit(
        X + clock[0], bioes + clock[1]
    )
    path = write_vectors(tmp_path / "w", ["jazz", "blues"])
    model.set_params(warm_start=True, max_epochs=2, vectors={"de": path}).fit(X + X_de, y + y_de)
    assert (model.scheme_, model.lexicons_[""].other_words) == ("bioes", ["blues"])
    assert model.score(X, y) > 0.9
    assert len(model.predict(["at 7:30"])[0].tags) == 4


def test_the_callers_torch_modes_do_not_matter():
    expected = small(max_epochs=1).fit(X, y).predict_proba(X[:1])[0]
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            found = small(max_epochs=1).fit(X, y).predict_proba(X[:1])[0]
    finally:
        torch.set_default_dtype(torch.float32)
    assert_allclose(found, expected, atol=0.1)


def test_a_dev_set_passes_through_the_meta_estimators():
    inner = cl.MultiStyle(small(max_epochs=1), cl.RoundTrip(Mirror(), "xx"))
    model = cl.TranslateTest(inner, Mirror()).fit(X, y, X_val=X_new, y_val=y_new)
    assert model.estimator_.estimator_.history_[0]["validation_score"] == model.score(X_new, y_new)


def test_it_says_when_nothing_can_be_held_out():
    with pytest.warns(UserWarning, match="will not stop early"):
        small(validation_fraction=0.2, max_epochs=1).fit(X, [replace(f, group=0) for f in y])


@uncalibrated()
def test_no_momentum_becomes_denormal(monkeypatch):
    from crosslu.neural.training.stepper import Stepper

    denormal, step = [], Stepper.step

    def watched(stepper, *batch):
        step(stepper, *batch)
        words = stepper.network.branches[0].words.weight
        sizes = stepper.optimizer.state[words]["exp_avg"].abs()
        denormal.append(int(((sizes > 0) & (sizes < torch.finfo().tiny)).sum()))

    monkeypatch.setattr(Stepper, "step", watched)
    X = [["".join(letters)] for letters in itertools.product("abcdefghij", repeat=3)]
    sizes = {"hidden_size": 2, "word_dim": 2, "batch_size": 1, "max_epochs": 1}
    model = cl.BLSTMCRF(None, False, device="cpu", validation_fraction=0, **sizes)
    model.fit(X, [["O"], ["B-a"]] * 500)
    assert denormal == [0] * 1000
