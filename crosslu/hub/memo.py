"""Sentences' vectors, kept in memory so that a search encodes each text once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crosslu.utils.cache import may_keep_text

Sentence = tuple[str, ...]
_MOST_BYTES = 512 << 20
_BYTES_OF_AN_ENTRY = 1000  # Beside its numbers.


class Vectors(NamedTuple):
    """What an encoder makes of one sentence."""

    words: np.ndarray
    sentence: np.ndarray


class Memo:
    """Keeps what fitting and scoring encode, up to a limit, and of a prediction its last call.

    The last call lets a classifier and a tagger share one pass. Threads need no lock: the worst
    that they can do is encode a sentence again.
    """

    def __init__(self) -> None:
        self._last: dict[Sentence, Vectors] = {}
        self._newer: dict[Sentence, Vectors] = {}
        self._older: dict[Sentence, Vectors] = {}
        self._size = 0

    def get(
        self, sentences: Sequence[Sentence], encode: Callable[[list[Sentence]], list[Vectors]]
    ) -> list[Vectors]:
        """Return the vectors of some sentences, and encode those that are not kept."""
        keeps, distinct = may_keep_text(), dict.fromkeys(sentences)
        stores = (self._last, self._older, self._newer) if keeps else (self._last,)
        found = {s: store[s] for store in stores for s in distinct if s in store}
        new = [sentence for sentence in distinct if sentence not in found]
        found.update(zip(new, encode(new), strict=True))
        self._last = found or self._last
        for sentence, vectors in found.items() if keeps else ():
            self._keep(sentence, vectors)
        return [found[sentence] for sentence in sentences]

    def _keep(self, sentence: Sentence, vectors: Vectors) -> None:
        if sentence not in self._newer:
            if self._size > _MOST_BYTES // 2:
                self._older, self._newer, self._size = self._newer, {}, 0
            self._newer[sentence] = vectors
            self._size += _BYTES_OF_AN_ENTRY + vectors.words.nbytes + vectors.sentence.nbytes
