"""The public corpora by name, for the scripts in this folder.

They come from the folder in ``CROSSLU_DATA`` if it has them, and are downloaded otherwise.
"""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import crosslu as cl
from crosslu.corpora.fields import split_of
from crosslu.corpora.public import Unavailable, fetch_file

__all__ = ["Unavailable", "clinc", "load", "path", "speech"]

Data = tuple[list[cl.Utterance], list[cl.Frame]]


def path(relative: str) -> Path:
    """Return a file or folder such as ``atis/lexicon.jsonl``, or raise ``Unavailable``."""
    return fetch_file(relative)


def load(name: str, split: str, lang: str = "en") -> Data:
    """Return a split (train, dev or test) of a corpus, or raise ``Unavailable`` with a hint.

    The names are atis, atis_ne, snips, mit_restaurant, fb_mtod, massive, xsid, conll2000, hwu64
    (ten training rows an intent), clinc150 (the rows that are in scope), asr_atis (a recogniser's
    output, with the labels of ATIS carried over) and nlupp_hotels (its slots).
    """
    split = split_of(split)
    if name == "atis_ne":
        return cl.load_corpus(path(f"atis/atis_ne.{split}.conll"), lang, columns=["ne"])
    if name == "atis":
        return cl.load_corpus(path(f"atis/atis.{split}.w-intent.iob"), lang)
    if (name, split) == ("mit_restaurant", "train"):
        (X, y), (X_more, y_more) = (cl.load_corpus(path(name), lang, s) for s in ("train", "dev"))
        return X + X_more, y + y_more
    if name == "hwu64":
        folder = {"train": "train_10", "dev": "valid"}.get(split, split)
        return cl.load_corpus(path(f"hwu64/{folder}"), lang)
    if name == "clinc150":
        return clinc("val" if split == "dev" else split)
    if name == "asr_atis":
        return _recognised(split)
    if name == "nlupp_hotels":
        return _hotels(split)
    if (name, split, lang) == ("xsid", "train", "en"):
        return _xsid_train()
    return cl.load_corpus(path(name), lang, split)


def clinc(part: str) -> Data:
    """Return a part of CLINC150, such as "train" or "oos_test"."""
    rows = json.loads(path("clinc150/data_full.json").read_text("utf-8"))[part]
    X = [cl.Utterance(text.split(), "en") for text, _ in rows]
    return X, [cl.Frame(["O"] * len(u), intent) for u, (_, intent) in zip(X, rows, strict=True)]


def speech(split: str) -> list[list[str]]:
    """Return the references and the hypotheses of train, valid or test of asr_atis."""
    files = (path(f"asr_atis/{split}.{side}.txt") for side in ("reference", "hypothesis"))
    return [file.read_text("utf-8").splitlines() for file in files]


def _recognised(split: str) -> Data:
    """Move the labels of each reference onto what the recogniser heard, if it heard anything."""
    known = load("atis", "test" if split == "test" else "train")
    frames = {u.tokens: f for u, f in zip(*known, strict=True)}
    lines = zip(*speech("valid" if split == "dev" else split), strict=True)
    said, heard = zip(*((a.split(), b.split()) for a, b in lines if b.strip()), strict=True)
    rows = zip(said, cl.StringAligner().align(said, heard), heard, strict=True)
    y = [cl.project(frames[tuple(words)], links, len(other)) for words, links, other in rows]
    return [cl.Utterance(words, "en") for words in heard], y


def _hotels(split: str) -> Data:
    """Share out the 20 folds. A row has several intents or none, so those are left out."""
    folds = {"train": range(0, 16, 2), "dev": (16, 18), "test": range(1, 20, 2)}[split]
    files = (path(f"nlupp_hotels/fold{k}.json") for k in folds)
    parts = [cl.load_corpus(file, "en", nested="outer") for file in files]
    return [u for X, _ in parts for u in X], [cl.Frame(f.tags) for _, y in parts for f in y]


def _xsid_train() -> Data:
    """Mend the broken tags, and call the weather intent what the test sets call it."""
    with warnings.catch_warnings(action="ignore", category=cl.CorpusWarning):
        X, y = cl.load_corpus(path("xsid/en_train"), "en", errors="repair")
    return X, [replace(f, intent="weather/find") if f.intent == "GetWeather" else f for f in y]
