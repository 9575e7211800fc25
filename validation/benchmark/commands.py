"""Whole processes, where a user waits: `import refal`, and the commands on a large table."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy

import refal
from refal._numerics.arrays import Array

from .measure import Case, Limit, Suite
from .tables import real, synthetic, title

LARGE_ROWS, LARGE_COLUMNS, FEW_LABELS, MANY_LABELS = 266_000, 50, 100, 10_000
# A child's peak starts at its parent's size, so a small process stands between.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def python(*arguments: object) -> str:
    command, home = [sys.executable, *map(str, arguments)], Path(refal.__file__).parents[1]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def peak_megabytes(*arguments: object) -> float:
    """Run Python with no input, and return its peak resident size."""
    return int(python("-c", PRINT_PEAK, sys.executable, *arguments)) / 1e6


def _write_table(path: Path, X: Array, labels: Array) -> Path:
    """Write a CSV file in which the first rows have labels."""
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join([*(f"x{column}" for column in range(X.shape[1])), "label"]) + "\n")
        cells = "%.4f," * X.shape[1]
        np.savetxt(file, np.column_stack([X[: len(labels)], labels]), fmt=cells + "%d")
        np.savetxt(file, X[len(labels) :], fmt=cells)
    return path


def _start_labelling(path: Path) -> float:
    with TemporaryDirectory() as folder:
        return peak_megabytes("-m", "refal", "label", path, "--output", Path(folder, "work.csv"))


def _large_table(seed: int) -> Iterator[Case]:
    X, y = synthetic(LARGE_ROWS, LARGE_COLUMNS, seed)
    with TemporaryDirectory() as folder:
        path = _write_table(Path(folder, "large.csv"), X, y[:FEW_LABELS])
        yield Case(
            f"{title('synthetic', X)}, {path.stat().st_size / 1e6:.0f} MB",
            partial(_start_labelling, path),
            partial(peak_megabytes, "-m", "refal", "suggest", path),
            lambda ours, peer: f"{ours:,.0f} MB, peer {peer:,.0f} MB",
            1 / 1.5,
            lambda ours, peer: [Limit("memory over the peer's", ours / peer, 1.5, "x")],
        )


def _many_labels(seed: int) -> Iterator[Case]:
    X, y = real("letter", seed)

    def cholesky() -> None:
        A = np.ones((MANY_LABELS, MANY_LABELS), order="F")
        np.fill_diagonal(A, MANY_LABELS)
        scipy.linalg.lapack.dpotrf(A, lower=True, clean=False, overwrite_a=True)

    with TemporaryDirectory() as folder:
        path = _write_table(Path(folder, "letter.csv"), X, y[:MANY_LABELS])
        yield Case(
            f"{title('letter', X)}, 2 classes",
            partial(peak_megabytes, "-m", "refal", "suggest", path),
            cholesky,
            target=0.33,
            limits=lambda ours, _: [Limit("memory", ours, 1200, " MB")],
        )


def _imports(seed: int) -> Iterator[Case]:
    ours, peer = (partial(python, "-c", f"import {name}") for name in ("refal", "sklearn.svm"))
    yield Case("a fresh process, with Python's own start", ours, peer)


SUITES = [
    Suite(
        "label",
        "Starting `refal label` on a 100 MB table",
        "`refal suggest` on it",
        _large_table,
        note=f"The table has {FEW_LABELS} labels. `label` shows its first row, finds no answer and exits.",
    ),
    Suite(
        "many-labels",
        f"`refal suggest` with {MANY_LABELS:,} labels, its assessment included",
        "one Cholesky of that size",
        _many_labels,
    ),
    Suite("import", "`import refal`", "`import sklearn.svm`", _imports, 3),
]
