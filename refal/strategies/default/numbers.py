"""The view of a table's columns of numbers and categories."""

from typing import Any

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, squared_norms
from ..._numerics.ranking import lowest_first
from ...inputs import dense
from ...kernels.scaling import moments
from .columns import RobustScaling
from .graph import ANCHORS, Graph
from .points import Points, principal_axes, recipe

NARROW = 128  # Up to so many columns, distances are also taken along the axes.
RELEVANT = 64  # The most columns in the relevant metric.


class Numbers:
    """Scaled columns x, whose squared distance from the mean averages 1, and what follows from them.

    The parts, with d columns, are laplace = exp(−‖x − z‖₁/√d), gauss = exp(−‖x − z‖²), and dot = xᵀz about
    the mean; the first two again, in a metric that favours the columns that tell the classes apart; and
    the linear parts of the principal components, the distance from the middle, and the graph.
    """

    recipes = {  # noqa: RUF012
        "radial": recipe(laplace=1, gauss=2, dot=0.25, radius=0.6),
        "linear": recipe(laplace=0.2, dot=0.5, whitened=0.5),
        "smooth": recipe(laplace=0.3, gauss=0.1, dot=0.1, leading=0.5),
        "graph": recipe(graph=2, laplace=0.17, gauss=0.085, dot=0.04),
        "relevant": recipe(-0.7, True, relevant_laplace=1, relevant_gauss=0.5),
    }

    def __init__(self, sample: Matrix, distinct: Indices, scale: str | None) -> None:
        """`distinct` lists the rows of the sample that repeat no earlier one."""
        self.scaling, self._unit = RobustScaling(sample, scale), 1.0
        mean, variance = moments(self._columns(sample))
        self._unit = float(variance.sum() or 1.0) ** -0.5
        self._mean, self._variance = mean * self._unit, variance * self._unit**2
        points = self._located(sample)
        radius = _radius(points)
        self._radius = radius.mean(), 1 / radius.std() if radius.std() > 1e-6 else 0.0
        self._axes, variances = principal_axes(points["x"], self._mean)
        self._leading, self._whitening = (
            np.sqrt(weights / (weights.dot(variances) or 1.0))
            for weights in (variances, 1 / (variances + 0.1 / len(mean)))
        )
        self._anchors = points.rows(distinct[:ANCHORS])
        self._graph = Graph(_squared_distances(self._anchors, self._anchors)[0])

    def __call__(self, X: Matrix) -> Points:
        points = self._located(X)
        components = product(points["x"], self._axes) - product(self._axes.T, self._mean)
        points["leading"], points["whitened"] = components * self._leading, components * self._whitening
        points["radius"] = (_radius(points)[:, None] - self._radius[0]) * self._radius[1]
        points["graph"] = self._graph(_squared_distances(points, self._anchors)[0])
        return points

    def relevance(self, points: Points, one_hot: Array) -> tuple[Indices, Array]:
        """Return the columns that tell the classes apart best, and their shares of the metric.

        A column counts by how far its χ² between the classes exceeds what chance would give.
        """
        x, (m, classes), excess = points["x"], one_hot.shape, np.zeros(len(self._mean))
        if classes > 1:
            sums, counts = product(x.T, one_hot), one_hot.sum(axis=0)
            explained = (sums**2 / counts).sum(axis=1)
            between = explained - sums.sum(axis=1) ** 2 / m
            # The pool's variance counts as three more rows, so that no column looks noiseless by chance.
            within = (np.asarray((x * x).sum(axis=0)) - explained + 3 * self._variance) / (m - classes + 3)
            chi_squared = between / np.maximum(within, 1e-12)
            excess = np.maximum(chi_squared - (classes - 1), 0) / np.sqrt(2 * (classes - 1))
        weights = (1 + excess) ** 1.5 * self._variance
        columns = np.sort(lowest_first(-weights, min(RELEVANT, len(weights))))
        return columns, weights[columns] / (weights[columns].sum() or 1.0)

    def focused(self, points: Points, relevance: Any) -> Points:
        columns, shares = relevance
        standard = dense(points["x"][:, columns]) / np.sqrt(np.maximum(self._variance[columns], 1e-12))
        return Points(points, along_axes=standard * shares, stretched=standard * np.sqrt(shares))

    def parts(self, A: Points, B: Points) -> dict[str, Array]:
        squared, dot = _squared_distances(A, B)
        if len(self._mean) <= NARROW:
            laplace = _decay(
                scipy.spatial.distance.cdist(A["x"], B["x"], "cityblock"), len(self._mean) ** -0.5
            )
        else:  # In many columns the two norms are nearly in proportion. The root is smoothed at 0.
            laplace = _decay(np.sqrt(squared + 1e-4) - 0.01, 0.8)
        a, b = A["stretched"], B["stretched"]
        stretched = product(-2 * a, b.T) + squared_norms(a)[:, None] + squared_norms(b)
        along_axes = scipy.spatial.distance.cdist(A["along_axes"], B["along_axes"], "cityblock")
        return {
            "dot": dot,
            "laplace": laplace,
            "gauss": _decay(squared, 1.0),
            "relevant_laplace": _decay(along_axes, 2.0),
            "relevant_gauss": _decay(stretched, 1.0),
        }

    def _columns(self, X: Matrix) -> Matrix:
        if not len(self.scaling.kept):
            return np.zeros((X.shape[0], 1))
        x = self.scaling(X) * self._unit
        return dense(x) if x.shape[1] <= NARROW else x

    def _located(self, X: Matrix) -> Points:
        """Return x, and two numbers with which sparse rows need not be centred."""
        x = self._columns(X)
        along_mean = product(x, self._mean) - self._mean.dot(self._mean) / 2
        return Points(x=x, along_mean=along_mean, norms=squared_norms(x) - 2 * along_mean)


def _radius(points: Points) -> Array:
    return np.asarray(np.log(points["norms"] + 0.1))


def _squared_distances(A: Points, B: Points) -> tuple[Array, Array]:
    """Return ‖x − z‖², and xᵀz about the mean."""
    dot = product(A["x"], B["x"].T)
    dot -= A["along_mean"][:, None]
    dot -= B["along_mean"]
    squared = A["norms"][:, None] - 2 * dot
    squared += B["norms"]
    return np.maximum(squared, 0.0, out=squared), dot


def _decay(distances: Array, rate: float) -> Array:
    """Return exp(−rate·distances), in place."""
    distances *= -rate
    return np.exp(distances, out=distances)
