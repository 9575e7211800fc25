"""REPRESENT (Xu et al. 2003), as Li et al. 2015 describe it: cluster the rows near the SVM's boundary.

The k-means here also serves `dual`. scipy's needs a dense table, and leaves ties to rounding.
"""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, Matrix, dense, product, tiles
from .._numerics.rows import squared_distances
from ..inputs import check_count, check_number
from ..kernels.scaling import Scaling, centre
from ..ties import TIE, lowest_first
from .hinted import SVMModel
from .limits import PoolLimit
from .pool import Pool
from .rules import Query, Rule

MAX_SWEEPS = 100
LIMIT = 100_000, "represent clusters the pool afresh in every round"


@dataclass(frozen=True)
class Representatives(Rule):
    """Run k-means on the rows with |f| < `margin`, and ask for the row nearest each centre.

    The score is the size of the row's cluster, largest first. A batch of more than `clusters` rows gets a
    cluster for each. Where clusters run out, the rows of smallest |f| follow, and score −|f|. The paper
    leaves both settings open, and the space to cluster in: we take the scaled columns.
    """

    model: SVMModel = field(default_factory=SVMModel)
    clusters: int = 5
    margin: float = 1.0
    limit: PoolLimit = field(default_factory=PoolLimit)
    multiclass = False
    needs_columns = True
    score_meaning = "the size of the row's cluster, largest first; or −|f| once clusters run out"

    def __post_init__(self) -> None:
        check_count(self.clusters, "clusters")
        check_number(self.margin, "margin")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        rows, notices = self.limit.admit(pool, candidates, *LIMIT, k)
        fit = pool.fitted(self.model)
        distance, rounding = np.abs(fit.on_pool(pool)[rows]), fit.certificate.resolution
        # A copy of a support vector lies on the margin, whichever way it is rounded.
        near = np.flatnonzero(distance < self.margin - max(TIE * self.margin, rounding))
        clusters, picks, scores = max(self.clusters, k), near[:0], distance[:0]
        if len(near) > clusters:
            central, sizes = _representatives(pool, rows[near], clusters)
            picks, scores = near[central[:k]], sizes[:k].astype(np.float64)
        if len(picks) < k:
            others = np.delete(np.arange(len(rows)), picks)
            filling = others[lowest_first(distance[others], k - len(picks), rounding)]
            picks, scores = np.r_[picks, filling], np.r_[scores, -distance[filling]]
            notices += (
                f"Too few distinct rows lie inside the margin, so {len(filling)} of the {k} asked for are "
                "those nearest the boundary.",
            )
        details = {**fit.details, "rows_inside_margin": len(near)}
        return Query(rows[picks], scores, notices, None, fit.certificate, details)


def _representatives(pool: Pool, rows: Indices, clusters: int) -> tuple[Indices, Indices]:
    """Return each cluster's most central member, as a position in `rows`, and its size, largest first."""
    X = pool.X[rows]
    points = Scaling(centre(X), cast(Any, pool.gram.kernel).scaling.factor)(X)
    centres, members = kmeans(points, clusters, pool.random())
    central, sizes = np.zeros(len(centres), np.intp), np.bincount(members)
    for cluster in range(len(centres)):
        own = np.flatnonzero(members == cluster)
        central[cluster] = own[lowest_first(squared_distances(points[own], centres[[cluster]])[:, 0], 1)[0]]
    order = np.lexsort((central, -sizes))
    return central[order], sizes[order]


def kmeans(points: Matrix, clusters: int, random: np.random.Generator) -> tuple[Array, Indices]:
    """Return the centres and each point's cluster, by Lloyd's sweeps from a k-means++ start.

    No cluster is empty, so there may be fewer than asked for, as when few points are distinct.
    """
    n, centres = points.shape[0], _initial_centres(points, clusters, random)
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


def _initial_centres(points: Matrix, clusters: int, random: np.random.Generator) -> Array:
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
