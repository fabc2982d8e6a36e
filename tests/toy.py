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


class Mirror:
    """Translates into "xx" by spelling words backwards in another alphabet, in reverse order.

    The way back has a habit: it turns "train" into "coach".
    """

    THERE = {letter: letter - ord("a") + ord("а") for letter in range(ord("a"), ord("z") + 1)}
    BACK = {there: letter for letter, there in THERE.items()}

    def translate(self, texts, source, target):
        if target == "xx":
            return [text.translate(self.THERE)[::-1] for text in texts]
        return [text.translate(self.BACK)[::-1].replace("train", "coach") for text in texts]


def mirrored(X, y):
    """The same corpus in "xx"."""
    texts = Mirror().translate([" ".join(u.tokens) for u in X], "en", "xx")
    spans = [
        [(name, len(f.tags) - end, len(f.tags) - start) for name, start, end in f.spans] for f in y
    ]
    frames = [Frame(spell_spans(s, len(f.tags)), f.intent) for s, f in zip(spans, y, strict=True)]
    return [Utterance(text.split(), "xx") for text in texts], frames
