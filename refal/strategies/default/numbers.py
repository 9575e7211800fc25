"""The view of a table's columns of numbers and categories."""

from collections.abc import Container
from typing import NamedTuple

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
PAIRED = "x", "along_mean", "norms", "along_axes", "stretched"  # The blocks that `parts` reads.


class Relevance(NamedTuple):
    """The columns that tell the classes apart best, and their shares of the metric."""

    columns: Indices
    shares: Array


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

    scaling: RobustScaling
    unit: float
    mean: Array
    variance: Array
    radius: Array  # The mean of its logarithm, and the factor that standardises that.
    axes: Array
    leading: Array
    whitening: Array
    anchors: Points
    graph: Graph

    def __init__(self, sample: Matrix, distinct: Indices, scale: str | None) -> None:
        """`distinct` lists the rows of the sample that repeat no earlier one."""
        self.scaling, self.unit = RobustScaling(sample, scale), 1.0
        mean, variance = moments(self._columns(sample))
        self.unit = float(variance.sum() or 1.0) ** -0.5
        self.mean, self.variance = mean * self.unit, variance * self.unit**2
        points = self._located(sample)
        radius = _radius(points)
        self.radius = np.array([radius.mean(), 1 / radius.std() if radius.std() > 1e-6 else 0.0])
        self.axes, variances = principal_axes(points["x"])
        self.leading, self.whitening = (
            np.sqrt(weights / (weights.dot(variances) or 1.0))
            for weights in (variances, 1 / (variances + 0.1 / len(mean)))
        )
        self.anchors = points.rows(distinct[:ANCHORS])
        self.graph = Graph(_squared_distances(self.anchors, self.anchors)[0])

    def __call__(self, X: Matrix, with_graph: bool) -> Points:
        points = self._located(X)
        components = product(points["x"], self.axes) - product(self.axes.T, self.mean)
        points["leading"], points["whitened"] = components * self.leading, components * self.whitening
        points["radius"] = (_radius(points)[:, None] - self.radius[0]) * self.radius[1]
        if with_graph:
            points["graph"] = self.graph(_squared_distances(points, self.anchors)[0])
        return points

    def relevance(self, points: Points, one_hot: Array) -> Relevance:
        """Count each column by how far its χ² between the classes exceeds what chance would give."""
        x, (m, classes), excess = points["x"], one_hot.shape, np.zeros(len(self.mean))
        if classes > 1:
            sums, counts = product(x.T, one_hot), one_hot.sum(axis=0)
            explained = (sums**2 / counts).sum(axis=1)
            between = explained - sums.sum(axis=1) ** 2 / m
            # The pool's variance counts as three more rows, so that no column looks noiseless by chance.
            within = (np.asarray((x * x).sum(axis=0)) - explained + 3 * self.variance) / (m - classes + 3)
            chi_squared = between / np.maximum(within, 1e-12)
            excess = np.maximum(chi_squared - (classes - 1), 0) / np.sqrt(2 * (classes - 1))
        weights = (1 + excess) ** 1.5 * self.variance
        columns = np.sort(lowest_first(-weights, min(RELEVANT, len(weights))))
        return Relevance(columns, weights[columns] / (weights[columns].sum() or 1.0))

    def focused(self, points: Points, relevance: Relevance) -> Points:
        """Return the points with their blocks in the relevant metric."""
        columns, shares = relevance
        standard = dense(points["x"][:, columns]) / np.sqrt(np.maximum(self.variance[columns], 1e-12))
        return Points(points, along_axes=standard * shares, stretched=standard * np.sqrt(shares))

    def parts(self, A: Points, B: Points, wanted: Container[str]) -> dict[str, Array]:
        """Return the wanted parts that are not linear in a block, between focused points."""
        parts, cdist = {}, scipy.spatial.distance.cdist
        if "laplace" in wanted:  # No kernel has dot or gauss without it.
            squared, parts["dot"] = _squared_distances(A, B)
            if len(self.mean) <= NARROW:
                parts["laplace"] = _decay(cdist(A["x"], B["x"], "cityblock"), len(self.mean) ** -0.5)
            else:  # In many columns the two norms are nearly in proportion. The root is smoothed at 0.
                parts["laplace"] = _decay(np.sqrt(squared + 1e-4) - 0.01, 0.8)
            if "gauss" in wanted:
                parts["gauss"] = _decay(squared, 1.0)
        if "relevant_laplace" in wanted:
            a, b = A["stretched"], B["stretched"]
            stretched = product(-2 * a, b.T) + squared_norms(a)[:, None] + squared_norms(b)
            parts["relevant_laplace"] = _decay(cdist(A["along_axes"], B["along_axes"], "cityblock"), 2.0)
            parts["relevant_gauss"] = _decay(stretched, 1.0)
        return parts

    def _columns(self, X: Matrix) -> Matrix:
        if not len(self.scaling.kept):
            return np.zeros((X.shape[0], 1))
        x = self.scaling(X) * self.unit
        return dense(x) if x.shape[1] <= NARROW else x

    def _located(self, X: Matrix) -> Points:
        """Return x, and two numbers with which sparse rows need not be centred."""
        x = self._columns(X)
        along_mean = product(x, self.mean) - self.mean.dot(self.mean) / 2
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
