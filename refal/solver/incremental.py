"""Kβ from the last one, which is quick when few entries of β have changed."""

import numpy as np

from .._numerics.arrays import Array
from ..kernels.gram import Gram
from . import thresholds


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
