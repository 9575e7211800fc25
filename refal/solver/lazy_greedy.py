"""Lazy evaluation of the greedy batch: `fisher.greedy(..., using=LAZY)`.

A gain is g(x,S) plus a sum over the other rows, and that sum never rises as S grows. So a sum from an
earlier step is an upper bound, and only the rows whose bounds reach the best gain need theirs again
(Minoux 1978). The sums themselves are `fisher`'s own, with the products on scipy's BLAS.
"""

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Matrix, product, tiles
from ..fisher import TIE, Printed, Surrogate, Trace

KEPT_OVERLAPS = 2**24  # Up to this many (xᵀx′)² are kept, in 134 MB. More are computed a tile at a time.


class Lazy(Surrogate):
    """Keeps each row's last sum as a bound, and the overlaps if they fit."""

    product = staticmethod(product)

    def __init__(self, Z: Matrix, w: Array, ridge: float, k: int = 0) -> None:
        super().__init__(Z, w, ridge, k)
        n = len(w)
        self.bounds = np.full(n, np.inf)  # On each row's sum over the others.
        self.kept = super().overlaps(np.arange(n)) if n * n <= KEPT_OVERLAPS else None

    def overlaps(self, rows: Indices) -> Array:
        return super().overlaps(rows) if self.kept is None else self.kept[rows]

    def gains(self, count: int = 1) -> Array:
        """Work out gains, highest bound first, until the `count` largest are exact. The rest keep a bound."""
        g = self.w / self.d * self.is_open
        gains = np.where(self.is_open, g + self.bounds, -np.inf)
        order = np.flatnonzero(self.is_open)
        order = order[np.argsort(-gains[order])]
        leaders = np.full(count, -np.inf)  # The largest exact gains so far, rising.
        for tile in tiles(len(order), len(g)):
            rows = order[tile]
            rows = rows[gains[rows] >= leaders[0] * (1 - 2 * TIE)]  # One TIE is for rounding in the bounds.
            if not len(rows):
                break
            self.bounds[rows] = self.sum_over_others(rows, g)
            gains[rows] = g[rows] + self.bounds[rows]
            leaders = np.sort(np.concatenate([leaders, gains[rows]]))[-count:]
        return gains


class LazySurrogate(Lazy):
    """f, with bounds that shrink at each pick."""

    def add(self, row: int) -> None:
        before = self.d
        super().add(row)
        # In every sum, the term of x′ is w(x′)·a/(d·(d + a)), where a = w(x)(xᵀx′)². As d rises, it falls
        # least where a is largest.
        largest = (self.w * self.norms).max() * self.norms  # By Cauchy–Schwarz.
        shrinkage = before / self.d * ((before + largest) / (self.d + largest))
        self.bounds *= shrinkage[self.is_open].max(initial=TIE)


class LazyPrinted(Lazy, Printed):
    """The printed gain, whose sum never rises either."""


class ScipyTrace(Trace):
    """(12), on scipy's BLAS and LAPACK. Its gains can rise, so every one is worked out."""

    product = staticmethod(product)

    @staticmethod
    def triangle(A: Array) -> Array:
        return np.asarray(scipy.linalg.qr(A, mode="r")[0][: A.shape[1]])


LAZY = {"surrogate": LazySurrogate, "printed": LazyPrinted, "trace": ScipyTrace}
