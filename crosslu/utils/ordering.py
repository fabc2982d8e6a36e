"""Putting a vocabulary in an order that tells nothing of the corpus that it came from."""

import numpy as np


def sorted_ranks(names: list[str]) -> tuple[list[str], np.ndarray]:
    """Return the names in alphabetical order, and the new number of each."""
    order = sorted(range(len(names)), key=names.__getitem__)
    ranks = np.empty(len(names), np.int32)
    ranks[order] = np.arange(len(names))
    return list(map(names.__getitem__, order)), ranks
