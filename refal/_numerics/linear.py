"""Positive semidefinite systems: one Cholesky factorisation with a rising ridge, and conjugate gradients."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from ..certificates import UNIT_ROUNDOFF
from ..errors import ConvergenceError
from .arrays import Array

MAX_CONJUGATE_STEPS = 3000  # A system that needs more is reported as ill-conditioned.
NOT_SEMIDEFINITE = "The kernel is not positive semidefinite on these rows. Give one that is."


def cholesky(build: Callable[[], Array], ridge: float = 0.0) -> Array:
    """Return L, with LLᵀ the matrix that `build` makes afresh. Above its diagonal, L holds no zeros.

    The diagonal is raised by the share `ridge`, and by more for as long as rounding leaves it indefinite.
    """
    while ridge < 1e-4:
        A = build()
        A.ravel()[:: len(A) + 1] *= 1 + ridge
        L, failed = scipy.linalg.lapack.dpotrf(A.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return np.asarray(L)
        ridge = 100 * ridge or 4 * UNIT_ROUNDOFF * len(A)
    raise ConvergenceError(NOT_SEMIDEFINITE)


def ridged_cholesky(K: Array, ridge: Array | float) -> Array:
    """Return L, with LLᵀ = K + ridge·I for a ridge far above rounding. L overwrites one triangle of K."""
    K.flat[:: len(K) + 1] += ridge
    L, failed = scipy.linalg.lapack.dpotrf(K.T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise ConvergenceError(NOT_SEMIDEFINITE)
    return np.asarray(L)


def cholesky_solve(L: NDArray[Any], v: NDArray[Any]) -> NDArray[Any]:
    """Return (LLᵀ)⁻¹v for a vector, in L's precision. LAPACK's routine takes twice as long."""
    trsv = scipy.linalg.blas.dtrsv if L.itemsize == 8 else scipy.linalg.blas.strsv
    solution: NDArray[Any] = trsv(L, trsv(L, v, 1, 0, 1), 1, 0, 1, 1)  # incx, offx, lower and trans
    return solution


def conjugate_gradients(
    times: Callable[[Array], Array],
    diagonal: Array | float,
    v: Array,
    tolerance: float = 1e-13,
    steps: int | None = None,
) -> Array:
    """Return A⁻¹v, given x ↦ Ax, to a relative residual. A's diagonal is the preconditioner."""
    linalg: Any = scipy.sparse.linalg
    relative = "rtol" if "rtol" in inspect.signature(linalg.cg).parameters else "tol"  # scipy < 1.12
    A, M = (linalg.LinearOperator((len(v), len(v)), f, dtype=float) for f in (times, lambda x: x / diagonal))
    x, failed = linalg.cg(A, v, M=M, maxiter=steps or MAX_CONJUGATE_STEPS, atol=0.0, **{relative: tolerance})
    if failed:
        raise ConvergenceError("The columns are too ill-conditioned. Scale them, or raise the penalty.")
    return np.asarray(x)
