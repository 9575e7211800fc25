"""Measurements as a terminal table and as two pages: the summary and the cases."""

import os
import platform
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from statistics import geometric_mean
from typing import NamedTuple

from refal._base.messages import align

from .measure import MAX_RUNS, MOST_BYTES, MOST_GROWTH, SECONDS_PER_SIDE, Measurement, Suite, Timing

LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-activeml", "clarabel")
SUMMARY, CASES = "docs/performance.md", "validation/benchmark/cases.md"


class Results(NamedTuple):
    """A suite's measurements by the number of threads; None is all of them."""

    suite: Suite
    by_threads: dict[int | None, list[Measurement]]


def as_text(results: Results) -> str:
    suite, table = results.suite, align(_rows(results))
    summary = [f"{_threads(threads)}: {_summary(results, threads)}" for threads in results.by_threads]
    missed = [f"missed: {miss}" for miss in _misses(results)]
    return "\n".join([f"{suite.name}: {suite.work}", f"against {suite.peer}", table, *summary, *missed])


def summary_page(finished: Sequence[Results], seed: int) -> str:
    """The text of `SUMMARY`: a row for each suite, the missed targets and the method in brief."""
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    settings = list(finished[0].by_threads)
    summary = [["work", "peer", *map(_threads, settings), "target"]]
    for results in finished:
        suite, figures = results.suite, [_summary(results, threads) for threads in settings]
        summary.append([f"[{suite.work}](../{CASES}#{suite.name})", suite.peer, *figures, _targets(results)])
    missed = [f"- `{results.suite.name}`: {miss}." for results in finished for miss in _misses(results)]
    lines = [
        "# Performance",
        "",
        "A ratio is the peer's time over refal's, so above 1 refal is faster. For several cases the table "
        "gives the geometric mean and the range.",
        "",
        *_table(summary),
        "",
        *(["## Missed targets", "", *missed] if missed else ["Every target was met."]),
        "",
        "## Method",
        "",
        "The two sides run in turn, and every refal time includes its certificates. A target is met only if "
        "it holds under each thread setting. Ratios vary with the processor. "
        f"[Benchmark cases](../{CASES}) has the full method, and each case's times, memory and accuracy.",
        "",
        f"Written by `python -m validation benchmark --seed {seed} --write`, on "
        f"{os.cpu_count()} {platform.machine()} cores with Python {platform.python_version()}, {libraries}.",
    ]
    return "\n".join(lines) + "\n"


def cases_page(finished: Sequence[Results]) -> str:
    """The text of `CASES`: the method, and a table for each suite."""
    lines = [
        "# Benchmark cases",
        "",
        f"The cases behind [Performance](../../{SUMMARY}), which names the command that wrote both pages, "
        "and the machine. A ratio is the peer's time over refal's.",
        "",
        f"- The two sides run in turn, up to {MAX_RUNS} times each. A time is the median wall time on one "
        f"thread ± half the range. A side that takes over {3 * SECONDS_PER_SIDE:g} s runs once, and has no "
        "range.",
        "- Threads are those of BLAS and Clarabel, on both sides. A peer whose time goes on LIBSVM, which "
        "has one thread, is timed once for both ratios.",
        "- Growth is the time for the whole work over that for a tenth of it.",
        "- A gap is the distance from the optimal objective, relative to it.",
        "- Memory is refal's peak beyond its input, by `tracemalloc`, which does not see into a command.",
    ]
    for results in finished:
        suite = results.suite
        text = f"{suite.work}, against {suite.peer}. {suite.note}".strip()
        lines += ["", f"## {suite.name}", "", text, "", *_table(_rows(results))]
    return "\n".join(lines) + "\n"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]


def _rows(results: Results) -> list[list[str]]:
    cases = list(zip(*results.by_threads.values(), strict=True))
    if results.suite.is_growth:
        growths = [f"growth, {_threads(threads)}" for threads in results.by_threads]
        return [["case", "whole", "a tenth", *growths, "memory", "notices"], *map(_scale_row, cases)]
    ratios = [f"ratio, {_threads(threads)}" for threads in results.by_threads]
    return [["case", "refal", "peer", *ratios, "target", "memory", "accuracy"], *map(_row, cases)]


def _row(same: Sequence[Measurement]) -> list[str]:
    first, ratios = same[0], [measurement.ratio for measurement in same]
    figures = [_time(first.ours), _time(first.peer), *map(_ratio, ratios)]
    verdict = (
        f"{first.target:.3g}x, {'met' if min(ratios) >= first.target else 'missed'}" if first.target else ""
    )
    return [first.name, *figures, verdict, _memory(first.peak_bytes), first.quality]


def _scale_row(same: Sequence[Measurement]) -> list[str]:
    first, growths = same[0], [_ratio(1 / measurement.ratio) for measurement in same]
    return [
        first.name,
        _time(first.ours),
        _time(first.peer),
        *growths,
        _memory(first.peak_bytes),
        first.quality,
    ]


def _summary(results: Results, threads: int | None) -> str:
    measurements = results.by_threads[threads]
    ratios = [measurement.ratio for measurement in measurements]
    if results.suite.is_growth:
        peak = max(measurement.peak_bytes or 0 for measurement in measurements)
        return f"at most {_ratio(1 / min(ratios))} the time, and {_memory(peak)}"
    spread = f" ({_ratio(min(ratios))} to {_ratio(max(ratios))})" if len(ratios) > 1 else ""
    return _ratio(geometric_mean(ratios)) + spread


def _targets(results: Results) -> str:
    suite, measurements = results.suite, next(iter(results.by_threads.values()))
    targets = [f"{suite.target:.3g}x"] if suite.target else []
    if own := list(dict.fromkeys(f"{case.target:.3g}x" for case in measurements if case.target)):
        targets.append(f"{own[0]} each" if len(own) == 1 else f"{', '.join(own)} by size")
    if suite.is_growth:
        targets.append(f"{MOST_GROWTH}x and {_memory(MOST_BYTES)} at most")
    return f"{', '.join(targets)}: {'**missed**' if _misses(results) else 'met'}" if targets else "none"


def _misses(results: Results) -> list[str]:
    """Return a line for each target that fails, with the thread settings under which it does."""
    suite, missed = results.suite, defaultdict(list)
    for threads, measurements in results.by_threads.items():
        where, mean = f"on {_threads(threads)}", geometric_mean([case.ratio for case in measurements])
        if suite.target and mean < suite.target:
            missed[f"the mean should reach {suite.target:.3g}x"].append(f"{_ratio(mean)} {where}")
        for case in measurements:
            if case.target and case.ratio < case.target:
                missed[f"{case.name} should reach {case.target:.3g}x"].append(f"{_ratio(case.ratio)} {where}")
            if suite.is_growth and 1 / case.ratio > MOST_GROWTH:
                growth = f"{_ratio(1 / case.ratio)} {where}"
                missed[f"{case.name} should grow by at most {MOST_GROWTH}x"].append(growth)
            if suite.is_growth and (case.peak_bytes or 0) > MOST_BYTES:
                missed[f"{case.name} should fit in {_memory(MOST_BYTES)}"] = [_memory(case.peak_bytes)]
    return [f"{target}, but has {' and '.join(found)}" for target, found in missed.items()]


def _threads(threads: int | None) -> str:
    return "one thread" if threads else "all threads"


def _memory(size: int | None) -> str:
    return "" if size is None else f"{size / 1e6:.{1 if size < 1e8 else 0}f} MB"


def _ratio(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 3 else 1 if ratio < 30 else 0}f}x"


def _time(timing: Timing) -> str:
    factor, unit = (1e3, "ms") if timing.median < 1 else (1.0, "s")
    median = timing.median * factor
    digits = 2 if median < 10 else 1 if median < 100 else 0
    spread = f" ± {timing.spread * factor:.{digits}f}" if timing.runs > 1 else ""
    return f"{median:.{digits}f}{spread} {unit}"
