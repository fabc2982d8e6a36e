"""The files of ``--labelled`` and ``--unlabelled``, each in its language."""

from collections.abc import Sequence

from crosslu.cli import flags
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.utterance import Utterance
from crosslu.corpora.known_labels import check_known_labels
from crosslu.corpora.logs import read_logs
from crosslu.corpora.options import ReadOptions
from crosslu.corpora.reader import Corpus
from crosslu.text.logs import LONGEST_MESSAGE
from crosslu.text.splitter import tokenize


def labelled(
    files: Sequence[str] | None,
    targets: Sequence[str],
    reading: ReadOptions,
    main: Sequence[Frame] | None,
) -> list[Corpus]:
    """Read labelled rows in the target languages, which may use only the labels of ``main``."""
    corpora = []
    for given in files or ():
        lang, path = flags.with_language(given)
        corpus = flags.read(path, lang or (targets[0] if len(targets) == 1 else None), reading)
        for row, utterance in enumerate(corpus.X):
            _check_language(utterance.lang, targets, corpus.place(row), f"--labelled LANG={path}")
        if main is not None:
            check_known_labels(main, corpus.y, str(path))
        corpora.append(corpus)
    return corpora


def unlabelled(
    files: Sequence[str], targets: Sequence[str], source: str | None, reading: ReadOptions
) -> list[Utterance]:
    """Read logs. By default they are in the one target language, or else that of the corpus."""
    messages = []
    for given in files:
        lang, path = flags.with_language(given)
        if not lang and len(targets) > 1:
            _check_language(None, targets, str(path), f"--unlabelled LANG={path}")
        lang = lang or (targets[0] if targets else source)
        texts = read_logs(path, lang, reading.encoding)
        known = {text: tokenize(text, lang) for text in set(texts) if len(text) <= LONGEST_MESSAGE}
        messages += [known[text] for text in texts if text in known]
    return messages


def _check_language(lang: str | None, targets: Sequence[str], place: str, remedy: str) -> None:
    if lang is None:
        raise InputError(f"{place}: is that in {' or '.join(targets)}? Say so with {remedy}.")
    if base_language(lang) not in map(base_language, targets):
        raise InputError(f"{place}: the row is in {lang}, which --to does not name.")
