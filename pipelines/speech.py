"""Scoring a model on a recogniser's output for ATIS, which has no tags of its own."""

import re
from typing import Any

import corpora

import crosslu as cl

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)} | {"oh": 0}
_SCALES = {"hundred": 100, "thousand": 1000}


def normalise(value: str) -> str:
    """Write numbers in digits and drop spaces and marks: "seven thirty p. m." equals "730 pm"."""
    parts: list[Any] = []
    for token in value.split():
        last = parts[-1] if parts and isinstance(parts[-1], int) else None
        if token in _SCALES:
            parts[len(parts) - (last is not None) :] = [(last or 1) * _SCALES[token]]
        elif token not in _VALUES:
            parts.append(re.sub(r"\W", "", token.replace("saint", "st")))
        elif (
            last
            and last >= 20
            and _VALUES[token]
            and last % (10 if _VALUES[token] < 10 else 100) == 0
        ):
            parts[-1] += _VALUES[token]
        else:
            parts.append(_VALUES[token])
    return "".join(map(str, parts))


class SpeechTest:
    """A test for ``compare``: F1 over slot names and values, against those of the references."""

    def __init__(self) -> None:
        frames = {u.tokens: f for u, f in zip(*corpora.load("atis", "test"), strict=True)}
        self.said, self.heard = (
            [cl.Utterance(line.split(), "en") for line in side] for side in corpora.speech("test")
        )
        self.gold = [frames[u.tokens] for u in self.said]

    def __call__(self, model: Any) -> dict[str, float]:
        found = model.predict(self.heard)
        return {
            "slot_f1": cl.value_f1(self.gold, found, self.said, self.heard, normalise=normalise)
        }
