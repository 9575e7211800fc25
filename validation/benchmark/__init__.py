"""`python -m validation benchmark`: time refal beside its peers, in one run."""

import argparse
import secrets
from pathlib import Path

from threadpoolctl import threadpool_limits

from refal.inputs import check_choice, check_count

from . import commands, fisher, iwal, klr, loops, quire, svm, tsvm
from .measure import Suite, measure
from .report import Results, as_markdown, as_text

SUITES: dict[str, Suite] = {
    suite.name: suite
    for module in (svm, tsvm, klr, loops, iwal, fisher, quire, commands)
    for suite in module.SUITES
}
THREADS: dict[str, list[int | None]] = {"one": [1], "all": [None], "both": [1, None]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation benchmark --only rbf-fit uncertain --threads one"
    add = parser.add_argument
    add("--only", nargs="+", metavar="SUITE", help=f"of: {', '.join(SUITES)} (default: all)")
    add("--threads", choices=THREADS, default="both", help="for BLAS, on both sides (default: both)")
    add("--seed", type=int, metavar="N", help="fixes the tables' draws (default: a fresh one)")
    add("--write", type=Path, metavar="FILE", help="also write the page, as docs/performance.md is")


def run(args: argparse.Namespace) -> int:
    for name in args.only or ():
        check_choice(name, "--only", SUITES)
    seed = secrets.randbelow(10**6) if args.seed is None else check_count(args.seed, "--seed", minimum=0)
    print(f"Seed {seed}. Times are medians ± half the range. A ratio is the peer's time over ours.")
    finished = []
    for name in args.only or SUITES:
        suite, by_threads = SUITES[name], {}
        for threads in THREADS[args.threads]:
            with threadpool_limits(threads):
                by_threads[threads] = [measure(case) for case in suite.cases(seed)]
        finished.append(Results(suite, by_threads))
        print(f"\n{as_text(finished[-1])}", flush=True)
    if args.write:
        args.write.write_text(as_markdown(finished, seed), encoding="utf-8")
    return 0
