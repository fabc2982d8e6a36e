"""What the labels of a corpus show about marks that would otherwise be dropped."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.text.atoms import fold
from crosslu.text.decoration import MAY_HAVE_PICTURE, PICTURE
from crosslu.text.normaliser import normal_form

_FEWEST_SIGHTINGS, _ONE_INTENT = 3, 0.8


def learn_marks(
    utterances: Sequence[Utterance], frames: Sequence[Frame]
) -> dict[str, frozenset[str]]:
    """Return the ``kept``, ``clinging`` and ``wordlike`` of a ``Splitter``."""
    kept: set[str] = set()
    wordlike: set[str] = set()
    inside: Counter[str] = Counter()
    last_words: Counter[str] = Counter()
    intents: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    meanings: defaultdict[str, set[tuple[str, str | None]]] = defaultdict(set)
    for utterance, frame in zip(utterances, frames, strict=True):
        tokens = utterance.tokens
        last_words.update([tokens[end - 1] for _, _, end in frame.spans])
        if "".join(tokens).isalnum():
            continue
        if frame.intent and not any(map(str.isalnum, "".join(tokens))):
            wordlike.update(*normal_form("".join(tokens)).split())
        for place, (word, following) in enumerate(zip(tokens, [*tokens[1:], ""], strict=False)):
            if len(following) == 1 and not following.isalnum() and word[-1:].isalpha():
                inside[_key(word + following)] += _votes_for_inside(frame, place + 1)
            elif word[-1:] == "." and word[-2:-1].isalpha() and following:
                inside[_key(word)] += 1
        for _, start, end in frame.spans:
            if not (value := "".join(tokens[start:end])).isalnum():
                kept.update(PICTURE.findall(value := normal_form(value).lower()))
                kept.update([value] * (not any(map(str.isalnum, value))))
        text = " ".join(tokens) if utterance.text is None else utterance.text
        text = normal_form(text).lower() if MAY_HAVE_PICTURE.search(text) else ""
        pictures = set(PICTURE.findall(text))
        if pictures and (rest := "".join(filter(str.isalnum, PICTURE.sub("", text)))):
            for picture in pictures:
                intents[picture][frame.intent] += 1
                meanings[rest].add((picture, frame.intent))
    # A picture beside words counts if it goes with one intent, or alone tells two rows apart.
    for picture, counts in intents.items():
        (intent, n), *_ = counts.most_common(1)
        if intent is not None and n >= max(_FEWEST_SIGHTINGS, _ONE_INTENT * counts.total()):
            kept.add(picture)
    for rows in meanings.values():
        if len({intent for _, intent in rows}) > 1:
            kept.update(picture for picture, _ in rows)
    # One row with a stray mark in its slot must not outweigh the many that end at the bare word.
    bare = Counter[str]()
    for word, count in last_words.items() if inside else ():
        bare[_key(word)] += count
    clinging = frozenset(word for word, votes in inside.items() if votes > bare[word[:-1]] / 2)
    return {"kept": frozenset(kept - {""}), "clinging": clinging, "wordlike": frozenset(wordlike)}


def _key(word: str) -> str:
    return fold(normal_form(word))


def _votes_for_inside(frame: Frame, mark: int) -> int:
    """Return 1 if a mark ends a slot, -1 if a slot ends just before it, and else 0."""
    return sum((end == mark + 1 and start < mark) - (end == mark) for _, start, end in frame.spans)
