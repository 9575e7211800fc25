"""Growth with the size of the input. There is no peer: the other side is a tenth of the work."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import refal
from refal._numerics.arrays import Array

from .commands import in_this_process, write_table
from .measure import Case, Suite, Work, tenfold
from .tables import synthetic

ROWS, COLUMNS, LABELS, BATCH = 1_000_000, 50, 200, 10
STRATEGIES = ("fisher", "uncertain", "klr-al", "quire", "alhs-svm")


def _told(strategy: str, X: Array, labels: Array) -> refal.ActiveLearner:
    learner = refal.ActiveLearner(X, strategy=strategy)
    learner.tell(np.arange(len(labels)), labels)
    return learner


def _batch(strategy: str, X: Array, labels: Array) -> refal.Query:
    return _told(strategy, X, labels).ask(BATCH)


def _later_round(strategy: str, X: Array, y: Array, rows: int) -> Work:
    learner = _told(strategy, X[:rows], y[:LABELS])
    query = learner.ask(BATCH)

    def next_round() -> None:
        nonlocal query
        learner.tell(query.rows, y[query.rows])
        query = learner.ask(BATCH)

    return next_round


def _million_rows(seed: int) -> Iterator[Case]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a file that is mapped.
        X, y = synthetic(ROWS, COLUMNS, seed)
        np.save(path := Path(folder, "pool.npy"), X)
        X = np.load(path, mmap_mode="r")
        for name in STRATEGIES:
            whole, tenth = (partial(_batch, name, X[:rows], y[:LABELS]) for rows in (ROWS, ROWS // 10))
            yield Case(f"`{name}`", whole, tenth, lambda query, _: " ".join(query.notices))
        for name in STRATEGIES[:2]:
            yield tenfold(f"`{name}`, a later round", partial(_later_round, name, X, y), ROWS)


def _wide(folder: Path, seed: int, columns: int) -> Work:
    X, y = synthetic(40, columns, seed)
    path = write_table(folder / f"wide-{columns}.csv", X.round(3), y)
    return partial(in_this_process, "predict", path, "--on", path)


def _categories(folder: Path, seed: int, rows: int) -> Work:
    levels = np.random.default_rng(seed).integers(100, size=(rows, 20))
    cells = np.char.add("v", np.arange(100).astype(str))[levels]
    path = write_table(folder / f"categories-{rows}.csv", cells, levels[:400, 0] // 50)
    return partial(in_this_process, "suggest", path, "--strategy", "uncertain")


def _clusters(rows: int, classes: int, seed: int) -> tuple[Array, Array]:
    rng, y = np.random.default_rng(seed), np.arange(rows) % classes
    return rng.normal(size=(classes, COLUMNS))[y] + 1.5 * rng.normal(size=(rows, COLUMNS)), y.astype(
        np.float64
    )


def _predictions(seed: int, rows: int) -> Work:
    X, y = _clusters(rows, 150, seed)
    return partial(_told("klr-al", X[:1000], y[:300]).predict, X)


def _many_classes(seed: int, classes: int) -> Work:
    X, y = _clusters(3000, classes, seed)
    return partial(_batch, "klr-bmal", X, y[:1500])


def _other_sizes(seed: int) -> Iterator[Case]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        cases: list[tuple[str, Callable[[int], Work], int]] = [
            ("`predict --on`, 40 rows of {:,} columns", partial(_wide, folder, seed), 3000),
            ("`suggest` by `uncertain`, {:,}×20 categories", partial(_categories, folder, seed), 88_000),
            ("`predict` by `klr-al`, {:,} rows of 150 classes", partial(_predictions, seed), 100_000),
            ("a `klr-bmal` batch, {} classes and 1,500 labels", partial(_many_classes, seed), 150),
        ]
        for title, work, size in cases:
            yield tenfold(title.format(size), work, size)


SUITES = [
    Suite(
        "scale",
        f"A batch of {BATCH} with {LABELS} labels, on {ROWS:,}×{COLUMNS} memory-mapped rows",
        "a tenth of those rows",
        _million_rows,
        note="The table is synthetic, and the learner is new unless the round is a later one. On the larger "
        "pool, later `uncertain` rounds set 700 MB aside for kernel rows in 16 bits, and fill 2 MB a label.",
        is_growth=True,
    ),
    Suite(
        "growth",
        "Many columns, categories, rows or classes",
        "a tenth as many",
        _other_sizes,
        note="The tables are synthetic. A command runs in this process, so Python's start is not counted.",
        is_growth=True,
    ),
]
