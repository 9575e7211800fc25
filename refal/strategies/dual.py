"""DUAL (Donmez et al. 2007), as Li et al. 2015 describe it: by density first, and then by uncertainty.

Its model is that of DWUS (Nguyen and Smeulders 2004). The pool is a mixture of round Gaussians, and each
has one probability of being positive: P(y|x) = Σ_k P(k|x)·σ(y·(aᵀc_k + b)).
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
import scipy

from .._base.messages import setting
from .._numerics.arrays import Array, Indices, Matrix, product, stored_width, tiles
from .._numerics.rows import squared_distances
from ..certificates import UNIT_ROUNDOFF, Certificate, Check
from ..inputs import check_choice, check_count, check_number
from ..kernel_settings import KernelSettings
from ..kernels import Kernel
from ..kernels.scaling import TextBlocks, moments
from ..klr import probabilities
from ..labels import one_against_rest
from .models import Model
from .pool import Pool
from .represent import kmeans
from .rules import Query, RowByRow, Scored

EM_STEPS, NEWTON_STEPS = 100, 300
LEAST_VARIANCE = 1e-6  # Of the pool's. Where every row sits on a centre, σ² would be 0.


@dataclass(frozen=True)
class Columns:
    """DUAL has no kernel: its points are the scaled rows."""

    def build(self, X: Matrix, scale: str | None, free_bias: bool, text: TextBlocks | None) -> Kernel:
        return KernelSettings("linear").build(X, scale, text=text)


class Mixture(NamedTuple):
    """p(x) = Σ_k P(k)·N(x; c_k, σ²I), in logarithms, since p underflows in many dimensions."""

    centres: Array
    variance: float
    log_prior: Array
    notices: tuple[str, ...] = ()

    def posterior(self, points: Matrix) -> tuple[Array, Array]:
        """Return ln P(k|x), and ln p(x) up to a constant."""
        joint = self.log_prior - squared_distances(points, self.centres) / (2 * self.variance)
        log_density = _log_sum(joint)
        return joint - log_density[:, None], log_density


@dataclass(frozen=True)
class Clustering:
    """Fits the mixture once: the centres by k-means, σ² from their distances, and P(k) by EM.

    All three settings are ours. Of a pool above `max_pool` rows, a seeded sample is clustered.
    """

    clusters: int = 20
    variance: float | None = None
    max_pool: int = 20_000

    def __post_init__(self) -> None:
        check_count(self.clusters, "clusters")
        check_count(self.max_pool, "max_pool")
        if self.variance is not None:
            check_number(self.variance, "variance")

    def fit(self, pool: Pool, previous: Mixture | None) -> Mixture:
        if previous is not None:
            return previous
        random, n = np.random.default_rng(pool.seed), min(pool.size, self.max_pool)
        points = pool.gram.points[np.sort(random.choice(pool.size, n, replace=False))]
        centres, _ = kmeans(points, min(self.clusters, max(2, n // 4)), random)
        distances, spread = squared_distances(points, centres), moments(points)[1]
        nearest = distances.min(axis=1)
        squared_radius = max(nearest.mean(), LEAST_VARIANCE * spread.sum()) or 1.0
        variance = self.variance or float(squared_radius / max(1, int(np.count_nonzero(spread))))
        likelihood = np.exp((nearest[:, None] - distances) / (2 * variance))
        prior = np.full(len(centres), 1 / len(centres))
        for _ in range(EM_STEPS):  # P(k) ← mean of P(k|x)
            prior = prior * product(likelihood.T, 1 / product(likelihood, prior)) / n
        notice = f"Clustered a sample of {n:,} of the {pool.size:,} rows"
        notice += ": that is " + setting("max_pool") + "."
        return Mixture(centres, variance, np.log(np.maximum(prior, 1e-300)), (notice,) * (n < pool.size))


class ClusterFit(NamedTuple):
    """The mixture, and aᵀc_k + b for each cluster. f is the log-odds of P(y|x)."""

    mixture: Mixture
    logits: Array
    certificate: Certificate
    details: dict[str, Any]
    notices: tuple[str, ...]

    def evaluate(self, points: Matrix) -> tuple[Array, Array]:
        """Return f and ln p for each point."""
        f, log_density = np.empty((2, points.shape[0]))
        positive, negative = scipy.special.log_expit([self.logits, -self.logits])
        for tile in tiles(len(f), max(len(self.logits), stored_width(points))):
            membership, log_density[tile] = self.mixture.posterior(points[tile])
            f[tile] = _log_sum(membership + positive) - _log_sum(membership + negative)
        return f, log_density

    def on_pool(self, pool: Pool) -> Array:
        return self.evaluate(pool.gram.points)[0]

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        parts = tiles(Z.shape[0], stored_width(Z))
        return np.concatenate([self.evaluate(pool.gram.kernel.transform(Z[part]))[0] for part in parts])


@dataclass(frozen=True)
class ClusterLogistic(Model):
    """Minimise λ‖a‖²/2 − Σ ln P(y|x) over the labelled rows, with λ = 1/C.

    That is not convex. Every fit starts from zero, and is certified as a stationary point only.
    """

    C: float = 5.0
    clustering: Clustering = field(default_factory=Clustering)
    kind = "cluster logistic"
    multiclass = False

    def __post_init__(self) -> None:
        check_number(self.C, "C")

    def describe(self, kernel: str) -> str:
        return f"logistic on {self.clustering.clusters} clusters (C={self.C:g})"

    def probabilities(self, scores: Array) -> Array:
        return probabilities(scores)

    def fit(self, pool: Pool, previous: ClusterFit | None) -> ClusterFit:
        mixture = pool.fitted(self.clustering)
        membership, _ = mixture.posterior(pool.gram.points[pool.labelled])
        (y,) = one_against_rest(pool.codes, 2)
        centres = mixture.centres - mixture.centres.mean(axis=0)
        a, b = _descend(centres, membership, y, 1 / self.C)
        certificate = stationarity(centres, membership, y, 1 / self.C, a, b).require()
        pool.fits += 1
        details = {"clusters": len(centres), "variance": mixture.variance}
        return ClusterFit(mixture, product(centres, a) + b, certificate, details, mixture.notices)


@dataclass(frozen=True)
class Dual(RowByRow):
    """Ask for the largest e·p, and after the switch for the largest (1 − Ê)·e + Ê·p. The score is its −ln.

    e(x) = min_y P(y|x), p is the density over its maximum in the pool, and Ê is the mean of e over the
    unlabelled rows. The switch is for good, and comes when Ê has moved by less than `switch_threshold`
    since the last query that was answered. The threshold is ours. Without `keep_density` the criterion after
    the switch is e alone, as Li et al. word it.
    """

    model: ClusterLogistic = field(default_factory=ClusterLogistic)
    switch_threshold: float = 1e-3
    keep_density: bool = True
    multiclass = False
    needs_history = True
    score_meaning = "−ln of the row's mix of uncertainty and density, lowest first"

    def __post_init__(self) -> None:
        check_number(self.switch_threshold, "switch_threshold", zero=True, at_most=1)
        check_choice(self.keep_density, "keep_density", [True, False])

    def score(self, pool: Pool) -> Scored:
        fit = pool.fitted(self.model)
        f, log_density = fit.evaluate(pool.gram.points)
        log_e, log_p = scipy.special.log_expit(-np.abs(f)), log_density - log_density.max()
        left = log_e[pool.is_unlabelled] if len(pool.labels) < pool.size else log_e
        log_error = scipy.special.logsumexp(left, b=1 / len(left))
        error, last = float(np.exp(log_error)), pool.memory
        switched = bool(last) and (last["switched"] or abs(last["error"] - error) < self.switch_threshold)
        later = np.logaddexp(np.log1p(-error) + log_e, log_error + log_p) if self.keep_density else log_e
        criterion = later if switched else log_e + log_p
        return Scored(-criterion, fit._replace(details=fit.details | {"error": error, "switched": switched}))

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        query = super().choose(pool, candidates, k)
        details = cast(dict[str, Any], query.details)
        pool.pending = {"error": details["error"], "switched": details["switched"]}
        return query

    def remember(self, pool: Pool, told: Collection[int]) -> None:
        pool.memory.update(pool.pending)


def stationarity(
    centres: Array, membership: Array, y: Array, ridge: float, a: Array, b: float
) -> Certificate:
    """Check that the gradient in (a, b) vanishes, relative to its terms. `membership` is ln P(k|x).

    There is no dual, so 0 stands as the lower bound.
    """
    margins = np.outer(y, product(centres, a) + b)
    joint = membership + scipy.special.log_expit(margins)
    terms = y[:, None] * scipy.special.softmax(joint, axis=1) * scipy.special.expit(-margins)
    size, reach = max(float(np.abs(terms).sum()), 1e-300), float(np.abs(centres).max()) or 1.0
    in_a = ridge * a - product(centres.T, terms.sum(axis=0))
    residual = max(float(np.abs(in_a).max()) / reach, abs(float(terms.sum()))) / size
    primal = ridge * a.dot(a) / 2 - scipy.special.logsumexp(joint, axis=1).sum()
    return Certificate((Check("stationarity", residual, 1e-10),), float(primal), 0.0)


def _descend(centres: Array, membership: Array, y: Array, ridge: float) -> tuple[Array, float]:
    """Return (a, b) by Newton's method. Negative curvature is mirrored, so that each step goes downhill."""
    # The unknowns θ are b, and a along the centres' principal axes, in units that are near 1 at any scale.
    U, lengths, axes = scipy.linalg.svd(centres, full_matrices=False)
    units = np.where(lengths > 1e-13 * lengths[0], 1 / np.sqrt(lengths**2 + ridge), 0.0)
    Z, penalty = np.c_[U * lengths * units, np.ones(len(U))], np.r_[ridge * units**2, 0.0]

    def objective(theta: Array) -> tuple[float, Array, Array]:
        margins = np.outer(y, Z @ theta)
        joint = membership + scipy.special.log_expit(margins)
        likelihood = _log_sum(joint)
        value = float(penalty @ theta**2 / 2 - likelihood.sum())
        return value, np.exp(joint - likelihood[:, None]), scipy.special.expit(-margins)

    theta = np.zeros(len(penalty))
    for _ in range(NEWTON_STEPS):
        value, responsibility, miss = objective(theta)
        terms = responsibility * miss
        gradient = penalty * theta - Z.T @ product(terms.T, y)
        if np.abs(gradient).max() <= 1e-13 * terms.sum():
            break
        in_logits = product(terms.T, terms) + np.diag((terms * (1 - 2 * miss)).sum(axis=0))
        curvatures, V = scipy.linalg.eigh(Z.T @ in_logits @ Z + np.diag(penalty))
        step = -V @ (V.T @ gradient / np.maximum(np.abs(curvatures), 1e-13 * terms.sum()))
        step /= max(1.0, np.abs(Z @ step).max() / max(2.0, np.abs(Z @ theta).max()))
        rounding = 16 * UNIT_ROUNDOFF * (value + len(y))
        while objective(theta + step)[0] > value + 1e-4 * gradient @ step + rounding:
            step /= 2
        theta += step
    return product(axes.T, units * theta[:-1]), float(theta[-1])


def _log_sum(terms: Array) -> Array:
    """Return ln Σ exp along each row. scipy's costs several times as much on small tables."""
    return np.asarray(np.logaddexp.reduce(terms, axis=1))
