"""A row on which the labels and a model disagree, and which of the two is likelier to be wrong."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance

# What each sign of a model's own mistake is worth, in log odds. They were fitted to mistakes that
# were planted in parts of four corpora.
_OFTEN_DISPUTED, _TANGLED, _OTHER_SLOT, _KNOWN_WORDS = 3.0, 3.0, 4.0, 0.7


@dataclass(frozen=True, slots=True)
class Suspect:
    """A row on which a model that has not seen it disagrees with the labels.

    Attributes
    ----------
    row : int
        Its index in ``X``.
    given, suggested : Frame
        Its labels, and the model's. The suggestion changes only the part that is most in doubt:
        the intent or the slots.
    score : float
        Higher if the given labels are likelier to be wrong. It is no probability.
    """

    row: int
    given: Frame
    suggested: Frame
    score: float


def weigh(suspects: Sequence[Suspect], X: Sequence[Utterance], y: Sequence[Frame]) -> list[Suspect]:
    """Correct the model's log odds by the signs that the mistake is its own.

    A model errs on labels that it often disputes, on rare words, on several slots of a row at
    once, and by taking one slot for another.
    """
    words = Counter(word for u in X for word in {token.lower() for token in u.tokens})
    uses = Counter(span.name for frame in y for span in frame.spans)
    uses.update(frame.intent or "" for frame in y)
    labels = list(map(_disputed, suspects))
    disputes, weighed = Counter(label for own in labels for label in own), []
    for suspect, own in zip(suspects, labels, strict=True):
        given, found = suspect.given, suspect.suggested
        lost, new = set(given.spans) - set(found.spans), set(found.spans) - set(given.spans)
        pairs = zip(X[suspect.row].tokens, given.tags, found.tags, strict=True)
        tokens = [token for token, a, b in pairs if a != b or given.intent != found.intent]
        rate = max(((disputes[label] + 1) / (uses[label] + 2) for label in own), default=1.0)
        is_other = bool(lost and new) and {s.name for s in lost} != {s.name for s in new}
        score = (
            suspect.score
            - _OFTEN_DISPUTED * math.log(rate)
            - _TANGLED * (max(len(lost), len(new)) > 1)
            - _OTHER_SLOT * is_other
            + _KNOWN_WORDS * math.log(min((words[token.lower()] for token in tokens), default=1))
        )
        weighed.append(replace(suspect, score=score))
    return weighed


def _disputed(suspect: Suspect) -> set[str]:
    """Return the intent or the slots that the model would add, or else those that it would drop."""
    given, found = suspect.given, suspect.suggested
    if given.intent != found.intent:
        return {found.intent or ""}
    old, new = set(given.spans), set(found.spans)
    return {span.name for span in new - old or old - new}
