"""What every corpus reader works with: the file, the rows that it yields and its problems."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.tags import Tag
from crosslu.core.utterance import Utterance
from crosslu.utils.files import read_text

T = TypeVar("T")
Example = tuple[Utterance, Frame]
NO_INTENT = "<NULL>"
_WORD = re.compile(r"[^ \t\n]+")


@dataclass(slots=True)
class Row:
    """One utterance as its file has it. Only its types and its offsets are checked.

    ``line`` is where the row starts or, in a file without meaningful lines, a description of its
    place. ``tag_lines`` gives the line of each tag, if they differ.
    """

    tokens: Sequence[str]
    tags: tuple[Tag, ...]
    intent: str | None = None
    text: str | None = None
    offsets: Sequence[tuple[int, int]] | None = None
    lang: str | None = None
    columns: dict[str, Sequence[str]] | None = None
    split: str | None = None
    weight: float = 1.0
    group: Hashable = None
    line: int | str = 0
    tag_lines: Sequence[int] | None = None


@dataclass
class Source:
    """A corpus being read.

    Attributes
    ----------
    columns : sequence of str, optional
        The user's names for the further columns of a CoNLL file.
    problems : list of (place, str)
        The rows that could not be read, and why.
    unread : set of str
        Fields of the file that mean nothing to us.
    gazetteers : dict of str to list of str
        Lists of names that the file holds beside its utterances.
    """

    path: Path
    encoding: str = "utf-8"
    columns: Sequence[str] | None = None
    problems: list[tuple[int | str, str]] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    gazetteers: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def text(self) -> str:
        """The whole file."""
        return read_text(self.path, self.encoding)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, with its number."""
        numbered = enumerate(self.text.split("\n"), 1)
        return ((number, line) for number, line in numbered if line and not line.isspace())

    def parse_each(
        self, items: Iterable[tuple[int | str, T]], parse: Callable[[T], Row]
    ) -> Iterator[Row]:
        """Yield the row of each numbered item, and note the items that give none."""
        for line, item in items:
            try:
                row = parse(item)
            except InputError as error:
                self.problems.append((line, str(error)))
            else:
                row.line = line
                yield row

    def error(self, message: str, line: int | str | None = None) -> InputError:
        """Return an error about the file as a whole, or one that ends the reading."""
        return InputError(f"{self.place(line)}: {message}.")

    def place(self, line: int | str | None) -> str:
        """Name a place in the file."""
        if line is None:
            return str(self.path)
        return f"{self.path}, {f'line {line}' if isinstance(line, int) else line}"


def words(text: str) -> list[str]:
    """Split at spaces and tabs, but not at no-break spaces."""
    return text.split() if text.isascii() else _WORD.findall(text.strip())


def composed(text: str) -> str:
    """Return a text with its accents composed (NFC)."""
    return unicodedata.normalize("NFC", text)


def number(value: Any, what: str) -> float:
    """Read a number, which may have a decimal comma."""
    try:
        return float(str(value).replace(",", "."))
    except ValueError:
        raise InputError(f"{what} must be a number, got {value!r:.60}") from None


def plain_tags(frame: Frame) -> list[str]:
    """Return tags for a format that cannot leave a token unlabelled."""
    return [tag if isinstance(tag, str) else "O" for tag in frame.tags]


def spaced(values: Iterable[str]) -> str:
    """Join values with spaces, so that ``words`` finds as many again."""
    return " ".join("\xa0".join(words(value)) or "_" for value in values)


def one_line(text: str) -> str:
    """Return a text with spaces for its line ends and tabs."""
    return re.sub(r"[\t\n\r]", " ", text)
