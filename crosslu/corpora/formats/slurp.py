"""SLURP's JSON Lines, in which an entity lists the numbers of its tokens."""

from collections.abc import Iterator
from typing import Any

from crosslu.core.errors import InputError
from crosslu.core.tags import spell_spans
from crosslu.corpora.documents import has_keys, list_at, text_at
from crosslu.corpora.source import Row, Source
from crosslu.corpora.spans import flattened, refuse_overlap

_READ = {"sentence", "sentence_annotation", "intent", "tokens", "entities"}


def is_slurp(item: Any) -> bool:
    """Tell whether a row has entities, and tokens with a surface."""
    tokens = item["tokens"] if has_keys(item, "tokens", "entities") else None
    return isinstance(tokens, list) and any(has_keys(token, "surface") for token in tokens[:1])


def read_slurp(source: Source) -> Iterator[Row]:
    """Read the tokens and entities, which the annotated sentence does not always match."""

    def parse(item: Any) -> Row:
        if isinstance(item, InputError):
            raise item
        tokens = [text_at(token, "surface") for token in list_at(item, "tokens")]
        source.unread.update(item.keys() - _READ)
        spans = []
        for entity in list_at(item, "entities"):
            numbers = list_at(entity, "span")
            run = range(len(tokens))[numbers[0] :] if {*map(type, numbers)} == {int} else ()
            if not numbers or numbers != list(run[: len(numbers)]):
                raise InputError(f"a span must list neighbouring tokens, got {numbers!r:.60}")
            spans.append((numbers[0], numbers[-1] + 1, text_at(entity, "type")))
        refuse_overlap(spans := sorted(flattened(spans, source.reading.nested)))
        tags = spell_spans([(name, start, end) for start, end, name in spans], len(tokens))
        return Row(tokens, tuple(tags), text_at(item, "intent"), text_at(item, "sentence") or None)

    return source.parse_each(source.items(), parse)
