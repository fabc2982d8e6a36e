"""Which file in a folder holds a given language and split."""

import re
from pathlib import Path

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language
from crosslu.io.fields import split_of
from crosslu.io.files import accessing
from crosslu.io.formats.folder import parallel_files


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
            if len(matches) != 1:
                names = ", ".join(entry.name for entry in matches[:12]) or "nothing"
                raise InputError(
                    f"{path} is a folder that holds {names}: give the path of one corpus, or "
                    "choose it with split= and lang= (--split and --lang on the command line)."
                )
            path = matches[0]
    return path
