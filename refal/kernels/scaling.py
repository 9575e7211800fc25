"""Column statistics and column scaling, accurate under a large offset and in bounded memory."""

from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Matrix, dense, product, shift_and_scale, spaced, stored_width, tiles
from ..certificates import UNIT_ROUNDOFF
from ..inputs import check_choice
from ..plain_kernels import SCALES


class Scaling(NamedTuple):
    """The map x → (x − shift)·factor."""

    shift: Array
    factor: Array | float

    def __call__(self, X: Matrix) -> Matrix:
        return shift_and_scale(X, self.shift, self.factor)

    def widened(self, width: int) -> "Scaling":
        """Return the same map for a table with more columns on the right, which it leaves alone."""
        if width == len(self.shift):
            return self
        more = 0, width - len(self.shift)
        factor = np.pad(self.factor, more, constant_values=1.0) if np.ndim(self.factor) else self.factor
        return Scaling(np.pad(self.shift, more), factor)


def centre(X: Matrix, weights: Array | None = None, sample_rows: int = 31) -> Array:
    """Return a point amid the rows that have weight: each column's median over a sample.

    Outliers do not move it, and a column that is mostly zero gets zero, so sparse data stays sparse.
    """
    if weights is not None and not weights.all():
        X = X[weights > 0]
    sample = np.sort(dense(X[spaced(X.shape[0], sample_rows)]), axis=0)
    return np.array(sample[len(sample) // 2], dtype=np.float64)


def moments(X: Matrix, weights: Array | None = None) -> tuple[Array, Array]:
    """Return each column's mean and variance. A column that varies by rounding alone has variance 0."""
    rows = X.shape[0]
    share = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    middle = centre(X, weights)
    first, second = np.zeros((2, X.shape[1]))
    for tile in tiles(rows, stored_width(X)):
        deviation = shift_and_scale(X[tile], middle, 1.0)
        first += product(deviation.T, share[tile])
        second += product((deviation * deviation).T, share[tile])
    variance = second - first**2
    variance[variance <= (2 * UNIT_ROUNDOFF * middle) ** 2] = 0.0
    return middle + first, variance


def fit_scaling(X: Matrix, scale: str | None, known: tuple[Array, Array] | None = None) -> Scaling:
    """Return the scaling of X to mean 0 and variance 1 ("standard"), to [0, 1] ("unit"), or none.

    A constant column becomes 0, since it has no unit in which to measure a new value.
    `known` is `moments(X)`, if the caller has it already.
    """
    check_choice(scale, "scale", SCALES)
    if scale is None or not X.shape[1]:
        return Scaling(np.zeros(X.shape[1]), 1.0)
    if scale == "standard":
        shift, variance = known or moments(X)
        spread = np.sqrt(variance)
    else:
        shift, top = (dense(edge).ravel().astype(np.float64) for edge in (X.min(axis=0), X.max(axis=0)))
        spread = np.where(top - shift > 4 * UNIT_ROUNDOFF * np.abs(top), top - shift, 0.0)
    return Scaling(shift, np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0))


class TextBlocks(NamedTuple):
    """The last columns of X: TF-IDF of words, and then of runs of characters.

    In each block a row has length 1, or 0. The columns before `words.start` are numbers and categories.
    """

    words: slice
    runs: slice
