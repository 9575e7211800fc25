"""`python -m validation screening`: the rows that `find` reads, beside ASReview, and a check of its bound."""

import argparse
import functools
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

import refal
from refal._base.messages import align
from refal._numerics.arrays import Array, Indices, Mask
from refal.cli.terminal import progress_line
from refal.errors import InputError
from refal.inputs import check_count

from .datasets import load

RARE = (("letter", "A"), ("letter", "H"), ("letter", "R"), ("segment", "window"))
NUMERIC_ROWS, RECALL = 1000, 0.95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation screening reviews/*.csv --repeats 5"
    add = parser.add_argument
    add(
        "files", nargs="*", type=Path, metavar="FILE", help="a CSV with title, abstract and a label of 0 or 1"
    )
    add("-k", type=int, default=10, metavar="N", help="rows in a round, for both (default: 10)")
    add("--repeats", type=int, default=5, metavar="N", help="starting pairs for each table (default: 5)")
    add("--no-peer", action="store_true", help="leave out ASReview")


def run(args: argparse.Namespace) -> int:
    k, repeats = check_count(args.k, "-k"), check_count(args.repeats, "--repeats")
    reviews = {path.stem: _review(path) for path in args.files}
    if reviews and not args.no_peer:
        print(_beside_asreview(reviews, k, repeats), end="\n\n", flush=True)
    groups = {"texts": list(reviews.values()), "two kinds": [two_kinds()], "numbers": list(_numeric_tables())}
    print(_bounds(groups, k, repeats))
    return 0


def _review(path: Path) -> tuple[Any, Mask]:
    import pandas as pd

    try:
        table = pd.read_csv(path, usecols=["title", "abstract", "label"], dtype={"label": int})
    except ValueError as error:
        raise InputError(f"{path} must have title, abstract and a label of 0 or 1: {error}") from error
    return table[["title", "abstract"]].fillna(""), table["label"].to_numpy() == 1


def _numeric_tables() -> Iterator[tuple[Array, Mask]]:
    for name, target in RARE:
        X, y = load(name)
        rows = np.random.default_rng(0).permutation(len(y))[:NUMERIC_ROWS]
        yield X[rows], y[rows] == target


def two_kinds() -> tuple[Array, Mask]:
    """The targets lie at both ends of a column, so the ranking from one of them misses half."""
    X = np.random.default_rng(0).normal(size=(NUMERIC_ROWS, 5))
    return X, np.abs(X[:, 0]) > 2.05


def _starting_pair(y: Mask, seed: int) -> Indices:
    random = np.random.default_rng(seed)
    return np.array([random.choice(np.flatnonzero(y)), random.choice(np.flatnonzero(~y))])


def rounds(X: Any, y: Mask, seed: int, k: int) -> Iterator[refal.ActiveLearner]:
    """Yield the learner after each round, from one label of each class to the end of the pool."""
    learner = refal.ActiveLearner(X, strategy=refal.strategy("find", target=True), seed=seed)
    rows = _starting_pair(y, seed)
    while len(rows):
        learner.tell(rows, y[rows])
        yield learner
        rows = learner.ask(k).rows


def share_read(in_order: Mask, y: Mask) -> float:
    """Return the share of the rows that are read until the recall is reached."""
    return (int(np.flatnonzero(in_order)[int(np.ceil(RECALL * y.sum())) - 1]) + 1) / len(y)


def by_find(X: Any, y: Mask, seed: int, k: int) -> Mask:
    """Return the labels in the order read, until the recall is reached."""
    done = next(
        run for run in rounds(X, y, seed, k) if sum(map(bool, run.labels.values())) >= RECALL * y.sum()
    )
    return y[list(done.labels)]


@functools.cache
def _asreview() -> Any:
    """Importing it leaves a cache file in the working folder, so that is a temporary one meanwhile."""
    here = Path.cwd()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        os.chdir(folder)
        try:
            import asreview
        finally:
            os.chdir(here)
    return asreview


def by_asreview(X: Any, y: Mask, seed: int, k: int) -> Mask:
    asreview = _asreview()
    from asreview.models.models import get_ai_config

    cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config()["value"])
    cycle.n_query = k
    enough = SimpleNamespace(stop=lambda results, _: results["label"].sum() >= RECALL * y.sum())
    simulation = asreview.Simulate(X, y.astype(int), cycle, stopper=enough, print_progress=False)
    simulation.label(_starting_pair(y, seed))
    simulation.review()
    return np.asarray(simulation._results["label"], bool)  # It has no public way to read them.


def _beside_asreview(reviews: dict[str, tuple[Any, Mask]], k: int, repeats: int) -> str:
    figures = np.zeros((len(reviews), 4))
    with progress_line("screening", "tables") as progress:
        for index, (X, y) in enumerate(reviews.values()):
            progress(index, len(reviews))
            for seed in range(repeats):
                for column, screen in enumerate((by_find, by_asreview)):
                    began = time.process_time()
                    figures[index, column] += 100 * share_read(screen(X, y, seed, k), y) / repeats
                    figures[index, 2 + column] += (time.process_time() - began) / repeats
    rows = [
        [name, f"{ours:.1f}%", f"{theirs:.1f}%", f"{1 - ours / theirs:.0%}", f"{their_time / our_time:.1f}x"]
        for name, (ours, theirs, our_time, their_time) in zip(
            [*reviews, "mean"], [*figures, figures.mean(axis=0)], strict=True
        )
    ]
    return align(
        [[f"read to {RECALL:.0%} recall", "find", "ASReview", "fewer", "its CPU time over ours"], *rows]
    )


def judged(X: Any, y: Mask, seed: int, k: int) -> tuple[bool, float, float, float]:
    """Return whether the bound was ever too high, and the share read when it passed 0.9.

    Then, until that point, the share of rounds in which the range of `left` held, and the factor by which
    found + left missed the truth a fifth of the way through the table.
    """
    told = [learner.assess() for learner in rounds(X, y, seed, k)]
    labels, found, left, low, high, bound = np.array(
        [[t.labels, t.found, t.left, t.left_low, t.left_high, t.recall_at_least] for t in told], float
    ).T
    read, truth = labels[bound > 0.9][0], y.sum() - found
    holds = ((low <= truth) & (truth <= high))[~np.isnan(left) & (labels <= read)]
    estimate = (found + left)[~np.isnan(left) & (labels >= len(y) / 5)][0] / y.sum()
    return bool((bound > found / y.sum()).any()), read / len(y), holds.mean(), max(estimate, 1 / estimate)


def _bounds(groups: dict[str, list[tuple[Any, Mask]]], k: int, repeats: int) -> str:
    rows = [["bound", "runs", "ever too high", "read to pass 0.9", "at most", "range holds", "estimate"]]
    for name, tables in groups.items():
        for shuffled in (False, True) if tables else ():
            runs = []
            with progress_line(name, "tables") as progress:
                for index, (X, y) in enumerate(tables):
                    progress(index, len(tables))
                    for seed in range(repeats):
                        labels = np.random.default_rng([index, seed]).permutation(y) if shuffled else y
                        runs.append(judged(X, labels, seed, k))
            too_high, read, holds, factor = np.array(runs).T
            figures = (
                f"{too_high.sum():.0f}",
                f"{read.mean():.0%}",
                f"{read.max():.0%}",
                f"{holds.mean():.0%}",
            )
            rows.append(
                [name + ", shuffled" * shuffled, str(len(runs)), *figures, f"{np.median(factor):.2f}"]
            )
    return align(rows)
