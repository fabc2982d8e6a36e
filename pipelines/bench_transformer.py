"""Time TransformerCRF's fit beside the Hugging Face Trainer's, on the same encoder and rows.

    OMP_NUM_THREADS=1 python pipelines/bench_transformer.py [--corpus massive] [--steps 1000]
                                                            [--ours 500] [--split dev]

The Trainer takes its usual token classifier, which learns no intent, and needs accelerate. It
trains all the layers at the rate 1e-4. Both have batches of 32 and the same schedule.
Each time includes loading the encoder.
"""

import argparse
import tempfile
import time
from typing import Any

import corpora
import torch
import transformers

import crosslu as cl

_IGNORED = -100


def with_trainer(
    train: corpora.Data, X: list[cl.Utterance], n_steps: int
) -> tuple[float, list[list[str]]]:
    """Return the seconds of a fit, and the tags of ``X``. A word has its first piece's tag."""
    start, ours = time.process_time(), cl.TransformerCRF()
    labels = sorted({str(tag) for frame in train[1] for tag in frame.tags})
    tokenizer = transformers.AutoTokenizer.from_pretrained(ours.model)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        ours.model, num_labels=len(labels)
    )

    def encoded(utterance: cl.Utterance) -> tuple[Any, list[int]]:
        pieces = tokenizer(list(utterance.tokens), is_split_into_words=True)
        spans = map(pieces.word_to_tokens, range(len(utterance)))
        return pieces, [span.start if span else 0 for span in spans]

    rows = []
    for utterance, frame in zip(*train, strict=True):
        pieces, firsts = encoded(utterance)
        numbers = dict(zip(firsts, map(labels.index, frame.tags), strict=True))
        targets = [numbers.get(place, _IGNORED) for place in range(len(pieces.input_ids))]
        rows.append({**pieces, "labels": targets})
    with tempfile.TemporaryDirectory() as folder:
        settings = transformers.TrainingArguments(
            folder,
            max_steps=n_steps,
            warmup_steps=n_steps // 10,
            learning_rate=1e-4,
            per_device_train_batch_size=ours.batch_size,
            use_cpu=True,
            save_strategy="no",
            logging_strategy="no",
            disable_tqdm=True,
        )
        padding = transformers.DataCollatorForTokenClassification(tokenizer)
        transformers.Trainer(model, settings, padding, rows).train()
    seconds, found = time.process_time() - start, []
    with torch.inference_mode():
        for pieces, firsts in map(encoded, X):
            best = model.eval()(torch.tensor([pieces.input_ids])).logits[0].argmax(1)
            found.append([labels[best[place]] for place in firsts])
    return seconds, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="massive")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--steps", type=int, default=1000, help="the Trainer's; 0 leaves it out")
    parser.add_argument("--ours", type=int, nargs="*", default=[500], help="our steps")
    args = parser.parse_args()
    train, (X, y) = (corpora.load(args.corpus, split) for split in ("train", args.split))
    print("| Model | Steps | CPU seconds | Slot F1 | Intent |\n|---|---|---|---|---|")
    for n_steps in args.ours:
        start = time.process_time()
        model = cl.TransformerCRF(device="cpu", max_steps=n_steps).fit(*train)
        seconds, found = time.process_time() - start, model.predict(X)
        scores = f"{100 * cl.slot_f1(y, found):.1f} | {100 * cl.intent_accuracy(y, found):.1f}"
        print(f"| `TransformerCRF` | {n_steps} | {seconds:.0f} | {scores} |", flush=True)
    if args.steps:
        seconds, tags = with_trainer(train, X, args.steps)
        print(f"| `Trainer` | {args.steps} | {seconds:.0f} | {100 * cl.slot_f1(y, tags):.1f} | |")


if __name__ == "__main__":
    main()
