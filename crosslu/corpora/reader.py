"""Loading a corpus: one path from any format's rows to checked utterances and frames."""

import gc
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from sys import intern
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.limits import MAX_LABELS
from crosslu.core.parameters import check_choice
from crosslu.core.tags import Tag
from crosslu.core.utterance import Utterance, with_fitting
from crosslu.corpora.catalog import FORMATS, detect_format
from crosslu.corpora.fields import split_of
from crosslu.corpora.source import NO_INTENT, Row, Source, composed
from crosslu.corpora.splits import locate, name_parts
from crosslu.corpora.tag_schemes import TagReader
from crosslu.utils.files import PathLike, user_path

_LISTED = 5


class CorpusWarning(UserWarning):
    """Rows were skipped, repaired or mixed, or something was left out in writing."""


@dataclass(frozen=True)
class Corpus:
    """A corpus, and what else its file holds.

    Attributes
    ----------
    X : list of Utterance
    y : list of Frame
    format : str
    splits : list of str
        The splits that the rows state.
    gazetteers : dict of str to list of str
        Rasa's lookup tables, or the values of Snips entities.
    unread : list of str
        The fields that were passed over, such as ``id``.
    """

    X: list[Utterance]
    y: list[Frame]
    format: str
    splits: list[str]
    gazetteers: dict[str, list[str]]
    unread: list[str]


def load_corpus(
    path: PathLike,
    lang: str | None = None,
    split: str | None = None,
    format: str = "auto",
    *,
    encoding: str = "utf-8",
    columns: Sequence[str] | None = None,
    errors: str = "raise",
) -> tuple[list[Utterance], list[Frame]]:
    """Read labelled utterances.

    Parameters
    ----------
    path : path
        A file, a folder with ``seq.in``, or a folder in which ``lang`` and ``split`` pick one.
    lang : str, optional
        The language of the rows, where the file states none.
    split : str, optional
        Such as ``"train"``, ``"dev"`` or ``"test"``. By default every row of a file is read.
    format : str, default="auto"
        ``"conll"``, ``"folder"``, ``"atis"``, ``"pairs"``, ``"jsonl"``, ``"massive"``,
        ``"snips"``, ``"rasa"``, ``"csv"``, ``"tsv"`` or ``"multiatis"``.
    encoding : str, default="utf-8"
    columns : sequence of str, optional
        Names for the CoNLL columns that hold neither tokens nor tags.
    errors : {"raise", "skip", "repair"}, default="raise"
        ``"skip"`` leaves bad rows out, and ``"repair"`` mends broken tags. Either one gives its
        count in a ``CorpusWarning``.

    Returns
    -------
    X : list of Utterance
    y : list of Frame
        Span tags come as valid BIO, whichever scheme the file uses.
    """
    corpus = read_corpus(
        path, lang, split, format, encoding=encoding, columns=columns, errors=errors
    )
    if len(corpus.splits) > 1:
        message = f"{path} holds the splits {', '.join(corpus.splits)}: pass split= for just one."
        warnings.warn(message, CorpusWarning, stacklevel=2)
    return corpus.X, corpus.y


def load_gazetteers(path: PathLike, *, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Return the lookup tables of a Rasa file, or the entity values of a Snips data set."""
    source = Source(user_path(path), encoding)
    list(FORMATS[detect_format(source)].read(source))
    if not source.gazetteers:
        raise source.error("found no Rasa lookup table and no values of a Snips entity")
    return source.gazetteers


def read_corpus(
    path: PathLike,
    lang: str | None = None,
    split: str | None = None,
    format: str = "auto",
    *,
    encoding: str = "utf-8",
    columns: Sequence[str] | None = None,
    errors: str = "raise",
) -> Corpus:
    """Read a corpus as :func:`load_corpus` does, and also return what else its file holds."""
    check_choice("format", format, ["auto", *FORMATS])
    check_choice("errors", errors, ["raise", "skip", "repair"])
    Utterance((), lang)
    given = user_path(path)
    names = [name.strip() for name in columns.split(",")] if isinstance(columns, str) else columns
    source = Source(locate(given, lang, split), encoding, names)
    if format == "auto":
        format = detect_format(source)
    with _without_collection():
        rows = _compact(FORMATS[format].read(source))
        if split is not None:
            rows = _rows_of_split(source, rows, split_of(split), given)
        X, y, repaired = _convert(source, rows, lang, repair=errors == "repair")
        splits = sorted({split_of(name) for name in {row.split for row in rows} if name})
        del rows
    _report(source, errors, repaired)
    if not X:
        raise source.error(f"found no utterances in the {format} format")
    return Corpus(X, y, format, splits, source.gazetteers, sorted(source.unread))


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the cycle collector, which would walk the growing corpus again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()  # With unfreeze, this moves the corpus to the oldest generation at once.
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def _compact(rows: Iterable[Row]) -> list[Row]:
    """Collect the rows, with one copy of each word, offset and sequence of tags."""
    shared: dict[Any, Any] = {}
    share, collected = shared.setdefault, []
    for row in rows:
        row.tokens = tuple(map(intern, row.tokens))
        row.tags = share(row.tags, row.tags)
        if row.offsets:
            row.offsets = tuple(map(share, row.offsets, row.offsets))
        collected.append(row)
    return collected


def _rows_of_split(source: Source, rows: list[Row], split: str, given: Path) -> list[Row]:
    stated = {name: split_of(name) for name in {row.split for row in rows} if name}
    if not stated:
        named = [source.path, *(path for path in source.path.parents if path.is_relative_to(given))]
        if not any(split in name_parts(path) for path in named):
            raise source.error(f"the rows state no split, so none is {split!r}: leave split= out")
        return rows
    if split not in stated.values():
        raise source.error(f"no split is called {split!r}: choose from {', '.join(sorted(stated))}")
    source.problems += [(row.line, "the row states no split") for row in rows if not row.split]
    return [row for row in rows if row.split and stated[row.split] == split]


def _convert(
    source: Source, rows: list[Row], lang: str | None, *, repair: bool
) -> tuple[list[Utterance], list[Frame], int]:
    """Return the good rows and how many were repaired, and note the bad ones in ``source``."""
    languages = _languages(source, {row.lang for row in rows}, lang)
    sequences = {row.tags for row in rows}
    reader = _tag_reader(source, sequences)
    valid = {tags: (reader.valid(tags), reader.broken.isdisjoint(tags)) for tags in sequences}
    intents = {intent: _intent(intent) for intent in {row.intent for row in rows}}
    X, y, repaired = [], [], 0
    for row in rows:
        line = row.line
        try:
            if len(row.tags) != len(row.tokens):
                _split_at_any_space(row)
            utterance = _utterance(row, languages[row.lang])
            written = row.tags
            tags, is_whole = valid[written]
            if not (is_whole or repair):
                position = next(i for i, tag in enumerate(written) if tag in reader.broken)
                line = row.tag_lines[position] if row.tag_lines else line
                raise InputError(
                    f"broken tag {written[position]!r:.60}: write 'O', or a prefix and a slot "
                    "name as in 'B-city'"
                )
            frame = Frame(tags, intents[row.intent], row.weight, row.group)
        except InputError as error:
            source.problems.append((line, str(error)))
            continue
        X.append(utterance)
        y.append(frame)
        repaired += not is_whole
    return X, y, repaired


def _split_at_any_space(row: Row) -> None:
    """Let no-break spaces part the tokens of a row whose tags call for that, or refuse it."""
    tokens = " ".join(row.tokens).split()
    if len(tokens) != len(row.tags) or row.offsets or any(" " in token for token in row.tokens):
        raise InputError(
            f"{len(row.tokens)} tokens but {len(row.tags)} tags: give one tag per token"
        )
    row.tokens = tokens


def _languages(
    source: Source, stated: set[str | None], lang: str | None
) -> dict[str | None, str | None]:
    """Return the language to give for each that the rows state."""
    if lang is None:
        return {code: code or None for code in stated}
    codes = {c: lang if not c or base_language(c) == base_language(lang) else c for c in stated}
    if codes and lang not in codes.values():
        found = ", ".join(sorted(map(str, stated)))
        raise source.error(f"the rows are in {found}, not in {lang}: correct lang= or leave it out")
    return dict(codes)


def _tag_reader(source: Source, sequences: Iterable[Sequence[Tag]]) -> TagReader:
    tags = {tag for tag in set(chain.from_iterable(sequences)) if isinstance(tag, str)}
    if len(tags) > MAX_LABELS:
        raise source.error(
            f"there are {len(tags):,} distinct tags, and the limit is {MAX_LABELS:,}: check "
            "that the file is in the format it is read as, with tokens and tags in their places"
        )
    return TagReader(tags)


def _intent(written: str | None) -> str | None:
    intent = composed((written or "").strip())
    return None if intent in ("", NO_INTENT) else intent


def _utterance(row: Row, lang: str | None) -> Utterance:
    """Build an utterance with composed accents, and with offsets if it has a text."""
    tokens, text, offsets = row.tokens, row.text, row.offsets
    written = " ".join(tokens) + (text or "")
    if not (written.isascii() or unicodedata.is_normalized("NFC", written)):
        tokens = tuple(map(composed, tokens))
        if text is not None:
            text, offsets = _compose_text(text, offsets)
    utterance = Utterance(tokens, lang, text, None, row.columns)
    if text is not None:
        found, offsets = utterance.located() if offsets is None else (text, offsets)
        if found == text:
            return with_fitting(utterance, tuple(offsets), utterance.columns)
    return utterance


def _compose_text(
    text: str, offsets: Sequence[tuple[int, int]] | None
) -> tuple[str, list[tuple[int, int]] | None]:
    if offsets is None:
        return composed(text), None
    edges = sorted({0, len(text), *chain.from_iterable(offsets)})
    parts, moved = [], {0: 0}
    for start, end in pairwise(edges):
        parts.append(composed(text[start:end]))
        moved[end] = moved[start] + len(parts[-1])
    return "".join(parts), [(moved[start], moved[end]) for start, end in offsets]


def _report(source: Source, errors: str, repaired: int) -> None:
    problems = sorted(source.problems, key=lambda p: p[0] if isinstance(p[0], int) else 0)
    listed = "".join(f"\n  {source.place(line)}: {why}" for line, why in problems[:_LISTED])
    if len(problems) > _LISTED:
        listed += f"\n  and {len(problems) - _LISTED:,} more"
    count = f"{len(problems):,} bad row{'s' * (len(problems) != 1)}"
    if problems and errors != "skip":
        raise InputError(
            f"{source.path} has {count}:{listed}\nCorrect the file, or pass errors='skip' to leave "
            "bad rows out or errors='repair' to mend broken tags (--errors on the command line)."
        )
    if problems:
        warnings.warn(f"Skipped {count} of {source.path}:{listed}", CorpusWarning, stacklevel=4)
    if repaired:
        message = f"Repaired broken tags in {repaired:,} of the rows of {source.path}."
        warnings.warn(message, CorpusWarning, stacklevel=4)
