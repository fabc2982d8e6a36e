"""Slot F1 of ``parse`` on naturally typed text, beside that on the corpus's own tokens.

Usage: python pipelines/raw_text.py [--rows N] [CORPUS:LANG ...]
"""

import argparse
import re

import corpora
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.metrics.frames import SlotScores
from crosslu.text.atoms import HAS_UNSPACED

CORPORA = (
    "atis:en snips:en mit_restaurant:en fb_mtod:en fb_mtod:es massive:en massive:es massive:de "
    "massive:zh xsid:en xsid:de xsid:zh conll2000:en"
)
CLOSING = re.compile(r"[.,?!:;%)]+|'(?:s|d|m|ll|re|ve)?|n't", re.IGNORECASE)
BARE_CLITIC = re.compile(r"s|d|m|t|ll|re|ve")


def typed(utterance: cl.Utterance, restore_apostrophes: bool) -> cl.Utterance:
    """Return the tokens in the text that a person would type, with a capital and an end mark."""
    text, offsets = utterance.located()
    if utterance.text is None or text != utterance.text:
        text, offsets = "", []
        for token in utterance.tokens:
            if restore_apostrophes and text and BARE_CLITIC.fullmatch(token):
                text += "'"
            elif text and not _touches(text, token):
                text += " "
            offsets.append((len(text), len(text) + len(token)))
            text += token
    if text[-1:].isalnum():
        text += "。" if HAS_UNSPACED.search(text) else ".?"[len(text) % 2]
    if len(text[:1].upper()) == 1:
        text = text[0].upper() + text[1:]
    return cl.Utterance(utterance.tokens, utterance.lang, text, offsets)


def _touches(text: str, token: str) -> bool:
    in_time = re.search(r"\d:$", text) and token[:1].isdigit()
    unspaced = HAS_UNSPACED.search(text[-1] + token[:1])
    return bool(CLOSING.fullmatch(token) or text[-1] in "¿¡($" or in_time or unspaced)


def slots_of(utterance: cl.Utterance, frame: cl.Frame) -> set[tuple[str, int, int]]:
    """Return the slots as places in the text."""
    offsets = utterance.located()[1]
    return {(name, offsets[a][0], offsets[b - 1][1]) for name, a, b in frame.spans}


def measure(name: str, lang: str, rows: int | None) -> tuple[float, float]:
    """Return F1 on tokens and on typed text."""
    # xSID has training data in English only.
    X, y = corpora.load(name, "dev" if name == "xsid" and lang != "en" else "train", lang)
    step = max(len(X) // rows, 1) if rows else 1
    model = make_pipeline(cl.WindowFeatures(), cl.CRF()).fit(X[::step], y[::step])
    X, y = corpora.load(name, "test", lang)
    texts = [typed(utterance, restore_apostrophes=name == "snips") for utterance in X]
    gold = [slots_of(*example) for example in zip(texts, y, strict=True)]
    parses = cl.parse(model, [utterance.text for utterance in texts], lang)
    found = [{(slot.name, slot.start, slot.end) for slot in parse.slots} for parse in parses]
    correct = sum(len(a & b) for a, b in zip(gold, found, strict=True))
    scores = SlotScores.from_counts(correct, sum(map(len, gold)), sum(map(len, found)))
    return cl.slot_f1(y, model.predict(X)), scores.f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA.split(), metavar="CORPUS:LANG")
    parser.add_argument("--rows", type=int, help="train on about this many rows of each corpus")
    arguments = parser.parse_args()
    print(f"{'corpus':20}{'tokens':>8}{'typed':>8}{'change':>8}")
    for corpus in arguments.corpora:
        name, _, lang = corpus.partition(":")
        try:
            tokens, text = (100 * f1 for f1 in measure(name, lang or "en", arguments.rows))
        except corpora.Unavailable as error:
            print(f"{corpus:20}skipped: {error}")
        else:
            print(f"{corpus:20}{tokens:8.2f}{text:8.2f}{text - tokens:+8.2f}", flush=True)


if __name__ == "__main__":
    main()
