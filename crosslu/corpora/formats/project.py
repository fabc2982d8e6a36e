"""A folder or archive whose files make up one corpus, such as the ``data`` of a Rasa project."""

import re
from collections.abc import Iterator

from crosslu.core.languages import base_language
from crosslu.corpora.fields import SPLITS, split_of
from crosslu.corpora.formats import rasa, rasa_legacy, snips_yaml
from crosslu.corpora.options import hint
from crosslu.corpora.source import Row, Source

NLU = re.compile(r"""^["']?nlu["']? *:""", re.MULTILINE)
_YAML = (".yml", ".yaml")
_DIALOGUE = re.compile(r"(^|/)(stories|rules|domain|config)\b")
_ASIDE = re.compile(r"(?i)\.(ya?ml|md|py)$|(^|/)(readme|licen[cs]e|notice)[^/]*$")
_ENTRY = re.compile(r"^ *- *(intent|lookup|synonym|regex) *:.*\n *examples *:", re.MULTILINE)
_HAS_ROWS = re.compile(r"intent[\"']? *:|type *: *[\"']?intent|_examples")
_CODE = re.compile(r"(?<![^\W_])[a-z]{2}(?:[-_][A-Z]{2})?(?![^\W_])")


def _format_of(part: Source) -> str | None:
    """Return the format of a file of training data, and nothing for stories and the like."""
    suffix = part.suffix
    if suffix in _YAML:
        is_rasa = NLU.search(part.text) or _ENTRY.search(part.text)
        return "rasa" if is_rasa else snips_yaml.TYPE.search(part.text) and "snips"
    if suffix == ".md" and not part.member.lower().endswith("readme.md"):
        return rasa_legacy.HEADING.search(part.text) and "markdown"
    return "json" if suffix == ".json" and '"rasa_nlu_data"' in part.text else None


def _files(source: Source) -> list[tuple[Source, str]]:
    names = source.members
    if any(name in ("domain.yml", "config.yml") for name in names):
        names = [name for name in names if name.startswith("data/")] or names
    return [(part, found) for part in map(source.part, names) if (found := _format_of(part))]


def project_format(source: Source) -> str | None:
    """Return "rasa" or "snips" if a folder holds their files, and no corpus of another kind."""
    has_dialogue = any(map(_DIALOGUE.search, source.members))
    others = _others(source)
    if not has_dialogue and not all(name.endswith((".json", ".txt")) for name in others):
        return None
    files = _files(source)
    formats = {found == "snips" for _, found in files}
    if len(formats) != 1 or (_unread(source, files) and not has_dialogue):
        return None
    return "snips" if formats.pop() else "rasa"


def _others(source: Source) -> set[str]:
    return {name for name in source.members if not _ASIDE.search(name)}


def _unread(source: Source, files: list[tuple[Source, str]]) -> set[str]:
    """Return the files that may be corpora of another kind, and that no lookup table names."""
    legacy = "".join(part.text for part, found in files if found in ("markdown", "json"))
    others = _others(source) - {part.member for part, _ in files}
    return {name for name in others if name.rpartition("/")[2] not in legacy}


def read_project(source: Source) -> Iterator[Row]:
    """Read the files in the wanted language and split, if their names tell those."""
    files = _files(source)
    if not files:
        raise source.error("found no file of Rasa or Snips training data")
    source.unread.update(_unread(source, files))
    files = _in_language(source, files)
    splits = {part.member: _split_in(part.member) for part, _ in files}
    labelled = {splits[part.member] for part, _ in files if _HAS_ROWS.search(part.text)}
    if source.reading.split is None:
        if len(labelled) > 1 and labelled & {"dev", "test"}:
            names = [name for name, split in splits.items() if split in ("dev", "test")]
            _refuse(source, f"{names[0]} seems to be held out", hint("split", "train"))
    elif split_of(source.reading.split) not in (labelled := labelled - {None}) | {"train"}:
        raise source.error(f"no file is named for the split {source.reading.split!r}")
    rest = "other" if "train" in labelled else "train"
    if snips := [part for part, found in files if found == "snips"]:
        rows = snips_yaml.read_snips_yaml(source, snips)
    else:
        readers = {"markdown": rasa_legacy.read_rasa_markdown, "json": rasa_legacy.read_rasa_json}
        rows = (row for part, found in files for row in readers.get(found, rasa.read_rasa)(part))
    for row in rows:
        if source.reading.split is not None:
            row.split = splits.get(str(row.line).partition(", ")[0]) or rest
        yield row


def _split_in(member: str) -> str | None:
    """Return the split that a file's name states, or else that of its folder."""
    for name in reversed(member.lower().split("/")):
        found = {SPLITS[word] for word in re.split(r"[\W_]+", name) if word in SPLITS}
        if len(found) == 1:
            return found.pop()
    return None


def _in_language(source: Source, files: list[tuple[Source, str]]) -> list[tuple[Source, str]]:
    """Leave out the other languages, where names differ only in a code: nlu_en and nlu_es."""
    codes: dict[str, set[str]] = {}
    named = [(part.member, m) for part, _ in files for m in _CODE.finditer(part.member[:-3])]
    for name, match in named:
        for end in None, match.end():  # Folders for languages need not hold the same files.
            if end is None or name[end] == "/":
                shape = f"{name[: match.start()]}*{name[match.end() : end]}"
                codes.setdefault(shape, set()).add(base_language(match[0]))
    languages = {code for found in codes.values() if len(found) > 1 for code in found}
    wanted = source.lang and base_language(source.lang)
    if languages and wanted not in languages:
        problem = f"its files seem to be in the languages {', '.join(sorted(languages))}"
        _refuse(source, problem, hint("lang", min(languages)))
        return files
    others = {name for name, match in named if base_language(match[0]) in languages - {wanted}}
    source.unread.update(others)
    return [(part, found) for part, found in files if part.member not in others]


def _refuse(source: Source, problem: str, choice: str) -> None:
    if source.reading.format == "auto":
        everything = hint("format", project_format(source) or "rasa")
        raise source.error(f"{problem}: choose with {choice}, or read all with {everything}")
