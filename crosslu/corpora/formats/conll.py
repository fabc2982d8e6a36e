"""CoNLL columns: one token per line, and a blank line after each utterance."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from crosslu.core.errors import InputError
from crosslu.corpora.fields import field_of
from crosslu.corpora.formats.conll_layout import (
    COMMENT,
    DECLARATION,
    Block,
    ColumnLayout,
    blocks_of,
    cells_of,
    declared_names,
    find_layout,
)
from crosslu.corpora.source import Example, Row, Source, number, one_line, plain_tags
from crosslu.corpora.tag_schemes import is_span_tag

_SAMPLE = 1_000
_NOTED = ("text", "intent", "label", "lang", "split", "weight", "group")


def read_conll(source: Source) -> Iterator[Row]:
    """Read columns parted by tabs or spaces."""
    blocks = blocks_of(source.text)
    sample = list(islice(blocks, _SAMPLE))
    names = declared_names(sample)
    return read_blocks(source, chain(sample, blocks), find_layout(source, sample, names))


def read_blocks(source: Source, blocks: Iterable[Block], layout: ColumnLayout) -> Iterator[Row]:
    """Read utterances whose columns are known."""
    for first, block in blocks:
        try:
            row = _row(first, block, layout, source.unread)
        except _BadLine as error:
            source.problems.append(error.args)
        else:
            if row is not None:
                yield row


class _BadLine(Exception):
    """Carries a line's number and what is wrong with it."""


def _is_comment(line: str, layout: ColumnLayout, in_body: bool) -> bool:
    """Tell a comment from the line of a token that begins with ``#``."""
    if line.startswith("# ") and COMMENT.match(line):
        return True
    cells = cells_of(line, layout.width)
    if len(cells) == layout.width:
        tag = cells[layout.tag]
        is_cut = "\t" in line and not line.startswith("# ")
        return not (in_body or is_cut or is_span_tag(tag) or tag in layout.tags)
    return not (in_body and (len(cells) == 1 or "\t" in line or is_span_tag(cells[-1])))


def _table(
    first: int, block: str, layout: ColumnLayout
) -> tuple[Iterable[tuple[int, str]], list[list[str]], Sequence[int]]:
    """Return a block's numbered comments, its columns, and the line of each token."""
    width = layout.width
    if plain := layout.plain.fullmatch(block):
        lines, cells = plain[1].split("\n"), plain[2].split()
        start = first + len(lines) - 1
        columns = (
            [cells[::2], cells[1::2]] if width == 2 else [cells[i::width] for i in range(width)]
        )
        return enumerate(lines[:-1], first), columns, range(start, start + len(cells))
    comments, cells, numbers = [], [], []
    numbered = list(enumerate(block.split("\n"), first))
    if layout.intent_line is not None:
        body = [entry for entry in numbered if not COMMENT.match(entry[1])]
        if body and len(cells_of((entry := body[layout.intent_line])[1])) == 1:
            numbered[numbered.index(entry)] = entry[0], f"# intent = {entry[1]}"
    for line_number, line in numbered:
        bare = line.strip(" ")
        if bare.startswith("#") and _is_comment(bare, layout, bool(cells)):
            comments.append((line_number, bare))
        elif not bare.startswith("-DOCSTART-") and (found := _token_cells(line, layout)):
            if len(found) != width:
                problem = f"{len(found)} columns where other lines have {width}: {line!r:.60}"
                raise _BadLine(line_number, problem)
            cells += found
            numbers.append(line_number)
    return comments, [cells[i::width] for i in range(width)], numbers


def _token_cells(line: str, layout: ColumnLayout) -> list[str]:
    """Return a line's cells, or none if its token is a space, as in corpora of characters."""
    cells = cells_of(line, layout.width)
    excess = len(cells) - layout.width
    if not excess or layout.token or not is_span_tag(cells[-1]):
        return cells
    if excess == -1 and line[0].isspace():
        return []
    is_spaced = excess > 0 and layout.width > 2 and cells[excess + 1] in layout.seconds
    if is_spaced and layout.seconds.isdisjoint(cells[1 : excess + 1]):
        return [" ".join(cells[: excess + 1]), *cells[excess + 1 :]]
    return cells


def _row(first: int, block: str, layout: ColumnLayout, unread: set[str]) -> Row | None:
    comments, columns, numbers = _table(first, block, layout)
    notes: dict[str, str] = {}
    for line_number, line in comments:
        field, key, value = _note(line)
        if field in notes and field != "label":
            raise _BadLine(line_number, f"a second {field}: put a blank line between utterances")
        if field:
            notes[field] = value
        elif key:
            unread.add(key)
    if "label" in notes:
        notes.setdefault("intent", notes.pop("label"))
    if not (columns[0] or "intent" in notes or "text" in notes):
        return None
    row = Row(columns[layout.token], tuple(columns[layout.tag]))
    row.line, row.tag_lines = first, numbers
    if layout.further:
        row.columns = {name: columns[index] for name, index in layout.further.items()}
    if layout.intent is not None and columns[0]:
        row.intent = columns[layout.intent][0]
    try:
        for field, value in notes.items():
            setattr(row, field, number(value, "the weight") if field == "weight" else value)
    except InputError as error:
        raise _BadLine(first, str(error)) from None
    return row


@lru_cache(maxsize=1 << 10)
def _note(line: str) -> tuple[str | None, str, str]:
    """Return the field that a comment gives, its key and its value."""
    comment = COMMENT.fullmatch(line)
    if comment is None or comment[1] == DECLARATION:
        return None, "", ""
    field = field_of(comment[1])
    return field if field in _NOTED else None, comment[1], comment[2].strip()


def write_conll(examples: Sequence[Example]) -> str:
    """Write columns parted by tabs, with everything else in comments."""
    names = list(dict.fromkeys(name for u, _ in examples for name in u.columns or ()))
    lines = [f"# {DECLARATION} = {' '.join(['token', *map(_column_name, names), 'tag'])}"]
    lines = lines if names else []
    for utterance, frame in examples:
        notes = {
            "text": utterance.text if utterance.tokens else utterance.text or "",
            "lang": utterance.lang,
            "intent": frame.intent,
            "weight": None if frame.weight == 1 else frame.weight,
            "group": frame.group,
        }
        lines += [f"# {key} = {one_line(str(v))}" for key, v in notes.items() if v is not None]
        further = [(utterance.columns or {}).get(name, "_" * len(utterance)) for name in names]
        cells = zip(utterance.tokens, *further, plain_tags(frame), strict=True)
        lines += ["\t".join(map(one_line, row)) for row in cells]
        lines.append("")
    return "\n".join(lines) + "\n"


def _column_name(name: str) -> str:
    return "_".join(name.split()) or "_"
