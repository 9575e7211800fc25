"""The exact solver of the dual: SMO and its finish, on working sets when the problem is large."""

import numpy as np

from . import finish, smo
from .arrays import UNIT_ROUNDOFF, Array, Indices, spaced
from .errors import ConvergenceError
from .finish import Tolerance
from .gram import DENSE_ROWS, submatrix
from .smo import Dual, Solution

VIOLATORS, NEAR_MISSES = 384, 96  # These join the free rows in a working set.
MAX_FREE = 12_000  # The finish factors the block of the free rows, in cubic time.


def solve(problem: Dual, start: tuple[Array, float] | None = None, growth: float = 1.0) -> Solution:
    """Solve the dual to rounding.

    `start` is a guess of β and the bias, which need not be feasible. `growth` is `Kernel.growth`.
    """
    tolerance = finish.rounding_tolerance(problem, growth)
    if len(problem.t) <= DENSE_ROWS:
        solution = _solve_dense(problem, start, 0.0, tolerance)
    else:
        solution = _solve_by_working_sets(problem, _feasible(problem, start, 0.0), tolerance)
    return _snap_to_bounds(problem, solution)


def _feasible(problem: Dual, start: tuple[Array, float] | None, total: float) -> Array:
    if start is None:
        return np.zeros(len(problem.t))
    beta = np.clip(start[0], problem.lo, problem.hi)
    finish.restore_sum(problem, beta, total)
    return beta


def _coarse(problem: Dual, beta: Array, r: Array, tol: float) -> float:
    """Run SMO in place while it is quick, and return the bias so far."""
    smo.run(problem, beta, r, tol, 2 * len(beta))
    return Solution(beta, smo.bias_interval(problem, beta, r)).bias


def _solve_dense(
    problem: Dual, start: tuple[Array, float] | None, total: float, tolerance: Tolerance
) -> Solution:
    if start is None:
        beta = np.zeros(len(problem.t))
        start = beta, _coarse(problem, beta, problem.t.copy(), finish.COARSE)
    if landed := finish.jump(problem, *start, total):
        beta, r = landed
        low, high = smo.bias_interval(problem, beta, r)
        if low - high <= tolerance(beta):
            return Solution(beta, (low, high))
        start = beta, low
    beta = _feasible(problem, start, total)
    _coarse(problem, beta, problem.t - problem.K @ beta, finish.COARSE)
    r = finish.descend(problem, beta, total, tolerance)
    return Solution(beta, smo.bias_interval(problem, beta, r))


def _working_set(problem: Dual, beta: Array, r: Array, bias: float, tol: float) -> tuple[Indices, bool]:
    """Return the rows to solve for next, and whether they hold every row that violates optimality."""
    rises, falls = beta < problem.hi, beta > problem.lo
    free = np.flatnonzero(rises & falls)
    if len(free) > MAX_FREE:
        raise ConvergenceError(
            f"{len(free):,} rows lie on the margin, and an exact fit takes at most {MAX_FREE:,}. "
            "Lower gamma or C, or fit on fewer rows."
        )
    urge = np.where(rises == falls, -np.inf, np.where(rises, r - bias, bias - r))
    violators = np.flatnonzero(urge > tol)
    room = max(VIOLATORS, len(free))
    misses = np.argpartition(np.where(urge > tol, np.inf, -urge), NEAR_MISSES)[:NEAR_MISSES]
    worst_pair = [np.where(rises, r, -np.inf).argmax(), np.where(falls, r, np.inf).argmin()]
    rows = np.unique(np.concatenate([free, violators[spaced(len(violators), room)], misses, worst_pair]))
    return rows, len(violators) <= room


def _solve_by_working_sets(problem: Dual, beta: Array, tolerance: Tolerance) -> Solution:
    """Solve for a few rows at a time, the others held: coarsely at first, exactly once few are wrong."""
    K, t, lo, hi = problem
    r, fresh = t - K @ beta, True
    bias = float(np.median(r))
    for attempt in range(200 + len(beta) // 10):
        low, high = smo.bias_interval(problem, beta, r)
        tol = tolerance(beta)
        if low - high <= 2 * tol:
            if fresh:
                return Solution(beta, (low, high))
            r, fresh = t - K @ beta, True  # The updates below gather rounding.
            continue
        rows, complete = _working_set(problem, beta, r, bias if attempt else (low + high) / 2, tol)
        block, x = submatrix(K, rows), beta[rows]
        part = Dual(block, r[rows] + block @ x, lo[rows], hi[rows])
        change = np.zeros(len(beta))
        if complete or low - high <= 2 * finish.COARSE or attempt > 20 + len(beta) // 100:
            beta[rows] = 0.0
            held = Tolerance(tolerance.weights[rows], tolerance(beta))
            solution = _solve_dense(part, (x, bias), -beta.sum(), held)
            change[rows], beta[rows], bias = solution.beta - x, solution.beta, solution.bias
        else:
            moved = x.copy()
            bias = _coarse(part, moved, r[rows], max(finish.COARSE, (low - high) / 10))
            change[rows], beta[rows] = moved - x, moved
        r, fresh = r - K @ change, False
    raise ConvergenceError("The working sets did not reach the optimum. Scale the columns or lower C.")


def _snap_to_bounds(problem: Dual, solution: Solution) -> Solution:
    """Put rows on their bounds if only rounding keeps them off: one would pin a bias that is an interval."""
    K, t, lo, hi = problem
    beta = solution.beta
    distance = np.minimum(beta - lo, hi - beta)
    if not 0 < distance.sum() <= 16 * UNIT_ROUNDOFF * np.abs(beta).sum():
        return solution
    beta = np.where(beta - lo < hi - beta, lo, hi)
    return Solution(beta, smo.bias_interval(problem, beta, t - K @ beta))
