"""The linear system of the free rows: K·d + c·1 = pull on those rows, with Σd given.

`jump` solves it for one guess of the free rows after another. A factorisation takes cubic time, so
one serves the later guesses too, and a very large system is first tried without any.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import scipy

from .._numerics.arrays import UNIT_ROUNDOFF, Array, Indices, cholesky_solve, product
from ..errors import ConvergenceError
from ..kernels.gram import GramLike, submatrix
from .inexact_system import RoughSystem

Solve: TypeAlias = Callable[[Array, float], tuple[Array, float]]

BORDERED_ROWS, ITERATED_ROWS = 150, 1800  # Up to these sizes, a factorisation is the quicker way.
BORDER_RIDGE = 1e-9  # With less, a border would magnify the rounding where equal rows are both free.


def factor(K: GramLike, rows: Indices, size: float, ridge: float = 0.0) -> Array:
    """Return the Cholesky factor of K + size·11ᵀ on `rows`, with a relative ridge of `ridge` or more."""
    ridge = max(4 * UNIT_ROUNDOFF * len(rows), ridge)
    while ridge < 1e-4:
        block = submatrix(K, rows)
        block += size  # A multiple of 11ᵀ changes nothing where Σd is held, and removes a null direction.
        block.ravel()[:: len(rows) + 1] *= 1 + ridge
        L, failed = scipy.linalg.lapack.dpotrf(block.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return np.asarray(L)
        ridge *= 100
    raise ConvergenceError("The kernel is not positive semidefinite on these rows. Use one that is.")


class FreeSystems:
    """Gives the solver for each guess in turn. `size` is a typical K_ii, and a pull of `tol` is noise."""

    def __init__(self, K: GramLike, size: float, tol: float) -> None:
        self._K, self._size, self._tol = np.asarray(K), size, tol
        self._factored: _Factored | None = None

    def on(self, rows: Indices) -> Solve:
        """Return (pull, Σd) ↦ (d, c). It may be inexact: solve again for the pull that it leaves."""
        if self._factored is None and len(rows) > ITERATED_ROWS:
            with suppress(np.linalg.LinAlgError):
                return self._iterated(rows)
        return self._direct(rows)

    def _direct(self, rows: Indices) -> Solve:
        if self._factored is not None and (solve := self._factored.bordered(rows)):
            return solve
        self._factored = _Factored(self._K, rows, self._size)
        return self._factored.solve

    def _iterated(self, rows: Indices) -> Solve:
        size, direct, last = self._size, None, np.inf
        system = RoughSystem(self._K, rows, size, np.full(len(rows), 1e-6, np.float32))

        def solve(pull: Array, missing: float) -> tuple[Array, float]:
            nonlocal direct, last
            norm = float(np.abs(pull).max() + abs(missing) * size)
            if direct or not 0 < norm < last / 10:  # The steps gain too little.
                direct = direct or self._direct(rows)
                return direct(pull, missing)
            # The first solution has only to show whether the guess holds.
            shrink, last = 100 if last == np.inf else np.clip(2 * norm / self._tol, 50, 1e4), norm
            d, c, _ = system.solve((pull / norm).astype(np.float32), float(missing * size / norm), shrink)
            return d.astype(np.float64) * (norm / size), c * norm

        return solve


class _Factored:
    def __init__(self, K: Array, rows: Indices, size: float) -> None:
        self._K, self._rows, self._size = K, rows, size
        self._L = factor(K, rows, size, BORDER_RIDGE if len(rows) > BORDERED_ROWS else 0.0)
        ones = np.ones(len(rows))
        self._per_c = cholesky_solve(self._L, ones)
        self._give = self._per_c.dot(ones)

    def solve(self, pull: Array, missing: Any) -> tuple[Array, Any]:
        """Several pulls may stand side by side, each with its own Σd."""
        c = (self._per_c.dot(pull) - missing) / self._give
        d = cholesky_solve(self._L, pull - c)
        return d, c + self._size * missing  # The factor is of K + size·11ᵀ.

    def bordered(self, rows: Indices) -> Solve | None:
        """Return the solver for other rows if few differ, or else None.

        Each added row is one more unknown, and so is the force that holds each dropped row still.
        Eliminating the factored rows leaves a small system in those.
        """
        K, m, lapack = self._K, len(self._rows), scipy.linalg.lapack
        if m <= BORDERED_ROWS:
            return None
        place = np.full(len(K), -1)
        place[self._rows] = np.arange(m)
        is_new = place[rows] < 0
        added, kept = rows[is_new], place[rows[~is_new]]
        a, k = len(added), len(added) + m - len(kept)
        if not 0 < k <= m // 8:
            return None
        border = np.zeros((k, m))
        border[:a] = K[added].take(self._rows, axis=1)
        border[np.arange(a, k), np.delete(np.arange(m), kept)] = 1.0
        d_per_unknown, c_per_unknown = self.solve(border.T, np.arange(k) < a)
        small = -product(border, d_per_unknown)
        small[:a] -= c_per_unknown
        small[:a, :a] += submatrix(K, added) + 2 * BORDER_RIDGE * self._size * np.eye(a)
        LU, swaps, singular = lapack.dgetrf(small)

        def solve(pull: Array, missing: float) -> tuple[Array, float]:
            spread, d = np.zeros(m), np.empty(len(rows))
            spread[kept] = pull[~is_new]
            unbordered, c = self.solve(spread, missing)
            left = -product(border, unbordered)
            left[:a] += pull[is_new] - c
            unknowns = lapack.dgetrs(LU, swaps, left)[0]
            d[~is_new], d[is_new] = (unbordered - product(d_per_unknown, unknowns))[kept], unknowns[:a]
            return d, c - c_per_unknown.dot(unknowns)

        return None if singular else solve
