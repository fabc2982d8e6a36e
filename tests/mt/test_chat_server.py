"""Against llama.cpp's server on loopback, with a model that is too small to translate well."""

import json
import shutil
import socket
import subprocess
import time
import warnings
from contextlib import suppress
from pathlib import Path

import pytest
import requests

import crosslu as cl
from tests.conftest import missing

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(name, path):
    import gguf
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    *_, weights = paths = [Path(hf_hub_download(name, file)) for file in files]
    config = json.loads(paths[0].read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    pieces = json.loads(paths[1].read_text("utf-8"))
    tokens = sorted(pieces["model"]["vocab"], key=pieces["model"]["vocab"].get)
    special = {token["content"] for token in pieces["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(weights.parent, load_merges=True).add_to_gguf(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half = config["hidden_size"] // config["num_attention_heads"] // 2
    for key, tensor in load_file(weights).items():
        if key.endswith(("q_proj.weight", "k_proj.weight")):  # Rotary pairs are neighbours here.
            tensor = tensor.reshape(-1, 2, half, tensor.shape[1]).swapaxes(1, 2).flatten(0, 2)
        array = (tensor.half() if tensor.ndim == 2 else tensor.float()).numpy()
        writer.add_tensor(names.get_name(key, try_suffixes=[".weight"]), array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="module")
def address(pretrained, tmp_path_factory):
    if shutil.which("llama-server") is None:
        missing("llama-server is missing: install llama.cpp")
    write_gguf(pretrained(MODEL), path := tmp_path_factory.mktemp("chat") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"llama-server --host 127.0.0.1 --port {port} -t 1 -c 2048 -np 2 -m".split()
    with (
        pytest.MonkeyPatch.context() as patch,
        subprocess.Popen([*command, path], stderr=subprocess.DEVNULL) as server,
    ):
        patch.setenv("no_proxy", "127.0.0.1")
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    if requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
    path.unlink()


def test_every_text_gets_an_answer(address):
    texts = ["good morning", "thank you", "the house is red"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        outputs = cl.ChatTranslator(address, "small", n_parallel=2).translate(texts, "en", "fr")
    assert any(outputs)
    assert outputs.count("") == len(caught)


def test_a_model_that_would_never_stop_costs_one_text(address):
    endless = cl.ChatTranslator(address, "small", options={"logit_bias": [[253, 100]]})
    with pytest.warns(UserWarning, match="cut off while translating 'hi'"):
        assert endless.translate(["hi"], "en", "fr") == [""]


def test_the_servers_objection_is_shown(address):
    with pytest.raises(cl.TranslationError, match="answered 400: .*context"):
        cl.ChatTranslator(address, "small").translate(["word " * 3000], "en", "fr")
