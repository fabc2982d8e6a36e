"""Two ways to run a translation model, from pieces to ranked lists of pieces."""

import warnings
from functools import lru_cache, partial
from typing import Any, NamedTuple

from crosslu.core.errors import InputError
from crosslu.hub.pretrained import Pretrained, chosen_gpu, open_engine

Pieces = list[str]


class Search(NamedTuple):
    """The settings of a beam search. ``no_repeat`` is the size of n-grams that may occur once."""

    forced: Pieces
    beam_size: int
    n_best: int
    max_length: int
    no_repeat: int = 0


@lru_cache(maxsize=64)
def suits_ctranslate2(model: Pretrained, device: str) -> bool:
    """Tell whether CTranslate2 runs a model here, and leaves no GPU idle. Warn if it fails."""
    import torch

    has_gpu = chosen_gpu(device, torch.cuda.device_count()) is not None
    try:
        return _translator(model.converted("int8"), device).device != "cpu" or not has_gpu
    except (InputError, RuntimeError, ValueError) as error:
        warnings.warn(f"Translating without CTranslate2, which is slower: {error}", stacklevel=1)
        return False


def with_ctranslate2(
    model: Pretrained, device: str, inputs: list[Pieces], search: Search
) -> list[list[Pieces]]:
    """Translate in 8-bit integers."""
    results = _translator(model.converted("int8"), device).translate_batch(
        inputs,
        target_prefix=[search.forced] * len(inputs) if search.forced else None,
        beam_size=search.beam_size,
        num_hypotheses=search.n_best,
        max_input_length=0,
        max_decoding_length=search.max_length + len(search.forced),
        no_repeat_ngram_size=search.no_repeat,
    )
    return [[pieces[len(search.forced) :] for pieces in r.hypotheses] for r in results]


def with_transformers(
    model: Pretrained, device: str, inputs: list[Pieces], search: Search
) -> list[list[Pieces]]:
    """Translate with ``generate``, in the model's own precision."""
    import torch
    from transformers import GenerationConfig

    tokenizer, network = model.shared("AutoTokenizer"), model.shared("AutoModelForSeq2SeqLM")
    gpu = chosen_gpu(device, torch.cuda.device_count())
    network.to("cpu" if gpu is None else f"cuda:{gpu}")
    numbers = [torch.tensor(tokenizer.convert_tokens_to_ids(pieces)) for pieces in inputs]
    padded = torch.nn.utils.rnn.pad_sequence(numbers, True, tokenizer.pad_token_id)
    mask = torch.arange(padded.shape[1]) < torch.tensor(list(map(len, inputs)))[:, None]
    config = GenerationConfig(
        num_beams=search.beam_size,
        num_return_sequences=search.n_best,
        max_length=1 + len(search.forced) + search.max_length + 1,
        no_repeat_ngram_size=search.no_repeat,
        forced_bos_token_id=next(iter(tokenizer.convert_tokens_to_ids(search.forced)), None),
    )
    found = network.generate(
        padded.to(network.device), config, attention_mask=mask.to(network.device).long()
    )
    outputs = []
    for row in found[:, 1 + len(search.forced) :].tolist():
        end = [*row, tokenizer.eos_token_id].index(tokenizer.eos_token_id)
        outputs.append(tokenizer.convert_ids_to_tokens(row[: min(end, search.max_length)]))
    return [outputs[k : k + search.n_best] for k in range(0, len(outputs), search.n_best)]


@lru_cache(maxsize=4)
def _translator(folder: str, device: str) -> Any:
    import ctranslate2

    make = partial(ctranslate2.Translator, folder, compute_type="int8")
    return open_engine(make, lambda e: e.translate_batch([["a"]], max_decoding_length=1), device)
