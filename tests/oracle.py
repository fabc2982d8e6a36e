"""A linear chain solved by listing every path."""

from itertools import product

import numpy as np


class Enumerated:
    def __init__(self, scores, transitions, start, end):
        scores, transitions, start, end = (
            np.asarray(a, np.float64) for a in (scores, transitions, start, end)
        )
        n_tokens, n_labels = scores.shape
        self.paths = np.array(list(product(range(n_labels), repeat=n_tokens)), int)
        self.totals = scores[np.arange(n_tokens), self.paths].sum(axis=1)
        self.totals += transitions[self.paths[:, :-1], self.paths[:, 1:]].sum(axis=1)
        if n_tokens:
            self.totals += start[self.paths[:, 0]] + end[self.paths[:, -1]]
        self.log_z = np.logaddexp.reduce(self.totals)
        self.probabilities = np.exp(self.totals - (self.log_z if self.log_z > -np.inf else 0))
        self.pairs = np.zeros((n_tokens, n_labels, n_labels))
        self.marginals = np.zeros((n_tokens, n_labels))
        for t in range(n_tokens):
            np.add.at(self.marginals[t], self.paths[:, t], self.probabilities)
            if t:
                cells = self.paths[:, t - 1], self.paths[:, t]
                np.add.at(self.pairs[t], cells, self.probabilities)
        self.best = self.paths[self.totals.argmax()].tolist()

    def total(self, path):
        return self.totals[(self.paths == np.array(path, int)).all(axis=1)].item()
