"""What rerunning a part of a paper yields: our figures beside the printed ones."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from refal.arrays import Array
from refal.cli.terminal import align
from refal.experiment import paired_test, standard_error, win_tie_loss

METHODS_ACROSS = 3  # A table with more methods is printed in several blocks.


class Estimate(NamedTuple):
    """A mean and its standard error, in percent."""

    mean: float
    error: float

    @classmethod
    def of(cls, scores: Array) -> "Estimate":
        """From one score per repeat, each between 0 and 1."""
        return cls(100 * float(scores.mean()), 100 * float(standard_error(scores)))

    def __str__(self) -> str:
        return f"{self.mean:.2f} ± {self.error:.2f}"


@dataclass(frozen=True)
class Cell:
    """One printed figure and ours."""

    dataset: str
    method: str
    paper: Estimate
    ours: Estimate

    @property
    def distance(self) -> float:
        """Ours less the paper's, in combined standard errors."""
        return (self.ours.mean - self.paper.mean) / math.hypot(self.ours.error, self.paper.error)


@dataclass(frozen=True)
class Finding:
    """A table of a paper, rerun: a cell for each data set and method, and remarks to go below them."""

    name: str
    caption: str
    cells: Sequence[Cell]
    remarks: Sequence[str] = ()
    judged: bool = True  # Whether a distant cell fails the run. It cannot where the protocol is unknown.

    def __str__(self) -> str:
        methods = list(dict.fromkeys(cell.method for cell in self.cells))
        blocks = [
            self._block(methods[i : i + METHODS_ACROSS]) for i in range(0, len(methods), METHODS_ACROSS)
        ]
        return "\n".join([f"{self.name}: {self.caption}", *blocks, *self.remarks])

    def _block(self, methods: Sequence[str]) -> str:
        header = [
            "data set",
            *(title for method in methods for title in (f"{method}, paper", "refal", "distance")),
        ]
        rows: dict[str, list[str]] = {}
        for cell in (cell for cell in self.cells if cell.method in methods):
            row = rows.setdefault(cell.dataset, [cell.dataset])
            row += [str(cell.paper), str(cell.ours), f"{cell.distance:+.1f}"]
        return align([header, *rows.values()])


def lead_remark(
    proposed: str, rival: str, scores: Mapping[tuple[str, str], Array], cells: Sequence[Cell]
) -> str:
    """Compare two methods, here and in the paper. `scores` has each repeat's, by data set and method."""
    datasets = dict.fromkeys(cell.dataset for cell in cells)
    tests = [paired_test(scores[name, proposed], scores[name, rival]) for name in datasets]
    paper = {m: np.mean([cell.paper.mean for cell in cells if cell.method == m]) for m in (proposed, rival)}
    lead = 100 * np.mean([test.difference for test in tests])
    return (
        f"{proposed} against {rival}: win/tie/loss {'/'.join(map(str, win_tie_loss(tests)))}; "
        f"mean lead {lead:+.2f} points, and {paper[proposed] - paper[rival]:+.2f} in the paper."
    )


def printed_figures(file_name: str, budget: str | None = None) -> dict[tuple[str, str, str], Estimate]:
    """The figures in a file of papers/, by table, data set and method; only one budget's, if given."""
    with (Path(__file__).parent / "papers" / file_name).open(encoding="utf-8", newline="") as file:
        return {
            (row["table"], row["dataset"], row["method"]): Estimate(float(row["mean"]), float(row["se"]))
            for row in csv.DictReader(file)
            if budget in (None, row["budget"])
        }
