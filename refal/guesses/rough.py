"""Rough solutions of (K + diag(ridge))·d + c·1 = pull with Σd given, in float32 for half the time.

A small system is factorised. A large one is solved by conjugate gradients, preconditioned by a
factorisation that leaves most of K out.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

from ..arrays import Array, Indices, cholesky_solve, spaced, tiles

Single: TypeAlias = NDArray[np.float32]
Divide: TypeAlias = Callable[[Single], Single]

FACTORED_ROWS = 1000
CELL_ROWS = 200
LEAST_RIDGE = 1e-4  # With less, rounding to float32 can make K indefinite.


class RoughSystem:
    """The system of K[rows, rows]/size, by default on all rows. `LinAlgError` means that it is indefinite."""

    def __init__(self, K: Array, rows: Indices | None, size: float, ridge: Single) -> None:
        self._A, n = _lower_triangle(K, rows, size), len(ridge)
        if n > FACTORED_ROWS:
            self._A.T.ravel()[:: n + 1] += ridge
            self._divide = _preconditioner(K, np.arange(n) if rows is None else rows, size, ridge)
        else:
            self._divide = partial(cholesky_solve, _cholesky(self._A, ridge))
        self._ones = np.ones(n, np.float32)
        self._per_c = self._divide(self._ones)
        self._give = scipy.linalg.blas.sdot(self._per_c, self._ones)

    def solve(self, pull: Single, missing: float, shrink: float) -> tuple[Single, float, Any]:
        """Return d with Σd = `missing`, c, and the pull that they leave. That aims at `shrink` times less."""
        blas, A, n = scipy.linalg.blas, self._A, len(pull)
        if n <= FACTORED_ROWS:
            c = (blas.sdot(self._per_c, pull) - missing) / self._give
            return blas.saxpy(self._per_c, self._divide(pull), n, -c), c, 0.0
        d, c, direction, aim, last = missing / n * self._ones, 0.0, np.zeros_like(pull), 0.0, np.inf
        left = pull - blas.ssymv(1.0, A, d, lower=True) if missing else pull
        for _ in range(n // 20):  # About as long as a factorisation would take
            shift = blas.sdot(self._per_c, left) / self._give  # It keeps Σd as it is.
            left, c = left - shift, c + shift
            aim = aim or blas.snrm2(left) / shrink
            if not blas.snrm2(left) > aim:
                break
            scaled = self._divide(left)
            scaled -= blas.sdot(scaled, self._ones) / n  # Rounding would let Σd drift.
            norm: Any = np.float32(blas.sdot(scaled, left))  # A Python float would raise on 0/0.
            direction, last = scaled + norm / last * direction, norm
            image = blas.ssymv(1.0, A, direction, lower=True)
            length = norm / np.float32(blas.sdot(direction, image))
            d, left = d + length * direction, left - length * image
        return d, c, left


def _lower_triangle(K: Array, rows: Indices | None, size: float) -> Single:
    """Return K[rows, rows]/size, stored by columns. Most of the upper triangle is left unwritten."""
    n = len(K if rows is None else rows)
    A = np.empty((n, n), np.float32)
    for tile in tiles(n, len(K)):
        onward = slice(tile.start, None)
        part = K[tile, onward] if rows is None else K[rows[tile]].take(rows[onward], axis=1)
        _single(part, size, A[tile, onward])
    return A.T


def _single(block: Array, size: float, out: Single | None = None) -> Single:
    out = np.empty(block.shape, np.float32) if out is None else out
    out[:] = block if size == 1 else block / size
    out += 1e-9  # Subnormal numbers are slow, and where Σd is held a constant changes only c.
    return out


def _cholesky(A: Single, ridge: Single) -> Single:
    A.T.ravel()[:: len(A) + 1] += np.maximum(ridge, LEAST_RIDGE)
    L, failed = scipy.linalg.lapack.spotrf(A, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(L)


def _preconditioner(K: Array, rows: Indices, size: float, ridge: Single) -> Divide:
    """Return the division by a matrix like the system's (Snelson and Ghahramani 2007).

    Evenly spaced pivot rows are eliminated exactly, which accounts for what is smooth in K. What remains
    links chiefly rows that are alike, so it is kept only within cells: the rows nearest to one centre.
    """
    blas, n = scipy.linalg.blas, len(rows)
    likeness = _single(K[rows[spaced(n, n // CELL_ROWS)]].take(rows, axis=1), size)
    neighbours = np.square(likeness).sum() / len(likeness)  # Of a typical row. The smoother K, the more.
    pivots = np.arange(n)[spaced(n, min(50 + int(10 * neighbours), n // 8))]
    across, centre = _single(K[rows[pivots]].take(rows, axis=1), size), likeness.argmax(axis=0)
    centre[pivots] = n
    others = np.argsort(centre, kind="stable")[: -len(pivots)]
    groups = pairwise([0, *np.bincount(centre[others]).cumsum()])
    firsts = [first for group in groups for first in range(*group, 2 * CELL_ROWS)]

    L = _cholesky(across.take(pivots, axis=1).T, ridge[pivots])
    U = blas.strsm(1.0, L, np.ascontiguousarray(across.T[others]).T, lower=True, overwrite_b=True)
    cells = []
    for cell in (slice(*ends) for ends in pairwise([*firsts, len(others)])):
        members = others[cell]
        block = _single(K[np.ix_(rows[members], rows[members])], size).T
        block = blas.ssyrk(-1.0, U[:, cell], 1.0, block, trans=True, lower=True, overwrite_c=True)
        cells.append((cell, _cholesky(block, ridge[members])))

    def divide(v: Single) -> Single:
        y = blas.strsv(L, v[pivots], lower=True)
        x, quotient = blas.sgemv(-1.0, U, y, 1.0, v[others], trans=True), np.empty_like(v)
        for cell, factor in cells:
            x[cell] = cholesky_solve(factor, x[cell])
        quotient[others] = x
        quotient[pivots] = blas.strsv(L, blas.sgemv(-1.0, U, x, 1.0, y), lower=True, trans=True)
        return quotient

    return divide
