import random
from itertools import pairwise

import numpy as np
import pytest

import crosslu as cl
from crosslu.labelling import suggestions
from tests.toy import toy_corpus


@pytest.fixture(scope="module")
def model():
    return cl.JointTagger().fit(*toy_corpus(80))


def test_what_is_common_and_doubtful_comes_first(model):
    known = [" ".join(u.tokens) for u in toy_corpus(60, seed=1)[0]]
    new = [f"order pizza with {thing}" for thing in ("ham", "corn", "olives", "eggs", "tuna")]
    logs = ["", "🙂", *known, "zxqv wqpt", *new, *new]
    chosen = cl.suggest(model, logs, 1000)
    assert logs[chosen[0]] in new
    assert sorted(logs[row] for row in chosen) == sorted(set(logs[2:]))
    assert cl.suggest(model, logs, 3) == chosen[:3]
    assert cl.suggest(model, logs, 0) == cl.suggest(model, [""], 5) == []


def test_an_unspaced_script_is_covered_by_its_words(model):
    logs = ["明天天气怎么样", "今天天气怎么样", "北京天气怎么样", "播放一些音乐", "请播放音乐"]
    assert {"天气" in logs[row] for row in cl.suggest(model, logs, 3, lang="zh")} == {True, False}


@pytest.mark.parametrize("seed", range(5))
def test_the_cover_is_that_of_plain_greed(seed):
    rng = random.Random(seed)
    logs = [cl.Utterance(rng.choices("abcdefgh", k=rng.randint(1, 6))) for _ in range(30)]
    doubts = np.array([rng.random() for _ in logs])
    grams = [{*u.tokens, *pairwise(u.tokens)} for u in logs]
    worth = {}
    for gram in set().union(*grams):
        own = [doubt for doubt, has in zip(doubts, grams, strict=True) if gram in has]
        worth[gram] = suggestions._worth(sum(own), len(own))
    scale, expected = suggestions._scale(doubts, np.array(list(map(len, logs)))), []
    for _ in range(10):
        rest = [row for row in range(30) if row not in expected]
        expected.append(max(rest, key=lambda row: scale[row] * sum(map(worth.get, grams[row]))))
        worth |= {gram: worth[gram] * suggestions._DECAY for gram in grams[expected[-1]]}
    assert suggestions.cover(logs, doubts, 10) == expected
