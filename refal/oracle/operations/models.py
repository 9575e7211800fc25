"""What the operations that fit a model share, and their variants that take a table in place of K."""

import itertools
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._numerics.arrays import Array, Matrix, squared_norms
from ...kernels.gram import CachedGram, Gram
from ..base import Case, Operation, Profile, Verdict, on_rows, row_count, subsets
from ..problems import gram, noisy_table, short_gram, sparse_table, table_field, usual_gamma
from ..protocol import Fields, Message, message
from .kernel import make_kernel, read_kernel

MAX_ROWS = 5000  # Of the table in a request.

KernelFields = Callable[[Array, float | None], Message]  # From a table and γ; None means linear.


def as_gram(X: Array, gamma: float | None) -> Message:
    """Return "K" for rows of two decimals."""
    return message(K=np.round(gram(X), 4) if gamma is None else short_gram(X, gamma))


def as_table(X: Array, gamma: float | None) -> Message:
    """Return "X" and the fields of its kernel."""
    return message(X=X, kernel="linear") if gamma is None else message(X=X, kernel="rbf", gamma=gamma)


def two_classes(fields: Fields, length: int | None = None) -> Array:
    """Return the labels "y". Without both classes the bias would have no bound."""
    y = fields.signs("y", length)
    fields.require(len(set(y)) == 2, "y", "labels of both classes")
    return y


def labels_and_costs(fields: Fields, rows: int, weights: Array | float) -> tuple[Array, Array]:
    """Return the labels of the first of `rows` rows, and the cost of each: "C" times its weight."""
    y = two_classes(fields)
    fields.require(len(y) <= rows, "y", f"no longer than the {rows} rows that can have a label")
    return y, np.full(len(y), fields.positive("C")) * weights


class ModelOperation(Operation):
    """A model on a given K, whose first rows have the labels "y"."""

    shapes: tuple[tuple[int, int], ...] = ((9, 3), (17, 3), (33, 5), (67, 5), (131, 5), (263, 9))
    cost = "C"  # The field that a path of related fits would vary.

    @abstractmethod
    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Any:
        """Return the problem of a request, given K and the labelled rows' weights."""

    @abstractmethod
    def settings(self, random: np.random.Generator, y: Array) -> Message:
        """Return the fields of a request other than K, for rows with these labels."""

    def read(self, fields: Fields) -> Any:
        return self.problem(fields, fields.gram(), 1.0)

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        return message(K=short_gram(X, usual_gamma(random, X))) | self.settings(random, y)

    def smaller(self, request: Message) -> Iterator[Message]:
        return (self.cut(request, rows) for rows in subsets(row_count(request)))

    def cut(self, request: Message, rows: list[int]) -> Message:
        """Return the request on some of its rows."""
        return on_rows(request, rows)

    def designed_cases(self, kernel_fields: KernelFields = as_gram) -> list[Case]:
        """Return a run in which each request differs from the last in one way, as warm starts expect."""
        random = np.random.default_rng(20)
        X, y = noisy_table(random, 73, 3)
        whole = kernel_fields(X, 0.3) | self.settings(random, y)
        rows, labelled = list(range(len(y))), len(whole["y"])
        # Several labels join in turn, since a stale gradient is harmless on one that ends at its cost anyway.
        counts = range(labelled - 5, labelled + 1)
        growing = [self.cut(whole, rows[:count] + rows[labelled:]) for count in counts]
        dearer, cheaper = (whole | {self.cost: factor * whole[self.cost]} for factor in (4, 0.25))
        changed = cheaper | {"y": [*whole["y"][:2], -whole["y"][2], *whole["y"][3:]]}
        steps = [
            ("start", self.cut(growing[0], rows[: row_count(growing[0]) - 1])),
            *((f"one-more-row-{number}", request) for number, request in enumerate(growing, 1)),
            ("larger-cost", dearer),
            ("the-same-again", dearer),
            ("smaller-cost", cheaper),
            ("changed-label", changed),
            ("another-kernel", changed | kernel_fields(X, 1.0)),
            ("one-row-fewer", self.cut(changed | kernel_fields(X, 1.0), rows[:-1])),
        ]
        return [Case(f"run-{name}", "a stale warm start or cache", request) for name, request in steps]


class FitOperation(Operation):
    """Another operation, with "X", the kernel and "weights" in place of "K"."""

    def __init__(self, model: ModelOperation, most_rows: int) -> None:
        self.model = model
        self.name = f"fit_{model.name}"
        self.shapes = ((263, 17), (1031, 9), (most_rows, 5))
        self.fields = model.fields.replace("K", "X kernel gamma degree coef0 weights")

    def read(self, fields: Fields) -> Any:
        X, y = fields.table("X", MAX_ROWS), fields.signs("y")
        weights = fields.array("weights", len(y))
        is_valid = (weights >= 0).all() and all(weights[y == label].any() for label in set(y))
        fields.require(is_valid, "weights", "numbers of 0 or more, with one above 0 in each class")
        kernel = make_kernel(X, *read_kernel(fields))
        return self.model.problem(fields, CachedGram(kernel, kernel.transform(X)), weights)

    def solve(self, problem: Any) -> Message:
        return self.model.solve(problem)

    def verify(self, problem: Any, reply: Fields, profile: Profile) -> Verdict:
        return self.model.verify(problem, reply, profile)

    def local_objective(self, problem: Any, reply: Fields) -> float | None:
        return self.model.local_objective(problem, reply)

    def smaller(self, request: Message) -> Iterator[Message]:
        return self.model.smaller(request)

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array, kernel: str = "rbf") -> Message:
        settings = self.model.settings(random, y)
        weights = random.choice([0.25, 0.5, 1, 1, 2, 4], len(settings["y"]))
        parameters: dict[str, Message] = {
            "rbf": {"gamma": usual_gamma(random, X)},
            "linear": {},
            "poly": {"gamma": float(f"{1 / (squared_norms(X).mean() or 1):.3g}"), "degree": 2, "coef0": 0.5},
        }
        return message(X=table_field(X), kernel=kernel, **parameters[kernel], weights=weights) | settings

    def named_cases(self) -> list[Case]:
        random = np.random.default_rng(12)
        full, sparse = noisy_table(random, 21, 3), sparse_table(random, 21, 40)
        unweighted = self.on_table(random, *full)
        unweighted["weights"][2::2] = [0.0] * len(unweighted["weights"][2::2])
        return [
            Case("weights", "weights ignored, or scaled to sum to 1", self.on_table(random, *full)),
            Case("zero-weights", "a row of no weight that counts, or bounds the bias", unweighted),
            Case("linear", "columns centred or scaled", self.on_table(random, *full, "linear")),
            Case("poly", "γ or coef0 left out", self.on_table(random, *full, "poly")),
            Case("sparse", "indices ignored, or an empty row", self.on_table(random, *sparse, "linear")),
            Case("sparse-rbf", "entries that only one row has", self.on_table(random, *sparse)),
        ]

    def fresh(self, random: np.random.Generator) -> Message:
        rows = int(random.integers(12, 31))
        X, y = sparse_table(random, rows, 40) if random.random() < 0.3 else noisy_table(random, rows, 3)
        return self.on_table(random, X, y, str(random.choice(["rbf", "rbf", "linear", "poly"])))

    def designed_cases(self) -> list[Case]:
        cases = self.model.designed_cases(as_table)
        for case in cases:
            case.request["weights"] = [1] * len(case.request["y"])
        random = np.random.default_rng(13)
        wide, sparse = noisy_table(random, 67, 263), sparse_table(random, 523, 70_001)
        tables = [
            ("wide", "a dropped tail in a dot product", wide),
            ("sparse", "a sparse tail skipped, or a column's index in 16 bits", sparse),
        ]
        for (name, seeks, (X, y)), kind in itertools.product(tables, ("linear", "rbf")):
            cases.append(Case(f"{name}-{kind}-large", seeks, self.on_table(random, X, y, kind)))
        return cases
