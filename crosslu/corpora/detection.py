"""Which format a corpus is in. Each is chosen on evidence for it, and none for want of another."""

import re
from collections.abc import Callable
from typing import Any

from crosslu.corpora.formats import (
    alexa,
    clu,
    conllu,
    dialogflow,
    doccano,
    label_studio,
    lines,
    luis,
    mtop,
    project,
    rasa_legacy,
    slurp,
    snips,
    snips_yaml,
    spacy,
    table,
)
from crosslu.corpora.formats.conll_layout import has_conll_header, is_conll
from crosslu.corpora.formats.folder import parallel_files
from crosslu.corpora.headerless import find_delimiter
from crosslu.corpora.options import hint
from crosslu.corpora.source import Source
from crosslu.utils.spreadsheets import is_workbook

_BY_SUFFIX = {".parquet": "parquet", ".spacy": "spacy"}
_DOCUMENTS: dict[str, Callable[[Any], bool]] = {
    "rasa": rasa_legacy.is_rasa_json,
    "luis": luis.is_luis,
    "clu": clu.is_clu,
    "alexa": alexa.is_alexa,
    "dialogflow": dialogflow.is_dialogflow,
    "snips": snips.is_snips,
}
_ROWS: dict[str, Callable[[Any], bool]] = {
    "labelstudio": label_studio.is_label_studio,
    "spacy": spacy.is_spacy,
    "slurp": slurp.is_slurp,
    "doccano": doccano.is_doccano,
}
_LINES: dict[str, Callable[[str], object]] = {
    "atis": lambda line: line[:4].upper() == "BOS " and "EOS" in line.upper(),
    "pairs": lambda line: lines.ARROW in line and ":" in line,
    "fasttext": lambda line: lines.FASTTEXT.search(line),
    "mtop": mtop.LINE.match,
}
_JSON = re.compile(r'(?:\[\s*+)*+\{\s*+"|\[\s*+\[\s*+"')


def folder_format(source: Source) -> str | None:
    """Return the format of a folder or an archive that is one corpus."""
    if source.path.is_dir() and parallel_files(source.path):
        return "folder"
    return "dialogflow" if dialogflow.is_agent(source.members) else project.project_format(source)


def detect_format(source: Source) -> str:
    """Return the format of a corpus."""
    if source.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[source.suffix]
    if not source.path.is_dir() and is_workbook(source.path):
        return "xlsx"
    if source.members and not source.member:
        if found := folder_format(source):
            return found
        raise source.error(f"it holds {', '.join(source.members):.200}: unpack it, and name one")
    suffix, head = source.suffix, source.text[: 1 << 16]
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(head.lstrip()):
        return _json_format(source)
    if snips_yaml.TYPE.search(head) and "\nname" in f"\n{head}":
        return "snips"
    if (
        suffix in (".yml", ".yaml")
        or re.search(r"(?m)^nlu:\s*?$", head)
        or rasa_legacy.HEADING.search(head)
    ):
        return "rasa"
    sample = [line.strip() for line in head.split("\n") if line.strip()][:50]
    for name, fits in _LINES.items():
        if 2 * sum(map(bool, map(fits, sample))) > len(sample):
            return name
    return _column_format(source, suffix, head, sample)


def _json_format(source: Source) -> str:
    if not source.has_json_lines:
        for name, fits in _DOCUMENTS.items():
            if fits(source.document):
                return name
    first: Any = next((item for _, item in source.items()), {})
    for name, fits in _ROWS.items():
        if fits(first):
            return name
    if source.has_json_lines:
        return "json" if isinstance(first, list) else "jsonl"
    is_row = isinstance(source.document, dict) and "\n" not in source.text.strip()
    return "jsonl" if is_row and _is_record(first) else "json"


def _is_record(item: dict[str, Any]) -> bool:
    tokens = item.get("tokens")
    has_tokens = isinstance(tokens, list) and all(isinstance(token, str) for token in tokens)
    return has_tokens or any(isinstance(item.get(key), str) for key in ("text", "utt"))


def _column_format(source: Source, suffix: str, head: str, sample: list[str]) -> str:
    header = table.header_of(source, head)
    delimiter = header.delimiter if header else find_delimiter(head)
    name = "tsv" if delimiter == "\t" else "csv"
    if suffix == ".csv" and (header or delimiter != "\t"):
        return name
    if conllu.is_conllu(head):
        return "conllu"
    if has_conll_header(head):
        return "conll"
    if header and header.known > 1 and not "".join(head.split("\n")[: header.line - 1]).strip():
        return name
    if not sample or is_conll(head, suffix in (".conll", ".conllu", ".bio")):
        return "conll"
    if (header and (header.known > 1 or suffix == ".tsv")) or delimiter not in (None, ","):
        return name
    if delimiter and (header or source.fields or suffix == ".tsv" or len(sample) >= 20):
        return name
    raise source.error(
        f"no corpus format fits a file that begins with {sample[0]!r:.80}: a table needs a header "
        "such as 'text,intent', and CoNLL a token and its tag on each line, with a blank line "
        f"after each utterance. If it has a format, name that, as in {hint('format', 'conll')}"
    )
