"""The start for a table with many equal rows, as one of categories has. They act as one row of their cost."""

from collections.abc import Callable

import numpy as np

from .._numerics.arrays import Array
from ..kernels.gram import CachedGram
from ..smo import Dual, Solution
from . import thresholds


def merging_duplicates(problem: Dual, solve: Callable[[Dual], Solution]) -> Array | None:
    """Return β from solving with equal rows merged, or None if there are few such rows."""
    K, t, lo, hi = problem
    if not (isinstance(K, CachedGram) and isinstance(K.points, np.ndarray) and K.points.ndim == 2):
        return None
    # Equal rows with equal t get equal keys. Others seldom do, and then the start is only a poor one.
    keys = np.einsum("ij,j->i", K.points, np.sin(np.arange(1.0, 1 + K.points.shape[1]))) + t
    order = keys.argsort()
    is_first = np.append(True, np.diff(keys[order]) != 0)
    firsts = is_first.nonzero()[0]
    if len(firsts) > (1 - thresholds.DUPLICATE_SHARE) * len(t):
        return None
    low, high = (np.add.reduceat(bound[order], firsts) for bound in (lo, hi))
    merged = solve(Dual(K.on(order[firsts]).dense_if_small(), t[order[firsts]], low, high))
    # Each row goes the same share of the way to its bound as its group does.
    reach = np.where(merged.beta > 0, high, -low)
    share, signed = np.empty(len(t)), np.divide(merged.beta, reach, out=np.zeros(len(reach)), where=reach > 0)
    share[order] = signed[is_first.cumsum() - 1]
    return np.asarray(share * np.where(share > 0, hi, -lo))
