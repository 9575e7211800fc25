"""The linear system of the free rows, in float64."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

import numpy as np

from .._numerics.arrays import Array, Indices
from .._numerics.linear import cholesky, cholesky_solve
from ..certificates import UNIT_ROUNDOFF
from ..kernels.gram import DenseGram
from . import thresholds
from .inexact_system import InexactSystem

Solve: TypeAlias = Callable[[Array, float], tuple[Array, float]]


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
