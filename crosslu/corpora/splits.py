"""Which file in a folder holds a given language and split."""

import re
from pathlib import Path

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language
from crosslu.corpora.fields import split_of
from crosslu.corpora.formats.folder import parallel_files
from crosslu.utils.files import accessing


def name_parts(path: Path) -> set[str]:
    """Return the words in a file's name, with one spelling for each split."""
    return {split_of(part) for part in re.split(r"[\W_]+", path.name)}


def locate(path: Path, lang: str | None, split: str | None) -> Path:
    """Return the file, or the folder of parallel files, that ``path`` leads to."""
    wanted = [part for part in (lang and base_language(lang), split and split_of(split)) if part]
    with accessing(path, "read"):
        if path.is_file() and path in parallel_files(path.parent):
            return path.parent
        while path.is_dir() and not parallel_files(path):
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


def _is_in_other_language(chosen: Path, entries: list[Path], lang: str) -> bool:
    """Tell whether the entries are named by language, and the chosen one not by ``lang``."""

    def codes(path: Path) -> set[str]:
        return {part for part in name_parts(path) if len(part) == 2 and part.isalpha()}

    is_other = codes(chosen) and base_language(lang) not in name_parts(chosen)
    return bool(is_other) and len(set().union(*map(codes, entries))) > 1
