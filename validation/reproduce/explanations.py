"""Why a cell lies beyond 4 standard errors, with the runs that are the evidence.

The variants were chosen after seeing the cells. They diagnose, and no table or verdict uses them.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from textwrap import fill
from typing import Any, NamedTuple

from . import hoi2006, li2015
from .findings import Cell, Estimate
from .parts import markdown_table
from .plan import Entry, Scores
from .runs import Method


class Variant(NamedTuple):
    """The same run with other settings, or with the other class as positive."""

    title: str
    settings: dict[str, Any]
    positive: int = 1


class Explanation(NamedTuple):
    """It covers these methods on these data sets, while refal's mean less the paper's is within `gap`."""

    title: str
    experiment: str
    methods: tuple[str, ...]
    datasets: tuple[str, ...]
    gap: tuple[float, float]  # In points, so that a new fault cannot hide behind an old explanation.
    text: str
    variants: tuple[Variant, ...] = ()

    def covers(self, cell: Cell) -> bool:
        is_named = cell.method in self.methods and cell.dataset in self.datasets
        is_as_known = self.gap[0] <= cell.ours.mean - cell.paper.mean <= self.gap[1]
        return cell.experiment == self.experiment and is_named and is_as_known

    def run_name(self, variant: Variant) -> str:
        return f"{self.experiment}: {variant.title}"

    def entries(self, method: str) -> Iterator[Entry]:
        for variant in self.variants:
            methods = [Method(method, li2015.method(method).strategy.configured(**variant.settings))]
            for name in self.datasets:
                if self.experiment == "batches":
                    trial = replace(hoi2006.trial(hoi2006.DATASETS[name], methods), positive=variant.positive)
                else:
                    trial = li2015.trial(name, methods, tuned=self.experiment == "tuned")
                yield Entry(self.run_name(variant), name, trial)

    def markdown(self, cells: Sequence[Cell], scores: Scores) -> str:
        rows = [["cell", "paper", "refal", *(variant.title for variant in self.variants)]]
        for cell in cells:
            runs = [scores.curves(self.run_name(v), cell.dataset, cell.method) for v in self.variants]
            tried = [cell, *(cell._replace(ours=Estimate.of(run[:, cell.column])) for run in runs)]
            rows.append([cell.place, str(cell.paper), *(f"{c.ours} ({c.distance:+.1f})" for c in tried)])
        return (
            f"{fill(f'**{self.title}.** {self.text}', 120, break_on_hyphens=False)}\n\n{markdown_table(rows)}"
        )


EXPLANATIONS: tuple[Explanation, ...] = (
    Explanation(
        "Breast: the other class is positive",
        "batches",
        hoi2006.METHODS,
        ("breast",),
        (-4, 0),
        "The slides do not say which class F1 is taken of. Ours is the malignant one, of 239 rows.",
        (Variant("F1 of benign", {}, positive=0),),
    ),
)


def entries(pairs: Collection[tuple[str, str]]) -> Iterator[Entry]:
    """The variants' runs, for those pairs of an experiment and a method that are run."""
    for explanation in EXPLANATIONS:
        for method in explanation.methods:
            if (explanation.experiment, method) in pairs:
                yield from explanation.entries(method)


def unexplained(cells: Sequence[Cell]) -> list[Cell]:
    """The cells that are out, and that no explanation covers."""
    return [cell for cell in cells if cell.is_out and not any(e.covers(cell) for e in EXPLANATIONS)]


def markdown(cells: Sequence[Cell], scores: Scores) -> str:
    """Each explanation that covers a cell that is out, and then the cells that have none."""
    sections = [
        explanation.markdown(out, scores)
        for explanation in EXPLANATIONS
        if (out := [cell for cell in cells if cell.is_out and explanation.covers(cell)])
    ]
    if left := unexplained(cells):
        sections.append("**Not explained:**\n\n" + "\n".join(f"- {cell.place}" for cell in left))
    return "\n\n".join(sections) or "None."
