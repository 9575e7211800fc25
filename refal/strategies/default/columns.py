"""The scaling of columns, in which no single cell sets a centre or a spread."""

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, shift_and_scale, tiles
from ...certificates import UNIT_ROUNDOFF
from ...inputs import dense

FARTHEST = 3.0  # After asinh. That is ten spreads from the middle.
OUTLYING = 100  # Spreads from the middle. So far out, a value is more likely a placeholder.


class RobustScaling:
    """x ↦ asinh((x − median)/spread), cut off at ±`FARTHEST`, on the columns that vary in a sample.

    The spread is the standard deviation for "standard" and the range for "unit", each after clipping 1% of
    the sample on each side. For None, all columns share one.
    """

    kept: Indices
    middle: Array
    spread: Array
    factor: Array

    def __init__(self, sample: Matrix, scale: str | None) -> None:
        rows, width = sample.shape
        clipped = min(max(1, rows // 100), (rows - 1) // 2)
        by_column = scipy.sparse.csc_array(sample, dtype=np.float64)
        by_column.eliminate_zeros()
        middle, spread = np.zeros((2, width))
        filled = np.flatnonzero(np.diff(by_column.indptr) > clipped)  # Clipping leaves the others all 0.
        for tile in tiles(len(filled), rows):
            values = np.sort(by_column[:, filled[tile]].toarray(), axis=0)
            middle[filled[tile]] = values[rows // 2]
            values = values.clip(values[clipped], values[-1 - clipped]) - values[rows // 2]
            span = values[-1] - values[0]
            unit = np.where(span > 0, span, 1.0)  # Tiny values have no squares.
            spread[filled[tile]] = span if scale == "unit" else (values / unit).std(axis=0) * unit
        # Where clipping leaves no spread, as in a rare category, take a typical deviation that is not 0.
        rounding = np.maximum(4 * UNIT_ROUNDOFF * np.abs(middle), 1e-200)
        flat = np.flatnonzero((spread <= rounding) & (np.diff(by_column.indptr) > 0))
        spread[flat] = _median_deviations(
            shift_and_scale(scipy.sparse.csr_array(by_column[:, flat]), middle[flat], 1.0)
        )
        self.kept = np.flatnonzero(spread > rounding)
        self.middle, self.spread = middle[self.kept], spread[self.kept]
        self.factor = 1 / self.spread
        if scale is None and len(self.kept):
            self.factor = np.full(len(self.kept), 1 / self.spread.max())

    def __call__(self, X: Matrix) -> Matrix:
        x = shift_and_scale(X if len(self.kept) == X.shape[1] else X[:, self.kept], self.middle, self.factor)
        values = x if isinstance(x, np.ndarray) else x.data
        np.arcsinh(values, out=values).clip(-FARTHEST, FARTHEST, out=values)
        return x

    def outlier(self, X: Matrix) -> tuple[int, int, float] | None:
        """Return the row, the column and the value of the cell that lies farthest out, if it is outlying."""
        ends = np.array([dense(end).ravel()[self.kept] for end in (X.min(axis=0), X.max(axis=0))], np.float64)
        distance = np.abs(ends - self.middle) / self.spread
        if not distance.max(initial=0) > OUTLYING:
            return None
        side, column = divmod(int(distance.argmax()), len(self.kept))
        values = dense(X[:, [self.kept[column]]]).ravel()
        return (
            int(values.argmax() if side else values.argmin()),
            self.kept.item(column),
            ends.item(side, column),
        )


def _median_deviations(deviations: Matrix) -> Array:
    """Return the lower median of each column's sizes that are not 0, or 0 if all are."""
    sizes = abs(scipy.sparse.csc_array(deviations))
    sizes.eliminate_zeros()
    counts = np.diff(sizes.indptr)
    rising = np.append(sizes.data[np.lexsort((sizes.data, np.repeat(np.arange(len(counts)), counts)))], 0.0)
    return np.asarray(rising[np.where(counts, sizes.indptr[:-1] + (counts - 1) // 2, -1)])
