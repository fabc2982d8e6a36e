import json
import os
import shutil
from pathlib import Path

import pytest

import crosslu as cl
from crosslu.hub.pretrained import Pretrained
from crosslu.mt import hf
from crosslu.mt.hf_families import direction
from tests import tiny
from tests.toy import toy_corpus

FAMILIES = ["marian", "marian-many", "m2m100", "nllb"]
TEXTS = ["book a train", "forecast for oslo", "", "wake me early next week", "book a  train"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {family: tiny.translator(root / family, family) for family in FAMILIES}


def way(folder, source, target):
    model = Pretrained.find(folder, "test")
    parts = model.shared("AutoConfig"), model.shared("AutoTokenizer")
    return direction(folder, *parts, source, target)


@pytest.mark.parametrize("engine", ["ctranslate2", "transformers"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_one_text_for_each(folders, family, engine, monkeypatch, tmp_path):
    other = "with_transformers" if engine == "ctranslate2" else "with_ctranslate2"
    monkeypatch.setattr(hf, other, None)
    translator = cl.HFTranslator(folders[family], engine=engine)
    outputs = translator.translate(TEXTS, "en-GB", "es")
    assert outputs[0] == outputs[4]
    assert outputs[2] == ""
    assert not any(mark in "".join(outputs) for mark in ("</s>", "<pad>", "__es__", "spa_", "▁"))
    ranked = translator.translate_n_best(TEXTS, "en-GB", "es", 3)
    assert [(len(some), some[0]) for some in ranked] == [(3, output) for output in outputs]
    monkeypatch.setenv("CROSSLU_CACHE", str(tmp_path))
    assert translator.translate(TEXTS[1:2], "en", "es") == outputs[1:2]
    with pytest.raises(cl.InputError, match="split it into sentences"):
        translator.translate(["oslo " * 200], "en", "es")


@pytest.mark.parametrize(("family", "target"), [("marian", "es"), ("m2m100", "fr"), ("nllb", "ar")])
def test_the_model_is_asked_as_its_own_tokenizer_would(folders, family, target):
    tokenizer = Pretrained.find(folders[family], "test").load("AutoTokenizer")
    expected = tokenizer.convert_ids_to_tokens(tokenizer("Book a train.").input_ids)
    found = way(folders[family], "en", target)
    assert hf._encode(tokenizer, found, "book a train", 99) == expected
    assert found.forced == {"marian": [], "m2m100": ["__fr__"], "nllb": ["arb_Arab"]}[family]


def test_regions_and_groups_of_languages(folders):
    assert way(folders["nllb"], "zh-TW", "zh")[::2] == (["zho_Hant"], ["zho_Hans"])
    assert way(folders["marian-many"], "en", "fr-CA").first_pieces == [">>fra<<"]


@pytest.mark.parametrize(
    ("family", "source", "target"),
    [
        ("marian", "es", "en"),
        ("marian", "en", "de"),
        ("marian-many", "en", "de"),
        ("m2m100", "en", "tlh"),
        ("nllb", "de", "en"),
    ],
)
def test_an_unsupported_direction_is_an_error(folders, family, source, target):
    with pytest.raises(cl.TranslationError, match=f"does not translate from {source} to {target}"):
        cl.HFTranslator(folders[family]).translate(["a"], source, target)


def test_a_name_may_hold_the_pair(tmp_path):
    tiny.translator(tmp_path / "en-es", "marian")
    translator = cl.HFTranslator(tmp_path / "{source}-{target}")
    assert len(translator.translate(["book a train"], "en-US", "es")) == 1
    with pytest.raises(cl.TranslationError, match="No model from es to en.*es-en"):
        translator.translate(["a"], "es", "en")


def test_a_model_file_starts_no_download(tmp_path):
    cl.save(cl.Translate(cl.HFTranslator("somebody/something"), "es"), tmp_path / "m")
    with pytest.raises(cl.TranslationError, match="asks to download somebody/something"):
        cl.load(tmp_path / "m").augment(*toy_corpus(2))


@pytest.mark.slow
def test_t5(pretrained):
    translator = cl.HFTranslator(pretrained("google-t5/t5-small"))
    texts = ["the house is red", "The house is red."]
    assert translator.translate(texts, "en", "de") == ["das haus ist rot", "Das Haus ist rot."]
    with pytest.raises(cl.TranslationError, match="does not translate from de to en"):
        translator.translate(["das haus ist rot"], "de", "en")
    new = cl.Translate(translator, "de", n_variants=3, filter=False).augment(*toy_corpus(20))
    assert len({u.tokens for u in new.X}) > 2 * len({u.tokens for u in toy_corpus(20)[0]})


@pytest.mark.slow
def test_flan_t5_gets_sentences_and_shows_the_letters_that_it_lacks(pretrained):
    translator = cl.HFTranslator(pretrained("google/flan-t5-small"))
    assert translator.translate(["cancelar la última alarma"], "es", "en") == [
        "cancel the last alarm"
    ]
    assert "<unk>" in translator.translate(["next year"], "en", "es")[0]
    with pytest.raises(cl.TranslationError, match="from en to zh"):
        translator.translate(["a"], "en", "zh")


def test_a_search_that_loops_is_repeated_without_loops(folders, monkeypatch):
    def engine(model, device, inputs, search):
        return [[["▁a"] if search.no_repeat else ["▁a"] * search.max_length] for _ in inputs]

    monkeypatch.setattr(hf, "with_ctranslate2", engine)
    translator = cl.HFTranslator(folders["marian"], device="cpu")
    assert translator.translate(["oslo"], "en", "es") == ["a"]


def test_a_gpu_that_ctranslate2_cannot_use_goes_to_transformers(folders, monkeypatch):
    model = Pretrained.find(folders["nllb"], "test")
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 0)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    suits = hf.suits_ctranslate2.__wrapped__
    assert (suits(model, "cuda"), suits(model, "cpu")) == (False, True)


def test_a_model_that_cannot_be_converted_runs_in_transformers(tmp_path, monkeypatch):
    folder = tiny.translator(tmp_path / "m", "marian")
    expected = cl.HFTranslator(folder, engine="transformers").translate(TEXTS, "en", "es")
    monkeypatch.setattr("ctranslate2.converters.transformers._MODEL_LOADERS", {})
    with pytest.warns(UserWarning, match="without CTranslate2"):
        assert cl.HFTranslator(folder).translate(TEXTS, "en", "es") == expected


def test_language_tokens_keep_their_numbers_in_conversion(folders):
    model = Pretrained.find(folders["m2m100"], "test")
    path = Path(model.converted("int8"), "shared_vocabulary.json")
    pieces, numbers = (
        json.loads(path.read_text("utf-8")),
        model.load("AutoTokenizer").lang_token_to_id,
    )
    assert {token: pieces.index(token) for token in numbers} == numbers


def test_weights_that_come_as_bin_are_fetched_once(folders, tmp_path, monkeypatch):
    import torch

    commit, copies = "0" * 40, []
    snapshot = tmp_path / "models--some--model" / "snapshots" / commit
    shutil.copytree(folders["marian"], snapshot, ignore=shutil.ignore_patterns("*.safetensors"))
    network = Pretrained.find(folders["marian"], "test").load("AutoModelForSeq2SeqLM")
    torch.save(network.state_dict(), snapshot / "pytorch_model.bin")
    monkeypatch.setattr("transformers.modeling_utils.has_file", lambda *_, **__: False)
    monkeypatch.setattr(
        "transformers.modeling_utils.auto_conversion", lambda *a, **_: copies.append(a)
    )
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    Pretrained("some/model", commit, False).load("AutoModelForSeq2SeqLM", cache_dir=tmp_path)
    assert not copies
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ
    type(network).from_pretrained(
        "some/model", revision=commit, cache_dir=tmp_path, local_files_only=True
    )
    assert copies
