"""From a file's rows to checked utterances and frames."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, pairwise

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.limits import MAX_LABELS, MAX_TOKENS
from crosslu.core.tags import Tag
from crosslu.core.utterance import Utterance, with_fitting
from crosslu.corpora.options import hint
from crosslu.corpora.source import NO_INTENT, Row, Source, composed
from crosslu.corpora.tag_schemes import TagReader

_NUMBER = re.compile(r"-?\d+")
_PIECE_OF_LIST = re.compile(r"""\[?['"]\w.*['"][,\]]?|\[O,?|O[,\]]""")
_new, _set = object.__new__, object.__setattr__


def convert_rows(
    source: Source, rows: list[Row], lang: str | None, *, repair: bool
) -> tuple[list[Utterance], list[Frame], int]:
    """Return the good rows and how many were repaired, and note the bad ones in ``source``."""
    languages = _languages(source, {row.lang for row in rows}, lang)
    # Rows with the same tags share one tuple, and its identity is quicker to look up.
    sequences = {id(row.tags): row.tags for row in rows}
    reader = _tag_reader(source, sequences.values(), rows)
    broken = reader.broken
    valid = {
        k: (reader.valid(tags), not broken or broken.isdisjoint(tags))
        for k, tags in sequences.items()
    }
    intents = {intent: _intent(source, intent) for intent in {row.intent for row in rows}}
    frames: dict[tuple[int, str | None], Frame] = {}
    X, y, repaired = [], [], 0
    rows.reverse()
    while rows:  # Each row is freed once it is converted.
        line = (row := rows.pop()).line
        try:
            if len(row.tags) != len(row.tokens):
                _split_at_any_space(row)
            utterance = _utterance(row, languages[row.lang])
            written = row.tags
            tags, is_whole = valid[id(written)]
            if not (is_whole or repair):
                position = next(i for i, tag in enumerate(written) if tag in broken)
                line = row.tag_lines[position] if row.tag_lines else line
                raise InputError(
                    f"broken tag {written[position]!r:.60}: write 'O', or a prefix and a slot "
                    "name as in 'B-city'"
                )
            if row.weight != 1 or row.group is not None:
                frame = Frame(tags, intents[row.intent], row.weight, row.group)
            elif (key := (id(written), row.intent)) in frames:
                frame = frames[key]
            else:
                frame = frames[key] = _plain_frame(tags, intents[row.intent])
        except InputError as error:
            source.problems.append((line, str(error)))
            continue
        X.append(utterance)
        y.append(frame)
        source.places.append(line)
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


def _tag_reader(
    source: Source, sequences: Collection[tuple[Tag, ...]], rows: list[Row]
) -> TagReader:
    """Check the tags as a whole, and return what respells them."""
    tags = {tag for tag in set().union(*sequences) if isinstance(tag, str)}
    if len(tags) > MAX_LABELS:
        raise source.error(
            f"there are {len(tags):,} distinct tags, and the limit is {MAX_LABELS:,}: check "
            "that the file is in the format it is read as, with tokens and tags in their places"
        )
    names, scheme = {tag: tag for tag in sorted(tags)}, source.reading.scheme
    if scheme != "plain" and tags - {"O"} and all(map(_NUMBER.fullmatch, tags - {"O"})):
        try:
            names |= {tag: source.name_of(tag, "O,B-city,I-city") for tag in names if tag != "O"}
        except InputError as error:
            raise source.error(f"{error}, or keep numbers with {hint('scheme', 'plain')}") from None
    for tag in filter(_PIECE_OF_LIST.fullmatch, names if scheme != "plain" else ()):
        raise source.error(f"the tag {tag} is a piece of a list: part the tags by spaces alone")
    if len(rows) > 4 and all(len(s) < 2 for s in sequences) and any(t[:2] == "I-" for t in tags):
        raise source.error("each utterance has one token: put the tokens of a sentence together")
    return TagReader(names, scheme, lambda: Counter(tag for row in rows for tag in row.tags))


def _intent(source: Source, written: str | None) -> str | None:
    intent = composed((written or "").strip())
    if source.label_names and not source.names_used and _NUMBER.fullmatch(intent):
        if intent not in source.label_names:
            raise source.error(f"label_names has no name for the intent {intent}: add one")
        return source.label_names[intent]
    return None if intent in ("", NO_INTENT) else intent


def _utterance(row: Row, lang: str | None) -> Utterance:
    """Build an utterance with composed accents, and with offsets if it has a text."""
    tokens, text, offsets = row.tokens, row.text, row.offsets
    written = text if text and offsets else " ".join(tokens) + (text or "")
    if not (written.isascii() or unicodedata.is_normalized("NFC", written)):
        tokens = tuple(map(composed, tokens))
        if text is not None:
            text, offsets = _compose_text(text, offsets)
    if not row.columns and len(tokens) <= MAX_TOKENS and (text is None or offsets is not None):
        return _plain_utterance(
            tuple(tokens), lang, text, None if offsets is None else tuple(offsets)
        )
    utterance = Utterance(tokens, lang, text, None, row.columns)
    if text is not None:
        found, offsets = utterance.located() if offsets is None else (text, offsets)
        if found == text:
            return with_fitting(utterance, tuple(offsets), utterance.columns)
    return utterance


def _plain_utterance(
    tokens: tuple[str, ...],
    lang: str | None,
    text: str | None,
    offsets: Sequence[tuple[int, int]] | None,
) -> Utterance:
    """Skip the checks of the constructor, which the readers have made, and which take long."""
    utterance = _new(Utterance)
    _set(utterance, "tokens", tokens)
    _set(utterance, "lang", lang)
    _set(utterance, "text", text)
    _set(utterance, "offsets", offsets)
    _set(utterance, "columns", None)
    return utterance


def _plain_frame(tags: tuple[Tag, ...], intent: str | None) -> Frame:
    frame = _new(Frame)
    _set(frame, "tags", tags)
    _set(frame, "intent", intent)
    _set(frame, "weight", 1.0)
    _set(frame, "group", None)
    return frame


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
