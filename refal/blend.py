"""The kernel of the `fisher` strategy: a blend of eight parts, weighted by the evidence of the labels.

It is refal's own, and in neither source. No one kernel suits every table, and a few dozen labels are
too few to tune one by cross-validation. They are enough to weigh five fixed ones.
"""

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
        weights, K = self.strength * (self.shares @ _WEIGHTS), np.empty((A.shape[0], B.shape[0]))
        for tile in tiles(A.shape[0], 4 * B.shape[0]):
            parts = self._parts(A[tile], B)
            K[tile] = product(parts.reshape(8, -1).T, weights).reshape(parts.shape[1:]) + self.strength
        return K

    def growth(self, A: Matrix) -> float:
        return 1.0 + 3 * float(self.features.split(A).norms.max())

    def weighed(self, points: Matrix, signs: Array) -> "Blend":
        """Return the blend that these labels favour. `signs` has a column of ±1 for each model.

        Each recipe and strength counts in proportion to its evidence: the likelihood of the labels
        under a Gaussian process with that kernel. One factorisation then serves all the classes.
        """
        lapack, parts = scipy.linalg.lapack, self._parts(points, points)
        recipes = 1 + product(_WEIGHTS, parts.reshape(8, -1)).reshape(-1, *parts.shape[1:])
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

    def _parts(self, A: Matrix, B: Matrix) -> Array:
        x, z = self.features.split(A), self.features.split(B)
        dot = product(x.columns, z.columns.T)
        parts = np.empty((8, *dot.shape))
        np.exp(manhattan(x.columns, z.columns) * -(self.features.varying**-0.5), out=parts[0])
        np.multiply(parts[0], parts[0], out=parts[1])
        np.exp(np.minimum(2 * dot - x.norms[:, None] - z.norms, 0.0), out=parts[2])
        np.multiply(parts[2], parts[2] * parts[2], out=parts[3])
        np.subtract(dot, x.along_mean[:, None] + z.along_mean, out=parts[4])  # (x − mean)ᵀ(z − mean)
        parts[5] = product(x.components, (z.components * self.features.leading).T)
        parts[6] = product(x.components, (z.components * self.features.whitening).T)
        np.multiply(x.radius[:, None], z.radius, out=parts[7])
        return parts


def prior_blend(features: Features) -> Blend:
    """Return the blend before any label is known."""
    return Blend(features, np.exp(LOG_PRIOR) / np.exp(LOG_PRIOR).sum(), float(STRENGTHS[1]))
