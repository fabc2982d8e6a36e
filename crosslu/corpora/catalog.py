"""The corpus formats by name, and how to tell which one a file is in."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crosslu.core.errors import InputError
from crosslu.corpora.fields import field_of
from crosslu.corpora.formats import conll, folder, jsonl, lines, rasa, snips, table
from crosslu.corpora.source import Example, Row, Source
from crosslu.utils.tables import find_header


class Format(NamedTuple):
    """A reader, a writer that gives the text of a file or of several, and the usual suffixes."""

    read: Callable[[Source], Iterator[Row]]
    write: Callable[[Sequence[Example]], str | dict[str, str]]
    suffixes: tuple[str, ...] = ()


FORMATS = {
    "conll": Format(conll.read_conll, conll.write_conll, (".conll", ".conllu", ".bio", ".txt")),
    "folder": Format(folder.read_folder, folder.write_folder, ("",)),
    "atis": Format(lines.read_atis, lines.write_atis, (".iob",)),
    "pairs": Format(lines.read_pairs, lines.write_pairs),
    "jsonl": Format(jsonl.read_jsonl, jsonl.write_jsonl, (".jsonl", ".ndjson")),
    "massive": Format(jsonl.read_jsonl, jsonl.write_massive),
    "snips": Format(snips.read_snips, snips.write_snips, (".json",)),
    "rasa": Format(rasa.read_rasa, rasa.write_rasa, (".yml", ".yaml")),
    "csv": Format(table.read_table, partial(table.write_marked, delimiter=","), (".csv",)),
    "tsv": Format(table.read_table, partial(table.write_marked, delimiter="\t"), (".tsv",)),
    "multiatis": Format(table.read_table, table.write_multiatis),
}
_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}
_JSON = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')


def detect_format(source: Source) -> str:
    """Return the format of a corpus, by its content where that tells and else by its suffix."""
    if source.path.is_dir():
        return "folder"
    by_suffix = _BY_SUFFIX.get(source.path.suffix.lower())
    head = source.text.lstrip()[: 1 << 16]
    sample = [line.strip() for line in head.split("\n") if line.strip()][:50]
    if by_suffix == "rasa" or re.search(r"^nlu:\s*?$", head, re.MULTILINE):
        return "rasa"
    if by_suffix == "jsonl" and not head.startswith("["):
        return "jsonl"
    if by_suffix in ("jsonl", "snips") or _JSON.match(head):
        return "jsonl" if _are_records(sample) else "snips"
    if 2 * sum(line[:4].upper() == "BOS " and "EOS" in line.upper() for line in sample) > len(
        sample
    ):
        return "atis"
    if 2 * sum(lines.ARROW in line and ":" in line for line in sample) > len(sample):
        return "pairs"
    header = find_header(source.text, table.known_fields)
    if by_suffix == "csv" or (header and header.known > 1):
        return "tsv" if header and header.delimiter == "\t" else "csv"
    return "tsv" if header and by_suffix == "tsv" and re.search(r"\[.{1,80} : ", head) else "conll"


def _are_records(sample: list[str]) -> bool:
    """Tell JSON Lines from one JSON document."""
    if len(sample) != 1:
        return not sample or sum(re.match(r'\{\s*"', line) is not None for line in sample[:2]) == 2
    keys = set(re.findall(r'"([^"]{1,40})"\s*+:', sample[0]))
    has_text = not {"text", "tokens", "marked"}.isdisjoint(map(field_of, keys))
    return sample[0].startswith("{") and has_text and "data" not in keys


def format_for(path: Path) -> str:
    """Return the format that a new file's suffix asks for."""
    if path.suffix.lower() not in _BY_SUFFIX:
        raise InputError(
            f"The suffix of {path} names no format: use one such as .jsonl, or name one of "
            f"{', '.join(FORMATS)}."
        )
    return _BY_SUFFIX[path.suffix.lower()]
