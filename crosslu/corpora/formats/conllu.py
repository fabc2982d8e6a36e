"""CoNLL-U, the ten columns of Universal Dependencies."""

import re
from collections.abc import Iterator

from crosslu.corpora.formats.conll import read_blocks
from crosslu.corpora.formats.conll_layout import ColumnLayout, blocks_of
from crosslu.corpora.layout import find_column
from crosslu.corpora.source import Row, Source
from crosslu.corpora.tag_schemes import are_tags

_NAMES = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_WORD = re.compile(r"^(\d+(?:[-.]\d+)?)\t(?:[^\t\n]*+\t){5}(?:\d+|_)\t.*\t(.*)$", re.MULTILINE)
_TAG_KEY = re.compile(r"[\t|](\w+)=[BIS]-")


def is_conllu(head: str) -> bool:
    """Tell whether the first lines have ten columns, of which the seventh is a word's head."""
    lines = [line.strip() for line in head.split("\n")[:50] if line.strip() and line[0] != "#"]
    fitting = sum(line.count("\t") == 9 and bool(_WORD.match(line)) for line in lines)
    return 2 * fitting > len(lines) and "global.columns = token" not in head


def read_conllu(source: Source) -> Iterator[Row]:
    """Read the words, without ranges and empty nodes.

    The tags are the column or MISC key that the user names, or else span tags, or else UPOS.
    """
    head = source.text[: 1 << 18]
    keys = list(dict.fromkeys(_TAG_KEY.findall(head)))
    table = [cells for line in head.split("\n") if len(cells := line.split("\t")) == len(_NAMES)]
    spanned = [
        name for at, name in enumerate(_NAMES) if are_tags([row[at].strip() for row in table])
    ]
    given = (source.fields.get("tags") or spanned[-1:] or keys or ["upos"])[0]
    key = given if given.lower() not in _NAMES and f"{given}=" in source.text else None
    tag = _NAMES.index("misc" if key else find_column(source, _NAMES, given))
    further = {name: at for at, name in enumerate(_NAMES) if at not in (1, tag)}
    layout = ColumnLayout(10, 1, tag, None, further, frozenset(), frozenset(), None)
    for row in read_blocks(source, blocks_of(source.text), layout):
        columns = row.columns or {}
        kept = [at for at, number in enumerate(columns.pop("id", ())) if number.isdecimal()]
        row.tokens, row.tags = [row.tokens[at] for at in kept], tuple(row.tags[at] for at in kept)
        row.tag_lines = [(row.tag_lines or ())[at] for at in kept]
        row.columns = {name: [values[at] for at in kept] for name, values in columns.items()}
        if key:
            row.tags = tuple(_value(str(misc), key) for misc in row.tags)
        yield row


def _value(misc: str, key: str) -> str:
    pairs = (pair.partition("=") for pair in misc.split("|"))
    return next((value for name, _, value in pairs if name == key), "O")
