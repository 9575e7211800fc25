"""`refal suggest` as a whole process, against the least that it could take: numpy.loadtxt and one `ask`."""

import csv
import io
import subprocess
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

import refal
from refal._numerics.arrays import Indices
from refal.cli import main

from .measure import Case, Suite

ROWS, COLUMNS, LABELS, BATCH = 100_000, 50, 100, 10
FORMATS = {"4 decimals": "%.4f", "17 digits": "%.17g"}


def write_sample(path: Path, rows: int, number_format: str, seed: int) -> Indices:
    """Write two overlapping classes, of which the first rows are labelled, and return those labels."""
    y = np.arange(rows) % 2
    X = np.random.default_rng(seed).normal(size=(rows, COLUMNS)) + 0.3 * y[:, None]
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join([*(f"x{column}" for column in range(COLUMNS)), "label"]) + "\n")
        cells = f"{number_format}," * COLUMNS
        np.savetxt(file, np.column_stack([X[:LABELS], y[:LABELS]]), fmt=cells + "%d")
        np.savetxt(file, X[LABELS:], fmt=cells)
    return y[:LABELS]


def write_table(path: Path, cells: NDArray[Any], labels: NDArray[Any]) -> Path:
    """Write a CSV file in which the first rows have labels."""
    header = [*(f"x{column}" for column in range(cells.shape[1])), "label"]
    rows = ([*row, label] for row, label in zip_longest(cells.tolist(), labels.tolist()))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def in_this_process(*arguments: object) -> None:
    """Run a command where its memory can be traced."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.StringIO()) as said:
        status = main(list(map(str, arguments)))
    if status:
        raise RuntimeError(said.getvalue())


def suggest(path: Path) -> list[int]:
    command = [sys.executable, "-m", "refal", "suggest", str(path), "-k", str(BATCH)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [int(line.split(",")[0]) - 1 for line in output.splitlines()[1:]]


def load_and_ask(path: Path, labels: Indices) -> list[int]:
    learner = refal.ActiveLearner(np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(COLUMNS)))
    learner.tell([0, 1], labels[:2])  # As `suggest` does, it starts from one label per class.
    learner.tell(np.arange(2, LABELS), labels[2:])
    return [int(row) for row in learner.ask(BATCH).rows]


def _agreement(ours: list[int], theirs: list[int]) -> str:
    return f"{len(set(ours) & set(theirs))} of {BATCH} rows the same"


def _cases(seed: int) -> Iterator[Case]:
    with TemporaryDirectory() as folder:
        for place, (name, number_format) in enumerate(FORMATS.items()):
            path = Path(folder, f"{place}.csv")
            labels = write_sample(path, ROWS, number_format, seed)
            ours, peer = partial(suggest, path), partial(load_and_ask, path, labels)
            yield Case(f"{ROWS:,} × {COLUMNS}, {name}", ours, peer, _agreement, 1 / 3)


SUITES = [
    Suite(
        "suggest",
        f"`refal suggest -k {BATCH}` from start to exit, with {LABELS} labels (its memory is not traced)",
        "numpy.loadtxt and `ask` in a running process",
        _cases,
    )
]
