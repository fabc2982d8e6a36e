"""What programs for sklearn-crfsuite expect of a fitted CRF, beyond our own interface."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class TagLists(np.ndarray):
    """A 1-D array of tag lists, which can be compared with a table of tags.

    numpy reads lists of equal length as a table, and would compare each of our lists with one tag.
    """

    def __eq__(self, other: object) -> Any:
        ours, theirs = np.asarray(self), np.asarray(other, object)
        if theirs.size and isinstance(theirs.flat[0], str):
            ours = np.array(ours.tolist(), object)
        return ours == theirs

    def __ne__(self, other: object) -> Any:
        return np.logical_not(self == other)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Tagger(NamedTuple):
    """The two methods of ``pycrfsuite.Tagger`` that need no state between calls."""

    labels: Callable[[], list[str]]
    tag: Callable[[Any], list[str]]
