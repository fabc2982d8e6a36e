"""Whether a text has CoNLL columns, and what each of them holds."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise

from crosslu.corpora.fields import field_of, is_sentence_number
from crosslu.corpora.layout import find_column
from crosslu.corpora.options import as_items, hint
from crosslu.corpora.source import Source, words
from crosslu.corpora.tag_schemes import are_tags, is_span_tag

COMMENT = re.compile(r"#[ ]*+([^\W\d][\w.-]*+)[ ]*+[=:](.*)")
_COMMENTS = re.compile(f"^{COMMENT.pattern}", re.MULTILINE)
DECLARATION = "global.columns"
_BLOCK = re.compile(r"(?:^[ \t\xa0]*+[^ \t\xa0\n].*+\n?)++", re.MULTILINE)
_ROLES = {
    "id": "index",
    **dict.fromkeys(["token", "tokens", "word", "words", "form"], "token"),
    **dict.fromkeys(["tag", "tags", "slot", "slots", "label", "labels"], "tag"),
    "intent": "intent",
}
_ROLE_OF_FIELD = {"text": "token", "tokens": "token", "tags": "tag", "intent": "intent"}
_PARTS_OF_SPEECH = {"NN", "NNP", "NOUN", "PROPN", "VERB"}
_MAX_COLUMNS = 100
_SAMPLE = 100
_LONGEST_ALONE = 1_000
_NO_COLUMNS = "wanted CoNLL columns, with a token and its tag on each line"

Block = tuple[int, str]
"""The lines of one utterance, and the number of the first."""

_Columns = list[tuple[str, ...]]


@dataclass
class ColumnLayout:
    """What each column holds.

    ``intent_line`` is 0 or -1 if the first or last line of an utterance is its intent. ``tags``
    and ``seconds`` are the values seen as tags, and in the second column.
    """

    width: int
    token: int
    tag: int
    intent: int | None
    further: dict[str, int]
    tags: frozenset[str]
    seconds: frozenset[str]
    intent_line: int | None

    @cached_property
    def plain(self) -> re.Pattern[str]:
        """Matches comments followed by lines that any white space splits rightly."""
        line = rf"(?!#|-DOCSTART-)\S++(?:[\t ]\S++){{{self.width - 1}}}(?:\n|\Z)"
        return re.compile(rf"((?:# [^\W\d][\w.-]*+ ?[=:].*+\n)*+)((?:{line})++)")


def blocks_of(text: str) -> Iterator[Block]:
    """Yield the runs of lines that are not blank."""
    line, position = 1, 0
    for match in _BLOCK.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield line, match[0].removesuffix("\n")


def cells_of(line: str, width: int | None = None) -> list[str]:
    """Split a line at its tabs or else its spaces, if possible into ``width`` cells."""
    if "\t" in line:
        cells = [cell.strip(" ") for cell in line.rstrip().split("\t")]
        for candidate in cells, [cell for cell in cells if cell]:
            if width in (None, len(candidate)):
                return candidate
    return words(line)


def declared_names(sample: list[Block]) -> list[str] | None:
    """Return the column names of a ``# global.columns`` comment, or take those of a header."""
    first, block = sample[0] if sample else (0, "")
    header, *lines = block.split("\n")
    for line in header, *lines:
        if (comment := COMMENT.fullmatch(line)) and comment[1] == DECLARATION:
            return words(comment[2])
    names = cells_of(header)
    if {"token", "tag"} <= {_ROLES.get(name.lower()) for name in names}:
        sample[:1] = [(first + 1, "\n".join(lines))] if lines else []
        return names
    return None


def _bodies(sample: list[Block]) -> tuple[list[list[str]], int | None]:
    """Return each block's lines of tokens, and which further line is its intent, if one is."""
    bodies = [
        [line for line in block.split("\n") if not line.lstrip().startswith(("#", "-DOCSTART-"))]
        for _, block in sample
    ]
    bodies = list(filter(None, bodies))
    for at in -1, 0:
        alone = sum(len(cells_of(body[at])) == 1 < len(body) for body in bodies)
        if alone > max(1, 0.9 * len(bodies)) or alone == len(bodies) > 1:
            return [body[:-1] if at else body[1:] for body in bodies], at
    return bodies, None


def _columns(bodies: list[list[str]], width: int = 0) -> tuple[list[_Columns], list[list[str]]]:
    """Return the columns of each utterance and of all, from the lines of the usual width."""
    lines = chain.from_iterable(bodies[:_SAMPLE])
    widths = Counter(len([cell for cell in cells_of(line) if cell]) for line in lines)
    width = width or max(widths, key=lambda w: (widths[w], w), default=2)
    if not 2 <= width <= _MAX_COLUMNS:
        return [], []
    tables = [[c for line in body if len(c := cells_of(line, width)) == width] for body in bodies]
    sentences = [list(zip(*table, strict=True)) for table in tables if table]
    return sentences, [[v for columns in sentences for v in columns[i]] for i in range(width)]


def has_conll_header(head: str) -> bool:
    """Tell whether the start of a text names CoNLL columns, and not those of a table."""
    sample = list(islice(blocks_of(head), 50))
    names = declared_names(sample) or []
    if not names or DECLARATION in head:
        return bool(names)
    roles = [_ROLES.get(name.lower()) for name in names]
    _, values = _columns(_bodies(sample)[0], len(names))
    tags = values[roles.index("tag")] if values else []
    is_table = any(map(is_sentence_number, names)) or (
        len(sample) == 1 and not {"index", "intent"}.isdisjoint(roles)
    )
    return not is_table and (are_tags(tags) or not any(" " in t or "[" in t for t in tags))


def is_conll(head: str, has_suffix: bool) -> bool:
    """Tell whether the start of a text shows that it has one token and its tag on each line."""
    sample = list(islice(blocks_of(head), 50))
    bodies = [body[:_LONGEST_ALONE] for body in _bodies(sample)[0]]
    sentences, values = _columns(bodies)
    has_notes = any(
        comment and field_of(comment[1]) in ("text", "intent")
        for comment in map(COMMENT.fullmatch, head.split("\n", 10)[:10])
    )
    if has_notes or not (values and values[0]):
        return has_notes or (has_suffix and not bodies)
    if len(bodies) == 1:
        is_numbered = all(map(str.isdecimal, values[0][1:])) and len(values) > 2
        if len(bodies[0]) == _LONGEST_ALONE or (
            is_numbered and any(a == b for a, b in pairwise(values[0]))
        ):
            return has_suffix and not is_numbered
    if any(map(are_tags, values)):
        return len(bodies) > 1 or not any(map(_are_spaced, values))
    if any(5 * sum(" " in value for value in column) > len(column) for column in values[:3]):
        return False
    labels, is_ragged = values[-1], 4 * len(values[0]) < 3 * sum(map(len, bodies))
    vary = len(bodies) > 1 and any(len(set(columns[-1])) > 1 for columns in sentences)
    has_labels = _PARTS_OF_SPEECH & {*labels} or (vary and 2 * len({*labels}) <= len(labels))
    return not is_ragged and bool(has_suffix or has_labels)


def _are_spaced(values: list[str]) -> bool:
    return 2 * sum(" " in value for value in values) > len(values) > 1


def find_layout(source: Source, sample: list[Block], names: list[str] | None) -> ColumnLayout:
    """Tell the columns from the user's options, from their names or else from their values."""
    bodies, intent_line = _bodies(sample)
    sentences, values = _columns(bodies, len(names or ()))
    if not values:
        raise source.error(_NO_COLUMNS)
    comments = _COMMENTS.findall("\n".join(block for _, block in sample))
    stated = {value.strip() for key, value in comments if field_of(key) == "intent"}
    roles = [_ROLES.get(name.lower(), "") for name in names or ()]
    if not {"token", "tag"} <= set(roles):
        roles = _guess_roles(sentences, values, stated)
    titles = names or [str(number + 1) for number in range(len(values))]
    for field, columns in source.fields.items():
        if field not in _ROLE_OF_FIELD:
            raise source.error(f"CoNLL columns hold tokens, tags or the intent, and no {field}")
        roles = ["" if role == _ROLE_OF_FIELD[field] else role for role in roles]
        for column in columns[:1]:
            roles[titles.index(find_column(source, titles, column))] = _ROLE_OF_FIELD[field]
    if not {"token", "tag"} <= set(roles):
        raise source.error(f"name both columns, as in {hint('fields', 'tokens=1,tags=2')}")
    token, tag = roles.index("token"), roles.index("tag")
    are_ragged = 4 * len(values[token]) < 3 * sum(map(len, bodies))
    if (_are_spaced(values[token]) or are_ragged) and not are_tags(values[tag]):
        raise source.error(_NO_COLUMNS)
    further = [index for index, role in enumerate(roles) if not role]
    if source.reading.columns is not None:
        given = as_items("columns", source.reading.columns)
    else:
        given = [names[i] if names else _guess_name(values[i], i) for i in further]
        if not (names or stated or "intent" in roles or "intent" in source.fields):
            _refuse_unread_intents(source, sentences, further)
    if len(given) != len(further) or len(set(given)) != len(given):
        raise source.error(
            f"there are {len(further)} columns besides tokens and tags: give as many different "
            f"names in columns=, not {given}"
        )
    intent = roles.index("intent") if "intent" in roles else None
    kept = dict(zip(given, further, strict=True))
    seen = frozenset(values[tag]), frozenset(values[1])
    return ColumnLayout(len(values), token, tag, intent, kept, *seen, intent_line)


def _refuse_unread_intents(source: Source, sentences: list[_Columns], further: list[int]) -> None:
    long = [columns for columns in sentences if len(columns[0]) > 1]
    for index in further:
        firsts = {columns[index][0] for columns in long}
        is_constant = all(len(set(columns[index])) == 1 for columns in long)
        if is_constant and len(firsts) > 1 and all(first[:1].isalpha() for first in firsts):
            raise source.error(
                f"column {index + 1} has one value for each utterance, such as {min(firsts)!r}: if "
                f"that is the intent, pass {hint('fields', f'intent={index + 1}')}, and if not, "
                f"{hint('fields', 'intent=')}"
            )


def _guess_roles(
    sentences: list[_Columns], values: list[list[str]], intents: set[str]
) -> list[str]:
    width = len(values)
    roles = [""] * width
    found = (
        i for test in (_mostly_tags, are_tags) for i in reversed(range(width)) if test(values[i])
    )
    tag = next(found, width - 1)
    roles[tag] = "tag"
    numbered = sum(value.isdecimal() for value in values[0])
    if width > 2 and tag and numbered > 0.9 * len(values[0]):
        roles[0] = "index"
    roles[roles.index("")] = "token"
    for index in [index for index, role in enumerate(roles) if not role][:1]:
        is_constant = all(len(set(columns[index])) == 1 for columns in sentences)
        is_plausible = intents & set(values[index]) or (
            not intents and roles[0] == "index" and len(values[0]) > len(sentences)
        )
        if is_constant and is_plausible and {"_", "-"}.isdisjoint(values[index]):
            roles[index] = "intent"
    return roles


def _mostly_tags(values: list[str]) -> bool:
    return 2 * sum(n for value, n in Counter(values).items() if is_span_tag(value)) > len(values)


def _guess_name(values: list[str], index: int) -> str:
    seen = set(values)
    if seen & _PARTS_OF_SPEECH:
        return "pos"
    return "chunk" if seen & {"B-NP", "I-NP"} else f"column{index + 1}"
