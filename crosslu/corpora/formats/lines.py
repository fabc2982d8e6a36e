"""One utterance per line: ATIS's ``BOS ... EOS``, ``word:tag ... <=> intent``, and fastText's."""

import re
from collections.abc import Iterator, Sequence

from crosslu.core.errors import InputError
from crosslu.corpora.source import NO_INTENT, Example, Row, Source, plain_tags, spaced, words
from crosslu.corpora.spans import row_from_pieces

ARROW = "<=>"
FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)(?:\s*+,(?=\s))?")


def read_atis(source: Source) -> Iterator[Row]:
    """Read ``BOS words EOS<TAB>O tags intent``."""
    return source.parse_each(source.lines(), _atis_row)


def _atis_row(line: str) -> Row:
    items = words(line)
    if items[0].upper() != "BOS" or "EOS" not in map(str.upper, items):
        raise InputError("wanted 'BOS words EOS', then 'O', one tag per word, and the intent")
    end = max(index for index, item in enumerate(items[:-1]) if not index or item.upper() == "EOS")
    intent = None if items[-1] == "O" else items[-1]
    return Row(items[1:end], tuple(items[end + 2 : -1]), intent)


def write_atis(examples: Sequence[Example]) -> str:
    """Write ``BOS words EOS<TAB>O tags intent``."""
    return "".join(
        f"{spaced(['BOS', *u.tokens, 'EOS'])}\t{spaced(['O', *plain_tags(f), f.intent or 'O'])}\n"
        for u, f in examples
    )


def read_pairs(source: Source) -> Iterator[Row]:
    """Read ``word:tag ... <=> intent``."""
    return source.parse_each(source.lines(), _pairs_row)


def _pairs_row(line: str) -> Row:
    body, arrow, intent = line.rpartition(ARROW)
    if not arrow:
        raise InputError(f"wanted 'word:tag ... {ARROW} intent', with {NO_INTENT} for no intent")
    pairs = [item.rpartition(":") for item in words(body)]
    tokens, _, tags = zip(*pairs, strict=True) if pairs else ((), (), ())
    if "" in tokens:
        raise InputError(f"{''.join(pairs[tokens.index('')])!r:.60} is not of the form word:tag")
    return Row(tokens, tags, intent)


def write_pairs(examples: Sequence[Example]) -> str:
    """Write ``word:tag ... <=> intent``."""
    lines = []
    for utterance, frame in examples:
        pairs = zip(utterance.tokens, plain_tags(frame), strict=True)
        body = " ".join(f"{spaced([token])}:{spaced([tag])}" for token, tag in pairs)
        lines.append(f"{body} {ARROW} {' '.join(words(frame.intent or NO_INTENT))}\n")
    return "".join(lines)


def read_fasttext(source: Source) -> Iterator[Row]:
    """Read ``__label__intent words``."""
    return source.parse_each(source.lines(), _fasttext_row)


def _fasttext_row(line: str) -> Row:
    if not (labels := FASTTEXT.findall(line)):
        raise InputError("wanted a label, as in '__label__alarm wake me up'")
    return row_from_pieces([(FASTTEXT.sub("", line).strip(), None)], "#".join(labels))
