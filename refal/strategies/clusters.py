"""k-means for `represent` and `dual`. scipy's needs a dense table, and leaves ties to rounding."""

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Matrix, dense, product, squared_norms, tiles
from ..ties import TIE

MAX_SWEEPS = 100


def squared_distances(points: Matrix, centres: Array) -> Array:
    """Return ‖x − c‖² for each point and centre, and 0 where that is only rounding."""
    sizes = squared_norms(points)[:, None] + squared_norms(centres)
    distances = sizes - 2 * product(points, centres.T)
    distances[distances <= 1e-13 * sizes] = 0.0
    return distances


def kmeans(points: Matrix, clusters: int, random: np.random.Generator) -> tuple[Array, Indices]:
    """Return the centres and each point's cluster, by Lloyd's sweeps from a k-means++ start.

    No cluster is empty, so there may be fewer than asked for, as when few points are distinct.
    """
    n, centres = points.shape[0], _spread_out(points, clusters, random)
    members = np.full(n, -1)
    for _ in range(MAX_SWEEPS):
        nearest = np.concatenate([_nearest(points[tile], centres) for tile in tiles(n, len(centres))])
        if np.array_equal(nearest, members):
            break
        _, members, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        centres = product(scipy.sparse.csr_array((1 / sizes[members], (members, np.arange(n)))), points)
    return centres, members


def _nearest(points: Matrix, centres: Array) -> Indices:
    distances = squared_distances(points, centres)
    return np.asarray((distances <= (1 + TIE) * distances.min(axis=1, keepdims=True)).argmax(axis=1))


def _spread_out(points: Matrix, clusters: int, random: np.random.Generator) -> Array:
    """Draw each centre with a probability proportional to its squared distance from the earlier ones."""
    centres: list[Array] = []
    weights = np.ones(points.shape[0])
    while len(centres) < clusters and weights.any():
        row = random.choice(len(weights), p=weights / weights.sum())
        centre = dense(points[row : row + 1])
        distances = squared_distances(points, centre)[:, 0]
        weights = np.minimum(weights, distances) if centres else distances
        centres.append(centre)
    return np.concatenate(centres)
