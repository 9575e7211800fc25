"""Features and kernels for a table's numbers and one-hot categories: one view, as `features` defines it.

The d columns are scaled robustly, and then by one factor, to give x. About its mean μ, ‖x − μ‖² averages 1.
The view's kernels are weighted sums of these parts:

    gauss              exp(−‖x − z‖²)
    laplace            exp(−‖x − z‖₁/√d) for few columns, and else exp(−0.8·‖x − z‖)
    dot                (x − μ)ᵀ(z − μ)
    leading, whitened  dot products of the principal components p_j, weighted by λ_j and by 1/(λ_j + 0.1/d)
    radius             r(x)·r(z), where r is ln(‖x − μ‖² + 0.1), standardised
    graph              the dot product of the features of `graph.Graph`

Two more use the labels. Column j gets a share s_j by how well it separates the classes, and Δ_j is x_j − z_j
in standard deviations:

    relevant_gauss     exp(−Σ s_j·Δ_j²)
    relevant_laplace   exp(−2·Σ s_j·|Δ_j|), which follows a threshold on one column best. Past the ten largest
                       shares, 0.3·Δ_j² stands for |Δ_j|. If none of many columns stands out, it is
                       exp(−2·0.8·√(Σ s_j·Δ_j²))

The weights, rates and powers were tuned on benchmark tables.
"""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, dense, product, shift_and_scale, squared_norms, tiles
from ..._numerics.rows import squared_distances
from ...certificates import UNIT_ROUNDOFF
from ...kernels.scaling import moments
from ...ties import lowest_first
from .blocks import TINY, BaseKernel, FeatureBlocks, FixedKernel, normalised
from .graph import ANCHORS, Distances, Graph, between_directions, principal_axes, unit_rows

CLIPPED_ONE_IN = 100  # Values clipped on each side before the spread is taken, so that no outlier sets it.
MAX_SCALED = 3.0  # The cut-off after asinh. That is ten spreads from the median.
OUTLIER_SPREADS = 100  # So far from the median, a value is probably a code for a missing value.
MAX_DENSE_COLUMNS = 128  # With more, x may stay sparse, and the graph is built on the principal components.
MAX_L1_COLUMNS = 10  # The most columns in a 1-norm, which takes seven times as long as a dot product.
L1_PER_L2 = 0.8  # √(2/π), the ratio of ‖x − z‖₁/√d to ‖x − z‖ for normal columns.
SMOOTHING = 0.01  # ε in √(t + ε²) − ε, which replaces √t, since that magnifies rounding near 0.
COMPONENTS = 48  # The most principal components. Each adds to the time of every row.
FLOOR = 0.1  # This fraction of its mean is added to each λ_j and ‖x − μ‖², so that tiny ones do not dominate.
MAX_RELEVANT = 64  # The most columns with a share s_j. They are held dense.
PRIOR_ROWS = 3  # Pseudo-count with which the within-class variance is shrunk towards the pool's variance.
RELEVANCE_POWER = 1.5  # How steeply s_j rises with the column's χ².
STANDS_OUT = 3.5  # Times the mean share. A column with more may decide the class nearly alone.
RELEVANT_RATE = 2.0  # The factor 2 in the exponent of relevant_laplace.
MINOR_WEIGHT = 0.3  # In relevant_laplace, the weight of Δ_j² for the columns outside the 1-norm.
PAIRED = "x", "along_mean", "norms", "along_axes", "stretched"  # The blocks that `Numbers.parts` reads.


class RobustScaling:
    """x ↦ asinh((x − median)/spread), cut off at ±`MAX_SCALED`, on the columns that vary in a sample.

    The spread is the standard deviation for "standard" and the range for "unit", each of the clipped sample.
    For None, all columns share the largest standard deviation.
    """

    def __init__(self, sample: Matrix, scale: str | None) -> None:
        rows, width = sample.shape
        clipped = min(max(1, rows // CLIPPED_ONE_IN), (rows - 1) // 2)
        columns = scipy.sparse.csc_array(sample, dtype=np.float64)
        columns.eliminate_zeros()
        nonzeros = np.diff(columns.indptr)
        median, spread = np.zeros((2, width))
        filled = np.flatnonzero(nonzeros > clipped)  # Clipping leaves the others all 0.
        for tile in tiles(len(filled), rows):
            values = np.sort(columns[:, filled[tile]].toarray(), axis=0)
            median[filled[tile]] = values[rows // 2]
            values = values.clip(values[clipped], values[-1 - clipped]) - values[rows // 2]
            span = values[-1] - values[0]
            unit = np.where(span > 0, span, 1.0)  # The squares of tiny values would underflow.
            spread[filled[tile]] = span if scale == "unit" else (values / unit).std(axis=0) * unit

        # Where clipping leaves no spread, as in a rare category, take the median deviation that is not 0.
        rounding = np.maximum(4 * UNIT_ROUNDOFF * np.abs(median), 1e-200)  # The inverse must not overflow.
        flat = np.flatnonzero((spread <= rounding) & (nonzeros > 0))
        deviations = shift_and_scale(scipy.sparse.csr_array(columns[:, flat]), median[flat], 1.0)
        spread[flat] = _median_nonzero_abs(deviations)

        self.kept = np.flatnonzero(spread > rounding)
        self.median = median[self.kept]
        self.spread = spread[self.kept]
        self.factor = 1 / (self.spread if scale else np.full_like(self.spread, self.spread.max(initial=0)))

    def __call__(self, X: Matrix) -> Matrix:
        x = shift_and_scale(X if len(self.kept) == X.shape[1] else X[:, self.kept], self.median, self.factor)
        values = x if isinstance(x, np.ndarray) else x.data
        np.arcsinh(values, out=values).clip(-MAX_SCALED, MAX_SCALED, out=values)
        return x

    def outlier(self, X: Matrix) -> tuple[int, int, float] | None:
        """Return the row, column and value of the cell farthest from its median, if it is an outlier."""
        ends = np.array([dense(end).ravel()[self.kept] for end in (X.min(axis=0), X.max(axis=0))], np.float64)
        distance = np.abs(ends - self.median) / self.spread
        if not distance.max(initial=0) > OUTLIER_SPREADS:
            return None
        side, column = divmod(int(distance.argmax()), len(self.kept))
        values = dense(X[:, [self.kept[column]]]).ravel()
        row = int(values.argmax() if side else values.argmin())
        return row, self.kept.item(column), ends.item(side, column)


def _median_nonzero_abs(X: Matrix) -> Array:
    """Return the lower median of each column's absolute values that are not 0, or 0 if all are."""
    sizes = abs(scipy.sparse.csc_array(X))
    sizes.eliminate_zeros()
    counts = np.diff(sizes.indptr)
    order = np.lexsort((sizes.data, np.repeat(np.arange(len(counts)), counts)))
    medians = np.where(counts, sizes.indptr[:-1] + (counts - 1) // 2, -1)
    return np.asarray(np.append(sizes.data[order], 0.0)[medians])


class Relevance(NamedTuple):
    """The columns by falling share s_j, those shares, and how many of the first enter the 1-norm."""

    columns: Indices
    shares: Array
    l1_columns: int


class Numbers:
    """The numeric view, fitted to a sample. A call gives rows' blocks, and `parts` the other kernel parts."""

    base_kernels = {  # noqa: RUF012
        "radial": BaseKernel(normalised(laplace=1, gauss=2, dot=0.25, radius=0.6)),
        "linear": BaseKernel(normalised(laplace=0.2, dot=0.5, whitened=0.5)),
        "smooth": BaseKernel(normalised(laplace=0.3, gauss=0.1, dot=0.1, leading=0.5)),
        "graph": BaseKernel(normalised(graph=2, gauss=0.3)),
        "relevant": BaseKernel(normalised(relevant_laplace=1, relevant_gauss=0.5), -0.7, fits_labels=True),
    }
    likeness = FixedKernel({"laplace": 0.4, "gauss": 0.4, "whitened": 0.2}, ridge=0.5)

    def __init__(self, sample: Matrix, distinct: Indices, scale: str | None, wanted: Container[str]) -> None:
        """`distinct` indexes the sample without its duplicates. `wanted` names the blocks to prepare for."""
        self.scaling = RobustScaling(sample, scale)
        mean, variance = moments(self._scaled(sample, 1.0))
        self.factor = float(variance.sum() or 1.0) ** -0.5
        self.mean = mean * self.factor
        self.variance = variance * self.factor**2
        self.uses_l1 = len(mean) <= MAX_L1_COLUMNS

        blocks = self._base_blocks(sample)
        r = np.log(blocks["norms"] + FLOOR)
        self.radius = np.array([r.mean(), 1 / r.std() if r.var() > TINY else 0.0])  # A shift and a factor
        self.axes, variances = principal_axes(blocks["x"], COMPONENTS)
        self.leading = _component_factors(variances, variances)
        self.whitening = _component_factors(1 / (variances + FLOOR / len(mean)), variances)

        anchors = blocks.rows(distinct[: ANCHORS if "graph" in wanted else 0])
        components = self._components(anchors)
        is_wide = len(mean) > MAX_DENSE_COLUMNS
        self.anchors = FeatureBlocks(directions=unit_rows(components)) if is_wide else anchors
        self.graph = Graph(self._to_anchors(anchors, components)) if anchors.size else None

    def __call__(self, X: Matrix, wanted: Container[str]) -> FeatureBlocks:
        blocks = self._base_blocks(X)
        components = self._components(blocks)
        blocks["leading"] = components * self.leading
        blocks["whitened"] = components * self.whitening
        blocks["radius"] = (np.log(blocks["norms"] + FLOOR)[:, None] - self.radius[0]) * self.radius[1]
        if self.graph and "graph" in wanted:
            blocks["graph"] = self.graph(self._to_anchors(blocks, components))
        return blocks

    def relevance(self, blocks: FeatureBlocks, one_hot: Array) -> Relevance:
        """Give each column a share by how far its χ² between the classes exceeds what chance would give."""
        x = blocks["x"]
        m, classes = one_hot.shape
        excess = np.zeros(len(self.mean))  # In standard deviations of χ²
        if classes > 1:
            sums = product(x.T, one_hot)
            explained = (sums**2 / one_hot.sum(axis=0)).sum(axis=1)
            between = explained - sums.sum(axis=1) ** 2 / m
            within = np.asarray((x * x).sum(axis=0)) - explained + PRIOR_ROWS * self.variance
            chi_squared = between / np.maximum(within / (m - classes + PRIOR_ROWS), TINY)
            excess = np.maximum(chi_squared - (classes - 1), 0) / np.sqrt(2 * (classes - 1))
        weights = (1 + excess) ** RELEVANCE_POWER * self.variance
        columns = lowest_first(-weights, min(MAX_RELEVANT, len(weights)))
        shares = weights[columns] / (weights[columns].sum() or 1.0)
        stands_out = shares[0] > STANDS_OUT / len(shares)
        return Relevance(columns, shares, MAX_L1_COLUMNS if stands_out or self.uses_l1 else 0)

    def with_relevance(self, blocks: FeatureBlocks, relevance: Relevance) -> FeatureBlocks:
        """Add the standardised columns times s_j (`along_axes`, 1-norm) and √s_j (`stretched`, 2-norm)."""
        columns, shares, l1_columns = relevance
        standard = dense(blocks["x"][:, columns]) / np.sqrt(np.maximum(self.variance[columns], TINY))
        along_axes = standard[:, :l1_columns] * shares[:l1_columns]
        return FeatureBlocks(blocks, along_axes=along_axes, stretched=standard * np.sqrt(shares))

    def parts(self, A: FeatureBlocks, B: FeatureBlocks, wanted: Container[str]) -> dict[str, Array]:
        """Return the wanted kernel parts between A's rows and B's, except dot products of a block."""
        parts = {}
        if any(name in wanted for name in ("dot", "laplace", "gauss")):
            squared = _squared_in_x(A, B)
        if "dot" in wanted:  # (‖x − μ‖² + ‖z − μ‖² − ‖x − z‖²)/2, in place
            parts["dot"] = squared * -0.5
            parts["dot"] += A["norms"][:, None] / 2
            parts["dot"] += B["norms"] / 2
        if "laplace" in wanted and self.uses_l1:
            l1 = scipy.spatial.distance.cdist(A["x"], B["x"], "cityblock")
            parts["laplace"] = _decay(l1, len(self.mean) ** -0.5)
        elif "laplace" in wanted:
            parts["laplace"] = _decay(_smooth_root(squared), L1_PER_L2)
        if "gauss" in wanted:
            parts["gauss"] = _decay(squared)
        if "relevant_laplace" in wanted:
            parts["relevant_laplace"], parts["relevant_gauss"] = _relevant_parts(A, B)
        return parts

    def _scaled(self, X: Matrix, factor: float) -> Matrix:
        """Return the scaled columns times a factor, or one column of zeros if none varies."""
        x = self.scaling(X) * factor if len(self.scaling.kept) else np.zeros((X.shape[0], 1))
        return dense(x) if x.shape[1] <= MAX_DENSE_COLUMNS else x

    def _base_blocks(self, X: Matrix) -> FeatureBlocks:
        """Return x, (x − μ/2)ᵀμ and ‖x − μ‖². With the last two, a sparse x need not be centred."""
        x = self._scaled(X, self.factor)
        along_mean = product(x, self.mean) - np.square(self.mean).sum() / 2
        return FeatureBlocks(x=x, along_mean=along_mean, norms=squared_norms(x) - 2 * along_mean)

    def _components(self, blocks: FeatureBlocks) -> Array:
        return product(blocks["x"], self.axes) - product(self.axes.T, self.mean)

    def _to_anchors(self, blocks: FeatureBlocks, components: Array) -> Distances:
        if "directions" in self.anchors:
            return between_directions(unit_rows(components), self.anchors["directions"])
        return (_squared_in_x(blocks.rows(tile), self.anchors) for tile in blocks.tiles(ANCHORS))


def _component_factors(weights: Array, variances: Array) -> Array:
    """Return the factors on p_j that give Σ weight_j·p_j(x)·p_j(z), scaled to a mean diagonal of 1."""
    return np.asarray(np.sqrt(weights / (weights.dot(variances) or 1.0)))


def _squared_in_x(A: FeatureBlocks, B: FeatureBlocks) -> Array:
    """Return ‖x − z‖²."""
    return squared_distances(A["x"], B["x"], [side["norms"] + 2 * side["along_mean"] for side in (A, B)])


def _relevant_parts(A: FeatureBlocks, B: FeatureBlocks) -> tuple[Array, Array]:
    """Return relevant_laplace and relevant_gauss."""
    a, b = A["stretched"], B["stretched"]
    l1_columns = A["along_axes"].shape[1]
    if not l1_columns:
        squared = squared_distances(a, b)
        return _decay(_smooth_root(squared), RELEVANT_RATE * L1_PER_L2), _decay(squared)
    squared = squared_distances(a[:, :l1_columns], b[:, :l1_columns])
    distances = scipy.spatial.distance.cdist(A["along_axes"], B["along_axes"], "cityblock")
    if l1_columns < a.shape[1]:
        minor = squared_distances(a[:, l1_columns:], b[:, l1_columns:])
        squared += minor
        distances += MINOR_WEIGHT * minor
    return _decay(distances, RELEVANT_RATE), _decay(squared)


def _smooth_root(squared: Array) -> Array:
    root = squared + SMOOTHING**2
    return np.asarray(np.subtract(np.sqrt(root, out=root), SMOOTHING, out=root))


def _decay(distances: Array, rate: float = 1.0) -> Array:
    """Return exp(−rate·distances), in place."""
    distances *= -rate
    return np.exp(distances, out=distances)
