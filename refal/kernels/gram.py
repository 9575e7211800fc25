"""One interface to a Gram matrix, in two forms: held whole, or computed on demand into a bounded cache."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Mask, Matrix, product, stored_width, symmetric_product, tiles
from .._numerics.rows import row_keys
from ..certificates import GramMatrix
from ..hintsvm import Submatrix
from .functions import Kernel, Linear, Precomputed

CACHE_BYTES = 200 * 2**20  # For the rows of one K, as in scikit-learn's SVC.
TRANSFORMED_ENTRIES = 2**25  # Up to here, which is 270 MB, the points are held whole.
DENSE_ROWS = 400  # Up to here the whole matrix is worth making, and solving at once.


class EqualRows(NamedTuple):
    """Groups of equal rows: the first row of each group, and each row's group."""

    firsts: Indices
    of_row: Indices

    def sums(self, values: Array) -> Array:
        """Return the sum of `values` over each group."""
        return np.asarray(np.bincount(self.of_row, values), np.float64)


def equal_rows(X: Array, tags: Array) -> EqualRows:
    """Group the rows that are equal and have the same tag, by their 64-bit hashes."""
    keys = row_keys(X) ^ tags.astype(np.float64).view(np.uint64)
    return EqualRows(*np.unique(keys, return_index=True, return_inverse=True)[1:])


class TransformedOnDemand:
    """Stands for `kernel.transform(X)` without making it, so that X may be larger than memory."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.kernel, self.X = kernel, X
        self.shape = X.shape
        width = kernel.transform(X[:1]).size  # Centring can fill in sparse rows.
        self.size = max(X.size, X.shape[0] * width)

    def __getitem__(self, rows: Indices | slice) -> Matrix:
        return self.kernel.transform(self.X[rows])


def transformed(kernel: Kernel, X: Matrix) -> Matrix:
    """Return X's points: whole, unless they would take much memory or fill in a sparse table."""
    lazy = TransformedOnDemand(kernel, X)
    whole = lazy.size <= min(TRANSFORMED_ENTRIES, 8 * X.size + 64 * X.shape[0])
    return kernel.transform(X) if whole or isinstance(kernel, Precomputed) else lazy


class Gram(ABC):
    """K, as the papers' modules ask for it, with `@`, rows and a diagonal, and with blocks for the solver."""

    growth: float  # See `Kernel.growth`.
    low_rank_factor: Matrix | None = None  # Z, if K = ZZᵀ with far fewer columns than rows.

    @abstractmethod
    def __matmul__(self, coef: Array) -> Array: ...

    @abstractmethod
    def __getitem__(self, row: int) -> Array: ...

    @abstractmethod
    def diagonal(self) -> Array: ...

    @abstractmethod
    def block(self, rows: Indices, columns: Indices) -> Array:
        """Return K[rows, columns] as a new array."""

    @abstractmethod
    def combine(self, rows: Indices, coef: Array) -> Array:
        """Return Σ_j coef[j]·K[rows[j]] for distinct rows."""

    @abstractmethod
    def whole(self) -> "DenseGram":
        """Return K in the dense form."""

    def __len__(self) -> int:
        return len(self.diagonal())

    def on(self, rows: Indices) -> "Gram":
        """Return the Gram matrix of these rows, which may repeat."""
        return DenseGram(self.block(rows, rows), self.growth)

    def dense_if_small(self, at_most: int = DENSE_ROWS) -> "Gram":
        """Return the dense form if that is quicker to work with, or else self."""
        return self if len(self) > at_most or self.low_rank_factor is not None else self.whole()


class DenseGram(Gram):
    """K as an array, which is not to be changed."""

    def __init__(self, array: Array, growth: float = 1.0) -> None:
        self.array, self.growth = array, growth

    def __matmul__(self, coef: Array) -> Array:
        return symmetric_product(self.array, coef)

    def __getitem__(self, row: int) -> Array:
        return np.asarray(self.array[row])

    def diagonal(self) -> Array:
        return self.array.diagonal()

    def block(self, rows: Indices, columns: Indices) -> Array:
        return self.array.take(rows, 0).take(columns, 1)

    def combine(self, rows: Indices, coef: Array) -> Array:
        return product(self.array[rows].T, coef)

    def whole(self) -> "DenseGram":
        return self


class CachedGram(Gram):
    """K between all pairs of `points`. Its `growth` is theirs, unless it is given.

    The first rows that are used stay in the cache. Only `whole` replaces them: the solver and the learner
    sweep over their rows again and again, and such a sweep defeats eviction by age.
    """

    def __init__(
        self, kernel: Kernel, points: Matrix, cache_bytes: int = CACHE_BYTES, growth: float | None = None
    ) -> None:
        self.kernel, self.points = kernel, points
        n = len(self)
        cheap = isinstance(kernel, Linear | Precomputed)
        self.capacity = 0 if cheap else min(n, cache_bytes // (8 * n))
        self._slot = np.full(n, -1)
        self._used = 0
        self._merged: tuple[Gram, EqualRows] | None = None
        if growth is not None:
            self.growth = growth
        if isinstance(kernel, Linear) and points.shape[1] < min(n / 2, 1000):
            self.low_rank_factor = points

    def __len__(self) -> int:
        return int(self.points.shape[0])

    def __getitem__(self, row: int) -> Array:
        slot = self._slot[row]
        return np.asarray(self._cache[slot]) if slot >= 0 else self.combine(np.array([row]), np.ones(1))

    def __matmul__(self, coef: Array) -> Array:
        if self._merged:
            K, groups = self._merged
            return (K @ groups.sums(coef))[groups.of_row]
        rows = np.flatnonzero(coef)
        return self.combine(rows, coef[rows])

    def diagonal(self) -> Array:
        return self._diagonal

    @cached_property
    def growth(self) -> float:  # type: ignore[override]
        return max(self.kernel.growth(self.points[part]) for part in self._parts)

    def block(self, rows: Indices, columns: Indices, keep: bool = False) -> Array:
        """Return K[rows, columns]. With `keep`, the rows are new and enter the cache if they all fit."""
        first, last = self._used, self._used + len(rows)
        if keep and last <= self.capacity and not isinstance(self.points, TransformedOnDemand):
            self._store(rows)
            return self._cache[first:last].take(columns, axis=1)
        return self.kernel.between(self.points[rows], self.points[columns])

    def holds(self, rows: Indices) -> Mask:
        """Return which of these rows are in the cache."""
        return self._slot[rows] >= 0

    def on(self, rows: Indices) -> "CachedGram":
        return CachedGram(self.kernel, self.points[rows], growth=self.growth)

    def merge(self, groups: EqualRows) -> Gram:
        """Return K on one row of each group. From now on `@` goes through it, and so shares its cache."""
        self._merged = self.on(groups.firsts).dense_if_small(), groups
        return self._merged[0]

    def whole(self) -> DenseGram:
        """If K fits, it is also the cache from now on."""
        points = self.points[:]
        K = self.kernel.between(points, points)
        if self.capacity == len(self):
            self._cache = K
            self._slot = np.arange(len(self))
            self._used = len(self)
        return DenseGram(K, self.growth)

    def combine(self, rows: Indices, coef: Array, keep: bool = True) -> Array:
        """Return Σ_j coef[j]·K[rows[j]] for distinct rows. With `keep`, the rows enter the cache."""
        slots = self._slot[rows]
        if keep and self._used < self.capacity and np.count_nonzero(slots < 0):
            self._store(rows[slots < 0][: self.capacity - self._used])
            slots = self._slot[rows]
        if coef.ndim > 1 or 2 * len(rows) > self._used:
            by_slot = np.zeros((self._used + 1, *coef.shape[1:]))
            by_slot[slots] = coef  # Rows that are not cached land in the spare last place.
            values = product(self._cache[: self._used].T, by_slot[:-1])
        else:  # Adding a few rows one by one is quicker than a pass over them all.
            values = np.zeros(len(self))
            cached = slots >= 0
            for slot, factor in zip(slots[cached].tolist(), coef[cached].tolist(), strict=True):
                values = scipy.linalg.blas.daxpy(self._cache[slot], values, len(values), factor)
        if np.count_nonzero(missing := slots < 0):
            missing &= coef.reshape(len(rows), -1).any(axis=1)
        if np.count_nonzero(missing):
            terms, weights = self.points[rows[missing]], coef[missing]
            for part in self._parts:
                values[part] += self.kernel.expand(self.points[part], terms, weights)
        return values

    def _store(self, rows: Indices) -> None:
        first = self._used
        new = self._cache[first : first + len(rows)]
        for part in self._parts:
            points = self.points[part]
            least = 64 if isinstance(points, np.ndarray) else 16  # A sparse product gains little from more.
            for tile in tiles(len(rows), points.shape[0], least):
                self.kernel.fill(new[tile, part], self.points[rows[tile]], points)
        self._used += len(rows)
        self._slot[rows] = np.arange(first, self._used)

    @cached_property
    def _cache(self) -> Array:
        return np.empty((self.capacity, len(self)))  # Memory is taken only as rows are written.

    @cached_property
    def _parts(self) -> list[slice]:
        lazy = isinstance(self.points, TransformedOnDemand)
        return list(tiles(len(self), stored_width(self.points) // 4)) if lazy else [slice(None)]

    @cached_property
    def _diagonal(self) -> Array:
        return np.concatenate([self.kernel.diagonal(self.points[part]) for part in self._parts])


def as_gram(K: GramMatrix) -> Gram:
    """Return whatever a paper's module takes as K in one of the two forms."""
    if isinstance(K, Gram):
        return K
    if isinstance(K, Submatrix):
        return as_gram(K.K).on(K.rows).dense_if_small()
    rows = K if isinstance(K, np.ndarray) else [K[row] for row in range(len(K.diagonal()))]
    return DenseGram(np.ascontiguousarray(rows, np.float64), getattr(K, "growth", 1.0))
