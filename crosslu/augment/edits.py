"""Changing some words of a labelled row."""

import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any

from sklearn.utils import check_random_state

from crosslu.align.projection import project_columns, project_frame
from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance

Row = tuple[Utterance, Frame]
_FUNCTION_WORDS = 10
_SWAP, _ADD = 0.4, 0.3


def python_random(random_state: Any) -> random.Random:
    """Return a generator that is quick for single draws, given a ``random_state`` parameter."""
    return random.Random(int(check_random_state(random_state).randint(2**31)))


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


def vary(
    row: Row, words: Sequence[str], rng: random.Random, may_change: Callable[[str], bool]
) -> dict[int, list[str]]:
    """Draw other function words for those in slots of several words.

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
    return changes
