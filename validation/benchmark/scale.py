"""One batch from a million memory-mapped rows. It has no peer: the other side is a tenth of the pool."""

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
STRATEGIES = ("fisher", "uncertain", "klr-al", "quire", "alhs-svm")
MOST_BYTES, MOST_GROWTH = 10**9, 12


def _batch(strategy: str, X: Array, labels: Array) -> refal.Query:
    learner = refal.ActiveLearner(X, strategy=strategy)
    learner.tell(np.arange(len(labels)), labels)
    return learner.ask(BATCH)


def _cases(seed: int) -> Iterator[Case]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a file that is mapped.
        X, y = synthetic(ROWS, COLUMNS, seed)
        np.save(path := Path(folder, "pool.npy"), X)
        X = np.load(path, mmap_mode="r")
        for name in STRATEGIES:
            whole, tenth = (partial(_batch, name, X[:rows], y[:LABELS]) for rows in (ROWS, ROWS // 10))
            yield Case(f"`{name}`", whole, tenth, lambda query, _: " ".join(query.notices))


SUITE = Suite(
    "scale",
    f"A batch of {BATCH} from a new learner with {LABELS} labels, on {ROWS:,}×{COLUMNS} memory-mapped rows",
    "a tenth of those rows",
    _cases,
    note="The table is synthetic. Growth is the time on the whole pool over that on a tenth. Later rounds "
    "grow by more where a smaller pool's kernel rows fit in the cache and a larger one's do not.",
)
