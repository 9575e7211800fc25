"""The learning model of `fisher`: KLR on the blend of kernels that the labels favour."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from ..._numerics.arrays import Array, Matrix, spaced
from ...certificates import Certificate
from ...kernels.gram import CachedGram, DenseGram
from ...klr import klr, probabilities
from ...multiclass import one_against_rest
from ...solver.newton import NewtonSystems, prepared
from ..models import Expansion, Model, expansion
from ..pool import Pool
from .blend import RECIPES, Blend, prior_blend
from .features import Features

EVIDENCE_ROWS = 300  # More labels than this hardly change which blend they favour.
KEPT_POOL, KEPT_PAIRS = 3000, 2**19  # The parts of so many pairs of rows take 21 MB.


@dataclass(frozen=True)
class BlendSettings:
    """The kernel of `fisher` has nothing to set."""

    def __str__(self) -> str:
        return "blended kernel"

    def build(self, X: Matrix, scale: str | None, free_bias: bool) -> Blend:
        return prior_blend(Features(X, scale))


@dataclass(frozen=True)
class _PartsToPool:
    """`Blend.parts` between the labelled rows and all rows, with room for more labels."""

    def fit(self, pool: Pool, previous: tuple[Array, int] | None) -> tuple[Array, int]:
        parts, done = previous or (np.empty((min(pool.size, KEPT_PAIRS // pool.size), 5, pool.size)), 0)
        points, m = pool.gram.points, len(pool.labelled)
        parts[done:m] = prior_of(pool).parts(points[pool.labelled[done:]], points)
        return parts, m


def kept_parts(pool: Pool) -> Array | None:
    """Return the parts between the labelled rows and all rows, or None unless the pool is small and dense.

    A round scores a large share of such a pool, and adds few labels.
    """
    m, points = len(pool.labelled), pool.gram.points
    small = pool.size <= KEPT_POOL and max(m * pool.size, points.size) <= KEPT_PAIRS
    return pool.fitted(_PartsToPool())[0][:m] if small and isinstance(points, np.ndarray) else None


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
        sample = np.sort(np.argsort(pool.labelled)[spaced(m, EVIDENCE_ROWS)])
        kernel = prior_of(pool).weighed(points[sample], np.column_stack(signs)[sample])
        K = (
            np.asarray(kernel.on_evidence)
            if len(sample) == m
            else prepared(CachedGram(kernel, points)).whole().array
        )
        gram = DenseGram(K, kernel.growth(points))
        starts = previous.model.fits if previous else [None] * len(signs)
        fits = [
            klr(gram, y, np.ones(m), 1 / (2 * m), False, starts[i], NewtonSystems())
            for i, y in enumerate(signs)
        ]
        shares = dict(zip(RECIPES, kernel.shares.round(3).tolist(), strict=True))
        model = expansion(pool, pool.labelled, fits, kernel_shares=shares, kernel_strength=kernel.strength)
        return Posterior(kernel, points, K, model)


def prior_of(pool: Pool) -> Blend:
    return cast(Blend, pool.gram.kernel)
