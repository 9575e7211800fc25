"""`python -m validation benchmark`: time refal beside its peers, on one thread."""

import argparse
import secrets
import traceback
from pathlib import Path

from threadpoolctl import threadpool_limits

from refal.cli.workers import blas_threads_of_children
from refal.inputs import check_choice, check_count

from ..authors_solver import AuthorsSolver
from . import commands, default, features, find, klr, loops, record, report, scale, svm, tsvm
from .measure import Suite, measure

ROOT = Path(__file__).parents[2]
AUTHORS_TOLERANCE = 1e-3  # LIBSVM's default.


def all_suites(authors: AuthorsSolver | None = None) -> dict[str, Suite]:
    suites = [*svm.SUITES, *tsvm.SUITES, *klr.SUITES, loops.UNCERTAIN, loops.alhs_suite(authors)]
    suites += [*default.SUITES, *find.SUITES, *commands.SUITES, *features.SUITES, *scale.SUITES]
    return {suite.name: suite for suite in suites}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation benchmark --only rbf-fit uncertain"
    add = parser.add_argument
    add("--only", nargs="+", metavar="SUITE", help=f"of: {', '.join(all_suites())} (default: all)")
    add("--seed", type=int, metavar="N", help="fixes the tables' draws (default: a fresh one)")
    add(
        "--authors-solver",
        type=Path,
        metavar="FOLDER",
        help="the peer of alhs: the solver of Li et al., from the svm.cpp and svm.h in this folder",
    )
    add("--write", action="store_true", help=f"replace the rows of the suites that ran in {report.SUMMARY}")


def run(args: argparse.Namespace) -> int:
    """Return 1 if a suite crashed. A missed target is a result, and no failure."""
    for name in args.only or ():
        check_choice(name, "--only", all_suites())
    seed = secrets.randbelow(10**6) if args.seed is None else check_count(args.seed, "--seed", minimum=0)
    authors = AuthorsSolver(args.authors_solver, AUTHORS_TOLERANCE) if args.authors_solver else None
    suites = all_suites(authors)
    print(f"Seed {seed}. Times are medians ± half the range. A ratio is the peer's time over ours.")
    crashed = []
    for name in args.only or suites:
        suite = suites[name]
        if suite.lacks:
            print(f"\n{name}: skipped, since it needs {suite.lacks}")
            continue
        try:
            with threadpool_limits(1), blas_threads_of_children(1):
                measurements = [measure(case, suite.is_growth) for case in suite.cases(seed)]
        except Exception:
            traceback.print_exc()
            crashed.append(name)
            continue
        print(f"\n{report.as_text(suite, measurements)}", flush=True)
        if args.write:
            _write(suites, name, record.Run(record.conditions(seed), measurements))
    if crashed:
        print(f"\nThese suites crashed, and nothing was written for them: {' '.join(crashed)}")
    return 1 if crashed else 0


def _write(suites: dict[str, Suite], name: str, finished: record.Run) -> None:
    """Put one suite's run in the record, and write both pages from that."""
    runs = record.read(ROOT / record.FILE) | {name: finished}
    runs = {name: runs[name] for name in suites if name in runs}
    record.write(ROOT / record.FILE, runs)
    (ROOT / report.SUMMARY).write_text(report.summary_page(suites, runs), encoding="utf-8")
    (ROOT / report.CASES).write_text(report.cases_page(suites, runs), encoding="utf-8")
