"""What rerunning a part of a paper yields: our figures beside the printed ones."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from refal.arrays import Array
from refal.cli.terminal import align
from refal.experiment import standard_error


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

    def __str__(self) -> str:
        methods = dict.fromkeys(cell.method for cell in self.cells)
        header = [
            "data set",
            *(title for method in methods for title in (f"{method}, paper", "refal", "distance")),
        ]
        rows: dict[str, list[str]] = {}
        for cell in self.cells:
            row = rows.setdefault(cell.dataset, [cell.dataset])
            row += [str(cell.paper), str(cell.ours), f"{cell.distance:+.1f}"]
        return "\n".join([f"{self.name}: {self.caption}", align([header, *rows.values()]), *self.remarks])


def printed_figures(file_name: str) -> dict[tuple[str, str, str], Estimate]:
    """The figures in a file of papers/, by table, data set and method."""
    with (Path(__file__).parent / "papers" / file_name).open(encoding="utf-8", newline="") as file:
        return {
            (row["table"], row["dataset"], row["method"]): Estimate(float(row["mean"]), float(row["se"]))
            for row in csv.DictReader(file)
        }
