"""Porting with no translator, from English rows alone, scored on typed text.

    python pipelines/no_translator.py [massive xsid serbian] [--split dev] [--keep FOLDER]

Each part fits one model for all its languages, in five minutes or more on one core.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import corpora
import numpy as np

import crosslu as cl
from crosslu.text.atoms import join_tokens

LANGUAGES = {"massive": ["de", "zh"], "xsid": ["de", "zh", "sr", "ar", "tr", "ja"]}
Scores = tuple[float, float]
Rows = Iterator[tuple[str, Scores]]


def typed_scores(model: Any, corpus: str, split: str, lang: str) -> Scores:
    """Return slot F1 and intent accuracy. A slot is right if it has exactly the right characters.

    The model gets each row as a text, with no spaces where the script has none.
    """
    X, y = corpora.load(corpus, split, lang)
    typed = [cl.Utterance(u.tokens, lang, join_tokens(u.tokens)) for u in X]
    parses = cl.parse(model, [u.text for u in typed], lang=lang)
    gold, found = set(), set()
    for row, (utterance, frame, parse) in enumerate(zip(typed, y, parses, strict=True)):
        offsets = utterance.located()[1]
        gold |= {(row, name, offsets[a][0], offsets[b - 1][1]) for name, a, b in frame.spans}
        found |= {(row, slot.name, slot.start, slot.end) for slot in parse.slots}
    n_right = sum(parse.intent == frame.intent for parse, frame in zip(parses, y, strict=True))
    return 200 * len(gold & found) / (len(gold) + len(found)), 100 * n_right / len(y)


def fitted(model: Any, corpus: str, path: Path | None) -> Any:
    """Fit a model to a corpus's English, unless it is kept at ``path`` from an earlier run."""
    if path and path.exists():
        return cl.load(path)
    start = time.process_time()
    model.fit(*corpora.load(corpus, "train"))
    print(f"The fit took {time.process_time() - start:.0f} s of CPU time.", file=sys.stderr)
    if path:
        cl.save(model, path)
    return model


def no_translator(corpus: str, split: str = "test", keep: Path | None = None) -> Rows:
    """Yield the scores of each of a corpus's languages, and their mean."""
    languages, all_scores = LANGUAGES[corpus], []
    model = fitted(cl.make_ported(None, languages), corpus, keep and keep / f"{corpus}.crosslu")
    for lang in languages:
        all_scores.append(typed_scores(model, corpus, split, lang))
        yield f"{corpus} {lang}, no translator", all_scores[-1]
    yield f"{corpus}, no translator, mean", tuple(np.mean(all_scores, axis=0))


def serbian(split: str = "test", keep: Path | None = None) -> Rows:
    """Yield the scores of the same model when it also trains on Apertium's translations."""
    model: Any = cl.make_ported(None, "sr")
    translated = cl.Translate(cl.ApertiumTranslator(), "sr", n_variants=1)
    model.set_params(augmenter=[model.augmenter, translated])
    model = fitted(model, "xsid", keep and keep / "serbian.crosslu")
    yield "xsid sr, with Apertium", typed_scores(model, "xsid", split, "sr")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--split", default="test")
    parser.add_argument("--keep", type=Path, help="A folder for the models, to score them again.")
    args = parser.parse_args()
    print("| Test set and model | Slot F1 / intent |\n|---|---|")
    for part in args.parts or [*LANGUAGES, "serbian"]:
        options = args.split, args.keep
        try:
            rows = serbian(*options) if part == "serbian" else no_translator(part, *options)
            for name, (slots, intents) in rows:
                print(f"| {name} | {slots:.1f} / {intents:.1f} |", flush=True)
        except corpora.Unavailable as hint:
            print(f"Skipped: {hint}")


if __name__ == "__main__":
    main()
