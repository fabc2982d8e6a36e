"""Line-parallel files in a folder: ``seq.in``, ``seq.out`` and ``label``, or xSID's pair."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from crosslu.core.frame import Frame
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

NAMES = ("seq.in", "seq.out", "label", "group")


def parallel_files(folder: Path) -> list[Path]:
    """Return the files of a corpus folder, words first, or nothing if it is no such folder."""
    if (folder / NAMES[0]).is_file():
        has_label = (folder / "label").exists()
        needed = NAMES[: 1 if has_label else 2]
        return [folder / name for name in NAMES if name in needed or (folder / name).exists()]
    pairs = [[text, text.with_stem("label")] for text in sorted(folder.glob("text.*"))]
    pairs = [pair for pair in pairs if pair[1].is_file()]
    return pairs[0] if len(pairs) == 1 else []


def read_folder(source: Source) -> Iterator[Row]:
    """Read a folder. In ``label.LANG``, a tab parts the tags from the intent."""
    paths = parallel_files(source.path)
    if not paths:
        raise source.error(f"wanted a folder with {', '.join(NAMES[:3])}")
    files = [read_text(path, source.reading.encoding).rstrip().split("\n") for path in paths]
    for index in reversed(range(2, len(files))):
        if files[index] == [""]:
            del files[index], paths[index]
    names = [path.name for path in paths]
    numbered = [list(enumerate(lines, 1)) for lines in files]
    if len(set(map(len, numbered))) > 1:
        numbered = [[entry for entry in lines if entry[1].strip()] for lines in numbered]
    if len(set(map(len, numbered))) > 1:
        counts = ", ".join(f"{p.name} {len(n):,}" for p, n in zip(paths, numbered, strict=True))
        raise source.error(f"the files differ in their numbers of lines ({counts}): align them")

    def parse(lines: list[str]) -> Row:
        tokens, parts = words(lines[0]), dict(zip(names, lines, strict=True))
        tags, intent = lines[1], parts.get("label")
        if names[1] == "label":
            tags = "O " * len(tokens)
        elif names[1] != "seq.out" and "\t" in tags.strip():
            tags, intent = tags.strip().rsplit("\t", 1)
        group = parts.get("group", NO_INTENT).strip()
        return Row(tokens, tuple(words(tags)), intent, group=None if group == NO_INTENT else group)

    rows = (
        (f"line {entries[1][0]} of {paths[1].name}", [line for _, line in entries])
        for entries in zip(*numbered, strict=True)
    )
    return source.parse_each((row for row in rows if "".join(row[1]).strip()), parse)


def write_folder(examples: Sequence[Example]) -> dict[str, str | None]:
    """Return the text of each file in the folder, or ``None`` for one that is not needed."""
    blank = NO_INTENT if any(frame.intent for _, frame in examples) else ""
    rows = [
        (spaced(u.tokens), spaced(plain_tags(f)), f.intent or blank, _group(f)) for u, f in examples
    ]
    files = {name: "".join(one_line(r[i]) + "\n" for r in rows) for i, name in enumerate(NAMES)}
    has_groups = any(frame.group is not None for _, frame in examples)
    return {**files, "group": files["group"] if has_groups else None}


def _group(frame: Frame) -> str:
    return NO_INTENT if frame.group is None else str(frame.group)
