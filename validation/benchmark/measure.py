"""Timing of two programs side by side."""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

MAX_RUNS, SECONDS_PER_SIDE = 7, 0.5
MOST_BYTES, MOST_GROWTH = 10**9, 12  # For ten times the work.
Work = Callable[[], Any]


class Case(NamedTuple):
    """The same work done twice. `quality` turns the two results into a remark on their accuracy."""

    name: str
    ours: Work
    peer: Work
    quality: Callable[[Any, Any], str]
    target: float | None = None
    prepare: Callable[[], None] = lambda: None  # Called before each run, and not timed.


class Suite(NamedTuple):
    """Cases drawn from a seed. `target` is for the geometric mean of their ratios."""

    name: str
    work: str
    peer: str
    cases: Callable[[int], Iterable[Case]]
    target: float | None = None
    serial_peer: bool = False  # The peer cannot use a second thread, so it is timed under one setting only.
    note: str = ""
    is_growth: bool = False  # The peer is refal itself, on a tenth of the work.


def tenfold(name: str, work_of_size: Callable[[int], Work], size: int) -> Case:
    """Return a case of growth."""
    return Case(name, work_of_size(size), work_of_size(size // 10), lambda *_: "")


class Timing(NamedTuple):
    median: float
    spread: float  # Half the range.
    runs: int


class Measurement(NamedTuple):
    name: str
    target: float | None
    ours: Timing
    peer: Timing
    peak_bytes: int | None
    quality: str

    @property
    def ratio(self) -> float:
        return self.peer.median / self.ours.median


def measure(case: Case, serial_peer: bool = False, earlier: Measurement | None = None) -> Measurement:
    """Run the sides in turn, so that a change in the machine's load falls on both.

    `earlier` is the case on another number of threads. What does not depend on that is taken from it.
    """
    peak = earlier.peak_bytes if earlier else _peak_bytes(case)
    sides = [case.ours] if earlier and serial_peer else [case.ours, case.peer]
    times: list[list[float]] = [[] for _ in sides]
    results = [None, None]
    for _ in range(MAX_RUNS):
        for side, work in enumerate(sides):
            spent = sum(times[side])
            if spent < SECONDS_PER_SIDE or (len(times[side]) < 3 and spent < 3 * SECONDS_PER_SIDE):
                case.prepare()
                began = time.perf_counter()
                results[side] = work()
                times[side].append(time.perf_counter() - began)
    ours, *peer = (Timing(float(np.median(side)), float(np.ptp(side)) / 2, len(side)) for side in times)
    if earlier:
        return earlier._replace(ours=ours, peer=peer[0] if peer else earlier.peer)
    return Measurement(case.name, case.target, ours, peer[0], peak, case.quality(*results))


def _peak_bytes(case: Case) -> int | None:
    """Return None if the work is done in another process. This run also warms up our side."""
    case.prepare()
    tracemalloc.start()
    children = os.times().children_user
    case.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak if os.times().children_user == children else None
