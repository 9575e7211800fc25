"""The fixed-parameter experiment of Li, Ferng and Lin 2015, §3.5.1: Tables 1 and 2.

docs/reproduction.md says which parts of this protocol the paper states, and which are inferred.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from refal import experiment
from refal.arrays import Array
from refal.cli.terminal import progress_line
from refal.strategies import strategy

from .datasets import Source
from .findings import Cell, Estimate, Finding, printed_figures

DATASETS = {
    "australian": Source("australian", 690, 14),
    "diabetes": Source("diabetes", 768, 8),
    "german": Source("german", 1000, 24),
    "letter_MvN": Source("letter_MvN", 1575, 16),
    "letter_VvY": Source("letter_VvY", 1550, 16),
    "segment": Source("segment_binary", 2310, 19),
    "splice": Source("splice_t", 2175, 60),
    "wdbc": Source("breast", 683, 9),  # The printed means imply 683 rows, and WDBC has 569.
}
METHODS = {"UNCERTAIN": "uncertain", "ALHS-SVM": "alhs-svm"}  # A printed column, and its strategy.
PROPOSED = "ALHS-SVM"
PERCENT_QUERIED = {"1": 5, "2": 10}  # By table.


@dataclass(frozen=True)
class Run:
    """Every method's curves on one data set."""

    curves: experiment.Curves
    pool_size: int

    def after(self, method: str, percent: int) -> Array:
        """Each repeat's accuracy once that share of the pool, rounded down, has been queried."""
        return self.curves.at(method, self.pool_size * percent // 100)


def reproduce(tables: Mapping[str, tuple[Array, Array]], repeats: int, seed: int) -> Iterator[Finding]:
    """Rerun the experiment on `tables`, which holds some of `DATASETS`."""
    runs = {name: _run(name, X, y, repeats, seed) for name, (X, y) in tables.items()}
    printed = printed_figures("li2015_accuracy.csv")
    for table, percent in PERCENT_QUERIED.items():
        cells = [
            Cell(name, method, printed[table, name, method], Estimate.of(run.after(method, percent)))
            for name, run in runs.items()
            for method in METHODS
        ]
        caption = f"test accuracy in % after querying {percent}% of the pool, {repeats} repeats"
        remarks = [_against(rival, runs, percent, cells) for rival in METHODS if rival != PROPOSED]
        yield Finding(f"Li et al. 2015, Table {table}", caption, cells, remarks)


def to_unit_range(X: Array) -> Array:
    """Map each column onto [0, 1], and drop the constant ones."""
    varying = X[:, np.ptp(X, axis=0) > 0]
    return np.asarray((varying - varying.min(axis=0)) / np.ptp(varying, axis=0))


def _run(name: str, X: Array, y: Array, repeats: int, seed: int) -> Run:
    X = to_unit_range(X)
    pool_size = len(X) - len(X) // 2
    budget = pool_size * max(PERCENT_QUERIED.values()) // 100
    protocol = experiment.Protocol(budget, test_fraction=0.5, stratify=False, scale=None)
    strategies = {method: strategy(ours, C=5.0, gamma=1 / X.shape[1]) for method, ours in METHODS.items()}
    with progress_line(name) as progress:
        curves = experiment.run(X, y, strategies, protocol, repeats=repeats, seed=seed, progress=progress)
    return Run(curves, pool_size)


def _against(rival: str, runs: Mapping[str, Run], percent: int, cells: list[Cell]) -> str:
    tests = [
        experiment.paired_test(run.after(PROPOSED, percent), run.after(rival, percent))
        for run in runs.values()
    ]
    paper = {
        method: np.mean([c.paper.mean for c in cells if c.method == method]) for method in (PROPOSED, rival)
    }
    lead = 100 * np.mean([test.difference for test in tests])
    return (
        f"{PROPOSED} against {rival}: win/tie/loss {'/'.join(map(str, experiment.win_tie_loss(tests)))}; "
        f"mean lead {lead:+.2f} points, and {paper[PROPOSED] - paper[rival]:+.2f} in the paper."
    )
