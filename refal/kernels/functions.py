"""Kernels. Each transforms rows to *points* once, then computes blocks of K between points."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from .._numerics.arrays import (
    Array,
    Matrix,
    append_columns,
    dense,
    product,
    squared_norms,
    stored_width,
    tiles,
)
from ..errors import InputError
from .scaling import Scaling


class Kernel(ABC):
    """K(x, z) on rows that `transform` has prepared."""

    @abstractmethod
    def transform(self, X: Matrix) -> Matrix:
        """Return the points for the rows of X."""

    @abstractmethod
    def between(self, A: Matrix, B: Matrix) -> Array:
        """Return the matrix of K(a, b) over the points of A and B."""

    def fill(self, out: Array, A: Matrix, B: Matrix) -> None:
        """Write `between(A, B)` into `out`."""
        out[:] = self.between(A, B)

    def diagonal(self, A: Matrix) -> Array:
        """Return K(a, a) for each point."""
        blocks = (A[first : first + 64] for first in range(0, A.shape[0], 64))
        return np.concatenate([self.between(block, block).diagonal() for block in blocks])

    def growth(self, A: Matrix) -> float:
        """Return how many times the rounding in an entry may exceed u·√(K(a, a)·K(b, b))."""
        return 1.0

    def expand(self, A: Matrix, B: Matrix, coef: Array) -> Array:
        """Return Σ_j coef[j]·K(a, B[j]) for each point a, a tile at a time. `coef` may have columns."""
        values = np.zeros((A.shape[0], *coef.shape[1:]))
        for part in tiles(B.shape[0], 128):
            terms = B[part]
            for tile in tiles(A.shape[0], terms.shape[0]):
                values[tile] += product(self.between(A[tile], terms), coef[part])
        return values

    def evaluate(self, Z: Matrix, B: Matrix, coef: Array) -> Array:
        """As `expand`, on new rows that are not yet transformed."""
        parts = tiles(Z.shape[0], max(stored_width(Z), stored_width(B)) // 4)
        return np.concatenate([self.expand(self.transform(Z[part]), B, coef) for part in parts])


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(−γ‖x − z‖²). A point is (a, −‖a‖²/2, 1) with a = √(2γ)·x, so the exponent is one product."""

    scaling: Scaling
    gamma: float

    FAR = 1024.0  # Between two points with ‖a‖²/2 above this, the product would cancel too many digits.

    def transform(self, X: Matrix) -> Matrix:
        a = Scaling(self.scaling.shift, self.scaling.factor * np.sqrt(2 * self.gamma))(X)
        extra = np.ones((a.shape[0], 2))
        extra[:, 0] = -0.5 * squared_norms(a)
        return append_columns(a, extra)

    def between(self, A: Matrix, B: Matrix) -> Array:
        exponent = self._exponent(A, B)
        return np.exp(exponent, out=exponent)

    def fill(self, out: Array, A: Matrix, B: Matrix) -> None:
        np.exp(self._exponent(A, B), out=out)

    def _exponent(self, A: Matrix, B: Matrix) -> Array:
        swapped = np.arange(A.shape[1])
        swapped[-2:] = swapped[-1], swapped[-2]
        if A.shape[0] < B.shape[0]:
            exponent = product(_filled(A, B)[:, swapped], B.T)
        else:
            exponent = product(A, _filled(B, A)[:, swapped].T)
        far_a = self._half_norms(A) > self.FAR
        if np.count_nonzero(far_a):
            rows, columns = np.flatnonzero(far_a), np.flatnonzero(self._half_norms(B) > self.FAR)
            for part in tiles(len(columns), A.shape[1] // 64):
                b = dense(B[columns[part]])[:, :-2]
                for tile in tiles(len(rows), A.shape[1]):
                    distance = scipy.spatial.distance.cdist(dense(A[rows[tile]])[:, :-2], b, "sqeuclidean")
                    exponent[np.ix_(rows[tile], columns[part])] = -0.5 * distance
        return exponent

    def diagonal(self, A: Matrix) -> Array:
        return np.ones(A.shape[0])

    def growth(self, A: Matrix) -> float:
        # 1 + γ·max‖x‖². Past 2·FAR a point is either handled by differences or has K below rounding.
        return 1.0 + min(float(self._half_norms(A).max()), 2 * self.FAR)

    @staticmethod
    def _half_norms(A: Matrix) -> Array:
        return -dense(A[:, -2:-1])[:, 0]


def _filled(few: Matrix, many: Matrix) -> Matrix:
    """Return `few` dense if that is no larger than K. A sparse product would store every entry of K twice."""
    return dense(few) if few.shape[1] <= many.shape[0] else few


@dataclass(frozen=True)
class Linear(Kernel):
    """xᵀz."""

    scaling: Scaling

    def transform(self, X: Matrix) -> Matrix:
        return self.scaling(X)

    def between(self, A: Matrix, B: Matrix) -> Array:
        return product(A, B.T)

    def diagonal(self, A: Matrix) -> Array:
        return squared_norms(A)

    def expand(self, A: Matrix, B: Matrix, coef: Array) -> Array:
        return product(A, product(B.T, coef))


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(γ·xᵀz + coef0)^degree."""

    scaling: Scaling
    gamma: float
    degree: int
    coef0: float

    def transform(self, X: Matrix) -> Matrix:
        points = self.scaling(X)
        if self.degree * np.log10(1 + self.gamma * squared_norms(points).max() + self.coef0) > 250:
            raise InputError("The polynomial kernel overflows. Scale the columns, or lower gamma or degree.")
        return points

    def between(self, A: Matrix, B: Matrix) -> Array:
        return self._power(product(A, B.T))

    def diagonal(self, A: Matrix) -> Array:
        return self._power(squared_norms(A))

    def growth(self, A: Matrix) -> float:
        return float(self.degree)

    def _power(self, products: Array) -> Array:
        base = self.gamma * products + self.coef0
        power = base.copy()
        for _ in range(self.degree - 1):  # `**` calls pow for each entry, which is far slower.
            power *= base
        return power


@dataclass(frozen=True)
class Custom(Kernel):
    """The caller's function from two dense tables to the matrix of K between their rows."""

    scaling: Scaling
    function: Callable[[Array, Array], Any]

    def transform(self, X: Matrix) -> Matrix:
        return self.scaling(X)

    def between(self, A: Matrix, B: Matrix) -> Array:
        if isinstance(A, np.ndarray) and isinstance(B, np.ndarray):
            return self._checked(A, B)
        across, down = (list(tiles(side.shape[0], side.shape[1] // 16)) for side in (B, A))
        return np.block([[self._checked(A[rows], B[columns]) for columns in across] for rows in down])

    def _checked(self, A: Matrix, B: Matrix) -> Array:
        K = np.array(self.function(dense(A), dense(B)), dtype=np.float64, order="C")
        if K.shape != (A.shape[0], B.shape[0]) or not np.isfinite(K).all():
            raise InputError(
                f"kernel(A, B) must return finite numbers, one per pair of rows: shape "
                f"{(A.shape[0], B.shape[0])} here. It returned shape {K.shape}, "
                f"with {np.count_nonzero(~np.isfinite(K))} entries not finite."
            )
        return K

    def growth(self, A: Matrix) -> float:
        return 64.0  # Its rounding is unknown, and may differ from one call to the next.


@dataclass(frozen=True)
class Precomputed(Kernel):
    """A Gram matrix that the caller gives. A point is a row number; a new row lists K against them all."""

    K: Array

    def transform(self, X: Matrix) -> Matrix:
        return np.arange(X.shape[0])

    def between(self, A: Matrix, B: Matrix) -> Array:
        return np.asarray(self.K[np.ix_(A, B)])

    def diagonal(self, A: Matrix) -> Array:
        return np.asarray(self.K[A, A])

    def evaluate(self, Z: Matrix, B: Matrix, coef: Array) -> Array:
        return product(Z[:, B], coef)
