"""The dual, solved a working set of rows at a time: inexactly while many rows are wrong, and then exactly."""

import numpy as np

from .. import smo
from .._numerics.arrays import Array, Indices
from ..errors import ConvergenceError
from ..kernels.gram import DENSE_ROWS, DenseGram, as_gram
from ..smo import Dual, Solution, Tolerance
from . import thresholds
from .exact import active_set, descend
from .starts import admm, interior_point, merging_duplicates, polish
from .subproblem import IncrementalProduct, Subproblem, WarmStart


def solve(problem: Dual, /, *, start: Array | None = None) -> Solution:
    """Solve the dual to rounding, as `refal.smo.solve` does.

    Parameters
    ----------
    problem : Dual
    start : array of shape (n,), optional
        An estimate of β, which need not be feasible.

    Examples
    --------
    >>> from refal.hintsvm import svm
    >>> svm(np.eye(2), np.array([1.0, -1.0]), np.full(2, 5.0), solve=solve).coef.round(9).tolist()
    [1.0, -1.0]
    """
    K = as_gram(problem.K)
    problem = Dual(K, *problem[1:])
    if start is None:
        return from_start(problem, merging_duplicates(problem, solve))
    r = problem.t - K @ start
    # An earlier optimum's free rows have r = b. Its new rows, and only those, may be free at β = 0.
    tells_bias = (start > problem.lo) & (start < problem.hi) & (start != 0)
    row = tells_bias.argmax()
    ends = (r.item(row),) if tells_bias[row] else smo.bias_interval(problem, start, r)
    bias = sum(end for end in ends if abs(end) < np.inf) / len(ends)
    e, support = r - bias, np.count_nonzero(start)
    if np.count_nonzero(tells_bias) < thresholds.FEW_FREE * support:
        e[start == 0] *= 100  # Most earlier violators went all the way to their cost, so expect these to.
    return from_start(problem, WarmStart(start, e, bias))


def from_start(problem: Dual, start: WarmStart | None, known: IncrementalProduct | None = None) -> Solution:
    """Solve the dual. With `known` the start is the last of a run, and too good for inexact steps to pay."""
    K, tolerance, solution = problem.K, smo.rounding_tolerance(problem.K), None
    if start is not None and isinstance(K, DenseGram):
        solution = active_set(Subproblem(problem, K, 0.0, tolerance), start, known)
    if solution is None:
        search = _Search(problem, start, tolerance, known)
        if known is None and search.needs_admm and len(problem.t) > DENSE_ROWS:
            _inexact_phase(search)
        solution = _exact_phase(search)
    return smo.snap_to_bounds(problem, solution, tolerance)


class _Search:
    """β and b as they stand, with r = t − Kβ."""

    def __init__(
        self, problem: Dual, start: WarmStart | None, tolerance: Tolerance, known: IncrementalProduct | None
    ) -> None:
        self.problem, self.K, self.tolerance = problem, as_gram(problem.K), tolerance
        self._times_K, self._last_size = known or IncrementalProduct(self.K), len(problem.t)
        self._max_free, self.needs_admm = thresholds.MAX_FREE, True
        beta, bias = (np.zeros(len(problem.t)), 0.0) if start is None else (start.beta, start.bias)
        if (Z := self.K.low_rank_factor) is not None and Z.shape[1] <= thresholds.INTERIOR_POINT_COLUMNS:
            (beta, bias), self.needs_admm = interior_point(problem, Z), False
            self._max_free = 4 * Z.shape[1] + thresholds.VIOLATORS  # So many free rows span all the others.
        self.move_to(smo.feasible(problem, beta), bias)

    def move_to(self, beta: Array, bias: float) -> None:
        self.beta, self.bias, self.r = beta, bias, self.problem.t - self._times_K(beta)

    def working_set(self) -> tuple[Indices, int, int]:
        """Choose the free rows, some violators, the near misses, and SMO's pair, which ensures progress.

        Return those rows, and how many of all the rows are free, and are violators.
        """
        _, t, lo, hi = self.problem
        beta, e = self.beta, self.r - self.bias
        upward, downward = np.where(beta < hi, e, -np.inf), np.where(beta > lo, -e, -np.inf)
        violation, is_free = np.maximum(upward, downward), (beta != lo) & (beta != hi)
        violates = violation > self.tolerance(beta)
        free, violators = is_free.nonzero()[0], (violates & ~is_free).nonzero()[0]
        counts, n = (len(free), len(violators)), len(t)
        if len(free) > self._max_free:
            free = free[np.argpartition(-violation[free], self._max_free)[: self._max_free]]
        joining = violators[_sample(e[violators], self._intake(free))]
        misses = max(thresholds.NEAR_MISSES, len(free) // 10 + len(joining) // 8)
        if len(free) + len(joining) + 2 * misses >= n or (n <= DENSE_ROWS and len(violators) > n / 2):
            return np.arange(n), *counts
        nearest = np.argpartition(np.where(is_free | violates, np.inf, -violation), misses)[:misses]
        chosen = np.zeros(n, bool)
        chosen[np.concatenate([free, joining, nearest, [upward.argmax(), downward.argmax()]])] = True
        return chosen.nonzero()[0], *counts

    def _intake(self, free: Indices) -> int:
        """Return how many violators may join."""
        per_free_row = 1
        if len(free) > thresholds.MOSTLY_FREE * self._last_size:
            # If they also need little β, rows hardly interact, and one set of them all is the quickest.
            nearly_all = len(free) > max(0.85 * self._last_size, len(self.beta) / 18)
            apart = nearly_all and np.abs(self.beta[free]).dot(self.K.diagonal()[free]) < 2 * len(free)
            per_free_row = 18 if apart else 5
        wanted = per_free_row * len(free) + int(np.count_nonzero(self.beta)) // 5
        return min(max(thresholds.VIOLATORS, wanted), thresholds.MAX_FREE)

    def subproblem(self, rows: Indices) -> tuple[Subproblem, WarmStart]:
        """Fix the other rows. They go into the linear term, and set the sum that these rows must have."""
        self._last_size, beta, r = len(rows), self.beta[rows], self.r[rows]
        K = self.K.whole() if len(rows) == len(self.beta) else DenseGram(self.K.block(rows, rows))
        dual = Dual(K, r + K @ beta, self.problem.lo[rows], self.problem.hi[rows])
        weights = self.tolerance.weights[rows]
        floor = max(self.tolerance(self.beta) - weights.dot(np.abs(beta)), self.tolerance.floor)
        part = Subproblem(dual, K, beta.sum() - self.beta.sum(), Tolerance(weights, floor))
        return part, WarmStart(beta, r - self.bias, self.bias)


def _sample(e: Array, count: int) -> Indices | slice:
    """Choose violators evenly, with repeats, but favour the rarer sign and pass over slight ones.

    The worst would be all outliers. A plain sample would miss a rare class, and the bias would swing.
    """
    if len(e) <= count:
        return slice(None)
    weights, sign = np.minimum(np.abs(e), thresholds.SLIGHT), (e > 0).astype(np.intp)
    reach = (weights / (np.bincount(sign, weights) ** thresholds.BALANCE)[sign]).cumsum()
    return np.asarray(reach.searchsorted(np.arange(0.5, count) * (reach[-1] / count)))


def _inexact_phase(search: _Search) -> None:
    """Bring most rows to the right bound. Nothing is sure to gain, so this ends as soon as it does not.

    After a pass, free rows may lie outside their boxes, and Σβ may be off 0.
    """
    solved_for = np.inf  # The violators before the last pass, if it took them all in.
    for _ in range(thresholds.INEXACT_PASSES):
        rows, free, violators = search.working_set()
        few = violators <= max(thresholds.INEXACT_VIOLATORS, thresholds.INEXACT_SHARE * free)
        if few or violators > thresholds.INEXACT_PROGRESS * solved_for or len(rows) == len(search.beta):
            return
        solved_for = violators if len(rows) >= free + violators else np.inf
        part, start = search.subproblem(rows)
        if (estimate := admm(part, start, final=False)) is start:
            return
        search.beta[rows], _, bias = polish(part, estimate)
        del part  # Or two blocks of K would be held at once.
        search.move_to(search.beta, bias)


def _exact_phase(search: _Search) -> Solution:
    """Return the optimum, from any β. After the first pass β is feasible, and each pass lowers the dual."""
    problem, steps = search.problem, 0
    for _ in range(200 + len(search.beta) // 10):
        beta = search.beta
        low, high = smo.bias_interval(problem, beta, search.r)
        if low - high <= 2 * search.tolerance(beta) and _is_feasible(problem, beta):
            return Solution(beta, (low, high), search.r, steps)
        rows, _, violators = search.working_set()
        part, start = search.subproblem(rows)
        if search.needs_admm and violators > thresholds.ADMM_VIOLATORS:
            start = admm(part, start, final=True)
        solution = active_set(part, start) or descend(part, start.beta)
        beta[rows], steps = solution.beta, steps + solution.steps
        del part
        # The inexact phase may have left more to mend than this set could.
        search.move_to(beta if _is_feasible(problem, beta) else smo.feasible(problem, beta), solution.bias)
    raise ConvergenceError("The working sets did not reach the optimum. Scale the columns or lower C.")


def _is_feasible(problem: Dual, beta: Array) -> bool:
    return smo.sum_holds(beta, 0.0, 32) and not np.count_nonzero((beta < problem.lo) | (beta > problem.hi))


class Resuming:
    """As `solve`, but a dual on the last K that starts from the last β takes over its free rows and its Kβ.

    Examples
    --------
    >>> from refal.tsvm import tsvm
    >>> x, y = np.array([-2.0, 2.0, -1.0, 0.5]), np.array([-1.0, 1.0])
    >>> tsvm(np.outer(x, x), y, np.full(2, 10.0), 10.0, 1, solve=Resuming()).labels.tolist()
    [-1.0, 1.0]
    """

    _last: tuple[Dual, Solution] | None = None

    def __call__(self, problem: Dual, /, *, start: Array | None = None) -> Solution:
        if self._last is None or problem.K is not self._last[0].K or start is not self._last[1].beta:
            self._times_K = IncrementalProduct(as_gram(problem.K))
            solution = solve(Dual(self._times_K.K, *problem[1:]), start=start)
        else:
            (_, t, lo, hi), last = self._last
            beta, r, bias = last.beta, last.residual, last.bias
            cost, last_cost = problem.lo + problem.hi, lo + hi  # With the sign of the row's label
            if 2 * np.count_nonzero(cost == 2 * last_cost) > len(beta):
                self._times_K.scale(2.0)
            # A row at its cost is expected to stay there, though the cost rise or the label change.
            warm = WarmStart(np.where(beta == last_cost, cost, beta), r + (problem.t - t) - bias, bias)
            solution = from_start(Dual(self._times_K.K, *problem[1:]), warm, self._times_K)
        self._last = problem, solution
        return solution
