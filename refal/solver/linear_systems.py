"""The linear system of the free rows: K·d + c·1 = e, with Σd given.

`free_system` solves it in float64. `InexactSystem` adds a ridge to K and works in float32, for half the time.
It factorises a small system, and solves a large one by preconditioned conjugate gradients. They are not
scipy's, which can neither keep Σd nor return the residual without one more product.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices, spaced, tiles
from .._numerics.linear import cholesky, cholesky_solve
from ..certificates import UNIT_ROUNDOFF
from ..kernels.gram import DenseGram
from . import thresholds

Single: TypeAlias = NDArray[np.float32]
Divide: TypeAlias = Callable[[Single], Single]
Solve: TypeAlias = Callable[[Array, float], tuple[Array, float]]

LEAST_RIDGE = 1e-4  # Of K_ii. With less, rounding to float32 can make K indefinite.


class InexactSystem:
    """The system of K[rows, rows]/size, by default on all rows. `LinAlgError` means that it is indefinite."""

    def __init__(self, K: Array, rows: Indices | None, size: float, ridge: Single) -> None:
        n = len(ridge)
        if n > thresholds.FACTORED_ROWS:
            rows = np.arange(n) if rows is None else rows
            self._order, ends = _arrange(K, rows, size)
            self._A = _lower_triangle(K, rows[self._order], size, ridge[self._order])
            self._divide = _preconditioner(self._A, ends)
        else:
            least = LEAST_RIDGE / size * K.diagonal()[slice(None) if rows is None else rows]
            A = _lower_triangle(K, rows, size, np.maximum(ridge, least))
            self._divide = partial(cholesky_solve, _cholesky(A))
        self._ones = np.ones(n, np.float32)
        self._per_c = self._divide(self._ones)
        self._sum_per_c = scipy.linalg.blas.sdot(self._per_c, self._ones)

    def solve(self, e: Single, missing: float, shrink: float) -> tuple[Single, float, Single | float]:
        """Return d with Σd = `missing`, c, and the residual that they leave.

        A factorisation leaves 0. Conjugate gradients aim to leave `shrink` times less than was given.
        """
        blas, n = scipy.linalg.blas, len(e)
        if n <= thresholds.FACTORED_ROWS:
            c = (blas.sdot(self._per_c, e) - missing) / self._sum_per_c
            return blas.saxpy(self._per_c, self._divide(e), n, -c), c, 0.0
        e = e[self._order]
        d, c, direction, aim, last = missing / n * self._ones, 0.0, np.zeros_like(e), 0.0, np.inf
        left = e - blas.ssymv(1.0, self._A, d, lower=True) if missing else e
        best, least = (d, c, left), np.inf  # On a singular system the residual can rise again.
        for _ in range(n // 20):  # About as long as a factorisation would take
            shift = blas.sdot(self._per_c, left) / self._sum_per_c  # It keeps Σd as it is.
            left, c = left - shift, c + shift
            if (error := blas.snrm2(left)) < least:
                best, least = (d, c, left), error
            if not error > (aim := aim or error / shrink):
                break
            scaled = self._divide(left)
            scaled -= blas.sdot(scaled, self._ones) / n  # Rounding would let Σd drift.
            norm: Any = np.float32(blas.sdot(scaled, left))  # A Python float would raise on 0/0.
            direction, last = scaled + norm / last * direction, norm
            image = blas.ssymv(1.0, self._A, direction, lower=True)
            length = norm / np.float32(blas.sdot(direction, image))
            d, left = d + length * direction, left - length * image
        d, c, left = best
        places = np.argsort(self._order)
        return d[places], c, left[places]


def _lower_triangle(K: Array, rows: Indices | None, size: float, ridge: Single) -> Single:
    """Return the system's matrix, stored by columns. Most of the upper triangle is left unwritten."""
    n = len(ridge)
    A = np.empty((n, n), np.float32)
    for tile in tiles(n, len(K)):
        onward = slice(tile.start, None)
        part = K[tile, onward] if rows is None else K[rows[tile]].take(rows[onward], axis=1)
        A[tile, onward] = part if size == 1 else part / size
        A[tile, onward] += 1e-9  # Subnormal numbers are slow, and where Σd is held a constant changes only c.
    A.ravel()[:: n + 1] += ridge
    return A.T


def _cholesky(A: Single) -> Single:
    L, failed = scipy.linalg.lapack.spotrf(A, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(L)


def _arrange(K: Array, rows: Indices, size: float) -> tuple[Indices, list[int]]:
    """Return an order of the rows, and where in it each group ends: first the pivots, and then the cells.

    Pivots are evenly spaced. A cell has the other rows that are most like one centre.
    """
    n = len(rows)
    likeness = K[rows[spaced(n, n // thresholds.CELL_ROWS)]].take(rows, axis=1) / size
    neighbours = np.square(likeness).sum() / len(likeness)  # Of a typical row. The smoother K, the more.
    group = 1 + likeness.argmax(axis=0)
    group[spaced(n, min(50 + int(20 * neighbours), n // 8))] = 0
    ends = np.bincount(group).cumsum().tolist()
    cut = [first for cell in pairwise(ends) for first in range(*cell, 2 * thresholds.CELL_ROWS)]
    return np.argsort(group, kind="stable"), [*cut, n]


def _preconditioner(A: Single, ends: list[int]) -> Divide:
    """Return the division by a matrix like A (Snelson and Ghahramani 2007).

    The pivots are eliminated exactly, which accounts for what is smooth in K. What remains links chiefly
    rows that are alike, so it is kept only within cells.
    """
    blas, k, cells = scipy.linalg.blas, ends[0], []

    def raised(first: int, end: int) -> Single:
        block = A[first:end, first:end].copy("F")
        block.T.ravel()[:: len(block) + 1] *= 1 + LEAST_RIDGE
        return block

    L = _cholesky(raised(0, k))
    U = blas.strsm(1.0, L, A[k:, :k], side=True, lower=True, trans_a=True)
    for first, end in pairwise(ends):
        cell = slice(first - k, end - k)
        rest = blas.ssyrk(-1.0, U[cell], 1.0, raised(first, end), lower=True, overwrite_c=True)
        cells.append((cell, _cholesky(rest)))

    def divide(v: Single) -> Single:
        y = blas.strsv(L, v[:k], lower=True)
        x = blas.sgemv(-1.0, U, y, 1.0, v[k:])
        for cell, factor in cells:
            x[cell] = cholesky_solve(factor, x[cell])
        y = blas.strsv(L, blas.sgemv(-1.0, U, x, 1.0, y, trans=True), lower=True, trans=True)
        return np.concatenate([y, x])

    return divide


def factor(K: DenseGram, rows: Indices, size: float) -> Array:
    """Return the Cholesky factor of K + size·11ᵀ on `rows`."""

    def build() -> Array:
        block = K.block(rows, rows)
        block += size  # A multiple of 11ᵀ changes nothing where Σd is fixed, and removes a null direction.
        return block

    return cholesky(build, 4 * UNIT_ROUNDOFF * len(rows))


def free_system(K: DenseGram, rows: Indices, size: float, noise: float) -> Solve:
    """Return (e, Σd) ↦ (d, c). It may be inexact: solve again for the e that it leaves, down to `noise`."""
    if len(rows) > thresholds.REFINED_ROWS:
        with suppress(np.linalg.LinAlgError):
            return _refined(K, rows, size, noise)
    return _factored(K, rows, size)


def _factored(K: DenseGram, rows: Indices, size: float) -> Solve:
    L = factor(K, rows, size)
    ones = np.ones(len(rows))
    per_c = cholesky_solve(L, ones)

    def solve(e: Array, missing: float) -> tuple[Array, float]:
        c = (per_c.dot(e) - missing) / per_c.dot(ones)
        return cholesky_solve(L, e - c), c + size * missing  # The factor is of K + size·11ᵀ.

    return solve


def _refined(K: DenseGram, rows: Indices, size: float, noise: float) -> Solve:
    """Solve in float32, for as long as each solution leaves a tenth or less of what it was given."""
    system = InexactSystem(K.array, rows, size, np.full(len(rows), 1e-6, np.float32))
    factored, last = None, np.inf

    def solve(e: Array, missing: float) -> tuple[Array, float]:
        nonlocal factored, last
        norm = float(np.abs(e).max() + abs(missing) * size)
        if factored or not 0 < norm < last / 10:
            factored = factored or _factored(K, rows, size)
            return factored(e, missing)
        # The first solution has only to show whether the right rows are free.
        shrink, last = 100 if last == np.inf else np.clip(2 * norm / noise, 50, 1e4), norm
        d, c, _ = system.solve((e / norm).astype(np.float32), float(missing * size / norm), shrink)
        return d.astype(np.float64) * (norm / size), c * norm

    return solve
