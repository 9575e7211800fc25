"""The models as ports really fit them: from a table, dense or sparse, a kernel and a weight per row."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._numerics.arrays import Array, Matrix, squared_norms
from ...kernels.gram import CachedGram
from ..base import Case, Operation, Profile, Verdict
from ..messages import Fields, Message, message
from ..problems import noisy_table, sparse_table, table_field, usual_gamma
from .kernel import read_kernel
from .models import ModelOperation

MAX_ROWS = 5000


class FitOperation(Operation):
    """Another operation, with "X", the kernel and "weights" in place of "K"."""

    def __init__(self, model: ModelOperation, most_rows: int) -> None:
        self.model, self.name, self.shapes = (
            model,
            f"fit_{model.name}",
            ((263, 17), (1031, 9), (most_rows, 5)),
        )
        self.fields = model.fields.replace("K", "X kernel gamma degree coef0 weights")

    def read(self, request: Message) -> Any:
        fields = Fields(request)
        X, y = fields.table("X", MAX_ROWS), fields.signs("y")
        weights = fields.array("weights", len(y))
        if (weights < 0).any() or not all(weights[y == label].any() for label in set(y)):
            raise fields.refuse("weights", "numbers of 0 or more, with one above 0 in each class")
        kernel = read_kernel(fields, X)
        return self.model.problem(fields, CachedGram(kernel, kernel.transform(X)), weights)

    def solve(self, problem: Any) -> Message:
        return self.model.solve(problem)

    def verify(self, problem: Any, reply: Message, profile: Profile) -> Verdict:
        return self.model.verify(problem, reply, profile)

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
        idle = self.on_table(random, *full)
        idle["weights"][2::2] = [0.0] * len(idle["weights"][2::2])
        return [
            Case("weights", "weights ignored, or scaled to sum to 1", self.on_table(random, *full)),
            Case("zero-weights", "a row of no weight that counts, or bounds the bias", idle),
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
        def as_table(X: Array, gamma: float | None) -> Message:
            return message(X=X, kernel="linear") if gamma is None else message(X=X, kernel="rbf", gamma=gamma)

        cases = [
            case._replace(request=case.request | {"weights": [1] * len(case.request["y"])})
            for case in self.model.designed_cases(as_table)
        ]
        random = np.random.default_rng(13)
        for name, seeks, (X, y) in [
            ("wide", "a dropped tail in a dot product", noisy_table(random, 67, 263)),
            (
                "sparse",
                "a sparse tail skipped, or a column's index in 16 bits",
                sparse_table(random, 523, 70_001),
            ),
        ]:
            cases += [
                Case(f"{name}-{kind}-large", seeks, self.on_table(random, X, y, kind))
                for kind in ("linear", "rbf")
            ]
        return cases
