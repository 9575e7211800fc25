"""Growth with the size of the input. There is no peer: the other side is a tenth of the work."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import refal
from refal._numerics.arrays import Array

from .measure import Case, Suite
from .tables import synthetic

ROWS, COLUMNS, LABELS, BATCH = 1_000_000, 50, 200, 10
STRATEGIES = ("fisher", "uncertain", "alhs-svm")


def _batch(strategy: str, X: Array, labels: Array) -> refal.Query:
    learner = refal.ActiveLearner(X, strategy=strategy)
    learner.tell(np.arange(len(labels)), labels)
    return learner.ask(BATCH)


def _million_rows(seed: int) -> Iterator[Case]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a file that is mapped.
        X, y = synthetic(ROWS, COLUMNS, seed)
        np.save(path := Path(folder, "pool.npy"), X)
        X = np.load(path, mmap_mode="r")
        for name in STRATEGIES:
            whole, tenth = (partial(_batch, name, X[:rows], y[:LABELS]) for rows in (ROWS, ROWS // 10))
            yield Case(f"`{name}`", whole, tenth, lambda query, _: " ".join(query.notices))


SUITES = [
    Suite(
        "scale",
        f"A batch of {BATCH} with {LABELS} labels, on {ROWS:,}×{COLUMNS} memory-mapped rows",
        "a tenth of those rows",
        _million_rows,
        note="The table is synthetic, and the learner is new.",
        is_growth=True,
    )
]
