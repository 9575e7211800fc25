"""What a strategy sees: the rows, their kernel, and the labels so far."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from .._numerics.arrays import Array, Matrix
from ..kernels import Kernel
from ..kernels.gram import TRANSFORMED_ENTRIES, CachedGram, DenseGram, Gram, transformed
from ..kernels.scaling import TextBlocks
from ..labels import Label
from ..pool import LabelPool

DENSE_LABELS = 2000  # Up to here K between the labelled rows is kept whole.

Result = TypeVar("Result")


class Event(NamedTuple):
    """One change to a learner: "tell", "correct", "skip" or "retract". The last two have no labels."""

    action: str
    rows: tuple[int, ...]
    labels: tuple[Label, ...] = ()


class Fittable(Protocol[Result]):
    """Hashable settings from which something is fitted to a pool."""

    def fit(self, pool: "Pool", previous: Result | None) -> Result:
        """Fit to the pool's labels. `previous`, from fewer labels, may speed that up but not change it."""


class Pool(LabelPool):
    """The state of one labelling run, as a rule or a model sees it. Each change makes a new one.

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (size, columns)
        The table, unscaled.
    kernel : refal.kernels.Kernel or None
        From `KernelSettings.build`. Without one there is no `gram`.
    seed : int
        With the number of labels, it fixes `random()`.
    scale : "standard", "unit" or None
        The learner's, for a model that scales the columns itself.
    text : TextBlocks, optional
        Which columns of X stand for text. They are never scaled.
    place : callable, optional
        `place(row, column)` names a cell of X as its user knows it, for a notice.
    given : data frame or list of strings, optional
        The table from which X was encoded.
    vectors : slice, optional
        Which columns of X hold vectors. They follow the numbers and categories, and precede the text.

    Attributes
    ----------
    size : int
        The number of rows.
    gram : Gram
        K on the pool. `gram.block(rows, columns)` is that part of it.
    labels : dict from row to label
        In the order told, as `labelled` and `codes` are.
    classes : list
        The labels seen, sorted.
    labelled, codes : ndarray of shape (labels,)
        The labelled rows, and each one's position in `classes`.
    is_unlabelled : ndarray of shape (size,)
        A mask.
    skipped : set of int
        The rows that are not to be asked.
    history : tuple of Event
        Every change so far.
    memory, pending : dict
        JSON values, for a rule that needs history: see `Rule.remember`.

    Examples
    --------
    >>> from refal.strategies import KernelSettings, SVMModel
    >>> X = np.array([[-1.0], [0.5], [1.0]])
    >>> pool = Pool(X, KernelSettings("linear").build(X), seed=0)
    >>> pool.add({2: "b", 0: "a"})
    >>> pool.labelled.tolist(), pool.codes.tolist(), pool.unlabelled.tolist()
    ([2, 0], [1, 0], [1])
    >>> pool.fitted(SVMModel()).on_pool(pool).round(6).tolist()
    [-1.0, 0.5, 1.0]
    """

    def __init__(
        self,
        X: Matrix,
        kernel: Kernel | None,
        seed: int,
        scale: str | None = "standard",
        text: TextBlocks | None = None,
        place: Callable[[int, int], str] = "Row {}, column {} (counted from 0)".format,
        given: Any = None,
        vectors: slice | None = None,
    ) -> None:
        # Later changes by the caller do not reach a copy.
        self.X = X.copy() if X.size <= TRANSFORMED_ENTRIES else X
        super().__init__(int(X.shape[0]), seed)
        self.scale = scale
        self.text = text
        self.vectors = vectors
        self.place = place
        self.given = given
        self.kernel = kernel
        if kernel is not None:
            self.gram = CachedGram(kernel, transformed(kernel, self.X))
        self.skipped: set[int] = set()
        self.history: tuple[Event, ...] = ()
        self._once: dict[object, Any] = {}
        self.fits = 0
        # For a rule that needs history. Both hold only what JSON can, so that a learner can be saved.
        self.memory: dict[str, Any] = {}  # Changed by `Rule.remember` alone.
        self.pending: dict[str, Any] = {}  # Left by `Rule.choose` for the next `Rule.remember`.
        self._K: Array = np.empty((0, 0))
        self._fitted: dict[object, tuple[int, Any]] = {}

    def copy(self) -> "Pool":
        """Return a pool to change while this one stays as it is. They share the table and its caches."""
        other = object.__new__(type(self))  # Each round makes one, and `copy.copy` is slow.
        vars(other).update(vars(self))
        other.labels = dict(self.labels)
        other.is_unlabelled = self.is_unlabelled.copy()
        other.skipped = set(self.skipped)
        other._fitted = dict(self._fitted)
        other.memory, other.pending = (copy.deepcopy(d) if d else {} for d in (self.memory, self.pending))
        return other

    def replace(self, labels: dict[int, Label], starting_labels: int) -> None:
        """Take other labels in place of all the present ones. This is for the learner, not for a rule.

        Parameters
        ----------
        labels : dict from row to label
            In the order told.
        starting_labels : int
            How many of them belong to round 1.
        """
        had_two_classes = len(self.classes) > 1
        super().__init__(self.size, self.seed)
        self._K = np.empty((0, 0))
        self._fitted = {}
        self.add(labels)
        if had_two_classes:
            self.starting_labels = min(starting_labels, len(labels))

    def add(self, labels: dict[int, Label]) -> None:
        """Take new labels. This is for the learner, not for a rule.

        Parameters
        ----------
        labels : dict from row to label
            Of rows that had none.
        """
        classes = len(self.classes)
        super().add(labels)
        if len(self.classes) > classes:
            self._fitted.clear()

    def labelled_gram(self) -> Gram:
        """Return K between the labelled rows, extending last round's."""
        known, m = len(self._K), len(self.labelled)
        if m > DENSE_LABELS:
            return self.gram.on(self.labelled)
        if m > known:
            K: Array = np.empty((m, m))
            K[known:] = new = self.gram.block(self.labelled[known:], self.labelled, keep=True)
            K[:known, :known], K[:known, known:] = self._K, new[:, :known].T
            self._K = K
        return DenseGram(self._K, self.gram.growth)

    def once(self, build: Callable[["Pool"], Result]) -> Result:
        """Return something that depends on the table and not on the labels. It is built when first needed.

        Parameters
        ----------
        build : function of the pool
        """
        if build not in self._once:
            self._once[build] = build(self)
        result: Result = self._once[build]
        return result

    def fitted(self, model: Fittable[Result]) -> Result:
        """Return a model fitted to the labels so far. Equal models share one fit.

        Parameters
        ----------
        model : Model
            Or any hashable object with its `fit`.

        Returns
        -------
        Expansion
            Or whatever else that `fit` returns.
        """
        result: Result | None
        labels, result = self._fitted.get(model, (-1, None))
        if result is None or labels != len(self.labels):
            result = model.fit(self, result)
            self._fitted[model] = len(self.labels), result
        return result
