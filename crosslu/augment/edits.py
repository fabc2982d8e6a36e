"""Changing some words of a labelled row."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from sklearn.utils import check_random_state

from crosslu.align.projection import project_columns, project_frame
from crosslu.core.frame import Frame, unchecked_frame
from crosslu.core.utterance import Utterance
from crosslu.text.identity import group_of_copies

Row = tuple[Utterance, Frame]
_FUNCTION_WORDS = 10
_SWAP, _ADD, _LEAD = 0.4, 0.3, 0.4
_PHRASAL = 0.25


def python_random(random_state: Any) -> random.Random:
    """Return a generator that is quick for single draws, given a ``random_state`` parameter."""
    return random.Random(int(check_random_state(random_state).randint(2**31)))


def with_groups(rows: Iterable[Row]) -> list[Row]:
    """Give each row the group that its copies will share with it."""
    return [
        (u, unchecked_frame(f.tags, f.intent, f.weight, group_of_copies(u, f))) for u, f in rows
    ]


def rewrite(row: Row, changes: Mapping[int, Sequence[str]], scheme: str | None) -> Row:
    """Put no, one or several words in the place of some tokens. Labels and columns follow."""
    if not changes:
        return row
    old, frame = row
    words = [changes.get(place, (token,)) for place, token in enumerate(old.tokens)]
    places = [place for place, some in enumerate(words) for _ in some]
    links = [(place, new) for new, place in enumerate(places)]
    columns = project_columns(old.columns, links, len(links)) if old.columns else None
    utterance = Utterance(list(chain.from_iterable(words)), old.lang, columns=columns)
    return utterance, project_frame(frame, links, len(links), scheme)[0]


def function_words(utterances: Sequence[Utterance]) -> list[str]:
    """Return the words that the most different words follow: articles and the like."""
    followers = defaultdict(set)
    for word, following in {pair for u in utterances for pair in pairwise(u.tokens)}:
        if word.isalpha():
            followers[word.lower()].add(following)
    return sorted(followers, key=lambda word: (-len(followers[word]), word))[:_FUNCTION_WORDS]


def phrasal_slots(rows: Sequence[Row], words: Collection[str]) -> frozenset[str]:
    """Return the slots that take in the function word before a value, as "at 7" does."""
    starts = defaultdict(list)
    for utterance, frame in rows:
        for name, start, _ in frame.spans:
            starts[name].append(utterance.tokens[start].lower() in words)
    return frozenset(name for name, some in starts.items() if sum(some) >= _PHRASAL * len(some))


def vary(
    row: Row,
    words: Sequence[str],
    rng: random.Random,
    may_change: Callable[[str], bool],
    phrasal: Collection[str],
) -> dict[int, list[str]]:
    """Draw other function words for those in slots, and begin some ``phrasal`` slots with one.

    A translator renders "at 7" in one way and people in many, so a model of its output alone
    ends its slots in the wrong places.
    """
    (utterance, frame), changes = row, {}
    for name, start, end in frame.spans:
        for place in range(start, end) if end - start > 1 and may_change(name) else ():
            if (token := utterance.tokens[place]).lower() in words:
                new = [rng.choice(words) if rng.random() < _SWAP else token]
                new += [rng.choice(words)] if rng.random() < _ADD else []
                if new != [token]:
                    changes[place] = new
        is_bare = name in phrasal and utterance.tokens[start].lower() not in words
        if is_bare and words and may_change(name) and rng.random() < _LEAD:
            changes[start] = [rng.choice(words), utterance.tokens[start]]
    return changes
