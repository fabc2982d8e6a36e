"""Tag scores and first transitions that learn in few steps."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from crosslu.core.frame import Frame
from crosslu.core.tags import OUTSIDE, allowed_transitions, split_tag
from crosslu.neural.crf_layer.layer import CRFLayer

_OUTSIDE_LEAD = 3.0
_INVALID, _RAREST = -8.0, -5.0


class SharedTags(nn.Module):
    """A tag scores as its slot plus its prefix, so ``B-city`` and ``I-city`` learn together."""

    parts: Tensor  # [part, tag]

    def __init__(self, n_states: int, labels: Sequence[str]) -> None:
        super().__init__()
        pairs = zip(labels, map(split_tag, labels), strict=True)
        own = [{f"{prefix}-", f"-{name}"} if name else {f"={tag}"} for tag, (prefix, name) in pairs]
        parts = [[part in some for some in own] for part in sorted(set().union(*own))]
        self.register_buffer("parts", torch.tensor(parts, dtype=torch.float32))
        self.weight = nn.Parameter(torch.zeros(n_states, len(parts)))
        self.bias = nn.Parameter(torch.tensor([_OUTSIDE_LEAD * (tag == OUTSIDE) for tag in labels]))

    def forward(self, states: Tensor) -> Tensor:
        return states @ self.weight @ self.parts + self.bias


@torch.no_grad()
def prime_transitions(crf: CRFLayer, labels: Sequence[str], frames: Iterable[Frame]) -> None:
    """Begin with what holds in any language: tags are valid, and a slot seldom follows itself.

    Without the second, a name in a script of short words falls into several slots.
    """
    seen: set[tuple[object, object]] = set()
    repeats: Counter[bool] = Counter()
    for frame in frames:
        seen.update(pairwise([OUTSIDE, *frame.tags]))
        spans = frame.spans
        n_repeats = sum((a.name, a.end) == (b.name, b.start) for a, b in pairwise(spans))
        repeats.update({True: n_repeats, False: len(spans) - n_repeats})
    again = max(_RAREST, math.log((repeats[True] + 1e-9) / (repeats.total() + 1)))
    allowed, may_start, _ = allowed_transitions(labels)
    parts = list(map(split_tag, labels))

    def score(i: int, j: int) -> float:
        if not allowed[i, j]:
            return _INVALID * ((labels[i], labels[j]) not in seen)
        return again * (parts[j][0] in "BSU" and parts[i][1] == parts[j][1])

    numbers = range(len(labels))
    crf.transitions.copy_(torch.tensor([[score(i, j) for j in numbers] for i in numbers]))
    starts = [_INVALID * (not may_start[j] and (OUTSIDE, labels[j]) not in seen) for j in numbers]
    crf.start_transitions.copy_(torch.tensor(starts))
