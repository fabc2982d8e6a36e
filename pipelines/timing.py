"""Timing for the benchmarks."""

import statistics
import time
from collections.abc import Callable


def seconds(job: Callable[[], object], budget: float = 0.0, device: str = "cpu") -> float:
    """Return the median time of a call, repeated until the budget is spent, and at least once."""
    if device == "cuda":
        from torch.cuda import synchronize
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        job()
        if device == "cuda":
            synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
