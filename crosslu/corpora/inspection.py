"""What to know about a corpus before training on it."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.core.validation import check_scheme
from crosslu.corpora.marks import write_marks
from crosslu.corpora.reader import Corpus
from crosslu.corpora.spans import pieces_of
from crosslu.text.folding import content_of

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
        facts["also_in_training"] = sum(content_of(utterance) in seen for utterance in test.X)
        summary["test"] = facts
    return summary


def _key(utterance: Utterance) -> str:
    return " ".join(utterance.tokens).casefold()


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
    readings: dict[str, dict[Frame, int]] = defaultdict(dict)
    for row, (utterance, frame) in enumerate(zip(corpus.X, corpus.y, strict=True)):
        readings[_key(utterance)].setdefault(frame, row)
    return {
        "format": corpus.format,
        "splits": corpus.splits,
        "utterances": len(corpus.X),
        "tokens": sum(map(len, corpus.X)),
        "longest": max(map(len, corpus.X)),
        "repeats": len(corpus.X) - len(readings),
        "languages": _counted(utterance.lang for utterance in corpus.X),
        "columns": sorted({name for utterance in corpus.X for name in utterance.columns or ()}),
        "gazetteers": {name: len(names) for name, names in corpus.gazetteers.items()},
        "unread_fields": corpus.unread,
        "without_intent": len(corpus.y) - sum(intents.values()),
        "intents": intents,
        "slots": slots,
        "rare_intents": {label: count for label, count in intents.items() if count < RARE},
        "rare_slots": {label: count for label, count in slots.items() if count < RARE},
        "conflicts": [
            [
                {"row": row, "intent": f.intent, "text": write_marks(pieces_of(corpus.X[row], f))}
                for f, row in rows.items()
            ]
            for rows in readings.values()
            if len(rows) > 1
        ],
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
