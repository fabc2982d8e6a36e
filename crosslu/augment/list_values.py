"""Training rows with the values of lookup lists in their slots."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, cycle, islice, zip_longest
from typing import Any

from crosslu.augment.augmentation import Augmentation
from crosslu.augment.base import Augmenter
from crosslu.augment.edits import python_random, rewrite, with_groups
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_number
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.text.folding import fold_case
from crosslu.text.inputs import Batch, check_training, read_lists

Value = tuple[str, ...]
Place = tuple[int, int, int]  # A row, and the start and end of a slot in it.
_LISTED_SHARE = 0.5
_MOST_PER_PLACE = 10


@register("ListValues")
class ListValues(Augmenter):
    """Copies of the rows in which a slot has a value from a lookup list.

    They teach a model values of shapes that no labelled row has, such as a vendor of two words.
    A slot takes the list of its own name, or of its name before any ``@role``. Without one, it
    takes each list that holds half of its labelled values. ``JointTagger`` does this by itself.

    Parameters
    ----------
    gazetteers : mapping of str to phrases
        Lists of values, as strings or token lists.
    n_rows : int, default=100
        The most new rows for each slot and language. A labelled value gives up to ten.
    random_state : int, RandomState or None, default=0
        Draws the rows and values.

    See Also
    --------
    MultiStyle : Trains any tagger on these rows too.
    load_gazetteers : Reads the lists of a platform's files.

    Examples
    --------
    >>> vendors = ListValues({"vendor": ["home depot"]}, n_rows=1)
    >>> new = vendors.augment(["pay amazon"], [["O", "B-vendor"]])
    >>> new.X[0].tokens, new.y[0].tags
    (('pay', 'home', 'depot'), ('O', 'B-vendor', 'I-vendor'))
    """

    def __init__(
        self,
        gazetteers: Mapping[str, Iterable[str | Sequence[str]]],
        n_rows: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.gazetteers = gazetteers
        self.n_rows = n_rows
        self.random_state = random_state

    def augment(self, X: Texts, y: Annotations) -> Augmentation:
        """Return the new rows."""
        check_number("n_rows", self.n_rows, 0, whole=True)
        utterances, labels = check_training(X, y)
        lists, rng = (
            read_lists(self.gazetteers, utterances.splitter),
            python_random(self.random_state),
        )
        known = {name: set(map(_folded, values)) for name, values in lists.items()}
        made = []
        for slot, languages in _places(utterances, labels.frames if labels.scheme else []).items():
            seen = [{_folded(utterances[r].tokens[a:b]) for r, a, b in own} for own in languages]
            pool = sorted({value for name in _lists_of(slot, seen, known) for value in lists[name]})
            for places in languages if pool else ():
                n_rows = min(self.n_rows, _MOST_PER_PLACE * len(places))
                for value in islice(_of_all_lengths(pool, rng), n_rows):
                    row, start, end = rng.choice(places)
                    value = _cased_like(utterances[row].tokens[start], value)
                    changes = dict.fromkeys(range(start, end), ()) | {start: value}
                    source = with_groups([(utterances[row], labels.frames[row])])[0]
                    made.append((row, *rewrite(source, changes, labels.scheme)))
        return Augmentation(
            Batch([utterance for _, utterance, _ in made], utterances.splitter),
            [frame for _, _, frame in made],
            [row for row, _, _ in made],
        )


def _folded(value: Sequence[str]) -> Value:
    return tuple(map(fold_case, value))


def _cased_like(old: str, value: Value) -> Value:
    """Write a value as the corpus would, or the list's own habit would get the credit."""
    if old.istitle() and value == _folded(value):
        return tuple(word.capitalize() for word in value)
    return _folded(value) if old.islower() else value


def _places(utterances: list[Utterance], frames: list[Frame]) -> dict[str, list[list[Place]]]:
    """Return where each slot is labelled, with one list for each language."""
    found: defaultdict[str, defaultdict[str, list[Place]]] = defaultdict(lambda: defaultdict(list))
    for row, frame in enumerate(frames):
        lang = utterances[row].lang
        for name, start, end in frame.spans if frame.weight else ():
            found[name][base_language(lang) if lang else ""].append((row, start, end))
    return {name: list(languages.values()) for name, languages in found.items()}


def _lists_of(slot: str, seen: list[set[Value]], lists: dict[str, set[Value]]) -> list[str]:
    """Return the names of the lists that suit a slot, given its values in each language."""
    own = {fold_case(slot), fold_case(slot.partition("@")[0])}
    return [name for name in lists if fold_case(name) in own] or [
        name
        for name, listed in lists.items()
        if any(len(values & listed) >= _LISTED_SHARE * len(values) for values in seen)
    ]


def _of_all_lengths(pool: list[Value], rng: random.Random) -> Iterator[Value]:
    """Yield values without end, taking each length in turn so that the rare ones come early."""
    by_length = defaultdict(list)
    for value in rng.sample(pool, len(pool)):
        by_length[len(value)].append(value)
    return cycle(filter(None, chain.from_iterable(zip_longest(*by_length.values()))))
