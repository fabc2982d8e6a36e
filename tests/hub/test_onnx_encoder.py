import copy
import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers as hf
from numpy.testing import assert_allclose, assert_array_equal

import crosslu as cl
from crosslu.hub import onnx_encoder, quantisation
from crosslu.hub.architecture import berts_name
from crosslu.hub.onnx_encoder import OnnxEncoder
from crosslu.hub.pretrained import Pretrained
from crosslu.neural.predictor import Predictor
from crosslu.neural.torch_runner import TorchRunner
from tests.toy import toy_corpus

X, y = toy_corpus(60)
ROWS = [u.tokens for u in X] + [[], ["qqq", "zz"], ["cancel", "my", "xy"] * 40]
KINDS = {
    "bert": {},
    "distilbert": {"hidden_dim": 24, "activation": "relu"},
    "electra": {"embedding_size": 12, "hidden_act": "gelu_new"},
    "mpnet": {},
    "xlm-roberta": {"hidden_act": "silu"},
}


def encoder_in(folder):
    return OnnxEncoder.of(Pretrained.find(folder, "A test"))


@pytest.fixture(scope="module")
def encoder(tiny_encoder):
    return encoder_in(tiny_encoder)


@pytest.fixture(scope="module")
def fitted(tiny_encoder):
    return cl.TransformerCRF(tiny_encoder, max_steps=20, learning_rate=8e-3).fit(X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_the_states_are_those_of_transformers(kind, tiny_encoder, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 200}
    sizes |= {"intermediate_size": 24, "max_position_embeddings": 200}
    torch.manual_seed(0)
    model = hf.AutoModel.from_config(hf.AutoConfig.for_model(kind, **sizes | KINDS[kind])).eval()
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(shutil.copytree(tiny_encoder, tmp_path, dirs_exist_ok=True))
    packed = encoder_in(tmp_path)
    floats = {berts_name(k): v.numpy() for k, v in model.state_dict().items() if berts_name(k)}
    for encoder, error in [(replace(packed, weights=floats), 1e-4), (packed, 0.15)]:
        found = encoder.encode(ROWS[-3:], layers=(0, 1, -1))
        for row, (pieces, runs) in enumerate(encoder.pieces.spell(ROWS[-3:])):
            inputs = torch.tensor([[encoder.pieces.opening, *pieces, encoder.pieces.closing]])
            with torch.no_grad():
                states = torch.cat(model(inputs, output_hidden_states=True).hidden_states).numpy()
            assert_allclose(found.means[:, row], states.mean(1), atol=error)
            assert_allclose(found.firsts[:, row], states[:, 0], atol=error)
            for word, run in enumerate(runs, found.offsets[row]):
                assert_allclose(found.words[:, word], states[:, 1:][:, run].mean(1), atol=error)


def test_a_rows_states_are_exactly_the_same_in_any_batch(encoder, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(onnx_encoder, "_PIECES_AT_ONCE", 300)
    together = encoder.encode(ROWS)
    alone = [encoder.encode([row]) for row in ROWS]
    for part in ("words", "means", "firsts"):
        assert_array_equal(getattr(together, part), np.hstack([getattr(a, part) for a in alone]))
    assert encoder.encode([]).words.shape == (1, 0, 32)


@pytest.mark.parametrize(("large", "n_bytes", "error"), [(1 << 25, 64, 0.01), (0, 48, 0.03)])
def test_a_packed_table_is_near_the_table(large, n_bytes, error, monkeypatch):
    monkeypatch.setattr(quantisation, "_LARGE_TABLE", large)
    random = np.random.default_rng(0)
    table = (random.normal(size=(1500, 64)) * random.uniform(0.5, 3, (1500, 1)) + 1).astype("f2")
    table[7] = 0
    packed = quantisation.pack({"table": table})
    assert packed["table"].shape == (1500, n_bytes)
    assert (quantisation.unpack(packed)["table"] - table).std() < error * table.astype("f").std()


def test_copies_and_files_hold_no_session(encoder, tiny_encoder, tmp_path):
    states = encoder.encode(ROWS).words
    assert copy.deepcopy(encoder) is encoder is encoder_in(tiny_encoder)
    cl.save(encoder, tmp_path / "e")
    for twin in (pickle.loads(pickle.dumps(encoder)), cl.load(tmp_path / "e")):
        assert_array_equal(twin.encode(ROWS).words, states)


@pytest.mark.parametrize("name", ["table", "layer.1.output.dense.weight.scale"])
def test_a_file_whose_weights_do_not_fit_is_refused(encoder, name, tmp_path):
    cl.save(
        replace(encoder, weights=encoder.weights | {name: encoder.weights[name][:3]}),
        tmp_path / "e",
    )
    with pytest.raises(cl.InputError, match="do not fit together"):
        cl.load(tmp_path / "e")


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(cl.InputError, match=r"must be one of bert.*got 't5'"):
        encoder_in(tmp_path)


def test_the_heads_give_what_they_give_in_torch(fitted):
    plain = copy.copy(fitted)
    plain.weights_ = quantisation.unpack(fitted.weights_)
    rows = [cl.Utterance(row) for row in ROWS]
    ours, theirs = (
        plain._predictor(),
        Predictor(TorchRunner(plain._network()), plain.lexicons_, "", True),
    )
    for (a,), (b,) in zip(ours.hypotheses(rows, 1), theirs.hypotheses(rows, 1), strict=True):
        assert a.frame == b.frame
        assert (a.probability, a.intent_confidence) == pytest.approx(
            (b.probability, b.intent_confidence), abs=1e-4
        )
    assert_allclose(np.hstack(ours.attention(rows)), np.hstack(theirs.attention(rows)), atol=1e-5)


WITHOUT_TORCH = """
import json, sys
from importlib.machinery import PathFinder
class Slim(PathFinder):
    @classmethod
    def find_spec(cls, name, *more):
        return None if name in ("torch", "transformers") else super().find_spec(name, *more)
sys.meta_path[sys.meta_path.index(PathFinder)] = Slim
import crosslu as cl
model = cl.load(sys.argv[1])
print(json.dumps([parse.to_dict() for parse in cl.parse(model, sys.argv[2:])]))
try:
    model.fit(["a"], [["O"]])
except ImportError as error:
    print(error)
"""


def test_a_saved_model_answers_without_torch(fitted, tmp_path):
    texts = ["Get me to Bern!", "明天"]
    cl.save(fitted, tmp_path / "m")
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "m", *texts]
    answers, error = subprocess.check_output(command, text=True).splitlines()
    assert answers == json.dumps([parse.to_dict() for parse in cl.parse(fitted, texts)])
    assert error.endswith('pip install ".[mt]"')
