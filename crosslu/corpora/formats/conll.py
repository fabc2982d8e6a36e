"""CoNLL columns: one token per line, and a blank line after each utterance."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from crosslu.core.errors import InputError
from crosslu.corpora.fields import field_of
from crosslu.corpora.source import Example, Row, Source, number, one_line, plain_tags, words
from crosslu.corpora.tag_schemes import is_span_tag

_BLOCK = re.compile(r"(?:^[ \t\xa0]*+[^ \t\xa0\n].*+\n?)++", re.MULTILINE)
_COMMENT = re.compile(r"#[ ]*+([^\W\d][\w.-]*+)[ ]*+[=:](.*)")
_DECLARATION = "global.columns"
_ROLES = {
    "id": "index",
    **dict.fromkeys(["token", "tokens", "word", "words", "form"], "token"),
    **dict.fromkeys(["tag", "tags", "slot", "slots", "label", "labels"], "tag"),
    "intent": "intent",
}
_SAMPLE = 1_000
_MAX_COLUMNS = 100
_NO_FORMAT = (
    "no corpus format fits: a table needs a header such as 'text,intent', and CoNLL a token and "
    "its tag on each line"
)

_Columns = list[tuple[str, ...]]


@dataclass
class _Layout:
    """What each column holds."""

    width: int
    token: int
    tag: int
    intent: int | None
    further: dict[str, int]
    tags: frozenset[str]

    @cached_property
    def plain(self) -> re.Pattern[str]:
        """Matches comments followed by lines that any white space splits rightly."""
        line = rf"(?!#|-DOCSTART-)\S++(?:[\t ]\S++){{{self.width - 1}}}(?:\n|\Z)"
        return re.compile(rf"((?:# [^\W\d][\w.-]*+ ?[=:].*+\n)*+)((?:{line})++)")


def read_conll(source: Source) -> Iterator[Row]:
    """Read columns parted by tabs or spaces."""
    blocks = _blocks(source.text)
    sample = list(islice(blocks, _SAMPLE))
    names = _declared_names(sample)
    layout = _layout(source, [block.split("\n") for _, block in sample], names)
    for first, block in chain(sample, blocks):
        try:
            row = _row(first, block, layout, source.unread)
        except _BadLine as error:
            source.problems.append(error.args)
        else:
            if row is not None:
                yield row


class _BadLine(Exception):
    """Carries a line's number and what is wrong with it."""


def _blocks(text: str) -> Iterator[tuple[int, str]]:
    line, position = 1, 0
    for match in _BLOCK.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield line, match[0].removesuffix("\n")


def _cells(line: str, width: int | None = None) -> list[str]:
    if "\t" in line:
        cells = [cell.strip(" ") for cell in line.rstrip().split("\t")]
        for candidate in cells, [cell for cell in cells if cell]:
            if width in (None, len(candidate)):
                return candidate
    return words(line)


def _declared_names(sample: list[tuple[int, str]]) -> list[str] | None:
    """Return the column names of a ``# global.columns`` comment, or take those of a header."""
    first, block = sample[0] if sample else (0, "")
    header, *lines = block.split("\n")
    for line in header, *lines:
        if (comment := _COMMENT.fullmatch(line)) and comment[1] == _DECLARATION:
            return words(comment[2])
    names = _cells(header)
    if {"token", "tag"} <= {_ROLES.get(name.lower()) for name in names}:
        sample[:1] = [(first + 1, "\n".join(lines))] if lines else []
        return names
    return None


def _layout(source: Source, blocks: list[list[str]], names: list[str] | None) -> _Layout:
    bodies = [
        [line for line in lines if not line.lstrip().startswith(("#", "-DOCSTART-"))]
        for lines in blocks
    ]
    widths = Counter(len([c for c in _cells(line) if c]) for line in chain.from_iterable(bodies))
    width = len(names) if names else max(widths, key=lambda w: (widths[w], w), default=2)
    if not 2 <= width <= _MAX_COLUMNS:
        raise source.error(_NO_FORMAT)
    tables = [[c for line in body if len(c := _cells(line, width)) == width] for body in bodies]
    sentences = [list(zip(*table, strict=True)) for table in tables if table]
    values = [[v for columns in sentences for v in columns[i]] for i in range(width)]
    roles = [_ROLES.get(name.lower(), "") for name in names or ()]
    if not {"token", "tag"} <= set(roles):
        roles = _guess_roles(sentences, values, blocks)
    token, tag = roles.index("token"), roles.index("tag")
    are_sentences = 2 * sum(" " in value for value in values[token]) > len(values[token])
    are_ragged = 4 * len(values[token]) < 3 * widths.total()
    if (are_sentences or are_ragged) and not _mostly_tags(values[tag]):
        raise source.error(_NO_FORMAT)
    further = [index for index, role in enumerate(roles) if not role]
    given = source.columns
    if given is None:
        given = [names[i] if names else _guess_name(values[i], i) for i in further]
    if len(given) != len(further) or len(set(given)) != len(given):
        raise source.error(
            f"there are {len(further)} columns besides tokens and tags: give as many different "
            f"names in columns=, not {list(given)}"
        )
    intent = roles.index("intent") if "intent" in roles else None
    columns = dict(zip(given, further, strict=True))
    return _Layout(width, token, tag, intent, columns, frozenset(values[tag]))


def _guess_roles(
    sentences: list[_Columns], values: list[list[str]], blocks: list[list[str]]
) -> list[str]:
    width = len(values)
    roles = [""] * width
    tag = next((i for i in reversed(range(width)) if _mostly_tags(values[i])), width - 1)
    roles[tag] = "tag"
    numbered = sum(value.isdecimal() for value in values[0])
    if width > 2 and tag and numbered > 0.9 * len(values[0]):
        roles[0] = "index"
    roles[roles.index("")] = "token"
    comments = filter(None, map(_COMMENT.fullmatch, chain.from_iterable(blocks)))
    intents = {comment[2].strip() for comment in comments if field_of(comment[1]) == "intent"}
    for index in [index for index, role in enumerate(roles) if not role][:1]:
        is_constant = all(len(set(columns[index])) == 1 for columns in sentences)
        is_plausible = intents & set(values[index]) or (
            not intents and roles[0] == "index" and len(values[0]) > len(sentences)
        )
        if is_constant and is_plausible and "_" not in values[index]:
            roles[index] = "intent"
    return roles


def _mostly_tags(values: list[str]) -> bool:
    return 2 * sum(n for value, n in Counter(values).items() if is_span_tag(value)) > len(values)


def _guess_name(values: list[str], index: int) -> str:
    seen = set(values)
    if seen & {"NN", "NNP", "NOUN", "PROPN", "VERB"}:
        return "pos"
    return "chunk" if seen & {"B-NP", "I-NP"} else f"column{index + 1}"


def _is_comment(line: str, layout: _Layout, in_body: bool) -> bool:
    """Tell a comment from the line of a token that begins with ``#``."""
    if line.startswith("# ") and _COMMENT.match(line):
        return True
    cells = _cells(line, layout.width)
    if len(cells) == layout.width:
        tag = cells[layout.tag]
        return not (in_body or "\t" in line or is_span_tag(tag) or tag in layout.tags)
    return not (in_body and (len(cells) == 1 or "\t" in line or is_span_tag(cells[-1])))


def _table(
    first: int, block: str, layout: _Layout
) -> tuple[list[tuple[int, str]], list[list[str]], Sequence[int]]:
    """Return a block's numbered comments, its columns, and the line of each token."""
    width = layout.width
    if plain := layout.plain.fullmatch(block):
        comments, cells = list(enumerate(plain[1].split("\n")[:-1], first)), plain[2].split()
        start = first + len(comments)
        return comments, [cells[i::width] for i in range(width)], range(start, start + len(cells))
    comments, cells, numbers = [], [], []
    for line_number, line in enumerate(block.split("\n"), first):
        bare = line.strip(" ")
        if bare.startswith("#") and _is_comment(bare, layout, bool(cells)):
            comments.append((line_number, bare))
        elif not bare.startswith("-DOCSTART-"):
            found = _cells(line, width)
            if len(found) != width:
                problem = f"{len(found)} columns where other lines have {width}: {line!r:.60}"
                raise _BadLine(line_number, problem)
            cells += found
            numbers.append(line_number)
    return comments, [cells[i::width] for i in range(width)], numbers


def _row(first: int, block: str, layout: _Layout, unread: set[str]) -> Row | None:
    comments, columns, numbers = _table(first, block, layout)
    notes: dict[str, str] = {}
    for line_number, line in comments:
        _note(line, notes, unread, line_number)
    if not (columns[0] or "intent" in notes or "text" in notes):
        return None
    row = Row(columns[layout.token], tuple(columns[layout.tag]), line=first, tag_lines=numbers)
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


def _note(line: str, notes: dict[str, str], unread: set[str], line_number: int) -> None:
    comment = _COMMENT.fullmatch(line)
    if comment is None or comment[1] == _DECLARATION:
        return
    field = field_of(comment[1])
    if field not in ("text", "intent", "lang", "split", "weight", "group"):
        unread.add(comment[1])
    elif field in notes:
        raise _BadLine(line_number, f"a second {field}: put a blank line between utterances")
    else:
        notes[field] = comment[2].strip()


def write_conll(examples: Sequence[Example]) -> str:
    """Write columns parted by tabs, with everything else in comments."""
    names = list(dict.fromkeys(name for u, _ in examples for name in u.columns or ()))
    lines = [f"# {_DECLARATION} = {' '.join(['token', *map(_column_name, names), 'tag'])}"]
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
