"""Sequential minimal optimisation: the textbook solver for the dual of every SVM here.

Each row has a sign ŷ, a linear term p and a cost C. The dual is

    minimise ½ αᵀQα + pᵀα   subject to  ŷᵀα = 0,  0 ≤ α ≤ C,   where Q_ab = ŷ_a ŷ_b K_ab.

In the signed variables β = ŷα, with t = −ŷp, the signs drop out:

    minimise ½ βᵀKβ − tᵀβ   subject to  Σβ = 0,  lo ≤ β ≤ hi.

The residual r = t − Kβ is minus the gradient. β is optimal when no row that can rise has a larger
residual than a row that can fall, and the bias is any number between those two groups.

References
----------
Platt (1998), Sequential minimal optimization.
Fan, Chen and Lin (2005), Working set selection using second order information. JMLR 6.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from ._numerics.arrays import Array
from .errors import ConvergenceError
from .kernels.gram import GramLike


class Dual(NamedTuple):
    """The problem in signed variables."""

    K: GramLike
    t: Array
    lo: Array
    hi: Array


class Solution(NamedTuple):
    """β, and the ends of the interval of optimal biases. The ends may cross by the solver's tolerance."""

    beta: Array
    bias_interval: tuple[float, float]

    @property
    def bias(self) -> float:
        """The middle of the interval."""
        return (self.bias_interval[0] + self.bias_interval[1]) / 2


class Step(NamedTuple):
    """One step: β[i] rose and β[j] fell by `size`. `violation` is from before it, `beta` from after."""

    i: int
    j: int
    size: float
    violation: float
    beta: Array


def dual(K: GramLike, signs: Array, linear: Array | float, costs: Array) -> Dual:
    """Return the dual for signs ŷ, linear terms p and costs C."""
    far_bound = signs * costs
    return Dual(K, -linear * signs, np.minimum(far_bound, 0.0), np.maximum(far_bound, 0.0))


def bias_interval(problem: Dual, beta: Array, r: Array) -> tuple[float, float]:
    """Return the largest r of the rows that can rise, and the smallest of those that can fall."""
    rising, falling = np.where(beta < problem.hi, r, -np.inf), np.where(beta > problem.lo, r, np.inf)
    return rising.item(rising.argmax()), falling.item(falling.argmin())


def run(
    problem: Dual,
    beta: Array,
    r: Array,
    tol: float,
    steps: int,
    callback: Callable[[Step], object] | None = None,
) -> bool:
    """Improve a feasible β and its residual r in place. Return whether the violation fell to `tol`."""
    K, _, lo, hi = problem
    axpy = scipy.linalg.blas.daxpy
    half_diagonal = K.diagonal() / 2
    least_curvature = 1e-12 * (half_diagonal.max() or 1.0)  # Equal rows have no curvature at all.
    cannot_rise = np.where(beta < hi, 0.0, np.inf)
    cannot_fall = np.where(beta > lo, 0.0, np.inf)

    for _ in range(steps):
        # i is the row that most wants to rise. Moving it against row j descends with slope r_i − r_j.
        rising = r - cannot_rise
        i = int(rising.argmax())
        slope = rising[i] - r
        slope -= cannot_fall
        violation = slope.item(slope.argmax())
        if violation <= tol:
            return True

        # j is the partner whose step gains most: slope²/η, with curvature η = K_ii + K_jj − 2K_ij.
        K_i = K[i]
        half_eta = half_diagonal - K_i
        half_eta += half_diagonal[i]
        np.maximum(half_eta, least_curvature, out=half_eta)
        j = int((slope / np.sqrt(half_eta)).argmax())

        # The exact line minimum, shortened to keep both rows in their boxes.
        room_i, room_j = hi[i] - beta[i], beta[j] - lo[j]
        size = min(slope[j] / (2 * half_eta[j]), room_i, room_j)
        beta[i] = hi[i] if size == room_i else min(beta[i] + size, hi[i])
        beta[j] = lo[j] if size == room_j else max(beta[j] - size, lo[j])
        axpy(K_i, r, len(r), -size)
        axpy(K[j], r, len(r), size)
        for row in (i, j):
            cannot_rise[row] = 0.0 if beta[row] < hi[row] else np.inf
            cannot_fall[row] = 0.0 if beta[row] > lo[row] else np.inf
        if callback is not None:
            callback(Step(i, j, float(size), violation, beta.copy()))
    return False


def solve(
    problem: Dual,
    tol: float = 1e-9,
    start: Array | None = None,
    max_steps: int = 1_000_000,
    callback: Callable[[Step], object] | None = None,
) -> Solution:
    """Solve the dual by SMO alone, until the ends of the bias interval cross by at most `tol`.

    `start` is a feasible β, by default 0. `callback` sees each `Step`.
    """
    beta = np.zeros(len(problem.t)) if start is None else start.astype(np.float64)
    r = problem.t - problem.K @ beta
    if not run(problem, beta, r, tol, max_steps, callback):
        raise ConvergenceError(f"SMO did not reach tol={tol:g} in {max_steps} steps. Raise tol or max_steps.")
    return Solution(beta, bias_interval(problem, beta, r))
