"""Finding listed names, of one word or several, in utterances."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.text.folding import fold_case
from crosslu.text.inputs import read_lists
from crosslu.text.splitter import Splitter


@register("Gazetteers")
@dataclass(frozen=True, eq=False)
class Gazetteers:
    """Named lists of phrases, matched whatever their case.

    Attributes
    ----------
    phrases : dict of str to list of list of str
    """

    phrases: dict[str, list[list[str]]]

    @classmethod
    def of(cls, lists: object, splitter: Splitter) -> Gazetteers:
        """Split the phrases of each list."""
        read = read_lists(lists, splitter).items()
        return cls({name: sorted(list(map(fold_case, p)) for p in some) for name, some in read})

    def __getstate__(self) -> dict[str, Any]:
        return {"phrases": self.phrases}

    @cached_property
    def _trie(self) -> dict[Any, Any]:
        """Nested dicts by token; under ``None``, the lists in which a phrase ends there."""
        root: dict[Any, Any] = {}
        for name, phrases in self.phrases.items():
            for phrase in phrases:
                node = root
                for token in phrase:
                    node = node.setdefault(token, {})
                node.setdefault(None, set()).add(name)
        return root

    def mark(self, utterances: Sequence[Utterance]) -> dict[str, list[str]]:
        """Return, for each list and token, "B" or "I" within a match and "" elsewhere.

        Of the matches from one list, the leftmost and then the longest wins.
        """
        total, at = sum(map(len, utterances)), 0
        marks = {name: [""] * total for name in self.phrases}
        for utterance in utterances:
            tokens = list(map(fold_case, utterance.tokens))
            for start in range(len(tokens)):
                node, end, longest = self._trie, start, {}
                while end < len(tokens) and tokens[end] in node:
                    node, end = node[tokens[end]], end + 1
                    longest.update(dict.fromkeys(node.get(None, ()), end))
                for name, end in longest.items():
                    if not marks[name][at + start]:
                        marks[name][at + start : at + end] = "B" + "I" * (end - start - 1)
            at += len(tokens)
        return marks
