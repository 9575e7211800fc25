"""The state of a run: the labelled rows Dl, the unlabelled rows Du, and the kernel between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .errors import InputError, NotFittedError
from .inputs import Array, Indices, check_choice, check_count, check_table, dense
from .labels import Label, as_labels, check_order, refuse_continuous, sorted_classes, winners
from .plain_kernels import PER_FEATURE, KernelChoice, scaling

Method = TypeVar("Method")


class LabelPool:
    """Which of `size` rows are labelled, in the order told. `codes` are their positions in `classes`."""

    def __init__(self, size: int, seed: int) -> None:
        self.size = size
        self.seed = check_count(seed, "seed", minimum=0)
        self.labels: dict[int, Label] = {}
        self.classes: list[Label] = []
        self.labelled: Indices = np.zeros(0, np.intp)
        self.codes: Indices = np.zeros(0, np.intp)
        self.is_unlabelled = np.ones(size, bool)
        self.starting_labels = 0  # How many there were when a second class appeared.
        self._code: dict[Label, int] = {}

    def add(self, labels: dict[int, Label]) -> None:
        """Move rows from Du to Dl."""
        if not self._code.keys() >= set(labels.values()):
            classes = sorted_classes([*self.classes, *labels.values()], "labels")
            refuse_continuous(classes)
            if len(self.classes) < 2:
                self.starting_labels = len(self.labels) + len(labels)
            self.classes = classes
            self._code = {label: code for code, label in enumerate(classes)}
            self.codes = np.array([self._code[label] for label in self.labels.values()], np.intp)
        rows = np.array(list(labels), np.intp)
        codes = np.array([self._code[label] for label in labels.values()], np.intp)
        self.labels.update(labels)
        self.labelled = np.concatenate([self.labelled, rows])
        self.codes = np.concatenate([self.codes, codes])
        self.is_unlabelled[rows] = False

    @property
    def unlabelled(self) -> Indices:
        """The rows with no label, in rising order."""
        return self.is_unlabelled.nonzero()[0]

    @property
    def round(self) -> int:
        """The paper's r: 1 at the starting labels, and one more for each label since."""
        return 1 + len(self.labels) - self.starting_labels

    def random(self) -> np.random.Generator:
        """Return this round's generator. It depends on the seed and the number of labels alone."""
        return np.random.default_rng([self.seed, len(self.labels)])

    def sample(self, rows: Indices, size: int | None) -> Indices:
        """Return `size` of these rows at most, in rising order, independently of the round's other draws."""
        if size is None or len(rows) <= size:
            return rows
        random = np.random.default_rng(self.random().integers(2**63))
        return np.sort(random.choice(rows, size, replace=False))


class PlainPool(LabelPool):
    """A pool with its scaled table X and its kernel K(A, B), made from the caller's X and y."""

    def __init__(self, X: Any, y: Any, seed: int, scale: str | None, kernel: KernelChoice) -> None:
        check_order(X, y=y)
        self._names = list(getattr(X, "columns", ()))
        X = dense(check_table(X, "X")).astype(np.float64)
        super().__init__(len(X), seed)
        self._shift, self._factor = scaling(X, scale)
        self.X = self.scaled(X)
        self.K = kernel.function(self.X)
        labels = [] if y is None else as_labels(y, len(X))
        self.add({row: label for row, label in enumerate(labels) if label is not None})

    def scaled(self, Z: Any) -> Array:
        """Return the caller's rows, checked and scaled as X was."""
        if self._names and list(getattr(Z, "columns", self._names)) != self._names:
            raise InputError(f"Z has other columns than X. Give {self._names}, in that order.")
        Z = dense(check_table(Z, "Z", len(self._shift), empty=True))
        return np.asarray((Z - self._shift) * self._factor)

    def gram(self, rows: Indices) -> Array:
        """Return K between these rows."""
        return self.K(self.X[rows], self.X[rows])

    def random_rows(self, k: int) -> Indices:
        """Return k rows of Du at random. They are asked until two classes have been seen."""
        draws = self.random().random(self.size)[self.unlabelled]
        return self.unlabelled[draws.argsort()[:k]]

    def ask(self, oracle: Callable[[int], Any], rows: list[int]) -> None:
        """Get the labels of these rows, and move them from Du to Dl."""
        labels = {}
        for row in rows:
            (label,) = as_labels([oracle(row)], 1, f"oracle({row})")
            if label is None:
                raise InputError(f"oracle({row}) gave no label. Make it return a class for every row.")
            labels[row] = label
        self.add(labels)


@dataclass(frozen=True)
class Run:
    """The `rows` in the order asked, their `labels`, and the model that was learnt last."""

    rows: Indices
    pool: PlainPool
    f: Callable[[Array], Array] | None  # On scaled rows. None if the labels have one class.

    @property
    def labels(self) -> list[Label]:
        return [self.pool.labels[row] for row in self.rows.tolist()]

    def decision_function(self, Z: Any) -> Array:
        """Return f on rows that are given as X was. With two classes, f ≥ 0 stands for the later one."""
        if self.f is None:
            raise NotFittedError(f"There is no model, as the labels are only {self.pool.classes}. Ask more.")
        return self.f(self.pool.scaled(Z))

    def predict(self, Z: Any) -> NDArray[Any]:
        """Return the label of each row of Z."""
        return np.asarray(np.array(self.pool.classes)[winners(self.decision_function(Z))])


def start(
    X: Any, y: Any, seed: int, method: type[Method], settings: dict[str, Any]
) -> tuple[PlainPool, Method]:
    """Return the pool and the dataclass `method`, each made with its share of the caller's settings."""
    of_pool = {"scale": "standard", **vars(KernelChoice(gamma=PER_FEATURE))}
    of_method = list(vars(method()))
    for name in settings:
        check_choice(name, "A setting", [*of_method, *of_pool])
    of_pool |= {name: value for name, value in settings.items() if name in of_pool}
    pool = PlainPool(X, y, seed, of_pool.pop("scale"), KernelChoice(**of_pool))
    return pool, method(**{name: value for name, value in settings.items() if name in of_method})
