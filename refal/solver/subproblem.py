"""What the steps of the solver pass to each other."""

from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices, largest
from ..kernels.gram import DenseGram, Gram
from ..smo import Dual, Tolerance
from . import thresholds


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


class IncrementalProduct:
    """β ↦ Kβ. It starts afresh before the updates carry more than a few times the usual rounding."""

    def __init__(self, K: Gram) -> None:
        self.K, self._beta, self._product = K, np.zeros(len(K)), np.zeros(len(K))
        self._lengths = np.sqrt(np.abs(K.diagonal()))
        self._summed = 0.0  # The size of all the terms in the product. Its rounding is in proportion.

    def scale(self, factor: float) -> None:
        """Expect the next β to be `factor` times the last in most entries."""
        self._beta, self._product = factor * self._beta, factor * self._product
        self._summed *= factor

    def __call__(self, beta: Array) -> Array:
        change = beta - self._beta
        rows = change.nonzero()[0]
        afresh = self._lengths.dot(np.abs(beta))
        self._summed += self._lengths.dot(np.abs(change)) + afresh / 32  # The sum itself is rounded too.
        many = len(rows) > thresholds.CHANGED_SHARE * len(beta) or len(rows) >= np.count_nonzero(beta)
        if many or self._summed > 4 * afresh:
            self._product, self._summed = self.K @ beta, afresh
        elif len(rows):
            self._product = self._product + self.K.combine(rows, change[rows])
        self._beta = beta.copy()
        return self._product
