"""The start for a table with many equal rows, as one of categories has. They act as one row of their cost."""

from collections.abc import Callable

import numpy as np

from ..kernels.gram import CachedGram, equal_rows
from ..smo import Dual, Solution
from . import thresholds
from .subproblem import WarmStart


def merging_duplicates(problem: Dual, solve: Callable[[Dual], Solution]) -> WarmStart | None:
    """Return the optimum with equal rows merged, or None if there are few such rows, or K has low rank."""
    K, t, lo, hi = problem
    if not isinstance(K, CachedGram) or K.low_rank_factor is not None:
        return None
    if not isinstance(K.points, np.ndarray) or K.points.ndim != 2:
        return None
    groups = equal_rows(K.points, t)
    if len(groups.starts) >= (1 - thresholds.DUPLICATE_SHARE) * len(t):
        return None
    low, high = groups.sums(lo), groups.sums(hi)
    merged = solve(Dual(K.merge(groups), t[groups.order[groups.starts]], low, high))
    # Each row goes the same share of the way to its bound as its group does.
    reach = np.where(merged.beta > 0, high, -low)
    share = np.divide(merged.beta, reach, out=np.zeros(len(reach)), where=reach > 0)[groups.of_row]
    e = merged.residual[groups.of_row] - merged.bias
    return WarmStart(share * np.where(share > 0, hi, -lo), e, merged.bias)
