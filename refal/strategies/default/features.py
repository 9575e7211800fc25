"""The rows as the `fisher` strategy sees them. Everything here is learnt from the pool, without labels."""

from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import (
    Array,
    Matrix,
    append_columns,
    dense,
    product,
    spaced,
    squared_norms,
    stored_width,
    tiles,
)
from ...kernels.scaling import Scaling, centre, fit_scaling, moments

SAMPLE_ROWS, COMPONENTS = 2000, 48


class Point(NamedTuple):
    """The pieces of transformed rows."""

    columns: Matrix  # x. About the mean, its squared norm averages 1.
    norms: Array  # ‖x‖²
    along_mean: Array  # xᵀmean − ‖mean‖²/2, with which sparse rows need not be centred.
    radius: Array  # How far the row lies from the middle of the pool, as a standard score.
    components: Array  # The leading principal components.


class Features:
    """Transforms rows. With `scale="standard"`, asinh also pulls in each column's long tails."""

    def __init__(self, X: Matrix, scale: str | None) -> None:
        rows, width = X.shape
        middle = centre(X, None, max(31, min(1001, 2**22 // width)))
        mean, variance = moments(X)
        self.varying = max(1, int(np.count_nonzero(variance)))
        factor = fit_scaling(X, scale, (mean, variance)).factor
        self._scaling = Scaling(middle, factor / np.sqrt((variance * factor**2).sum() or 1.0))
        self._softening = None
        if scale == "standard":
            # 1.25 mean absolute deviations is the standard deviation of a Gaussian, and less with long tails.
            spread = sum(abs(self._scaling(X[tile])).sum(axis=0) for tile in tiles(rows, stored_width(X)))
            self._softening = Scaling(np.zeros(width), rows / 1.25 / np.where(spread, spread, np.inf))

        x, radius = self._columns(X[spaced(rows, SAMPLE_ROWS)])
        mean, variance = moments(x)
        self._unit = Scaling(np.zeros(width), float(variance.sum() or 1.0) ** -0.5)
        self._radius = radius.mean(), 1 / radius.std() if radius.std() > 1e-6 else 0.0
        self._mean = mean * self._unit.factor
        self._axes, variances = _principal_axes(self._unit(x), self._mean)
        # Two ways to weigh the components, each scaled to a kernel whose diagonal averages 1.
        self.leading, self.whitening = (
            weights / (weights.dot(variances) or 1.0)
            for weights in (variances, 1 / (variances + 0.1 / self.varying))
        )

    def __call__(self, X: Matrix) -> Matrix:
        """Return the rows of X with the other pieces of `Point` appended."""
        x, radius = self._columns(X)
        x = self._unit(x)
        along_mean = product(x, self._mean) - self._mean.dot(self._mean) / 2
        components = product(x, self._axes) - product(self._axes.T, self._mean)
        radius = (radius - self._radius[0]) * self._radius[1]
        return append_columns(x, np.column_stack([squared_norms(x), along_mean, radius, components]))

    def split(self, points: Matrix) -> Point:
        """Return the pieces of transformed rows."""
        width = len(self._mean)
        rest = dense(points[:, width:])
        return Point(points[:, :width], rest[:, 0], rest[:, 1], rest[:, 2], rest[:, 3:])

    def _columns(self, X: Matrix) -> tuple[Matrix, Array]:
        x = self._scaling(X)
        radius = np.log(squared_norms(x) + 0.1)
        if self._softening is not None:
            x = self._softening(x)
            values = x if isinstance(x, np.ndarray) else x.data
            np.arcsinh(values, out=values)
        return x, radius


def _principal_axes(x: Matrix, mean: Array) -> tuple[Array, Array]:
    """Return the leading axes and their variances by subspace iteration, exact for narrow tables."""
    rows, width = x.shape
    scores = np.random.default_rng(0).normal(size=(min(COMPONENTS, width), rows)).T
    for _ in range(1 if width <= COMPONENTS else 3):
        spanning = product(x.T, scores) - np.outer(mean, scores.sum(axis=0))
        axes = scipy.linalg.qr(spanning, mode="economic")[0]
        scores = product(x, axes) - product(axes.T, mean)
    variances, rotation = scipy.linalg.eigh(product(scores.T, scores) / rows)
    kept = variances > 1e-12
    return product(axes, rotation[:, kept]), variances[kept]
