"""The view of a table's columns of numbers and categories."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, shift_and_scale, squared_norms, tiles
from ...certificates import UNIT_ROUNDOFF
from ...inputs import dense
from ...kernels.scaling import moments
from ...ties import lowest_first
from .blocks import FeatureBlocks, FixedKernel, cityblock, decay, recipe, smooth_root, squared_distances
from .graph import ANCHORS, Distances, Graph, between_directions, principal_axes, unit_rows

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


NARROW = 128  # Up to so many columns, x is dense. In more, the graph is on the principal components.
FEW = 10  # The most columns in a 1-norm, which takes seven times as long as a product.
STANDS_OUT = 3.5  # Times the mean share, for a column that may decide the class nearly alone.
COMPONENTS = 48
RELEVANT = 64  # The most columns in the relevant metric.
PAIRED = "x", "along_mean", "norms", "along_axes", "stretched"  # The blocks that `parts` reads.


class Relevance(NamedTuple):
    """The columns that tell the classes apart best, and their shares of the metric.

    Its Laplacian kernel takes the 1-norm in the `foremost` columns, which follows a threshold on one of
    them best, and is Gaussian in the others. If no column stands out, the 2-norm serves for all.
    """

    columns: Indices
    shares: Array
    foremost: int


class Numbers:
    """Scaled columns x, whose squared distance from the mean averages 1, and what follows from them.

    The parts, with d columns, are laplace = exp(−‖x − z‖₁/√d), gauss = exp(−‖x − z‖²), and dot = xᵀz about
    the mean; the first two again, in a metric that favours the columns that tell the classes apart; and
    the linear parts of the principal components, the distance from the middle, and the graph.
    Unless it is `by_axes`, 0.8·‖x − z‖ stands for ‖x − z‖₁/√d: for normal columns they agree.
    """

    base_kernels = {  # noqa: RUF012
        "radial": recipe(laplace=1, gauss=2, dot=0.25, radius=0.6),
        "linear": recipe(laplace=0.2, dot=0.5, whitened=0.5),
        "smooth": recipe(laplace=0.3, gauss=0.1, dot=0.1, leading=0.5),
        "graph": recipe(graph=2, gauss=0.3),
        "relevant": recipe(-0.7, True, relevant_laplace=1, relevant_gauss=0.5),
    }
    likeness = FixedKernel({"laplace": 0.4, "gauss": 0.4, "whitened": 0.2}, ridge=0.5)

    scaling: RobustScaling
    unit: float
    mean: Array
    variance: Array
    by_axes: bool
    radius: Array  # The mean of its logarithm, and the factor that standardises that.
    axes: Array
    leading: Array
    whitening: Array
    anchors: FeatureBlocks
    graph: Graph | None

    def __init__(self, sample: Matrix, distinct: Indices, scale: str | None, wanted: Container[str]) -> None:
        """`distinct` lists the rows of the sample that repeat no earlier one."""
        self.scaling, self.unit = RobustScaling(sample, scale), 1.0
        mean, variance = moments(self._columns(sample))
        self.unit = float(variance.sum() or 1.0) ** -0.5
        self.mean, self.variance = mean * self.unit, variance * self.unit**2
        self.by_axes = len(mean) <= FEW
        blocks = self._located(sample)
        radius = _radius(blocks)
        self.radius = np.array([radius.mean(), 1 / radius.std() if radius.std() > 1e-6 else 0.0])
        self.axes, variances = principal_axes(blocks["x"], COMPONENTS)
        self.leading, self.whitening = (
            np.sqrt(weights / (weights.dot(variances) or 1.0))
            for weights in (variances, 1 / (variances + 0.1 / len(mean)))
        )
        anchors = blocks.rows(distinct[: ANCHORS if "graph" in wanted else 0])
        components = self._components(anchors)
        self.anchors = FeatureBlocks(directions=unit_rows(components)) if len(mean) > NARROW else anchors
        self.graph = Graph(self._to_anchors(anchors, components)) if anchors.size else None

    def __call__(self, X: Matrix, wanted: Container[str]) -> FeatureBlocks:
        blocks = self._located(X)
        components = self._components(blocks)
        blocks["leading"], blocks["whitened"] = components * self.leading, components * self.whitening
        blocks["radius"] = (_radius(blocks)[:, None] - self.radius[0]) * self.radius[1]
        if self.graph and "graph" in wanted:
            blocks["graph"] = self.graph(self._to_anchors(blocks, components))
        return blocks

    def relevance(self, blocks: FeatureBlocks, one_hot: Array) -> Relevance:
        """Count each column by how far its χ² between the classes exceeds what chance would give."""
        x, (m, classes), excess = blocks["x"], one_hot.shape, np.zeros(len(self.mean))
        if classes > 1:
            sums, counts = product(x.T, one_hot), one_hot.sum(axis=0)
            explained = (sums**2 / counts).sum(axis=1)
            between = explained - sums.sum(axis=1) ** 2 / m
            # The pool's variance counts as three more rows, so that no column looks noiseless by chance.
            within = (np.asarray((x * x).sum(axis=0)) - explained + 3 * self.variance) / (m - classes + 3)
            chi_squared = between / np.maximum(within, 1e-12)
            excess = np.maximum(chi_squared - (classes - 1), 0) / np.sqrt(2 * (classes - 1))
        weights = (1 + excess) ** 1.5 * self.variance
        columns = lowest_first(-weights, min(RELEVANT, len(weights)))
        shares = weights[columns] / (weights[columns].sum() or 1.0)
        stands_out = shares[0] > STANDS_OUT / len(shares)
        return Relevance(columns, shares, FEW if stands_out or self.by_axes else 0)

    def with_relevance(self, blocks: FeatureBlocks, relevance: Relevance) -> FeatureBlocks:
        """Return the points with their blocks in the relevant metric."""
        columns, shares, foremost = relevance
        standard = dense(blocks["x"][:, columns]) / np.sqrt(np.maximum(self.variance[columns], 1e-12))
        along_axes = standard[:, :foremost] * shares[:foremost]
        return FeatureBlocks(blocks, along_axes=along_axes, stretched=standard * np.sqrt(shares))

    def parts(self, A: FeatureBlocks, B: FeatureBlocks, wanted: Container[str]) -> dict[str, Array]:
        """Return the wanted parts that are not linear in a block, between focused points."""
        parts = {}
        if any(name in wanted for name in ("dot", "laplace", "gauss")):
            squared = _squared_distances(A, B)
        if "dot" in wanted:
            parts["dot"] = _centred_dots(A, B, squared)
        if "laplace" in wanted and self.by_axes:
            parts["laplace"] = decay(cityblock(A["x"], B["x"]), len(self.mean) ** -0.5)
        elif "laplace" in wanted:
            parts["laplace"] = decay(smooth_root(squared), 0.8)
        if "gauss" in wanted:
            parts["gauss"] = decay(squared, 1.0)
        if "relevant_laplace" in wanted:
            parts |= _relevant_parts(A, B)
        return parts

    def _to_anchors(self, blocks: FeatureBlocks, components: Array) -> Distances:
        if "directions" in self.anchors:
            return between_directions(unit_rows(components), self.anchors["directions"])
        blocks = blocks.only(self.anchors)
        return (_squared_distances(blocks.rows(tile), self.anchors) for tile in blocks.tiles(ANCHORS))

    def _components(self, blocks: FeatureBlocks) -> Array:
        return product(blocks["x"], self.axes) - product(self.axes.T, self.mean)

    def _columns(self, X: Matrix) -> Matrix:
        if not len(self.scaling.kept):
            return np.zeros((X.shape[0], 1))
        x = self.scaling(X) * self.unit
        return dense(x) if x.shape[1] <= NARROW else x

    def _located(self, X: Matrix) -> FeatureBlocks:
        """Return x, and two numbers with which sparse rows need not be centred."""
        x = self._columns(X)
        along_mean = product(x, self.mean) - np.square(self.mean).sum() / 2
        return FeatureBlocks(x=x, along_mean=along_mean, norms=squared_norms(x) - 2 * along_mean)


def _radius(blocks: FeatureBlocks) -> Array:
    return np.asarray(np.log(blocks["norms"] + 0.1))


def _squared_distances(A: FeatureBlocks, B: FeatureBlocks) -> Array:
    a_squares, b_squares = (blocks["norms"] + 2 * blocks["along_mean"] for blocks in (A, B))
    return squared_distances(A["x"], B["x"], a_squares, b_squares)


def _relevant_parts(A: FeatureBlocks, B: FeatureBlocks) -> dict[str, Array]:
    a, b, foremost = A["stretched"], B["stretched"], A["along_axes"].shape[1]
    if not foremost:
        squared = _squared_between(a, b)
        return {"relevant_laplace": decay(smooth_root(squared), 1.6), "relevant_gauss": decay(squared, 1.0)}
    squared = _squared_between(a[:, :foremost], b[:, :foremost])
    distances = cityblock(A["along_axes"], B["along_axes"])
    if foremost < a.shape[1]:
        others = _squared_between(a[:, foremost:], b[:, foremost:])
        squared += others
        others *= 0.3
        distances += others
    return {"relevant_laplace": decay(distances, 2.0), "relevant_gauss": decay(squared, 1.0)}


def _squared_between(a: Array, b: Array) -> Array:
    return squared_distances(a, b, squared_norms(a), squared_norms(b))


def _centred_dots(A: FeatureBlocks, B: FeatureBlocks, squared: Array) -> Array:
    """Return xᵀz about the mean, from ‖x − z‖²."""
    products = squared * -0.5
    products += A["norms"][:, None] / 2
    products += B["norms"] / 2
    return products
