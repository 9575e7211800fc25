"""`fisher`, the default strategy. It is refal's own, and in neither source.

Two things keep the slides' criterion (12) from saving labels: Iq forgets the rows already labelled, and
the features span only those rows. Here a greedy reduction of a trace runs in function space, on
the Laplace posterior of KLR, in the manner of BAIT (Ash et al. 2021). It needs no labels to start.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product
from ..._numerics.ranking import lowest_first
from ...errors import InputError
from ...inputs import check_count
from ...kernels.gram import CachedGram
from ...multiclass import margins
from ...solver.newton import prepared
from ..pool import Pool
from ..rules import Query, Rule
from .model import BlendedKLR, Posterior, kept_parts, prior_of

MAX_BATCH = 1000


@dataclass(frozen=True)
class VarianceReduction(Rule):
    """Ask for the rows whose labels most reduce the variance of f where the class is in doubt.

    The score is that reduction, given the batch's earlier rows. A round looks at `max_pool` rows at
    most, and says so if that made it a sample.
    """

    max_pool: int = 20_000
    needs_two_classes = False

    def __post_init__(self) -> None:
        check_count(self.max_pool, "max_pool")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        if k > min(MAX_BATCH, self.max_pool):
            raise InputError(
                f"k={k}, but fisher asks for at most {min(MAX_BATCH, self.max_pool)} rows at a time. Ask for "
                "fewer, or use a strategy that scores rows one by one, such as uncertain."
            )
        fit: Posterior | None = pool.fitted(BlendedKLR()) if len(pool.classes) > 1 else None
        kernel, points = fit.kernel if fit else prior_of(pool), pool.gram.points
        labelled, parts = points[pool.labelled], kept_parts(pool) if fit else None
        to_pool = None if parts is None else kernel.between(labelled, points, parts)

        def f(positions: Indices) -> Array:
            if fit is None:
                return np.zeros(len(positions))
            rows = candidates[positions]
            return (
                fit.on_points(points[rows]) if to_pool is None else product(to_pool.T, fit.model.coef)[rows]
            )

        draws = 1 - pool.random().random(len(candidates))
        listed = shortlist(f, draws, min(100 + 5 * k, 2500), self.max_pool)
        A = points[rows := candidates[listed.positions]]
        K_Al = kernel.between(A, labelled) if to_pool is None else to_pool.take(rows, axis=1).T
        Sigma = _covariance(pool, fit, A, K_Al, listed.scores)
        picks, gains = reduce_variance(Sigma, _doubt(listed.scores), listed.omega, k)
        notice = f"Looked at a sample of {self.max_pool:,} of the {len(candidates):,} rows left."
        details: dict[str, Any] = dict(fit.model.details) if fit else {}
        return Query(
            rows[picks], gains, (notice,) if listed.cut_short else (), None, fit and fit.certificate, details
        )


class Shortlist(NamedTuple):
    """Positions in rising order, with their f and their weights ω."""

    positions: Indices
    scores: Array
    omega: Array
    cut_short: bool


def shortlist(f: Callable[[Indices], Array], draws: Array, size: int, at_most: int) -> Shortlist:
    """Return the rows of highest priority w²/v, for uniform draws v (Duffield et al. 2007).

    With τ the next priority and ω = max(w², τ), Σ ω over them estimates Σ w² over all rows. As w ≤ ¼,
    no row with v > 1/(16τ) can enter, so f is needed only for the smallest draws: `at_most` of them.
    """
    order = np.argpartition(draws, min(at_most, len(draws) - 1))[: at_most + 1]
    order = order[np.argsort(draws[order])]
    v, limit = draws[order], min(at_most, len(draws))
    scores = f(order[: min(2 * size, limit)])
    while True:
        done = len(scores)
        priority = _doubt(scores) ** 2 / v[:done]
        ranked = np.argsort(-priority)
        tau = priority[ranked[size]] if size < done else 0.0
        needed = int(np.searchsorted(16 * tau * v, 1.0))
        if needed <= done or done == limit:
            break
        scores = np.concatenate([scores, f(order[done : min(needed, 3 * done, limit)])])
    best = ranked[:size][np.argsort(order[ranked[:size]])]
    seen = v[limit] if needed > limit else 1.0  # The share of the rows that the sample stands for.
    return Shortlist(
        order[best], scores[best], np.maximum(_doubt(scores[best]) ** 2 / seen, tau), needed > limit
    )


def reduce_variance(Sigma: Array, w: Array, omega: Array, k: int) -> tuple[Indices, Array]:
    """Pick k rows, each to lower Σ_t ω_t·Σ_tt the most. A label at x has the information w(x).

    That label turns Σ into Σ − uuᵀ, with u = Σ_·x·√(w/(1 + w·Σ_xx)), and so gains w·reach/(1 + w·Σ_xx), where
    reach = Σ_t ω_t·Σ_xt². Expanding (Σ_xt − u_x·u_t)² updates every reach with one product.
    """
    picks, gains, open_rows = np.zeros(k, np.intp), np.zeros(k), np.arange(len(w))
    U, applied, floor, gain = np.empty((k, len(w))), 0, np.inf, np.zeros(len(w))
    for step in range(k):
        if gain[open_rows].max() < floor:  # At first, and before the updates cancel too many digits
            if step:
                Sigma, applied = Sigma - product(U[applied:step].T, U[applied:step]), step
            variance, reach = Sigma.diagonal(), product(Sigma * Sigma, omega)
            gain, floor = w * reach / (1 + w * variance), 1e-5 * (w * reach)[open_rows].max()
        x = picks[step] = open_rows[lowest_first(-gain[open_rows], 1)[0]]
        gains[step], open_rows, pending = gain[x], open_rows[open_rows != x], U[applied:step]
        u = U[step] = (Sigma[x] - product(pending.T, pending[:, x])) * np.sqrt(
            w[x] / (1 + w[x] * variance[x])
        )
        weighted = omega * u
        image = product(Sigma, weighted) - product(pending.T, product(pending, weighted))
        variance, reach = variance - u * u, reach - u * (2 * image - u * u.dot(weighted))
        gain = w * reach / (1 + w * variance)
    return picks, gains


def _contrasts(scores: Array) -> Array:
    """Return for each row the unit vector of weights on the models' f along which its log-odds lie.

    With more than two classes those are the odds of its best class against its second best, so rows
    that lie between other classes tell little about it.
    """
    if scores.ndim == 1:
        return np.ones((len(scores), 1))
    best_two, contrasts = np.argpartition(-scores, 1, axis=1)[:, :2], np.zeros_like(scores)
    np.put_along_axis(contrasts, best_two, np.array([1.0, -1.0]) / np.sqrt(2), axis=1)
    return contrasts


def _doubt(scores: Array) -> Array:
    """Return w = π(1 − π) at those log-odds."""
    log_odds = scores if scores.ndim == 1 else 2 * margins(scores)
    return np.asarray(scipy.special.expit(log_odds) * scipy.special.expit(-log_odds))


def _covariance(pool: Pool, fit: Posterior | None, A: Matrix, K_Al: Array, scores: Array) -> Array:
    """Return the Laplace posterior's Σ = K_AA − K_Al·W^½·(I + W^½·K_ll·W^½)⁻¹·W^½·K_lA."""
    kernel, on_A, blas = fit.kernel if fit else prior_of(pool), _contrasts(scores), scipy.linalg.blas
    Sigma = kernel.between(A, A)
    if scores.ndim > 1:
        Sigma *= product(on_A, on_A.T)
    if not len(pool.labelled):
        return Sigma
    K = fit.K if fit else prepared(CachedGram(kernel, pool.gram.points[pool.labelled])).whole().array
    f = product(K, fit.model.coef) if fit else np.zeros(len(K))
    root = _contrasts(f) * np.sqrt(_doubt(f))[:, None]  # W^½
    L = scipy.linalg.cholesky(np.eye(len(K)) + K * product(root, root.T), lower=True, check_finite=False)
    V = blas.dtrsm(1.0, L, (K_Al * product(on_A, root.T)).T, lower=True, overwrite_b=True)
    return np.asarray(blas.dgemm(-1.0, V, V, 1.0, Sigma.T, trans_a=True, overwrite_c=True).T)
