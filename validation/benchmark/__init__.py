"""`python -m validation benchmark`: time refal beside its peers, in one run."""

import argparse
import os
import secrets
from pathlib import Path

from threadpoolctl import threadpool_limits

from refal.cli.workers import blas_threads_of_children
from refal.errors import InputError
from refal.inputs import check_choice, check_count

from . import (
    commands,
    default,
    features,
    find,
    fisher,
    hintsvm,
    iwal,
    klr,
    loops,
    oracle,
    processes,
    quire,
    scale,
    svm,
    tsvm,
)
from .measure import Measurement, Suite, measure
from .report import CASES, SUMMARY, Results, as_text, cases_page, summary_page

ROOT = Path(__file__).parents[2]
WITH_PEERS = svm, hintsvm, tsvm, klr, loops, iwal, default, find, fisher, quire, oracle, commands, processes
SUITES: dict[str, Suite] = {
    suite.name: suite for module in (*WITH_PEERS, features, scale) for suite in module.SUITES
}
THREADS: dict[str, list[int | None]] = {"one": [1], "all": [None], "both": [1, None]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation benchmark --only rbf-fit uncertain --threads one"
    add = parser.add_argument
    add("--only", nargs="+", metavar="SUITE", help=f"of: {', '.join(SUITES)} (default: all)")
    add("--threads", choices=THREADS, default="both", help="for BLAS, on both sides (default: both)")
    add("--seed", type=int, metavar="N", help="fixes the tables' draws (default: a fresh one)")
    add("--write", action="store_true", help=f"replace {SUMMARY} and {CASES}; for a full run only")


def run(args: argparse.Namespace) -> int:
    for name in args.only or ():
        check_choice(name, "--only", SUITES)
    if args.write and (args.only or args.threads != "both"):
        raise InputError("--write is for a full run; drop it, or --only and --threads")
    seed = secrets.randbelow(10**6) if args.seed is None else check_count(args.seed, "--seed", minimum=0)
    print(f"Seed {seed}. Times are medians ± half the range. A ratio is the peer's time over ours.")
    finished = []
    for name in args.only or SUITES:
        finished.append(_run_suite(SUITES[name], seed, THREADS[args.threads]))
        print(f"\n{as_text(finished[-1])}", flush=True)
    if args.write:
        for page, text in {SUMMARY: summary_page(finished, seed), CASES: cases_page(finished)}.items():
            (ROOT / page).write_text(text, encoding="utf-8")
    return 0


def _run_suite(suite: Suite, seed: int, settings: list[int | None]) -> Results:
    by_threads: dict[int | None, list[Measurement]] = {threads: [] for threads in settings}
    for case in suite.cases(seed):
        measurement = None
        for threads in settings:
            count = threads or os.cpu_count() or 1
            with threadpool_limits(count), blas_threads_of_children(count):
                measurement = measure(case, suite.serial_peer, measurement)
            by_threads[threads].append(measurement)
    return Results(suite, by_threads)
