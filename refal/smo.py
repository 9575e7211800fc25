"""Sequential minimal optimisation: the textbook solver for the dual of every SVM here.

Each row has a sign ŷ, a linear term p and a cost C. The dual is

    minimise ½ αᵀQα + pᵀα   subject to  ŷᵀα = 0,  0 ≤ α ≤ C,   where Q_ab = ŷ_a ŷ_b K_ab.

In the signed variables β = ŷα, with t = −ŷp, the signs drop out:

    minimise ½ βᵀKβ − tᵀβ   subject to  Σβ = 0,  lo ≤ β ≤ hi.

The residual r = t − Kβ is minus the gradient. β is optimal when no row that can rise has a larger
residual than a row that can fall, and the bias is any number between those two groups. The amount by
which that fails is the violation. A row strictly between its bounds is free.

References
----------
Platt (1998), Sequential minimal optimization.
Fan, Chen and Lin (2005), Working set selection using second order information. JMLR 6.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from .certificates import UNIT_ROUNDOFF, Array, GramMatrix
from .errors import ConvergenceError

STEPS_PER_ROUND = 1000  # Each step rounds r and Σβ a little, so both are put right after this many.


class Dual(NamedTuple):
    """The problem in signed variables."""

    K: GramMatrix
    t: Array
    lo: Array
    hi: Array


class Solution(NamedTuple):
    """β, the ends of the interval of optimal biases, r, and the SMO steps taken.

    The ends may cross by the solver's tolerance.
    """

    beta: Array
    bias_interval: tuple[float, float]
    residual: Array
    steps: int = 0

    @property
    def bias(self) -> float:
        """The middle of the interval."""
        return (self.bias_interval[0] + self.bias_interval[1]) / 2


class Solve(Protocol):
    """`solve`, or any other way to solve the dual to rounding. `start` may change the time alone."""

    def __call__(self, problem: Dual, /, *, start: Array | None = None) -> Solution: ...


class Step(NamedTuple):
    """One step: β[i] rose and β[j] fell by `size`. `violation` is from before it, `beta` from after."""

    i: int
    j: int
    size: float
    violation: float
    beta: Array


def dual(K: GramMatrix, signs: Array, linear: Array | float, costs: Array) -> Dual:
    """Return the dual for signs ŷ, linear terms p and costs C."""
    far_bound = signs * costs
    return Dual(K, -linear * signs, np.minimum(far_bound, 0.0), np.maximum(far_bound, 0.0))


def bias_interval(problem: Dual, beta: Array, r: Array) -> tuple[float, float]:
    """Return the largest r of the rows that can rise, and the smallest of those that can fall."""
    rising = np.where(beta < problem.hi, r, -np.inf)
    falling = np.where(beta > problem.lo, r, np.inf)
    return rising.item(rising.argmax()), falling.item(falling.argmin())


def run(
    problem: Dual,
    beta: Array,
    r: Array,
    tol: float,
    max_steps: int,
    callback: Callable[[Step], object] | None = None,
) -> int:
    """Improve a feasible β and its r in place, down to a violation of `tol`. Return the steps taken."""
    K, _, lo, hi = problem
    diagonal = K.diagonal().astype(float)
    least_curvature = 1e-12 * (diagonal.max() or 1.0)  # Equal rows have no curvature at all.
    for step in range(max_steps):
        # i is the row that most wants to rise. Moving it against row j descends with slope r_i − r_j.
        rising = np.where(beta < hi, r, -np.inf)
        i = int(rising.argmax())
        slope = rising[i] - np.where(beta > lo, r, np.inf)
        violation = slope.item(slope.argmax())
        if not violation > tol:
            return step

        # j is the partner whose step gains most: slope²/η, with curvature η = K_ii + K_jj − 2K_ij.
        K_i = np.asarray(K[i], float)
        eta = np.maximum(diagonal[i] + diagonal - 2 * K_i, least_curvature)
        j = int((slope / np.sqrt(eta)).argmax())

        # The exact line minimum, shortened to keep both rows in their boxes.
        slack_i = hi[i] - beta[i]
        slack_j = beta[j] - lo[j]
        size = min(slope[j] / eta[j], slack_i, slack_j)
        beta[i] = hi[i] if size == slack_i else min(beta[i] + size, hi[i])
        beta[j] = lo[j] if size == slack_j else max(beta[j] - size, lo[j])
        r -= size * (K_i - K[j])
        if callback is not None:
            callback(Step(i, j, float(size), violation, beta.copy()))
    return max_steps


def solve(
    problem: Dual,
    tol: float | None = None,
    start: Array | None = None,
    max_steps: int = 1_000_000,
    callback: Callable[[Step], object] | None = None,
) -> Solution:
    """Solve the dual by SMO alone.

    Parameters
    ----------
    problem : Dual
    tol : float, optional
        The violation at which to stop. By default it is what rounding can explain, as a certificate needs.
    start : array of shape (n,), optional
        The first β, by default 0. It is made feasible if it is not.
    max_steps : int
        Past so many steps, `ConvergenceError` is raised.
    callback : function, optional
        It sees each `Step`.

    Returns
    -------
    Solution

    Examples
    --------
    >>> solve(dual(np.eye(2), np.array([1.0, -1.0]), -1.0, np.full(2, 5.0))).beta.tolist()
    [1.0, -1.0]
    """
    rounding = rounding_tolerance(problem.K)
    beta = np.zeros(len(problem.t)) if start is None else start
    steps = 0
    while True:
        beta = feasible(problem, beta)
        r = problem.t - problem.K @ beta
        limit = rounding(beta) if tol is None else tol
        low, high = bias_interval(problem, beta, r)
        if not low - high > limit:
            return snap_to_bounds(problem, Solution(beta, (low, high), r, steps), rounding)
        if steps == max_steps:
            raise ConvergenceError(
                f"SMO still has a violation of {low - high:.3g} after max_steps={max_steps:,}. Scale the "
                'columns or lower C, or use solver="auto" (refal.solver.solve), which takes such problems.'
            )
        steps += run(problem, beta, r, limit, min(STEPS_PER_ROUND, max_steps - steps), callback)


# The method ends here. The rest is what float64 adds to it.


class Tolerance(NamedTuple):
    """The violation that rounding in r can explain at a given β."""

    weights: Array
    floor: float

    def __call__(self, beta: Array) -> float:
        return self.floor + float(self.weights.dot(np.abs(beta)))


def rounding_tolerance(K: GramMatrix) -> Tolerance:
    """Return 8u·(2 + growth·max √K_ii·Σ √K_jj·|β_j|), with u the unit roundoff."""
    lengths = np.sqrt(np.abs(K.diagonal(), dtype=float))
    unit = 8 * UNIT_ROUNDOFF
    return Tolerance(lengths * (unit * getattr(K, "growth", 1.0) * lengths[lengths.argmax()]), 2 * unit)


def sum_holds(beta: Array, total: float, roundings: int = 16) -> bool:
    """Return whether Σβ is `total`, within so many roundings."""
    return bool(abs(beta.sum() - total) <= roundings * UNIT_ROUNDOFF * (np.abs(beta).sum() + abs(total)))


def feasible(problem: Dual, beta: Array, total: float = 0.0) -> Array:
    """Return a point near β in the box with Σβ = `total`. Free rows move first, so that bounds stay exact."""
    beta = np.minimum(np.maximum(beta, problem.lo), problem.hi)
    for free_only in (True, False) * 3:  # A large excess leaves its own rounding, for the next pass.
        if sum_holds(beta, total, 2 if free_only else 16):
            break
        excess = beta.sum() - total
        slack = beta - problem.lo if excess > 0 else problem.hi - beta
        if free_only:  # They share the change, so that none moves far.
            share = np.minimum(slack, np.abs(beta)) * ((beta > problem.lo) & (beta < problem.hi))
            taken = share * min(1.0, abs(excess) / (share.sum() or 1.0))
        else:  # As few rows as possible leave their bounds.
            taken = np.clip(abs(excess) - np.append(0.0, slack.cumsum()[:-1]), 0.0, slack)
        beta = np.minimum(np.maximum(beta - np.copysign(taken, excess), problem.lo), problem.hi)
    return beta


def snap_to_bounds(problem: Dual, solution: Solution, tolerance: Tolerance) -> Solution:
    """Put rows on their bounds if only rounding keeps them off: one would pin a bias that is an interval."""
    K, t, lo, hi = problem
    beta = solution.beta
    if not 0 < np.minimum(beta - lo, hi - beta).sum() <= 16 * UNIT_ROUNDOFF * np.abs(beta).sum():
        return solution
    beta = np.where(beta - lo < hi - beta, lo, hi)
    r = t - K @ beta
    low, high = bias_interval(problem, beta, r)
    # On a long row, a β that is lost in the sum of the others can still matter to f.
    return Solution(beta, (low, high), r, solution.steps) if low - high <= 2 * tolerance(beta) else solution
