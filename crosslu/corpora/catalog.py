"""The corpus formats by name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crosslu.core.errors import InputError
from crosslu.corpora.formats import (
    alexa,
    clu,
    conll,
    conllu,
    dialogflow,
    doccano,
    folder,
    json_layouts,
    jsonl,
    label_studio,
    lines,
    luis,
    mtop,
    parquet,
    project,
    rasa,
    rasa_legacy,
    slurp,
    snips,
    snips_yaml,
    spacy,
    table,
    workbook,
)
from crosslu.corpora.source import Example, Row, Source

Writer = Callable[[Sequence[Example]], str | bytes | Mapping[str, str | None]]
"""Gives the content of a file, or of each file in a folder."""


class Format(NamedTuple):
    """A reader, any writer, the suffixes that ask for that writer, and whether it keeps groups."""

    read: Callable[[Source], Iterator[Row]]
    write: Writer | None = None
    suffixes: tuple[str, ...] = ()
    has_groups: bool = True


def _read_rasa(source: Source) -> Iterator[Row]:
    if source.members and not source.member:
        return project.read_project(source)
    if source.text.lstrip().startswith("{") and '"rasa_nlu_data"' in source.text:
        return rasa_legacy.read_rasa_json(source)
    is_markdown = rasa_legacy.HEADING.search(source.text) and not project.NLU.search(source.text)
    return rasa_legacy.read_rasa_markdown(source) if is_markdown else rasa.read_rasa(source)


def _read_snips(source: Source) -> Iterator[Row]:
    if source.members and not source.member:
        return project.read_project(source)
    is_yaml = snips_yaml.TYPE.search(source.text)
    return snips_yaml.read_snips_yaml(source) if is_yaml else snips.read_snips(source)


FORMATS = {
    "conll": Format(conll.read_conll, conll.write_conll, (".conll", ".conllu", ".bio", ".txt")),
    "folder": Format(folder.read_folder, folder.write_folder, ("",)),
    "atis": Format(lines.read_atis, lines.write_atis, (".iob",), has_groups=False),
    "pairs": Format(lines.read_pairs, lines.write_pairs, has_groups=False),
    "jsonl": Format(jsonl.read_jsonl, jsonl.write_jsonl, (".jsonl", ".ndjson")),
    "massive": Format(jsonl.read_jsonl, jsonl.write_massive),
    "snips": Format(_read_snips, snips.write_snips, (".json",)),
    "rasa": Format(_read_rasa, rasa.write_rasa, (".yml", ".yaml")),
    "csv": Format(table.read_table, partial(table.write_marked, delimiter=","), (".csv",)),
    "tsv": Format(table.read_table, partial(table.write_marked, delimiter="\t"), (".tsv",)),
    "multiatis": Format(table.read_table, table.write_multiatis),
    "xlsx": Format(workbook.read_xlsx, workbook.write_xlsx, (".xlsx",)),
    "labelstudio": Format(label_studio.read_label_studio, label_studio.write_label_studio),
    "alexa": Format(alexa.read_alexa),
    "clu": Format(clu.read_clu),
    "conllu": Format(conllu.read_conllu),
    "dialogflow": Format(dialogflow.read_dialogflow),
    "doccano": Format(doccano.read_doccano),
    "fasttext": Format(lines.read_fasttext),
    "json": Format(json_layouts.read_json),
    "luis": Format(luis.read_luis),
    "mtop": Format(mtop.read_mtop),
    "parquet": Format(parquet.read_parquet),
    "slurp": Format(slurp.read_slurp),
    "spacy": Format(spacy.read_spacy),
}
WRITERS = {name: format.write for name, format in FORMATS.items() if format.write}
_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}


def format_for(path: Path) -> str:
    """Return the format that a new file's suffix asks for."""
    if path.suffix.lower() not in _BY_SUFFIX:
        raise InputError(
            f"The suffix of {path} names no format that crosslu writes: use one such as .jsonl, "
            f"or name one of {', '.join(WRITERS)}."
        )
    return _BY_SUFFIX[path.suffix.lower()]
