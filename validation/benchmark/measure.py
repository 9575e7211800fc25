"""Timing of two programs side by side."""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

MAX_RUNS, SECONDS_PER_SIDE = 7, 1.0


class Case(NamedTuple):
    """The same work done twice. `quality` turns the two results into a remark on their accuracy."""

    name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    quality: Callable[[Any, Any], str]
    target: float | None = None


class Suite(NamedTuple):
    """Cases drawn from a seed. `target` is for the geometric mean of their ratios."""

    name: str
    work: str
    peer: str
    cases: Callable[[int], Iterable[Case]]
    target: float | None = None


class Timing(NamedTuple):
    median: float
    spread: float  # Half the range.
    runs: int


class Measurement(NamedTuple):
    name: str
    target: float | None
    ours: Timing
    peer: Timing
    peak_bytes: int
    quality: str

    @property
    def ratio(self) -> float:
        return self.peer.median / self.ours.median


def measure(case: Case) -> Measurement:
    """Run the sides in turn, so that a change in the machine's load falls on both."""
    tracemalloc.start()
    case.ours()  # This also loads whatever is imported on first use.
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times: tuple[list[float], list[float]] = [], []
    results = [None, None]
    for _ in range(MAX_RUNS):
        for side, work in enumerate((case.ours, case.peer)):
            spent = sum(times[side])
            if spent < SECONDS_PER_SIDE or (len(times[side]) < 3 and spent < 4 * SECONDS_PER_SIDE):
                began = time.perf_counter()
                results[side] = work()
                times[side].append(time.perf_counter() - began)
    ours, peer = (Timing(float(np.median(side)), float(np.ptp(side)) / 2, len(side)) for side in times)
    return Measurement(case.name, case.target, ours, peer, peak, case.quality(*results))
