"""What the operations that fit a model share: K, large tables, and runs of related requests."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._numerics.arrays import Array, Matrix
from ...kernels.gram import Gram
from ..base import Case, Operation, subsets
from ..messages import Fields, Message, message
from ..problems import gram, noisy_table, on_rows, row_count, short_gram, usual_gamma

Pose = Callable[[Array, float | None], Message]  # A request's fields for a table and γ. None is linear.


def as_gram(X: Array, gamma: float | None) -> Message:
    """Return "K" for rows of two decimals."""
    return message(K=np.round(gram(X), 4) if gamma is None else short_gram(X, gamma))


def two_classes(fields: Fields, length: int | None = None) -> Array:
    """Return the labels "y". Without both classes the bias would have no bound."""
    y = fields.signs("y", length)
    if len(set(y)) < 2:
        raise fields.refuse("y", "labels of both classes")
    return y


class ModelOperation(Operation):
    """A model on a given K, whose first rows have the labels "y"."""

    shapes: tuple[tuple[int, int], ...] = ((9, 3), (17, 3), (33, 5), (67, 5), (131, 5), (263, 9))
    cost = "C"  # The field that a path of related fits would vary.

    @abstractmethod
    def problem(self, fields: Fields, K: Gram, weights: Array | float) -> Any:
        """Return what `read` does, given K and the labelled rows' weights."""

    @abstractmethod
    def settings(self, random: np.random.Generator, y: Array) -> Message:
        """Return a request, but for its K, on rows with these labels."""

    def read(self, request: Message) -> Any:
        fields = Fields(request)
        return self.problem(fields, fields.gram(), 1.0)

    def on_table(self, random: np.random.Generator, X: Matrix, y: Array) -> Message:
        return message(K=short_gram(X, usual_gamma(random, X))) | self.settings(random, y)

    def smaller(self, request: Message) -> Iterator[Message]:
        return (self.cut(request, rows) for rows in subsets(row_count(request)))

    def cut(self, request: Message, rows: list[int]) -> Message:
        """Return the request on some of its rows."""
        return on_rows(request, rows)

    def designed_cases(self, pose: Pose = as_gram) -> list[Case]:
        """Return a run in which each request differs from the last in one way, as warm starts expect."""
        random = np.random.default_rng(20)
        X, y = noisy_table(random, 73, 3)
        whole = pose(X, 0.3) | self.settings(random, y)
        rows, labelled = list(range(len(y))), len(whole["y"])
        # Several labels join in turn, since a stale gradient is harmless on one that ends at its cost anyway.
        growing = [
            self.cut(whole, rows[:count] + rows[labelled:]) for count in range(labelled - 5, labelled + 1)
        ]
        dearer, cheaper = (whole | {self.cost: factor * whole[self.cost]} for factor in (4, 0.25))
        changed = cheaper | {"y": [*whole["y"][:2], -whole["y"][2], *whole["y"][3:]]}
        steps = [
            ("start", self.cut(growing[0], rows[: row_count(growing[0]) - 1])),
            *((f"one-more-row-{number}", request) for number, request in enumerate(growing, 1)),
            ("larger-cost", dearer),
            ("the-same-again", dearer),
            ("smaller-cost", cheaper),
            ("changed-label", changed),
            ("another-kernel", changed | pose(X, 1.0)),
            ("one-row-fewer", self.cut(changed | pose(X, 1.0), rows[:-1])),
        ]
        return [Case(f"run-{name}", "a stale warm start or cache", request) for name, request in steps]
