"""Trains spaCy or SetFit for few_rows.py: a job comes on standard input, and answers go out."""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

Row = tuple[list[str], list[str], str]
Answer = Callable[[list[list[str]]], list[tuple[list[str], str]]]
SPACY_EPOCHS, SETFIT_STEPS = 20, 200
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def fit_spacy(rows: list[Row]) -> Answer:
    """Train a blank English pipeline's default text classifier and entity recogniser."""
    import spacy
    from spacy.tokens import Doc
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp, examples, intents = spacy.blank("en"), [], sorted({row[2] for row in rows})
    nlp.add_pipe("textcat")
    if any(tag != "O" for _, tags, _ in rows for tag in tags):
        nlp.add_pipe("ner")
    for words, tags, intent in rows:
        gold = Doc(nlp.vocab, words, ents=tags)
        gold.cats = {name: float(name == intent) for name in intents}
        examples.append(Example(Doc(nlp.vocab, words), gold))
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(SPACY_EPOCHS):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 32):
            nlp.update(batch, drop=0.1, sgd=optimizer)

    def read(doc: Any) -> tuple[list[str], str]:
        tags = [f"{t.ent_iob_}-{t.ent_type_}" if t.ent_type_ else "O" for t in doc]
        return tags, max(doc.cats, key=doc.cats.get)

    return lambda texts: list(map(read, nlp.pipe(Doc(nlp.vocab, words) for words in texts)))


def fit_setfit(rows: list[Row]) -> Answer:
    """Take some contrastive steps of 16 pairs, and fit the default logistic regression."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    intents = sorted({row[2] for row in rows})
    data = {"text": [" ".join(r[0]) for r in rows], "label": [intents.index(r[2]) for r in rows]}
    model = SetFitModel.from_pretrained(ENCODER)
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, max_steps=SETFIT_STEPS, save_strategy="no", report_to="none"
        )
        Trainer(model=model, args=settings, train_dataset=Dataset.from_dict(data)).train()

    def answer(texts: list[list[str]]) -> list[tuple[list[str], str]]:
        found = model.predict([" ".join(words) for words in texts], use_labels=False)
        return [(["O"] * len(w), intents[int(k)]) for w, k in zip(texts, found, strict=True)]

    return answer


if __name__ == "__main__":
    job, start = json.load(sys.stdin), time.process_time()
    answer = {"spacy": fit_spacy, "setfit": fit_setfit}[sys.argv[1]](job["train"])
    seconds = time.process_time() - start
    print("\n" + json.dumps([answer(job["test"]), seconds]))
