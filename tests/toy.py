"""A small generated corpus that any working tagger learns."""

import random

from crosslu import Frame, Utterance
from crosslu.core.tags import spell_spans

CITIES = ["oslo", "lima", "cairo", "new delhi", "san juan", "rio de janeiro", "perth"]
DAYS = ["today", "tomorrow", "next week", "on friday"]
VALUES = {"origin": CITIES, "goal": CITIES, "place": CITIES, "day": DAYS}
PATTERNS = [
    ("travel", "book a train from {origin} to {goal}"),
    ("travel", "get me to {goal} from {origin} {day}"),
    ("weather", "will it rain in {place} {day}"),
    ("weather", "forecast for {place}"),
    ("alarm", "wake me early {day}"),
    ("alarm", "cancel my alarms"),
]


def toy_corpus(n=60, seed=0, lang="en"):
    rng = random.Random(seed)
    X, y = [], []
    for _ in range(n):
        intent, pattern = rng.choice(PATTERNS)
        tokens, spans = [], []
        for word in pattern.split():
            name = word.strip("{}")
            words = [word] if name == word else rng.choice(VALUES[name]).split()
            if name != word:
                spans.append((name, len(tokens), len(tokens) + len(words)))
            tokens += words
        X.append(Utterance(tokens, lang))
        y.append(Frame(spell_spans(spans, len(tokens)), intent))
    return X, y
