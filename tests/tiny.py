"""Tiny random models of each pretrained family, built without a download."""

import io
import json

from tests.toy import toy_corpus

TEXTS = [" ".join(u.tokens) for u in toy_corpus(200)[0]]
TEXTS += [text.capitalize() + "." for text in TEXTS]
_SIZES = {"d_model": 16, "max_position_embeddings": 128, "init_std": 0.5} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}


def encoder(folder, hidden_size=32, more=()):
    """A BERT that reads 32 pieces at once, and knows letters and the toy corpus's words."""
    import torch
    import transformers as hf

    letters = [prefix + chr(code) for prefix in ("", "##") for code in range(97, 123)]
    words = sorted({word for text in TEXTS[:200] for word in text.split()} - {*letters})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words, *more]
    hf.BertTokenizer({piece: k for k, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = hf.BertConfig(
        vocab_size=len(pieces),
        hidden_size=hidden_size,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=hidden_size,
        max_position_embeddings=32,
    )
    model = hf.BertModel(config)
    model.embeddings.word_embeddings.weight.data.normal_()
    model.save_pretrained(folder)
    return str(folder)


def _sentencepiece(folder):
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=model, vocab_size=60, minloglevel=2
    )
    (folder / "pieces.model").write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return str(folder / "pieces.model"), [processor.id_to_piece(k) for k in range(3, 60)]


def translator(folder, family, second="fra"):
    """A "marian" (en to es), "marian-many" (en to es and fr), "m2m100" or "nllb" model."""
    import torch
    import transformers as hf

    folder.mkdir(parents=True, exist_ok=True)
    spm, pieces = _sentencepiece(folder)
    if family.startswith("marian"):
        targets = [">>spa<<", f">>{second}<<"] * (family != "marian")
        pieces = ["</s>", "<unk>", *targets, *pieces, "<pad>"]
    else:
        pieces = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    numbers, vocab = {piece: k for k, piece in enumerate(pieces)}, folder / "pieces.json"
    vocab.write_text(json.dumps(numbers))
    torch.manual_seed(0)
    if family.startswith("marian"):
        target = "ROMANCE" if targets else "es"
        tokenizer = hf.MarianTokenizer(spm, spm, str(vocab), source_lang="en", target_lang=target)
        pad = numbers["<pad>"]
        special = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0}
        config = hf.MarianConfig(
            vocab_size=len(pieces), forced_eos_token_id=None, **special, **_SIZES
        )
        model = hf.MarianMTModel(config)
        model.generation_config.bad_words_ids = [[pad]]
    else:
        if family == "m2m100":
            tokenizer = hf.M2M100Tokenizer(str(vocab), spm)
            size = len(pieces) + len(tokenizer.lang_code_to_token) + tokenizer.num_madeup_words
        else:
            codes = ["eng_Latn", "spa_Latn", "arb_Arab", "zho_Hans", "zho_Hant"]
            tokenizer = hf.NllbTokenizer(numbers, [], extra_special_tokens=codes)
            size = len(tokenizer)
        model = hf.M2M100ForConditionalGeneration(hf.M2M100Config(vocab_size=size, **_SIZES))
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)
    return str(folder)
