"""Which file in a folder holds a given language and split."""

import re
from pathlib import Path

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, full_language
from crosslu.corpora.detection import folder_format
from crosslu.corpora.fields import split_of
from crosslu.corpora.formats.folder import parallel_files
from crosslu.corpora.options import ReadOptions
from crosslu.corpora.source import Source
from crosslu.utils.files import accessing

_LOCALE = re.compile(r"(?<![^\W_])([a-z]{2})[-_](?:[A-Z]{2}|[A-Z][a-z]{3})(?![^\W_])")


def name_parts(path: Path) -> set[str]:
    """Return the words and locales in a file's name, with one spelling for each split."""
    locales = {full_language(match[0]) for match in _LOCALE.finditer(path.name)}
    return locales | set(map(split_of, re.split(r"[\W_]+", _LOCALE.sub(r"\1", path.name))))


def locate(path: Path, lang: str | None, reading: ReadOptions) -> Path:
    """Return the file, or the folder that is one corpus, that ``path`` leads to."""
    split = reading.split
    wanted = [base_language(lang), full_language(lang)] if lang else []
    wanted += [split_of(split)] if split else []
    with accessing(path, "read"):
        if path.is_file() and path in parallel_files(path.parent):
            return path.parent
        while path.is_dir() and not folder_format(Source(path, reading)):
            if reading.format in ("rasa", "snips", "dialogflow") and not split:
                break
            entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
            matches = entries
            for part in wanted:
                matches = [entry for entry in matches if part in name_parts(entry)] or matches
            if len(matches) != 1 or (lang and _is_in_other_language(matches[0], entries, lang)):
                names = (
                    ", ".join(entry.name for entry in (matches if matches[1:] else entries)[:12])
                    or "nothing"
                )
                raise InputError(
                    f"{path} is a folder that holds {names}: give the path of one corpus, or "
                    "choose it with split= and lang= (--split and --lang on the command line)."
                )
            path = matches[0]
    return path


def is_one_corpus(path: Path) -> bool:
    """Tell whether a path needs no language or split to choose among its files."""
    return path.is_file() or (path.is_dir() and folder_format(Source(path)) is not None)


def _is_in_other_language(chosen: Path, entries: list[Path], lang: str) -> bool:
    """Tell whether the entries are named by language, and the chosen one not by ``lang``."""

    def codes(path: Path) -> set[str]:
        return {part for part in name_parts(path) if len(part) == 2 and part.isalpha()}

    is_other = codes(chosen) and base_language(lang) not in name_parts(chosen)
    return bool(is_other) and len(set().union(*map(codes, entries))) > 1
