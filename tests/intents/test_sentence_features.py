import math
import pickle
import random
from collections import Counter
from itertools import pairwise

import pytest

from crosslu.intents.sentence_features import SentenceFeatures
from crosslu.text.folding import fold_digits, plain


def names_in(text):
    tokens = text.split()
    words = list(map(fold_digits, tokens))
    names = [f"w{word}" for word in words] + [f"w{a} {b}" for a, b in pairwise(["", *words, ""])]
    for edged in (f" {plain(word)} " for word in words):
        names += ["c" + edged[k : k + n] for n in (2, 3, 4) for k in range(len(edged) - n + 1)]
    names += [f"s{a} {b}" for gap in (2, 3) for a, b in zip(words, words[gap:], strict=False)]
    names += [f"o{word}" for word in words[:4]] + [f"f{words[0]} {word}" for word in words]
    return Counter(names + [f"n{token}" for token in tokens if any(map(str.isdecimal, token))])


def test_the_features_are_those_that_the_names_describe():
    draw, words = random.Random(0), ["a", "to", "7", "12", "café", "明天", "x" * 50, "new", "8"]
    seen, new = (
        [" ".join(draw.choices(words[:n], k=draw.randrange(9))) for _ in range(30)] for n in (7, 9)
    )
    step = SentenceFeatures()
    rows = [*step.fit_transform(seen).toarray()]
    before = pickle.dumps(step)
    rows += [*step.transform(new).toarray()]
    assert pickle.dumps(step) == before
    frequency = Counter(name for text in seen for name in names_in(text))
    assert step.names_ == sorted(frequency)
    for text, row in zip(seen + new, rows, strict=True):
        raw = {
            name: (1 + math.log(n)) * (1 + math.log(31 / (1 + frequency[name])))
            for name, n in names_in(text).items()
            if name in frequency
        }
        length = {b: math.hypot(*(v for k, v in raw.items() if k[0] == b)) for b in step.norms_}
        wanted = {name: v * step.norms_[name[0]] / length[name[0]] for name, v in raw.items()}
        assert {k: v for k, v in zip(step.names_, row, strict=True) if v} == pytest.approx(wanted)
