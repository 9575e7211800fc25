"""Our figures beside the printed ones."""

import csv
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

from refal._numerics.arrays import Array
from refal.experiment import PairedTest, paired_test, standard_error

from .plan import Scores

LARGEST_DISTANCE = 4.0
PAPERS = Path(__file__).parents[1] / "papers"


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


class Cell(NamedTuple):
    """One printed figure and ours. `column` is the percentage of the pool queried, or the iteration."""

    experiment: str
    column: int
    dataset: str
    method: str
    paper: Estimate
    ours: Estimate

    @property
    def distance(self) -> float:
        """Ours less the paper's, in combined standard errors."""
        return (self.ours.mean - self.paper.mean) / math.hypot(self.ours.error, self.paper.error)

    @property
    def is_out(self) -> bool:
        """Whether it is too far from the printed figure to be chance."""
        return not abs(self.distance) <= LARGEST_DISTANCE

    @property
    def place(self) -> str:
        """Where the cell is, in words."""
        return f"{self.method} on {self.dataset}, {when(self.experiment, self.column)}"


def when(experiment: str, column: int) -> str:
    """A checkpoint in words."""
    percentages = {"fixed": f"{column}%", "many fixed": f"{column}%", "tuned": f"{column}% tuned"}
    return percentages.get(experiment, f"iteration {column}")


def _rows(file_name: str) -> list[dict[str, str]]:
    with (PAPERS / file_name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def printed_figures() -> dict[tuple[str, int, str, str], Estimate]:
    """Every printed mean, by experiment, column, data set and method."""
    placed = [
        ("fixed" if row["table"] in ("1", "2") else "tuned", round(100 * float(row["budget"])), row)
        for row in _rows("li2015_accuracy.csv")
    ] + [("batches", int(row["budget"]), row) for row in _rows("hoi2006_f1.csv")]
    return {
        (experiment, column, row["dataset"], row["method"]): Estimate(float(row["mean"]), float(row["se"]))
        for experiment, column, row in placed
    }


def printed_tallies(table: int) -> dict[tuple[str, str, int], str]:
    """A table of t-tests in the 2015 paper: win/tie/loss by method, opponent and percentage queried."""
    return {
        (row["method"], row["opponent"], round(100 * float(row["budget"]))): "{win}/{tie}/{loss}".format(
            **row
        )
        for row in _rows("li2015_win_tie_loss.csv")
        if row["table"] == str(table)
    }


def cells(scores: Scores) -> list[Cell]:
    """Every printed mean that was rerun."""
    return [
        Cell(run, column, name, method, paper, Estimate.of(scores.curves(run, name, method)[:, column]))
        for (run, column, name, method), paper in printed_figures().items()
        if name in scores.datasets(run, method)
    ]


def compare(first: Array, second: Array) -> PairedTest:
    """A paired t-test on the repeats that both have, which are the first ones."""
    shared = min(len(first), len(second))
    return paired_test(first[:shared], second[:shared])


def tests(scores: Scores, experiment: str, column: int, method: str, rival: str) -> dict[str, PairedTest]:
    """Test `method` against `rival` on each data set."""
    return {
        name: compare(*(scores.curves(experiment, name, m)[:, column] for m in (method, rival)))
        for name in scores.datasets(experiment, method, rival)
    }
