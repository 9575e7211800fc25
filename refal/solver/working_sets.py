"""The exact solver of the dual: it guesses, then finishes, a working set of rows at a time."""

from functools import partial
from typing import TypeGuard

import numpy as np

from .. import smo
from .._numerics.arrays import UNIT_ROUNDOFF, Array, Indices, magnitude, product, spaced, symmetric_product
from ..errors import ConvergenceError
from ..kernels.gram import DENSE_ROWS, Gram, GramLike, submatrix
from ..smo import Dual, Solution
from .active_set import jump
from .admm import Guess, polish, splitting
from .descent import descend, feasible
from .duplicates import merging_twins
from .interior import interior_point
from .tolerance import Tolerance, rounding_tolerance

# These sizes, and the shares below, set the speed alone. Halving or doubling one changes it by about a tenth.
VIOLATORS, NEAR_MISSES = 200, 32  # At least this many may join the free rows in a working set.
MAX_FREE = 5000  # More free rows than this take turns, which bounds the memory.
FEW_VIOLATORS = 3  # So few need no guess.


class Image:
    """Computes Kβ from the last one, which is quick when few entries of β have changed."""

    def __init__(self, K: GramLike) -> None:
        self._K, self._beta, self._image = K, np.zeros(len(K)), np.zeros(len(K))
        self._lengths = np.sqrt(np.abs(K.diagonal()))
        self._summed = 0.0  # The size of all the terms in the image. Its rounding is in proportion.

    def scale(self, factor: float) -> None:
        """Expect the next β to be `factor` times the last in most entries."""
        self._beta, self._image = factor * self._beta, factor * self._image
        self._summed *= factor

    def __call__(self, beta: Array) -> Array:
        K, change = self._K, beta - self._beta
        rows = change.nonzero()[0]
        afresh = self._lengths.dot(np.abs(beta))
        self._summed += self._lengths.dot(np.abs(change))
        if 3 * len(rows) > len(beta) or self._summed > 4 * afresh:
            self._image, self._summed = symmetric_product(K, beta), afresh
        elif isinstance(K, np.ndarray):
            self._image = self._image + product(K[rows].T, change[rows])
        elif len(rows):
            self._image = self._image + K.combine(rows, change[rows])
        self._beta = beta.copy()
        return self._image


def solve(problem: Dual, start: tuple[Array, float] | None = None, growth: float = 1.0) -> Solution:
    """Solve the dual to rounding.

    `start` is a guess of β and the bias, which need not be feasible. `growth` is `Kernel.growth`.
    """
    K, tolerance, solution = problem.K, rounding_tolerance(problem, growth), None
    if start is not None and isinstance(K, np.ndarray):
        beta, bias = start
        pull = problem.t - symmetric_product(K, beta) - bias
        solution = jump(problem, Guess(beta, pull, bias), 0.0, tolerance)
    elif start is None and not _is_thin(K):
        start = merging_twins(problem, partial(solve, growth=growth))
    return _snap_to_bounds(problem, solution or _solve_by_working_sets(problem, start, tolerance), tolerance)


def resume(problem: Dual, start: Guess, known: Image, growth: float = 1.0) -> Solution:
    """As `solve`, for a run of like problems on one K. Products come from `known`, which is kept current.

    They carry a few times the usual rounding, so end it with `solve` before a certificate is asked for.
    """
    tolerance, solution = rounding_tolerance(problem, growth), None
    if isinstance(problem.K, np.ndarray):
        solution = jump(problem, start, 0.0, tolerance, known)
    solution = solution or _solve_by_working_sets(problem, (start.beta, start.bias), tolerance, known)
    return _snap_to_bounds(problem, solution, tolerance)


def _is_thin(K: GramLike) -> TypeGuard[Gram]:
    return isinstance(K, Gram) and K.is_thin


def _solve_by_working_sets(
    problem: Dual, start: tuple[Array, float] | None, tolerance: Tolerance, known: Image | None = None
) -> Solution:
    """Solve for some rows, the others held: roughly while many rows are wrong, exactly once few are.

    After a rough step β may be out of the box and its sum off 0, so only an exact step can end the loop.
    With `known` the start is the last of a run of problems, and is too good for rough steps to pay.
    """
    K, t, lo, hi = problem
    n, max_free, guessed = len(t), MAX_FREE, False
    if _is_thin(K):  # The interior point guesses for all rows, so that no set needs a guess.
        start, guessed = interior_point(problem, K.points), True
        max_free = 4 * K.points.shape[1] + VIOLATORS  # So many free rows span all the others.
    beta, bias = (np.zeros(n), 0.0) if start is None else (feasible(problem, start[0], 0.0), start[1])
    times_K, rows = known or Image(K), np.arange(n)
    may_be_rough, is_feasible, solved_for = not (guessed or known), True, np.inf
    for attempt in range(200 + n // 10):
        r, tol = t - times_K(beta), tolerance(beta)
        if is_feasible:
            low, high = smo.bias_interval(problem, beta, r)
            if low - high <= 2 * tol:
                return Solution(beta, (low, high))

        rows, free, violators = _working_set(problem, beta, r - bias, tol, max_free, len(rows))
        # Rough steps are not sure to gain. They end once solving for all the violators leaves about as many.
        may_be_rough = may_be_rough and violators <= 0.8 * solved_for and attempt <= 30
        solved_for = violators if len(rows) >= free + violators else np.inf
        rough = may_be_rough and violators > max(40, free / 12) and len(rows) < n

        block = submatrix(K, rows) if len(rows) < n else K if isinstance(K, np.ndarray) else K.whole()
        # The held rows go into the linear term, and fix the sum that this set must have.
        guess = current = Guess(before := beta[rows], r[rows] - bias, bias)
        total = before.sum() - beta.sum()
        part = Dual(block, r[rows] + symmetric_product(block, before), lo[rows], hi[rows])
        if not guessed and violators > FEW_VIOLATORS:
            guess = splitting(part, guess, total, final=not rough)
        if rough := rough and guess is not current:  # With no guess to polish, the set is solved exactly.
            beta[rows], _, bias = polish(part, guess, total)
        else:
            weights = tolerance.weights[rows]
            held = Tolerance(weights, max(tol - weights.dot(np.abs(before)), tolerance.floor))
            solution = jump(part, guess, total, held) or descend(part, guess.beta, total, held)
            beta[rows], bias = solution.beta, solution.bias
            if not is_feasible:  # A rough step may have left more to mend than this set could.
                beta = feasible(problem, beta, 0.0)
        is_feasible = not rough
        del block, part  # Or two would be held at once.
    raise ConvergenceError("The working sets did not reach the optimum. Scale the columns or lower C.")


def _working_set(
    problem: Dual, beta: Array, pull: Array, tol: float, max_free: int, last_size: int
) -> tuple[Indices, int, int]:
    """Return the rows to solve for next, and how many of all the rows are free, and on the wrong bound.

    They are the free rows, an even sample of the violators (the worst would be all outliers), the rows
    nearest to violating, and SMO's first pair, which ensures progress. `pull` is r − b.
    """
    n, is_free = len(beta), (beta != problem.lo) & (beta != problem.hi)
    upward, downward = np.where(beta < problem.hi, pull, -np.inf), np.where(beta > problem.lo, -pull, -np.inf)
    urge = np.maximum(upward, downward)
    free, violators = is_free.nonzero()[0], ((urge > tol) & ~is_free).nonzero()[0]
    counts = len(free), len(violators)
    if len(free) > max_free:
        free = free[np.argpartition(-urge[free], max_free)[:max_free]]
    # If most rows came out free, most others will.
    intake = 1
    if len(free) > 0.7 * last_size:
        # If they also need little β, rows hardly interact, and one set of them all is the quickest.
        apart = len(free) > max(0.85 * last_size, n / 14)
        intake = 14 if apart and np.abs(beta[free]).dot(problem.K.diagonal()[free]) < 2 * len(free) else 5
    room = min(max(VIOLATORS, intake * len(free) + int(np.count_nonzero(beta)) // 4), MAX_FREE)
    joining = violators[spaced(len(violators), room)]
    misses = max(NEAR_MISSES, len(free) // 10 + len(joining) // 4)
    if len(free) + len(joining) + 2 * misses >= n or (n <= DENSE_ROWS and len(violators) > n / 2):
        return np.arange(n), *counts
    nearest = np.argpartition(np.where(is_free | (urge > tol), np.inf, -urge), misses)[:misses]
    chosen = np.zeros(n, bool)
    chosen[np.concatenate([free, joining, nearest, [upward.argmax(), downward.argmax()]])] = True
    return chosen.nonzero()[0], *counts


def _snap_to_bounds(problem: Dual, solution: Solution, tolerance: Tolerance) -> Solution:
    """Put rows on their bounds if only rounding keeps them off: one would pin a bias that is an interval."""
    K, t, lo, hi = problem
    beta = solution.beta
    distance = np.minimum(beta - lo, hi - beta)
    if not 0 < magnitude(distance) <= 16 * UNIT_ROUNDOFF * magnitude(beta):
        return solution
    beta = np.where(beta - lo < hi - beta, lo, hi)
    low, high = smo.bias_interval(problem, beta, t - product(K, beta))
    # On a long row, a β that is lost in the sum of the others can still matter to f.
    return Solution(beta, (low, high)) if low - high <= 2 * tolerance(beta) else solution
