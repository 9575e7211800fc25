"""Timing of two programs side by side."""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

MAX_RUNS, SECONDS_PER_SIDE = 7, 0.3
MOST_GROWTH = 12  # Of time and of memory, for ten times the work.
Work = Callable[[], Any]


class Limit(NamedTuple):
    """A figure beside the ratio of the times, and the most that it should be."""

    name: str
    value: float
    most: float
    unit: str


class Case(NamedTuple):
    """The same work done twice. `remark` and `limits` are given the two results. `target` is a ratio."""

    name: str
    ours: Work
    peer: Work | None
    remark: Callable[[Any, Any], str] = lambda *_: ""
    target: float | None = None
    limits: Callable[[Any, Any], list[Limit]] = lambda *_: []


class Suite(NamedTuple):
    """Cases drawn from a seed. `target` is for the geometric mean of their ratios."""

    name: str
    work: str
    peer: str
    cases: Callable[[int], Iterable[Case]]
    target: float | None = None
    note: str = ""
    is_growth: bool = False  # The peer is refal itself, on a tenth of the work.
    exempt_seconds: float = 0.0  # A case that takes refal no longer has no target of its own.
    lacks: str = ""  # The peer that is absent, if any.


class Timing(NamedTuple):
    median: float
    spread: float  # Half the range.
    runs: int


class Measurement(NamedTuple):
    name: str
    target: float | None
    ours: Timing
    peer: Timing | None
    limits: list[Limit]
    remark: str

    @property
    def ratio(self) -> float | None:
        return self.peer.median / self.ours.median if self.peer else None


def measure(case: Case, is_growth: bool = False) -> Measurement:
    """Run the sides in turn, so that a change in the machine's load falls on both."""
    sides = [case.ours, case.peer] if case.peer else [case.ours]
    if is_growth:
        sides[1]()  # Imports would otherwise count as memory.
        whole, tenth = map(_peak_bytes, sides)
    times: list[list[float]] = [[] for _ in sides]
    results = [None, None]
    for _ in range(MAX_RUNS):
        for side, work in enumerate(sides):
            spent = sum(times[side])
            if spent < SECONDS_PER_SIDE or (len(times[side]) < 3 and spent < 3 * SECONDS_PER_SIDE):
                began = time.perf_counter()
                results[side] = work()
                times[side].append(time.perf_counter() - began)
    ours, *peer = (Timing(float(np.median(side)), float(np.ptp(side)) / 2, len(side)) for side in times)
    limits, remark = case.limits(*results), case.remark(*results)
    if is_growth:
        limits.append(Limit("growth of time", ours.median / peer[0].median, MOST_GROWTH, "x"))
        limits.append(Limit("growth of memory", whole / tenth, MOST_GROWTH, "x"))
        remark = f"{whole / 1e6:,.1f} MB. {remark}".strip()
    return Measurement(case.name, case.target, ours, peer[0] if peer else None, limits, remark)


def _peak_bytes(work: Work) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
