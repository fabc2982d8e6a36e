"""Line-parallel files in a folder: ``seq.in``, ``seq.out`` and ``label``, or xSID's pair."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from crosslu.corpora.source import (
    NO_INTENT,
    Example,
    Row,
    Source,
    one_line,
    plain_tags,
    spaced,
    words,
)
from crosslu.utils.files import read_text

NAMES = ("seq.in", "seq.out", "label")


def parallel_files(folder: Path) -> list[Path]:
    """Return the files of a corpus folder, words first, or nothing if it is no such folder."""
    if (folder / NAMES[0]).is_file():
        return [folder / name for name in NAMES if name != "label" or (folder / name).exists()]
    pairs = [[text, text.with_stem("label")] for text in sorted(folder.glob("text.*"))]
    pairs = [pair for pair in pairs if pair[1].is_file()]
    return pairs[0] if len(pairs) == 1 else []


def read_folder(source: Source) -> Iterator[Row]:
    """Read a folder. In ``label.LANG``, a tab parts the tags from the intent."""
    paths = parallel_files(source.path)
    if not paths:
        raise source.error(f"wanted a folder with {', '.join(NAMES)}")
    files = [read_text(path, source.encoding).rstrip().split("\n") for path in paths]
    if files[2:] == [[""]]:
        del files[2], paths[2]
    numbered = [list(enumerate(lines, 1)) for lines in files]
    if len(set(map(len, numbered))) > 1:
        numbered = [[entry for entry in lines if entry[1].strip()] for lines in numbered]
    if len(set(map(len, numbered))) > 1:
        counts = ", ".join(f"{p.name} {len(n):,}" for p, n in zip(paths, numbered, strict=True))
        raise source.error(f"the files differ in their numbers of lines ({counts}): align them")

    def parse(lines: list[str]) -> Row:
        text, tags, *intent = lines
        if paths[1].name != NAMES[1] and "\t" in tags.strip():
            tags, *intent = tags.strip().rsplit("\t", 1)
        return Row(words(text), tuple(words(tags)), intent[0] if intent else None)

    rows = (
        (f"line {entries[1][0]} of {paths[1].name}", [line for _, line in entries])
        for entries in zip(*numbered, strict=True)
    )
    return source.parse_each((row for row in rows if "".join(row[1]).strip()), parse)


def write_folder(examples: Sequence[Example]) -> dict[str, str]:
    """Return the text of each file in the folder."""
    blank = NO_INTENT if any(frame.intent for _, frame in examples) else ""
    rows = [
        (spaced(u.tokens), spaced(plain_tags(f)), one_line(f.intent or blank)) for u, f in examples
    ]
    return {name: "".join(row[i] + "\n" for row in rows) for i, name in enumerate(NAMES)}
