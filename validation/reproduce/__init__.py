"""`python -m validation reproduce`: rerun the papers, and set the results beside the printed ones."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from refal.cli.workers import local_processes
from refal.errors import InputError
from refal.inputs import check_count

from ..datasets import MissingTableError
from . import cache, explanations, findings, hoi2006, li2015, page, parts, runs
from .plan import Entry, Scores

ROOT = Path(__file__).parents[2]
QUICK_REPEATS = 2
QUICK_DATASETS = ("australian", "wdbc", "breast", "heart", "sonar", "breastmnist")
EXAMPLES = """examples:
  python -m validation reproduce --quick
  python -m validation reproduce --quick --solver smo
  python -m validation reproduce --only table1 figure5 --datasets australian german
  python -m validation reproduce --data DIR --jobs 2 --write"""


def _dataset(entry: Entry) -> str:
    return entry.dataset.split()[0]  # An image set's name is followed by its positive class.


def _entries() -> list[Entry]:
    return [*hoi2006.entries(), *li2015.entries()]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog, add = EXAMPLES, parser.add_argument
    names, tables = list(dict.fromkeys(p.name for p in parts.ALL)), sorted(set(map(_dataset, _entries())))
    add("--quick", action="store_true", help="every table and figure, from two repeats on small data sets")
    add("--only", nargs="+", choices=names, metavar="PART", help=f"of: {', '.join(names)}")
    add("--datasets", nargs="+", choices=tables, metavar="NAME", help=f"of: {', '.join(tables)}")
    add("--data", type=Path, metavar="DIR", help="a directory with the tables that are not shipped")
    add("--jobs", type=int, default=1, metavar="N", help="processes to run at once (default: 1)")
    add("--repeats", type=int, metavar="N", help="random splits for every table (default: each its own)")
    add("--seed", type=int, default=0, metavar="N", help="fixes every random choice (default: 0)")
    add("--solver", choices=("auto", "smo"), default="auto", help="smo: textbook SMO alone (default: auto)")
    add("--write", action="store_true", help="replace docs/reproduction.md; for a full run only")


def run(args: argparse.Namespace) -> int:
    _check(args)
    wanted = [part for part in parts.ALL if not args.only or part.name in args.only]
    entries, skipped = _available(_choose(wanted, args), args.data)
    if skipped and args.write:
        raise InputError(f"--write needs every table, but {skipped[0]}")
    for reason in skipped:
        print(f"Skipped: {reason}.")
    if not entries and any(part.experiments for part in wanted):
        raise InputError("no data set is left for these tables, so nothing was checked")

    scores = _compute(entries, args)
    print(f"{scores.fits:,} certified fits in {scores.seconds / 60:.0f} CPU-minutes.", file=sys.stderr)
    report = page.Report(
        scores, wanted, args.seed, args.solver, skipped, is_full=_is_full(args) and not skipped
    )
    print(report.for_terminal())
    folder = "docs" if args.write else "build/quick" if args.quick else "build"
    with_plots = find_spec("matplotlib") is not None
    print(f"\nThe page is {report.write(ROOT / folder, with_plots)}.")
    if not with_plots:
        print("It has no plots, as they need matplotlib; install it with: pip install matplotlib")
    if args.quick:
        print("Two repeats cannot place a cell, so none is judged.")
        return 0
    unexplained = explanations.unexplained(findings.cells(scores))
    for cell in unexplained:
        print(f"NOT REPRODUCED, at {cell.distance:+.1f} and with no explanation: {cell.place}.")
    return 1 if unexplained else 0


def _is_full(args: argparse.Namespace) -> bool:
    return not (args.quick or args.only or args.datasets or args.repeats or args.seed)


def _check(args: argparse.Namespace) -> None:
    check_count(args.jobs, "--jobs")
    check_count(args.seed, "--seed", minimum=0)
    if args.repeats is not None:
        check_count(args.repeats, "--repeats", minimum=2)
    if args.data and not args.data.is_dir():
        raise InputError(f"--data {args.data} is not a directory")
    if args.write and not _is_full(args):
        raise InputError(
            "--write is for a full run; drop it, or --quick, --only, --datasets, --repeats, --seed"
        )
    if args.write and find_spec("matplotlib") is None:
        raise InputError("--write needs matplotlib; install it with: pip install matplotlib")


def _choose(wanted: Sequence[parts.Part], args: argparse.Namespace) -> list[Entry]:
    """The runs behind these parts, and those that are evidence about the cells that they give."""
    entries = [entry for entry in _entries() if any(part.needs(entry) for part in wanted)]
    entries += explanations.entries(
        {(entry.experiment, title) for entry in entries for title in entry.titles}
    )
    if names := args.datasets or (QUICK_DATASETS if args.quick else None):
        entries = [entry for entry in entries if _dataset(entry) in names]
    repeats = args.repeats or (QUICK_REPEATS if args.quick else None)
    return [
        entry._replace(trial=replace(entry.trial, solver=args.solver), repeats=repeats or entry.repeats)
        for entry in entries
    ]


def _available(entries: Sequence[Entry], extra_dir: Path | None) -> tuple[list[Entry], list[str]]:
    """The entries whose tables can be found, and why the others cannot."""
    kept, reasons = [], []
    for entry in entries:
        try:
            runs.prepared(entry.trial.table, extra_dir)
            kept.append(entry)
        except MissingTableError as error:
            reasons.append(str(error))
    return kept, list(dict.fromkeys(reasons))


def _compute(entries: Sequence[Entry], args: argparse.Namespace) -> Scores:
    jobs = [cache.Job(entry.trial, args.seed, repeat) for entry in entries for repeat in range(entry.repeats)]
    directory = None if args.quick else ROOT / "build" / "reproduction-cache"
    with local_processes(args.jobs) as executor:
        results = iter(cache.run_jobs(jobs, args.data, directory, executor, _progress()))
    return Scores((entry, list(islice(results, entry.repeats))) for entry in entries)


def _progress() -> Callable[[int, int], None]:
    """Report on one line of a terminal, or every 100 runs in a log. Runs differ too much to forecast."""
    first = True

    def show(done: int, total: int) -> None:
        nonlocal first
        if first and done:
            print(f"Resuming: {done} of {total} runs are in the cache.", file=sys.stderr)
        elif sys.stderr.isatty():
            print(f"{done} of {total} runs", end="\r" if done < total else "\n", file=sys.stderr, flush=True)
        elif done % 100 == 0 or done == total:
            print(f"{done} of {total} runs", file=sys.stderr, flush=True)
        first = False

    return show
