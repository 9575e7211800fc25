"""The kernel of the `fisher` strategy: a blend of eight parts, weighted by the evidence of the labels.

It is refal's own, and in neither source. No one kernel suits every table, and a few dozen labels are
too few to tune one by cross-validation. They are enough to weigh five fixed ones.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from .arrays import Array, Matrix, manhattan, product, tiles
from .features import Features
from .kernels import Kernel

# On `Features` with d varying columns, a = ‖x − z‖₁/√d and b = ‖x − z‖². The last four parts are linear.
RECIPES = {
    #            e^−a e^−2a e^−b e^−3b  xᵀz  leading whitened radial
    "general":  (1.0, 0.0,  0.5, 0.0,  0.25, 0.0,    0.0,     0.02),
    "radial":   (1.0, 0.0,  2.0, 0.0,  0.25, 0.0,    0.0,     0.6),
    "linear":   (0.2, 0.0,  0.0, 0.0,  0.5,  0.0,    0.5,     0.0),
    "local":    (0.0, 0.5,  0.5, 1.0,  0.0,  0.0,    0.0,     0.0),
    "smooth":   (0.3, 0.0,  0.1, 0.0,  0.1,  0.5,    0.0,     0.0),
}  # fmt: skip
LOG_PRIOR = np.array([1.0, 0.5, 0.0, 0.0, 0.0])
STRENGTHS = np.array([5.0, 20.0, 80.0])  # s, the factor on the whole kernel: how sure f may be.
TARGET, NOISE = 6.0, 16.0  # The evidence treats a label as f = ±TARGET, seen with this variance.

_WEIGHTS = np.array(list(RECIPES.values()))


@dataclass(frozen=True)
class Blend(Kernel):
    """s·(1 + Σ weight·part), where the weights are the recipes' in the proportions `shares`."""

    features: Features
    shares: Array
    strength: float

    def lift(self, X: Matrix) -> Matrix:
        return self.features(X)

    def between(self, A: Matrix, B: Matrix) -> Array:
        K = np.empty((A.shape[0], B.shape[0]))
        weights = [self.shares @ _WEIGHTS]
        for tile in tiles(A.shape[0], 4 * B.shape[0]):
            if A is B:  # Half of it is enough.
                (K[tile, : tile.stop],) = self._mixtures(A[tile], B[: tile.stop], weights)
                K[: tile.start, tile] = K[tile, : tile.start].T
            else:
                (K[tile],) = self._mixtures(A[tile], B, weights)
        K *= self.strength
        return K

    def growth(self, A: Matrix) -> float:
        return 1.0 + 3 * float(self.features.split(A).norms.max())

    def weighed(self, points: Matrix, signs: Array) -> "Blend":
        """Return the blend that these labels favour. `signs` has a column of ±1 for each model.

        Each recipe and strength counts in proportion to its evidence: the likelihood of the labels
        under a Gaussian process with that kernel. One factorisation then serves all the classes.
        """
        lapack, recipes = scipy.linalg.lapack, list(self._mixtures(points, points, _WEIGHTS))
        noise = NOISE * np.eye(len(signs))
        log_evidence = np.empty((len(RECIPES), len(STRENGTHS)))
        for i, j in np.ndindex(*log_evidence.shape):
            L, fitted, _ = lapack.dposv((STRENGTHS[j] * recipes[i] + noise).T, signs, lower=True)
            misfit = TARGET**2 * (signs * fitted).sum() / 2
            log_evidence[i, j] = LOG_PRIOR[i] - misfit - signs.shape[1] * np.log(L.diagonal()).sum()
        posterior = np.exp(log_evidence - log_evidence.max())
        posterior /= posterior.sum()
        strength = float(np.exp(posterior.sum(axis=0) @ np.log(STRENGTHS)))
        return Blend(self.features, posterior.sum(axis=1), strength)

    def _mixtures(self, A: Matrix, B: Matrix, recipes: Iterable[Array]) -> Iterator[Array]:
        """Yield 1 + Σ weight·part for each list of eight weights."""
        features = self.features
        x, z = features.split(A), features.split(B)
        dot = product(x.columns, z.columns.T)
        laplace = np.exp(manhattan(x.columns, z.columns) * -(features.varying**-0.5))
        gauss = np.exp(np.minimum(2 * dot - x.norms[:, None] - z.norms, 0.0))
        left = np.column_stack([x.components, x.radius, x.along_mean, np.ones(len(dot))])
        for a1, a2, b1, b3, linear, leading, whitened, radial in recipes:
            # One product adds up the components, the radii, the 1, and what centres xᵀz on the mean.
            components = z.components * (leading * features.leading + whitened * features.whitening)
            centring = np.full(len(z.radius), -linear), 1 - linear * z.along_mean
            K = product(left, np.column_stack([components, radial * z.radius, *centring]).T)
            K += linear * dot
            K += (a1 + a2 * laplace) * laplace
            K += (b1 + b3 * gauss * gauss) * gauss
            yield K


def prior_blend(features: Features) -> Blend:
    """Return the blend before any label is known."""
    return Blend(features, np.exp(LOG_PRIOR) / np.exp(LOG_PRIOR).sum(), float(STRENGTHS[1]))
