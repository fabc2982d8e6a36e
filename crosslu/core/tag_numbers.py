"""Tags as numbers, partial labels included."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from crosslu.core.tags import Tag, openers, respell


class Targets(NamedTuple):
    """The tags of some rows, one row after another.

    Attributes
    ----------
    labels : list of str
    numbers : (n_tokens,) int32
        Each token's row in ``candidates``.
    candidates : (n_targets, n_labels) bool
        First each label alone, then all labels (an unlabelled token), then other sets.
    """

    labels: list[str]
    numbers: np.ndarray
    candidates: np.ndarray


def number_tags(
    rows: Sequence[Sequence[Tag]], scheme: str | None, known: Sequence[str] = ()
) -> Targets:
    """Number the labels, the ``known`` ones first. With a ``scheme``, tags are made valid in it."""
    if scheme:
        valid = {tags: respell(tags, scheme) for tags in set(rows)}
        rows = [valid[tags] for tags in rows]
    seen = dict.fromkeys(chain.from_iterable(rows))
    sets = [tag for tag in seen if isinstance(tag, frozenset)]
    tags = {tag for tag in seen if isinstance(tag, str)}.union(*sets)
    labels = [*known, *sorted(tags.union(openers(tags) if scheme else ()).difference(known))]
    members = [[label in some for label in labels] for some in [set(labels), *sets]]
    candidates = np.vstack([np.eye(len(labels), dtype=bool), np.array(members, bool)])
    numbers = {target: number for number, target in enumerate([*labels, None, *sets])}
    flat = np.fromiter(map(numbers.__getitem__, chain.from_iterable(rows)), np.int32)
    return Targets(labels, flat, candidates)
