"""Rows of an RBF Gram matrix in 16 bits, for a pool whose exact rows outgrow their cache."""

import numpy as np

from .._numerics.arrays import Array, Indices, product, tiles
from .gram import CachedGram

STEPS = 2**16 - 1  # K lies in [0, 1], and is kept as the nearest multiple of 1/STEPS.
SUMMED = 32  # Rows are summed in blocks of so many, which keeps the rounding small.


class CoarseRows:
    """Sums of K's rows to a known error. The first rows that `gram` lacks are kept, in `size` bytes."""

    def __init__(self, gram: CachedGram, size: int) -> None:
        self.gram = gram
        self._used = 0
        self._slot = np.full(len(gram), -1, np.int32)
        capacity = min(len(gram), max(0, size) // (2 * len(gram)))
        self._rows = np.empty((capacity, len(gram)), np.uint16)  # Memory is taken only as rows are written.

    def combine(self, rows: Indices, coef: Array) -> tuple[Array, float]:
        """Return Σ_j coef[j]·K[rows[j]] for distinct rows, and a bound on the error in any entry."""
        support = coef.reshape(len(rows), -1).any(axis=1)
        rows, coef = rows[support], coef[support]
        self._store(rows[(self._slot[rows] < 0) & ~self.gram.holds(rows)][: len(self._rows) - self._used])
        coarse = self._slot[rows] >= 0
        values = self.gram.combine(rows[~coarse], coef[~coarse])
        total = float(np.abs(coef[coarse]).sum(axis=0).max())
        if not total:
            return values, 0.0
        by_slot = np.zeros((self._used, *coef.shape[1:]), np.float32)
        by_slot[self._slot[rows[coarse]]] = coef[coarse] / total  # So that any C is in float32's range.
        kept = self._rows[: self._used]
        blocks = [slice(j, j + SUMMED) for j in range(0, self._used, SUMMED)]
        # A tile is too small for BLAS to start threads.
        for part in tiles(len(values), SUMMED * coef[0].size // 2 + 1):
            sums = sum(product(kept[block, part].astype(np.float32).T, by_slot[block]) for block in blocks)
            values[part] += np.multiply(sums, total / STEPS, dtype=np.float64)
        # A term is off by half a step, and by float32's rounding of its coefficient and of each sum it is in.
        return values, total * (0.5 / STEPS + (2 + SUMMED + len(blocks)) * 2.0**-24)

    def _store(self, rows: Indices) -> None:
        if not len(rows):
            return
        first = self._used
        terms = self.gram.points[rows]
        new = self._rows[first : first + len(rows)]
        for part in tiles(len(self.gram), max(len(rows), 16)):
            K = self.gram.kernel.between(terms, self.gram.points[part])
            K *= STEPS
            new[:, part] = np.rint(K, out=K)
        self._used += len(rows)
        self._slot[rows] = np.arange(first, self._used)
