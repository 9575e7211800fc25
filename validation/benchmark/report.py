"""Measurements as a terminal table and as the performance page."""

import os
import platform
from collections.abc import Sequence
from importlib.metadata import version
from statistics import geometric_mean
from typing import NamedTuple

from refal.cli.terminal import align

from .measure import Measurement, Suite, Timing


class Results(NamedTuple):
    """A suite's measurements by the number of threads; None is all of them."""

    suite: Suite
    by_threads: dict[int | None, list[Measurement]]


def as_text(results: Results) -> str:
    suite = results.suite
    return f"{suite.name}: {suite.work}\nagainst {suite.peer}\n{align(_rows(results))}\n{_summary(results)}"


def as_markdown(finished: Sequence[Results], seed: int) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    lines = [
        "# Performance",
        "",
        f"Written by `python -m validation benchmark --seed {seed} --write docs/performance.md`, on "
        f"{os.cpu_count()} {platform.machine()} cores with Python {platform.python_version()}, {libraries}.",
        "",
        "The two sides run in turn, up to seven times each. A time is the median wall time ± half the range, "
        "and a ratio is the peer's time over refal's, so above 1 refal is faster. Every refal time includes "
        "its certificates. Memory is refal's peak beyond its input. Ratios vary with the processor.",
        "",
        *_table([["work", "peer", "result"], *([r.suite.work, r.suite.peer, _summary(r)] for r in finished)]),
    ]
    for results in finished:
        suite = results.suite
        lines += [
            "",
            f"## {suite.name}",
            "",
            f"{suite.work}, against {suite.peer}.",
            "",
            *_table(_rows(results)),
        ]
    return "\n".join(lines) + "\n"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]


def _rows(results: Results) -> list[list[str]]:
    ratios = [f"ratio, {_threads(threads)}" for threads in results.by_threads]
    rows = [["case", "refal", "peer", *ratios, "target", "memory", "accuracy"]]
    for same in zip(*results.by_threads.values(), strict=True):
        first = same[0]
        rows.append(
            [
                first.name,
                _time(first.ours),
                _time(first.peer),
                *(_ratio(measurement.ratio) for measurement in same),
                _verdict(first.ratio, first.target),
                f"{first.peak_bytes / 1e6:.1f} MB",
                first.quality,
            ]
        )
    return rows


def _summary(results: Results) -> str:
    threads, measurements = next(iter(results.by_threads.items()))
    ratios = [measurement.ratio for measurement in measurements]
    mean, target = geometric_mean(ratios), results.suite.target
    text = f"{_ratio(mean)} on {_threads(threads)}"
    if len(ratios) > 1:
        text += f" (geometric mean; {_ratio(min(ratios))} to {_ratio(max(ratios))})"
    if target:
        text += f"; target {_verdict(mean, target)}"
    met = [measurement.ratio >= measurement.target for measurement in measurements if measurement.target]
    return text + (f"; {sum(met)} of {len(met)} cases meet their own target" if met else "")


def _threads(threads: int | None) -> str:
    return "one thread" if threads else "all threads"


def _verdict(ratio: float, target: float | None) -> str:
    return "" if target is None else f"{target:g}x, {'met' if ratio >= target else 'missed'}"


def _ratio(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 3 else 1 if ratio < 30 else 0}f}x"


def _time(timing: Timing) -> str:
    factor, unit = (1e3, "ms") if timing.median < 1 else (1.0, "s")
    median = timing.median * factor
    digits = 2 if median < 10 else 1 if median < 100 else 0
    spread = f" ± {timing.spread * factor:.{digits}f}" if timing.runs > 1 else ""
    return f"{median:.{digits}f}{spread} {unit}"
