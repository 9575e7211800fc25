"""`python -m validation savings --vectors DIR`: the default on texts and their pretrained vectors."""

from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import refal
from refal import experiment
from refal._numerics.arrays import Array
from refal.cli.terminal import progress_line

from .rivals import margin_samplers
from .savings_report import Rows, lead

BUDGET, BATCH = 200, 20
TITLE = "Texts with pretrained vectors"


def read_tables(directory: Path) -> dict[str, tuple[Any, Array]]:
    """Return each table NAME.csv that has vectors in NAME.npy."""
    tables = {}
    for path in sorted(directory.glob("*.npy")):
        table, vectors = pd.read_csv(path.with_suffix(".csv"), keep_default_na=False), np.load(path)
        if not {"text", "label"} <= set(table) or vectors.shape[:-1] != (len(table),):
            raise refal.InputError(f"{path.stem}.csv needs text and label, and {path.name} a vector per row")
        tables[path.stem] = table, vectors
    if not tables:
        raise refal.InputError(f"--vectors {directory} must be a directory with NAME.csv and NAME.npy")
    return tables


def section(
    directory: Path, ours: refal.Strategy, repeats: int, executor: Executor | None
) -> tuple[str, str, Rows]:
    """Return the title, the method and the figures."""
    rows = [
        ["table", "size", "peer", "words", "vectors", "both", "words − peer", "both − peer", "both − words"]
    ]
    for name, (table, vectors) in read_tables(directory).items():
        columns = pd.DataFrame({"text": table["text"], "vector": list(vectors)})
        contest = [
            (vectors, margin_samplers()["logistic"]),
            (columns[["text"]], ours),
            (columns[["vector"]], ours),
            (columns, ours),
        ]
        curves = [_curves(name, X, table["label"], strategy, repeats, executor) for X, strategy in contest]
        peer, words, _, both = curves
        size = f"{len(table)}, {table['label'].nunique()} classes"
        means = [f"{curve.mean():.1f}" for curve in curves]
        rows.append([name, size, *means, lead(words, peer), lead(both, peer), lead(both, words)])
    return TITLE, _method(ours.name, repeats), rows


def _curves(
    name: str, X: Any, y: Any, strategy: refal.Strategy, repeats: int, executor: Executor | None
) -> Array:
    """Return the test accuracy in percent. The splits depend on the labels alone, so curves are paired."""
    protocol = experiment.Protocol(BUDGET, BATCH, start=0)
    with progress_line(name) as show:
        curves = experiment.run(
            X, y, {name: strategy}, protocol, repeats=repeats, executor=executor, progress=show
        )
    return 100 * curves.scores[name][:, curves.asked > 0]


def _method(ours: str, repeats: int) -> str:
    return f"""\
Written by `python -m validation savings --vectors DIR --strategy {ours} --repeats {repeats}`. DIR has each \
table as NAME.csv, with the columns text and label, and its vectors as NAME.npy.

- Each table is halved into a pool and a test part, {repeats} times. A score is the test accuracy in \
percent, averaged over {BATCH}, {2 * BATCH}, …, {BUDGET} labels in batches of {BATCH}.
- The **peer** is margin sampling by logistic regression on the standardised vectors. **Words**, **vectors** \
and **both** are what {ours} is given."""
