"""Tables with one token in each row."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from crosslu.corpora.documents import Object
from crosslu.corpora.fields import field_of, is_remark, is_sentence_number, plain_name
from crosslu.corpora.layout import SAMPLE, find_column
from crosslu.corpora.options import hint
from crosslu.corpora.source import Place, Source, spread
from crosslu.corpora.tag_schemes import are_tags

Items = Sequence[tuple[Place, Object]]


def join_token_rows(source: Source, items: Items) -> Items:
    """Return one record for each sentence if the records are tokens, and else the same ones."""
    names = list(items[0][1]) if items else []
    sample = [record for _, record in spread(items, SAMPLE)]

    def column(*fields: str) -> str | None:
        stated = [find_column(source, names, c) for f in fields for c in source.fields.get(f, ())]
        named = [name for field in fields for name in names if field_of(name, True) == field]
        return next(iter(stated + named), None)

    def cells(name: str) -> list[str]:
        return [str(record.get(name, "")) for record in sample]

    token = column("tokens", "text")
    tag = column("tags", "slots", "label") or next((n for n in names if are_tags(cells(n))), None)
    if token is None or tag is None or tag == token:
        return items
    is_single = 10 * sum(" " in cell for cell in cells(token)) <= len(sample)
    if not is_single or any(" " in cell or cell[:1] in ("[", "{") for cell in cells(tag)):
        return items
    others = [name for name in names if name not in (token, tag)]
    key = column("sentence") or next(filter(is_sentence_number, others), None)
    is_sure = key is not None and (field_of(token, True) == "tokens" or "sentence" in source.fields)
    if not (is_sure or are_tags(cells(tag))):
        return items
    key = key or next((n for n in others if plain_name(n) in ("sentence", "id")), None)
    starts = _starts(items, key)
    if starts is None:
        is_inside = any(cell[:2] in ("I-", "E-") for cell in cells(tag))
        if is_inside or not (key or len(items) < 3 or column("intent")):
            raise source.error(
                "each row holds one token, and nothing says where a sentence ends: leave a blank "
                f"row there, or name their numbers' column with {hint('fields', 'sentence=NAME')}"
            )
        return items
    source.fields = {f: c for f, c in source.fields.items() if f not in ("text", "sentence")}
    source.fields |= {"tokens": [token], "tags": [tag]}
    return list(_sentences(items, starts, token, tag, [name for name in others if name != key]))


def _starts(items: Items, key: str | None) -> list[int] | None:
    """Return where sentences begin: at a new number, below a blank row, or at a new count."""
    rows = range(1, len(items))
    keys = [str(record.get(key or "", "")) for _, record in items]
    for row in rows:
        keys[row] = keys[row] or keys[row - 1]
    if key and (is_sentence_number(key) or any(a == b for a, b in pairwise(keys))):
        return [0, *(row for row in rows if keys[row] != keys[row - 1])]
    lines = [line if isinstance(line, int) else 0 for line, _ in items]
    starts = [row for row in rows if lines[row] > lines[row - 1] + 1]
    if not starts and all(map(str.isdecimal, keys)):
        starts = [row for row in rows if int(keys[row]) < int(keys[row - 1])]
    return [0, *starts] if starts else None


def _sentences(
    items: Items, starts: list[int], token: str, tag: str, others: list[str]
) -> Iterator[tuple[Place, Object]]:
    sentences = [[r for _, r in items[a:b]] for a, b in pairwise([*starts, len(items)])]
    varying = [
        name
        for name in others
        if any(len({str(r.get(name) or "") for r in rows} - {""}) > 1 for rows in sentences)
    ]
    for start, rows in zip(starts, sentences, strict=True):
        record = {n: next((r[n] for r in rows if r.get(n)), rows[0].get(n)) for n in others}
        record |= {name: [row.get(name) for row in rows] for name in (token, tag)}
        columns = {n: [str(r.get(n)) for r in rows] for n in varying if not is_remark(n)}
        kept = {name: value for name, value in record.items() if name not in varying}
        yield items[start][0], kept | ({"columns": columns} if columns else {})
