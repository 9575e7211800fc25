"""The exact solver of the dual: it guesses, then finishes, a working set of rows at a time."""

import numpy as np

from . import finish, guesses, smo
from .arrays import UNIT_ROUNDOFF, Array, Indices, product, spaced
from .errors import ConvergenceError
from .finish import Tolerance
from .gram import DENSE_ROWS, Gram, GramLike, submatrix
from .smo import Dual, Solution

# These sizes set the speed alone. Halving or doubling one changes it by about a tenth.
VIOLATORS, NEAR_MISSES = 224, 32  # At least this many may join the free rows in a working set.
MAX_FREE = 5000  # More free rows than this take turns, since the finish needs cubic time in them.
MANY_ROWS = 2400  # With more, SMO takes over once gradient steps stop short, or the free rows would pile up.
ROUGH, FINE = 0.1, 0.008  # The typical violation at which a guess stops, early on and before the finish.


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
            self._image, self._summed = product(K, beta), afresh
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
    tolerance = finish.rounding_tolerance(problem, growth)
    solution = None
    if start is not None and isinstance(problem.K, np.ndarray):
        solution = finish.jump(problem, *start, 0.0, tolerance)
    if solution is None:
        solution = _solve_by_working_sets(problem, start, tolerance)
    return _snap_to_bounds(problem, solution)


def resume(problem: Dual, start: tuple[Array, float], known: Image, growth: float = 1.0) -> Solution:
    """As `solve`, for a run of like problems on one K. Products come from `known`, which is kept current.

    They carry a few times the usual rounding, so end it with `solve` before a certificate is asked for.
    """
    tolerance = finish.rounding_tolerance(problem, growth)
    return _snap_to_bounds(problem, _solve_by_working_sets(problem, start, tolerance, known))


def _solve_by_working_sets(
    problem: Dual, start: tuple[Array, float] | None, tolerance: Tolerance, known: Image | None = None
) -> Solution:
    """Solve for some rows, the others held: roughly while many rows are wrong, exactly once few are.

    With `known` the start is the last of a run of problems, and is too good for rough steps to pay.
    """
    K, t, lo, hi = problem
    n, max_free = len(t), MAX_FREE
    guessed = False  # Whether the interior point has guessed for all rows, so that no set needs a guess.
    crawling = False  # Whether gradient steps have stopped short, so that SMO makes the guesses.
    if isinstance(K, Gram) and K.is_thin:
        start, guessed = guesses.interior_point(problem, K.points), True
        max_free = 4 * K.points.shape[1] + VIOLATORS  # So many free rows span all the others.
    beta, bias = (np.zeros(n), 0.0) if start is None else (finish.feasible(problem, start[0], 0.0), start[1])
    times_K = known or Image(K)
    r, exact, rows = t - times_K(beta), False, np.arange(n)
    for attempt in range(200 + n // 10):
        low, high = smo.bias_interval(problem, beta, r)
        tol = tolerance(beta)
        if (exact and low - high <= 2 * tol) or low - high == -np.inf:  # −∞: no pair of rows can move.
            return Solution(beta, (low, high))

        rows, nearly_right = _working_set(problem, beta, r - bias, tol, max_free, len(rows))
        exact = nearly_right or guessed or known is not None or attempt > 30
        block = K if len(rows) == n and isinstance(K, np.ndarray) else submatrix(K, rows)
        # The held rows go into the linear term, and fix the sum that this set must have.
        before = moved = beta[rows]
        total = before.sum() - beta.sum()
        part = Dual(block, r[rows] + product(block, before), lo[rows], hi[rows])
        if crawling:
            moved, bias, _ = guesses.textbook(part, before, r[rows], ROUGH / 2 if exact else (low - high) / 5)
        elif not guessed and low - high > 2 * FINE:
            aim = min(FINE, 2 / len(rows)) if exact else ROUGH  # The larger the factor, the more it saves.
            moved, bias, settled = guesses.accelerated_gradient(part, before, r[rows], bias, aim)
            crawling = not (settled or exact) and n > MANY_ROWS
        if exact:
            weights = tolerance.weights[rows]
            held = Tolerance(weights, max(tol - weights.dot(np.abs(before)), tolerance.floor))
            solution = finish.jump(part, moved, bias, total, held) or finish.descend(part, moved, total, held)
            beta[rows], bias = solution.beta, solution.bias
        else:
            beta[rows] = finish.feasible(part, moved, total)
        r = t - times_K(beta)
    raise ConvergenceError("The working sets did not reach the optimum. Scale the columns or lower C.")


def _working_set(
    problem: Dual, beta: Array, pull: Array, tol: float, max_free: int, last_size: int
) -> tuple[Indices, bool]:
    """Return the rows to solve for next, and whether few rows are on the wrong bound.

    They are the free rows, an even sample of the violators (the worst would be all outliers), the rows
    nearest to violating, and SMO's first pair, which ensures progress. `pull` is r − b.
    """
    n, rises, falls = len(beta), beta < problem.hi, beta > problem.lo
    upward, downward = np.where(rises, pull, -np.inf), np.where(falls, -pull, -np.inf)
    urge, is_free = np.maximum(upward, downward), rises & falls
    free, violators = is_free.nonzero()[0], ((urge > tol) & ~is_free).nonzero()[0]
    nearly_right = len(violators) <= max(len(free) / 20, 100 - len(free) / 2)
    if len(free) > max_free:
        free = free[np.argpartition(-urge[free], max_free)[:max_free]]
    intake = 4.0 if len(free) > 0.8 * last_size else 0.75  # If most rows came out free, most others will.
    room = min(max(VIOLATORS, int(intake * np.count_nonzero(beta))), MAX_FREE)
    joining = violators[spaced(len(violators), room)]
    misses = max(NEAR_MISSES, (len(free) + len(joining)) // 4)
    if len(free) + len(joining) + 2 * misses >= n or (n <= DENSE_ROWS and len(violators) > n / 2):
        return np.arange(n), True
    nearest = np.argpartition(np.where(is_free | (urge > tol), np.inf, -urge), misses)[:misses]
    chosen = np.zeros(n, bool)
    chosen[np.concatenate([free, joining, nearest, [upward.argmax(), downward.argmax()]])] = True
    return chosen.nonzero()[0], nearly_right


def _snap_to_bounds(problem: Dual, solution: Solution) -> Solution:
    """Put rows on their bounds if only rounding keeps them off: one would pin a bias that is an interval."""
    K, t, lo, hi = problem
    beta = solution.beta
    distance = np.minimum(beta - lo, hi - beta)
    if not 0 < distance.sum() <= 16 * UNIT_ROUNDOFF * np.abs(beta).sum():
        return solution
    beta = np.where(beta - lo < hi - beta, lo, hi)
    return Solution(beta, smo.bias_interval(problem, beta, t - product(K, beta)))
