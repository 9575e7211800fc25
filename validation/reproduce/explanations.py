"""Why a cell lies beyond 4 standard errors, with the runs that are the evidence.

The variants were chosen after seeing the cells. They diagnose, and no table or verdict uses them.
"""

import inspect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from refal._numerics.arrays import Array

from . import hoi2006, li2015
from .findings import Cell, Estimate
from .parts import markdown_table
from .plan import Entry, Scores
from .runs import Method, Trial


class Variant(NamedTuple):
    """The same run with other settings, in batches, or with the other class as positive."""

    title: str
    settings: dict[str, Any]
    positive: int = 1
    batch: int = 1

    def trial(self, experiment: str, dataset: str, method: str) -> Trial:
        methods = [Method(method, li2015.method(method).strategy.configured(**self.settings))]
        if experiment == "batches":
            return replace(hoi2006.trial(hoi2006.DATASETS[dataset], methods), positive=self.positive)
        trial = li2015.trial(dataset, methods, tuned=experiment == "tuned")
        checkpoints = tuple(asked - asked % self.batch for asked in trial.checkpoints)
        protocol = replace(trial.protocol, budget=checkpoints[-1], batch=self.batch)
        return replace(trial, protocol=protocol, checkpoints=checkpoints)


@dataclass(frozen=True)
class RBFPlusOne:
    """A kernel whose constant term gives KLR an intercept."""

    gamma: float

    def __call__(self, A: Array, B: Array) -> Array:
        return np.asarray(1 + np.exp(-self.gamma * cdist(A, B, "sqeuclidean")))

    def __repr__(self) -> str:
        """The cache knows a setting by this, so it includes the formula."""
        return f"{inspect.getsource(RBFPlusOne.__call__)} {self.gamma}"


class Explanation(NamedTuple):
    """It covers these methods on these data sets, while refal's mean less the paper's is within `gap`."""

    title: str
    experiment: str
    methods: tuple[str, ...]
    datasets: tuple[str, ...]
    gap: tuple[float, float]  # In points, so that a new fault cannot hide behind an old explanation.
    text: str
    variants: tuple[Variant, ...] = ()
    repeats: int = 20  # Of each variant.

    def covers(self, cell: Cell) -> bool:
        is_named = cell.method in self.methods and cell.dataset in self.datasets
        is_as_known = self.gap[0] <= cell.ours.mean - cell.paper.mean <= self.gap[1]
        return cell.experiment == self.experiment and is_named and is_as_known

    def run_name(self, variant: Variant) -> str:
        return f"{self.experiment}: {variant.title}"

    def entries(self, method: str) -> Iterator[Entry]:
        for variant, name in product(self.variants, self.datasets):
            yield Entry(
                self.run_name(variant), name, variant.trial(self.experiment, name, method), self.repeats
            )

    def markdown(self, cells: Sequence[Cell], scores: Scores) -> str:
        rows = [["cell", "paper", "refal", *(variant.title for variant in self.variants)]]
        for cell in cells:
            runs = [scores.curves(self.run_name(v), cell.dataset, cell.method) for v in self.variants]
            tried = [cell, *(cell._replace(ours=Estimate.of(run[:, cell.column])) for run in runs)]
            rows.append([cell.place, str(cell.paper), *(f"{c.ours} ({c.distance:+.1f})" for c in tried)])
        text = f"**{self.title}.** {self.text}"
        if self.variants:
            text += f" The columns after refal's are {len(runs[0])} repeats of each variant."
        return f"{fill(text, 120, break_on_hyphens=False)}\n\n{markdown_table(rows)}"


EXPLANATIONS = (
    Explanation(
        "DUAL on splice is far better than printed",
        "fixed",
        ("DUAL",),
        ("splice",),
        (0, 20),
        "The paper gives no width for the Gaussians of DUAL's mixture. refal takes it from the clusters. "
        "Wider ones blur the clusters, and accuracy falls to the printed level. That the paper's was wider "
        "is a conjecture.",
        (Variant("σ² = 0.5", {"variance": 0.5}), Variant("σ² = 1", {"variance": 1.0})),
    ),
    Explanation(
        "QUIRE on segment is slightly worse than printed",
        "fixed",
        ("QUIRE",),
        ("segment",),
        (-2, 0),
        "The cause is not established. QUIRE's scores are tested against the literal min-max problem. "
        "The cell is sensitive to the kernel's width, and so to the scaling, which we inferred, as we did "
        "this table's two classes. That one of them differs from the paper's is a conjecture.",
        (Variant("γ doubled", {"gamma": 2 / 18}),),
    ),
    Explanation(
        "TSVM-SVM on splice is worse than printed",
        "fixed",
        ("TSVM-SVM",),
        ("splice",),
        (-4, 0),
        "The paper ran SVM-light, and gives no cost for a pseudo-label; ours is C. A TSVM is a local "
        "optimum, so two programs need not find the same one. A lower cost closes the gap. "
        "That either is the cause is a conjecture.",
        (Variant("unlabeled_cost 0.05", {"unlabeled_cost": 0.05}),),
        repeats=10,
    ),
    Explanation(
        "REPRESENT is worse than printed once C and γ are tuned",
        "tuned",
        ("REPRESENT",),
        ("letter_VvY", "segment", "splice"),
        (-16, 0),
        "The paper does not say which rows count as near the boundary, or which centre is asked for. refal "
        "clusters all rows with |f| < 1 and asks for the centre of the largest cluster. On letter and "
        "segment a narrower band more than closes the gap, and asking for all five centres before clustering "
        "again closes part of it. That the paper chose otherwise there is a conjecture. On splice neither "
        "variant closes the gap, and its cause is not established.",
        (Variant("margin 0.5", {"margin": 0.5}), Variant("all five centres", {}, batch=5)),
        repeats=10,
    ),
    Explanation(
        "Breast: the slides seem to take the other class as positive",
        "batches",
        hoi2006.METHODS,
        ("breast",),
        (-4, 0),
        "They do not say of which class F1 is taken. Ours is the malignant one, of 239 rows. The same "
        "predictions, scored for the 444 benign rows, come close to the printed figures.",
        (Variant("F1 of benign", {}, positive=0),),
    ),
    Explanation(
        "Ionosphere: KLR needs an intercept and a narrower kernel",
        "batches",
        ("KLR-AL", "KLR-BMAL"),
        ("ionosphere",),
        (-10, 0),
        "refal's KLR has no intercept, as in the slides' formula, and the slides give no kernel. Adding 1 to "
        "the kernel supplies an intercept; with a narrower kernel too, most of the gap closes. That the "
        "authors' model had either is a conjecture.",
        (
            Variant("kernel + 1", {"kernel": RBFPlusOne(1 / 33)}),
            Variant("kernel + 1, γ × 4", {"kernel": RBFPlusOne(4 / 33)}),
        ),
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
