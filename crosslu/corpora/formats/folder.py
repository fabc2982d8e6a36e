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
    numbers: Sequence[int] = range(1, len(files[1]) + 1)
    if len(set(map(len, files))) > 1:
        numbers = [number for number, line in enumerate(files[1], 1) if line.strip()]
        files = [[line for line in lines if line.strip()] for lines in files]
    if len(set(map(len, files))) > 1:
        counts = ", ".join(f"{name} {len(f):,}" for name, f in zip(names, files, strict=True))
        raise source.error(f"the files differ in their numbers of lines ({counts}): align them")
    by_name, blank = dict(zip(names, files, strict=True)), [""] * len(numbers)
    intents, groups = by_name.get("label", blank), by_name.get("group", blank)
    for number, text, tags, intent, group in zip(numbers, *files[:2], intents, groups, strict=True):
        tokens, group = words(text), group.strip()
        if names[1] == "label":
            tags = "O " * len(tokens)
        elif names[1] != "seq.out" and "\t" in tags.strip():
            tags, intent = tags.strip().rsplit("\t", 1)
        if tokens or (tags + intent).strip():
            row = Row(tokens, tuple(words(tags)), intent, line=f"line {number} of {names[1]}")
            row.group = None if group in ("", NO_INTENT) else group
            yield row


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
