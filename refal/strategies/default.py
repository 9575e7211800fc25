"""`fisher`, the default strategy. It is refal's own, and in neither source.

Two things keep the slides' criterion (12) from saving labels: Iq forgets the rows already labelled, and
the features span only those rows. Here a greedy reduction of a trace runs in function space, on
the Laplace posterior of KLR, in the manner of BAIT (Ash et al. 2021). It needs no labels to start.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import scipy

from ..arrays import Array, Indices, Matrix, product, spaced
from ..blend import RECIPES, Blend, prior_blend
from ..certificates import Certificate
from ..errors import InputError
from ..features import Features
from ..gram import Gram
from ..inputs import check_choice, check_count
from ..klr import klr, prepared, probabilities
from ..multiclass import margins, one_against_rest
from ..ranking import lowest_first
from .models import Expansion, Model, expansion
from .pool import Pool
from .rules import Query, Rule

EVIDENCE_ROWS = 300  # More labels than this hardly change which blend they favour.
MAX_BATCH = 1000


@dataclass(frozen=True)
class BlendSettings:
    """The kernel of `fisher` has nothing to set."""

    def __str__(self) -> str:
        return "blended kernel"

    def build(self, X: Matrix, scale: str | None, free_bias: bool) -> Blend:
        check_choice(scale, "scale", ["standard", "unit", None])
        return prior_blend(Features(X, scale))


class Posterior(NamedTuple):
    """KLR on this round's blend, with the labelled `points` and K between them."""

    kernel: Blend
    points: Matrix
    K: Array
    model: Expansion

    @property
    def certificate(self) -> Certificate:
        return self.model.certificate

    def on_points(self, points: Matrix) -> Array:
        return np.asarray(self.kernel.expand(points, self.points, self.model.coef))

    def on_pool(self, pool: Pool) -> Array:
        return self.on_points(pool.gram.points)

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        return self.kernel.evaluate(Z, self.points, self.model.coef)


@dataclass(frozen=True)
class BlendedKLR(Model):
    """Minimise Σ log-loss + ‖f‖²/2, under the blend that the labels favour."""

    kind = "blended KLR"

    def describe(self, kernel: str) -> str:
        return f"KLR ({kernel})"

    def probabilities(self, scores: Array) -> Array:
        return probabilities(scores)

    def fit(self, pool: Pool, previous: Posterior | None) -> Posterior:
        m, points = len(pool.labelled), pool.gram.points[pool.labelled]
        signs = one_against_rest(pool.codes, len(pool.classes))
        sample = np.argsort(pool.labelled)[spaced(m, EVIDENCE_ROWS)]
        kernel = _prior(pool).weighed(points[sample], np.column_stack(signs)[sample])
        K, growth = np.asarray(prepared(Gram(kernel, points))), kernel.growth(points)
        starts = previous.model.fits if previous else [None] * len(signs)
        fits = [klr(K, y, np.ones(m), 1 / (2 * m), False, starts[i], growth) for i, y in enumerate(signs)]
        shares = dict(zip(RECIPES, kernel.shares.round(3).tolist(), strict=True))
        model = expansion(pool, pool.labelled, fits, kernel_shares=shares, kernel_strength=kernel.strength)
        return Posterior(kernel, points, K, model)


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

        def f(positions: Indices) -> Array:
            return fit.on_points(pool.gram.points[candidates[positions]]) if fit else np.zeros(len(positions))

        draws = 1 - pool.random().random(len(candidates))
        listed = shortlist(f, draws, min(max(250, 5 * k), 2500), self.max_pool)
        rows = candidates[listed.positions]
        Sigma = _covariance(pool, fit, pool.gram.points[rows], listed.scores)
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
    """Pick k rows, each to lower Σ_t ω_t·Σ_tt the most. A label at x has the information w(x)."""
    picks, gains = np.zeros(k, np.intp), np.zeros(k)
    for step in range(k):
        gain = w * product(Sigma * Sigma, omega) / (1 + w * Sigma.diagonal())
        open_rows = np.delete(np.arange(len(w)), picks[:step])
        x = picks[step] = open_rows[lowest_first(-gain[open_rows], 1)[0]]
        gains[step] = gain[x]
        # Σ ← Σ − w·Σ_·x·Σ_x·/(1 + w·Σ_xx)
        Sigma = scipy.linalg.blas.dger(-w[x] / (1 + w[x] * Sigma[x, x]), Sigma[x], Sigma[x], a=Sigma.T).T
    return picks, gains


def _prior(pool: Pool) -> Blend:
    return cast(Blend, pool.gram.kernel)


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


def _covariance(pool: Pool, fit: Posterior | None, A: Matrix, scores: Array) -> Array:
    """Return the Laplace posterior's Σ = K_AA − K_Al·W^½·(I + W^½·K_ll·W^½)⁻¹·W^½·K_lA."""
    kernel, on_A = fit.kernel if fit else _prior(pool), _contrasts(scores)
    Sigma = kernel.between(A, A) * product(on_A, on_A.T)
    if not len(pool.labelled):
        return Sigma
    labelled = pool.gram.points[pool.labelled]
    K = fit.K if fit else np.asarray(prepared(Gram(kernel, labelled)))
    f = product(K, fit.model.coef) if fit else np.zeros(len(K))
    root = _contrasts(f) * np.sqrt(_doubt(f))[:, None]  # W^½
    L = scipy.linalg.cholesky(np.eye(len(K)) + K * product(root, root.T), lower=True, check_finite=False)
    cross = kernel.between(A, labelled) * product(on_A, root.T)
    V = scipy.linalg.solve_triangular(L, cross.T, lower=True, check_finite=False)
    return Sigma - product(V.T, V)
