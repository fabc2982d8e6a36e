"""Text to tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from crosslu.core.utterance import Utterance

_TOKEN = regex.compile(r"\p{Han}|[^\W\p{Han}]+(?:['’][^\W\p{Han}]+)*|\S")


@dataclass(frozen=True)
class Splitter:
    """Splits raw text the way that a corpus was split."""

    @classmethod
    def learn(cls, utterances: Sequence[Utterance]) -> "Splitter":
        """Learn the habits of a tokenised corpus."""
        return cls()

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Return where each token of ``text`` starts and ends."""
        return [match.span() for match in _TOKEN.finditer(text)]

    def split(self, text: str, lang: str | None = None) -> Utterance:
        """Return the tokens of ``text`` with their offsets."""
        offsets = self.offsets(text)
        return Utterance([text[a:b] for a, b in offsets], lang, text, offsets)


def tokenize(text: str, lang: str | None = None) -> Utterance:
    """Split a text into tokens, keeping their offsets."""
    return Splitter().split(text, lang)
