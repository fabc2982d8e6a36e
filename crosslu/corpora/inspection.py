"""What to know about a corpus before training on it."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from crosslu.core.frame import Frame
from crosslu.core.tags import OUTSIDE, split_tag
from crosslu.core.utterance import Utterance
from crosslu.core.validation import check_scheme
from crosslu.corpora.marks import write_marks
from crosslu.corpora.reader import Corpus
from crosslu.corpora.spans import pieces_of
from crosslu.text.identity import content_of, is_origin, origin_of

RARE = 5
"""A label is rare if it occurs less often than this."""

_SHOWN = 5


def summarise(train: Corpus, test: Corpus | None = None) -> dict[str, Any]:
    """Return the facts about a corpus, and how a test corpus relates to it, ready for JSON."""
    summary = {"corpus": _facts(train)}
    if test is not None:
        facts, seen = _facts(test), set(map(content_of, train.X))
        for kind in "intents", "slots":
            facts[f"{kind}_only_in_test"] = _only(facts[kind], summary["corpus"][kind])
        copied = {frame.group for frame in train.y if is_origin(frame.group)}
        has_copies = any(is_origin(frame.group) for frame in test.y)
        origins = copied.union(map(origin_of, train.X if has_copies else ()))
        facts["also_in_training"] = sum(
            content_of(u) in seen or f.group in origins or bool(copied and origin_of(u) in copied)
            for u, f in zip(test.X, test.y, strict=True)
        )
        summary["test"] = facts
    return summary


def _reading(utterance: Utterance, frame: Frame) -> Hashable:
    """Return a row's labels in a form that does not depend on its spacing and punctuation."""
    tokens = utterance.tokens
    slots = [
        (n, content_of([*tokens[:a], "a"]), content_of(tokens[a:b])) for n, a, b in frame.spans
    ]
    others = (tag for tag in frame.tags if tag != OUTSIDE and not split_tag(tag)[1])
    return frame.intent, *slots, *others


def _conflicts(corpus: Corpus, repeats: Iterable[list[int]]) -> Iterator[list[dict[str, Any]]]:
    X, y = corpus.X, corpus.y
    for rows in (rows for rows in repeats if len(rows) > 1):
        firsts = sorted({_reading(X[row], y[row]): row for row in reversed(rows)}.values())
        if len(firsts) > 1:
            yield [
                {"row": r, "intent": y[r].intent, "text": write_marks(pieces_of(X[r], y[r]))}
                for r in firsts
            ]


def _only(counts: dict[str, int], known: dict[str, int]) -> dict[str, int]:
    return {label: count for label, count in counts.items() if label not in known}


def _counted(labels: Iterable[Any]) -> dict[str, int]:
    return dict(Counter(label for label in labels if isinstance(label, str)).most_common())


def _facts(corpus: Corpus) -> dict[str, Any]:
    if check_scheme(corpus.y):
        slots = _counted(span.name for frame in corpus.y for span in frame.spans)
    else:
        slots = _counted(tag for frame in corpus.y for tag in frame.tags)
    intents = _counted(frame.intent for frame in corpus.y)
    rows_of = defaultdict(list)
    for row, utterance in enumerate(corpus.X):
        rows_of[content_of(utterance)].append(row)
    return {
        "format": corpus.format,
        "splits": corpus.splits,
        "utterances": len(corpus.X),
        "tokens": sum(map(len, corpus.X)),
        "longest": max(map(len, corpus.X)),
        "repeats": len(corpus.X) - len(rows_of),
        "languages": _counted(utterance.lang for utterance in corpus.X),
        "columns": sorted({name for utterance in corpus.X for name in utterance.columns or ()}),
        "gazetteers": {name: len(names) for name, names in corpus.gazetteers.items()},
        "synonyms": {name: len(values) for name, values in corpus.synonyms.items()},
        "patterns": {name: len(patterns) for name, patterns in corpus.patterns.items()},
        "unread_fields": corpus.unread,
        "without_intent": len(corpus.y) - sum(intents.values()),
        "intents": intents,
        "slots": slots,
        "rare_intents": {label: count for label, count in intents.items() if count < RARE},
        "rare_slots": {label: count for label, count in slots.items() if count < RARE},
        "conflicts": list(_conflicts(corpus, rows_of.values())),
    }


def describe(summary: dict[str, Any]) -> str:
    """Return a summary as text for people."""
    return "\n\n".join("\n".join([name.title(), *_lines(summary[name])]) for name in summary)


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    for name, value in facts.items():
        if name == "conflicts":
            yield f"  texts labelled in two ways: {len(value):,}"
            for reading in (reading for conflict in value[:_SHOWN] for reading in conflict):
                intent = f"  ({reading['intent']})" if reading["intent"] else ""
                yield f"      row {reading['row']}: {reading['text']}{intent}"
            continue
        label = name.replace("_", " ")
        if name == "also_in_training":
            value = f"{value:,} ({value / facts['utterances']:.1%})"
        elif isinstance(value, dict):
            label += f" ({len(value):,})"
            value = ", ".join(f"{key}\xa0{count}" for key, count in value.items())
        elif isinstance(value, list):
            value = ", ".join(value)
        if value != "":
            line = f"{label}: {value:,}" if isinstance(value, int) else f"{label}: {value}"
            wrapped = textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="      ")
            yield wrapped.replace("\xa0", " ")
