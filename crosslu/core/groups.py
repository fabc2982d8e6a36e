"""Which rows an inner split must keep together."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crosslu.core.frame import Frame


def split_groups(contents: Sequence[Hashable], frames: Sequence[Frame]) -> np.ndarray:
    """Number the rows so that those which share a group, or have equal contents, get one number.

    ``contents`` stands for each row's input, for example its tokens.
    """
    first_with_content: dict[Hashable, int] = {}
    first_in_group: dict[Hashable, int] = {}
    links = [(row, first_with_content.setdefault(c, row)) for row, c in enumerate(contents)]
    links += [
        (row, first_in_group.setdefault(frame.group, row))
        for row, frame in enumerate(frames)
        if frame.group is not None
    ]
    graph = coo_array((np.ones(len(links)), np.transpose(links)), shape=(len(frames),) * 2)
    return connected_components(graph, directed=False)[1]


def hold_out(
    contents: Sequence[Hashable], frames: Sequence[Frame], share: float, seed: int
) -> np.ndarray:
    """Mark whole groups at random, up to a share of the rows."""
    groups = split_groups(contents, frames)
    sizes, room = np.bincount(groups).tolist(), round(share * len(groups))
    is_held = np.zeros(len(sizes), bool)
    for group in np.random.default_rng(seed).permutation(len(sizes)).tolist():
        if sizes[group] <= min(room, len(groups) - 1):
            is_held[group], room = True, room - sizes[group]
    return is_held[groups]
