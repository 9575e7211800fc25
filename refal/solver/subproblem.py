"""What the steps of the solver pass to each other."""

from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices, largest
from ..kernels.gram import DenseGram
from ..smo import Dual, Tolerance


class Subproblem(NamedTuple):
    """A dual with Σβ = `total`, on a dense K. It is solved once the violation is within `tolerance`."""

    dual: Dual
    K: DenseGram
    total: float
    tolerance: Tolerance


class WarmStart(NamedTuple):
    """β, which need not be feasible; the residual expected at the optimum; and the bias."""

    beta: Array
    residual: Array
    bias: float


def free_rows(problem: Dual, beta: Array) -> Indices:
    return np.flatnonzero((beta > problem.lo) & (beta < problem.hi))


def typical_size(diagonal: Array) -> float:
    """Return a positive K_ii as the unit. One long row does not set it, unless it dwarfs the rest."""
    middle = sorted((diagonal.item(0), diagonal.item(len(diagonal) // 2), diagonal.item(-1)))[1]
    longest = largest(diagonal)
    return float(middle if middle > 1e-12 * longest else longest if longest > 0 else 1.0)
