"""`python -m validation savings`: how many labels the default strategy saves, against other ways to ask."""

import argparse
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn import datasets as bundled
from threadpoolctl import threadpool_limits

import refal
from refal import experiment
from refal.cli.terminal import progress_line
from refal.cli.workers import local_processes
from refal.inputs import check_choice, check_count

from .datasets import load
from .rivals import margin_sampling, with_the_learner_of
from .savings_report import BASELINE, BATCH, BUDGET, LABELS, Result, as_markdown, as_text

MOST_ROWS = 2000  # MaxHerding is quadratic in the pool.
TUNED_ON = ("australian", "german", "heart", "ionosphere", "letter_MvN", "segment_binary")
NOT_TUNED_ON = ("breast", "letter_VvY", "sonar", "splice", "wdbc")


class Table(NamedTuple):
    """Tables of one group are averaged."""

    group: str
    load: Callable[[], tuple[Any, Any]]
    remark: str = ""
    metric: experiment.Metric = experiment.accuracy


def _rare_letter() -> tuple[Any, Any]:
    X, y = load("letter")
    return X, y == "E"


_moons = partial(bundled.make_moons, 600, noise=0.3, random_state=0)
_rings = partial(bundled.make_circles, 600, noise=0.15, factor=0.6, random_state=0)
_wide = partial(bundled.make_classification, 800, 300, n_informative=10, n_redundant=90, random_state=0)
_noisy = partial(bundled.make_classification, 300, 8, n_informative=4, flip_y=0.3, random_state=0)

TABLES = {
    **{name: Table("tables tuned on", partial(load, name)) for name in TUNED_ON},
    **{name: Table("tables not tuned on", partial(load, name)) for name in NOT_TUNED_ON},
    "moons": Table("small synthetic tables", _moons, "synthetic"),
    "rings": Table("small synthetic tables", _rings, "synthetic"),
    "noisy": Table("small synthetic tables", _noisy, "synthetic, 15% wrong labels"),
    "digits": Table("many classes", partial(bundled.load_digits, return_X_y=True), "10 classes"),
    "rare": Table("rare class", _rare_letter, "letter E, 4%"),
    "rare_f1": Table("rare class by F1", _rare_letter, "F1 of E", partial(experiment.f1, positive=True)),
    "wide": Table("many columns", _wide, "synthetic"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation savings --only heart sonar --jobs 2"
    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="also run on each other CSV table in this directory")
    add("--repeats", type=int, default=20, metavar="N", help="paired splits (default: 20)")
    add("--only", nargs="+", metavar="TABLE", help=f"of: {', '.join(TABLES)}, and those of --data")
    add("--strategy", default="fisher", metavar="NAME", help="the one to judge (default: fisher)")
    add("--jobs", type=int, default=1, metavar="N", help="processes; results are the same (default: 1)")
    add("--write", type=Path, metavar="FILE", help="also write the page, as docs/savings.md is")


def run(args: argparse.Namespace) -> int:
    check_count(args.repeats, "--repeats", minimum=2)
    check_count(args.jobs, "--jobs")
    if args.write and (args.write.is_dir() or not args.write.parent.is_dir()):
        raise refal.InputError(f"--write {args.write} must name a file in a directory that exists")
    ours, tables = refal.strategy(args.strategy), _tables(args.data)
    for name in args.only or ():
        check_choice(name, "--only", tables)
    loaded = {name: _sampled(name, tables[name]) for name in tables if name in (args.only or tables)}
    with threadpool_limits(1), local_processes(args.jobs) as executor:
        results = [
            _measure(name, tables[name], X, y, ours, args.repeats, executor)
            for name, (X, y) in loaded.items()
        ]
    print(f"{_method(args)}\n\n{as_text(results, ours.name)}")
    if args.write:
        page = as_markdown(results, ours.name, f"Written by `{_command(args)}`.\n\n{_method(args)}")
        args.write.write_text(page, encoding="utf-8")
    return 0


def _tables(directory: Path | None) -> dict[str, Table]:
    if directory is None:
        return TABLES
    names = sorted(path.stem for path in directory.glob("*.csv"))
    if not names:
        raise refal.InputError(f"--data {directory} must be a directory with CSV tables")
    given = {name: Table("tables of --data", partial(load, name, directory)) for name in names}
    return TABLES | {name: table for name, table in given.items() if name not in TABLES}


def _sampled(name: str, table: Table) -> tuple[Any, Any]:
    X, y = table.load()
    if len(X) < 2 * BUDGET:
        raise refal.InputError(f"{name} has {len(X)} rows, but {2 * BUDGET} are needed; omit it with --only")
    rows = np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])
    return X[rows], y[rows]


def _measure(
    name: str, table: Table, X: Any, y: Any, ours: refal.Strategy, repeats: int, executor: Executor | None
) -> Result:
    pair = {BASELINE: margin_sampling(), ours.name: ours}
    plan = {
        BATCH: (pair | with_the_learner_of(ours), repeats),
        1: (pair, max(2, repeats // 4)),
        50: (pair, repeats),
    }
    by_batch = {}
    for batch, (strategies, splits) in plan.items():
        protocol = experiment.Protocol(BUDGET, batch, start=0)
        with progress_line(f"{name}, batches of {batch}") as show:
            curves = experiment.run(
                X,
                y,
                strategies,
                protocol,
                repeats=splits,
                metric=table.metric,
                executor=executor,
                progress=show,
            )
        scored = np.isin(curves.asked, LABELS)
        by_batch[batch] = {title: 100 * scores[:, scored] for title, scores in curves.scores.items()}
    remark = f" ({table.remark})" if table.remark else ""
    return Result(f"{name} {X.shape[0]}×{X.shape[1]}{remark}", table.group, by_batch)


def _command(args: argparse.Namespace) -> str:
    only = f" --only {' '.join(args.only)}" if args.only else ""
    data = " --data DIR" if args.data else ""
    return f"python -m validation savings --strategy {args.strategy} --repeats {args.repeats}{only}{data}"


def _method(args: argparse.Namespace) -> str:
    return (
        f"Each table is halved at random into a pool and a test part, {args.repeats} times, and every "
        f"strategy labels {BUDGET} rows of the same pools, starting from none.\n"
        f"Scores are test accuracy in percent, unless marked F1. A larger table is cut to {MOST_ROWS} random "
        "rows. The synthetic tables and digits come from sklearn.datasets.\n"
        "fisher was tuned on the tables so marked, on altered copies of them, and on synthetic tables, "
        "moons among them. A check of its shortlist's size also used four of the others.\n"
        f"Margin sampling is SVC of scikit-learn {version('scikit-learn')} with C = 5 and γ = 1/features on "
        "standardised columns. It asks at random until it has seen two classes.\n"
        f"Badge, Falcun, TypiClust and MaxHerding are those of scikit-activeml {version('scikit-activeml')}, "
        "at their defaults on standardised columns. "
        f"They and random sampling use the learner of {args.strategy}."
    )
