import shutil

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

import crosslu as cl
from crosslu.hub.pieces import Pieces
from crosslu.hub.pretrained import LABSE, Pretrained
from crosslu.neural import CRFLayer
from crosslu.neural.dropout import Noise
from crosslu.neural.tag_head import prime_transitions
from crosslu.neural.training.corpus import Corpus
from crosslu.neural.transformer.estimator import _drawn
from crosslu.neural.transformer.network import PretrainedNetwork, safe_settings
from crosslu.tagger.calibration.calibration import uncalibrated
from tests.toy import toy_corpus

X, y = toy_corpus(120)
QUICK = {"learning_rate": 8e-3, "batch_size": 10, "max_steps": 140}


@pytest.fixture(scope="module")
def fitted(tiny_encoder):
    return cl.TransformerCRF(tiny_encoder, **QUICK).fit(X, y)


def test_it_learns_within_its_steps(fitted):
    assert fitted.score(*toy_corpus(40, seed=1)) > 0.9
    assert len(fitted.history_) == 12
    assert fitted.history_[-1]["learning_rate"] < 1e-4


def test_every_word_of_long_and_odd_input_gets_a_tag(fitted):
    long = ["cancel", "my", "alarms"] * 300 + ["next", "week"]
    rows = [long, ["\u200b", "", "[SEP]", "q" * 5000, "\ud800"], [], X[0]]
    frames = fitted.predict(rows)
    assert [len(frame.tags) for frame in frames] == list(map(len, rows))
    assert frames[0].spans[-1] == ("day", 900, 902)
    for together, row in zip(fitted.predict_proba(rows), rows, strict=True):
        np.testing.assert_allclose(together, fitted.predict_proba([row])[0], atol=1e-4)


def test_a_seed_fixes_the_model_and_leaves_torchs_own_alone(tiny_encoder):
    before = torch.get_rng_state()
    first, again, other = (
        cl.TransformerCRF(tiny_encoder, max_steps=3, random_state=seed)
        .fit(X, y)
        .predict_proba(X[:1])[0]
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_a_saved_model_needs_no_encoder(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    model = cl.TransformerCRF(folder, crf=False, max_steps=2).fit(X, y, X_val=X[:9], y_val=y[:9])
    cl.save(model, tmp_path / "m")
    shutil.rmtree(folder)
    assert cl.parse(cl.load(tmp_path / "m"), X) == cl.parse(model, X)


def test_a_file_cannot_name_code_to_fetch():
    settings = {"model_type": "bert", "hidden_size": 8}
    assert safe_settings(settings | {"attn_implementation": "a/b", "auto_map": {}}) == settings
    with pytest.raises(cl.InputError, match="takes the encoders"):
        safe_settings({"model_type": "t5"})


def test_rows_are_drawn_by_weight():
    frames = [cl.Frame(f.tags, weight=120 if k == 0 else 1) for k, f in enumerate(y)]
    drawn = _drawn(Corpus(list(range(120)), frames), 20, 0).utterances
    assert (len(drawn), drawn.count(0)) in [(20, 10), (20, 11)]
    assert sorted(_drawn(Corpus(list(range(120)), frames), 999, 0).utterances) == [0] * 119 + list(
        range(120)
    )
    assert sorted(_drawn(Corpus(list(range(120)), y), 999, 0).utterances) == list(range(120))


def test_on_a_gpu(tiny_encoder, cuda):
    model = cl.TransformerCRF(tiny_encoder, device=cuda, **QUICK).fit(X, y)
    assert model.score(X, y) > 0.9
    assert model.set_params(device="cpu").score(X, y) > 0.9


@pytest.mark.slow
@uncalibrated()
def test_the_default_encoder_carries_intents_into_spanish(pretrained):
    model = cl.TransformerCRF(batch_size=8, max_steps=15)
    pretrained(model.model)
    texts = [
        "reserva un tren de madrid a sevilla",
        "lloverá mañana en bogotá",
        "cancela mis alarmas",
    ]
    assert [p.intent for p in cl.parse(model.fit(X, y), texts)] == ["travel", "weather", "alarm"]


def test_a_large_batch_is_computed_again_in_parts_with_the_same_result(tiny_encoder, monkeypatch):
    from crosslu.neural.transformer import lexicon
    from crosslu.neural.transformer import network as module

    def weights(wrapper):
        monkeypatch.setattr(module, "checkpoint", wrapper)
        return cl.TransformerCRF(tiny_encoder, device="cpu", max_steps=3).fit(X, y).weights_

    def counted(*arguments, real=module.checkpoint, **options):
        parts.append(arguments[1].numel())
        return real(*arguments, **options)

    parts = []
    monkeypatch.setattr(lexicon, "_LANE", 32)
    monkeypatch.setattr(module, "_PIECES_ON_A_CPU", 100)
    again, kept = weights(counted), weights(lambda encode, *part, **_: encode(*part))
    assert 0 < max(parts) <= 100
    for name, value in kept.items():
        np.testing.assert_allclose(again[name], value, atol=1e-6)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "electra", "xlm-roberta"])
def test_packed_rows_have_the_states_of_each_row_alone(fitted, kind):
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    lexicon, rows = fitted.lexicons_[""], X[:50]
    network = PretrainedNetwork({"model_type": kind, **sizes}, lexicon, True, False)
    network.table, heads = torch.randn(200, 128 if kind == "electra" else 8), network.branches[0]
    encoded = lexicon.encode(rows, torch.device("cpu"))
    batch = encoded.batch(torch.arange(len(rows)), max(map(len, rows)))
    assert len(batch.pieces) > 1
    assert (batch.windows > 0).float().mean() > 0.95
    emissions = network(heads, batch, Noise()).emissions
    for packed, row in zip(emissions, encoded.rows, strict=True):
        inputs = network.table[lexicon.pieces.windows([row.pieces])[0].pieces]
        alone = heads.tags(network.encoder(inputs_embeds=inputs[None])[0][0, 1:-1])
        torch.testing.assert_close(packed[: len(alone)], alone, atol=1e-5, rtol=0)


def test_an_unspaced_script_is_read_as_it_is_written():
    numbers = {piece: k for k, piece in enumerate(["?", "ฝน", "ตก", "##ตก", "ฝนตกไหม", "ok"])}
    tokenizer = Tokenizer(models.WordPiece(numbers, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    spell = Pieces(tokenizer.to_str(), 0, 0, 0, 32).spell
    rows = [["ok", "ฝน", "ตก"], ["ฝน", "ตก", "ไหม"], ["ฝน", "ง"], ["ฝน"] + ["ตก"] * 99]
    joined, shared, unknown, long = spell(rows)
    assert joined == ([5, 1, 3], [range(1), range(1, 2), range(2, 3)])
    assert shared == ([4], [range(1)] * 3)
    assert unknown.pieces == [1, 0]
    assert long.pieces.count(3) == 97
    assert spell(rows[:1], as_written=False)[0].pieces == [5, 1, 2]


def test_a_real_word_is_not_mended_into_one_of_the_corpus(tiny_encoder):
    rows = [cl.Utterance(["paga", "la", "factura"], "es")]
    model = cl.TransformerCRF(tiny_encoder, max_steps=1).fit(rows, [["O", "O", "B-bill"]])
    typed = [cl.Utterance(text.split()) for text in ("apaga la factrua", "pgaa la musica")]
    mended = [" ".join(model.speller_.mend(u).tokens) for u in typed]
    assert mended == ["apaga la factura", "paga la música"]


def test_accents_go_where_they_break_a_word_up(pretrained):
    model = Pretrained.find(pretrained(LABSE), "This test")
    words = [["recuérdame", "recuerdame", "lösche", "losche"]]
    ((accented, bare, *others),) = Pieces.of(model, may_drop_accents=True).split(words)
    assert (accented, others[0] != others[1]) == (bare, True)


def test_layers_are_cut_and_frozen(tiny_encoder):
    def changed(**options):
        slow, fast = (
            cl.TransformerCRF(tiny_encoder, max_steps=3, learning_rate=rate, **options).fit(X, y)
            for rate in (0, 0.01)
        )
        names = [name for name in slow.weights_ if name.endswith("query.weight")]
        return [not np.array_equal(slow.weights_[name], fast.weights_[name]) for name in names]

    assert changed(n_layers=1.0, n_frozen=0.5) == [False, True]
    assert changed(n_layers=1) == [True]
    with pytest.raises(cl.InputError, match="n_layers"):
        changed(n_layers=3)


@pytest.mark.parametrize(("tags", "score"), [(["B-a", "I-a"], -5), (["B-a", "B-a"], -0.7)])
def test_a_slot_follows_itself_as_seldom_as_in_the_corpus(tags, score):
    crf = CRFLayer(3)
    prime_transitions(crf, ["B-a", "I-a", "O"], [cl.Frame(tags)] * 50)
    expected = [[score, 0, 0], [score, 0, 0], [0, -8, 0]]
    np.testing.assert_allclose(crf.transitions.detach(), expected, atol=0.01)


def test_a_probe_learns_the_intents_that_one_step_cannot(tiny_encoder):
    frames = [cl.Frame(y[0].tags, "rare"), cl.Frame(y[1].tags), *y[2:]]
    rows = [cl.Utterance(["zzz"] * len(X[0])), *X[1:]]
    plain, probed = (
        cl.TransformerCRF(tiny_encoder, max_steps=1, n_probe_rows=n).fit(rows, frames).predict(rows)
        for n in (0, 60)
    )
    assert cl.intent_accuracy(y[2:], plain[2:]) < 0.7 < 0.95 < cl.intent_accuracy(y[2:], probed[2:])
    assert probed[0].intent == "rare"
    assert [f.tags for f in plain] == [f.tags for f in probed]
