from itertools import pairwise, product

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

import crosslu as cl

LABELS = ["B-a", "I-a", "O"]
ROWS = [([0, 1, 2], [2, 0, 1]), ([1, 0], [0, 2]), ([2, 2, 0], [0, 1, 2])]
X = [[[f"f{word}"] for word in words] for words, _ in ROWS]
y = [[LABELS[tag] for tag in tags] for _, tags in ROWS]


def test_the_optimum_is_that_of_enumeration():
    def objective(vector):
        state, moves = vector.reshape(2, 3, 3)

        def score(words, tags):
            return state[words, tags].sum() + sum(moves[pair] for pair in pairwise(tags))

        loss = sum(
            logsumexp([score(words, path) for path in product(range(3), repeat=len(words))])
            - score(words, tags)
            for words, tags in ROWS
        )
        return loss + 0.2 * (vector @ vector + 4 * state[:, :2].var(axis=1).sum() * 2)

    every = {"all_possible_states": True, "all_possible_transitions": True}
    crf = cl.CRF(c2=0.2, tie=4, delta=0, **every).fit(X, y)
    assert np.isclose(crf.objective_, minimize(objective, np.zeros(18)).fun, rtol=1e-4)


def test_a_feature_of_one_tag_speaks_for_its_whole_slot():
    assert ("f1", "I-a") not in cl.CRF().fit(X, y).state_features_
    weights = cl.CRF(tie=10).fit(X, y).state_features_
    assert 0 < weights["f1", "I-a"] < weights["f1", "B-a"]
    assert ("f1", "O") not in weights
