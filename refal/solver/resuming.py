"""A run of like duals on one K, as label switching makes."""

import numpy as np

from .._numerics.arrays import Array
from ..kernels.gram import as_gram
from ..smo import Dual, Solution
from .incremental import IncrementalProduct
from .subproblem import WarmStart
from .working_sets import from_start, solve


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
            (_, t, lo, hi), (beta, _, r, _), bias = *self._last, self._last[1].bias
            cost, last_cost = problem.lo + problem.hi, lo + hi  # With the sign of the row's label
            if 2 * np.count_nonzero(cost == 2 * last_cost) > len(beta):
                self._times_K.scale(2.0)
            # A row at its cost is expected to stay there, though the cost rise or the label change.
            warm = WarmStart(np.where(beta == last_cost, cost, beta), r + (problem.t - t) - bias, bias)
            solution = from_start(Dual(self._times_K.K, *problem[1:]), warm, self._times_K)
        self._last = problem, solution
        return solution
