"""The kernel of the `fisher` strategy: a blend of eight parts, weighted by the evidence of the labels.

It is refal's own, and in neither source. No one kernel suits every table, and a few dozen labels are
too few to tune one by cross-validation. They are enough to weigh five fixed ones.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, manhattan, product, tiles
from ...kernels import Kernel
from .features import Features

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
    """s·(1 + Σ weight·part), where the weights are the recipes' in the proportions `shares`.

    `on_evidence` is K between the points that it was weighed on.
    """

    features: Features
    shares: Array
    strength: float
    on_evidence: Array | None = None

    def transform(self, X: Matrix) -> Matrix:
        return self.features(X)

    def between(self, A: Matrix, B: Matrix, known: Array | None = None) -> Array:
        """`known` is `parts(A, B)`, if the caller has kept it."""
        (K,) = self._mixtures(A, B, (self.shares @ _WEIGHTS)[None], self.strength, known)
        return np.asarray(K)

    def growth(self, A: Matrix) -> float:
        return 1.0 + 3 * float(self.features.split(A).norms.max())

    def weighed(self, points: Matrix, signs: Array) -> "Blend":
        """Return the blend that these labels favour. `signs` has a column of ±1 for each model.

        Each recipe and strength counts in proportion to its evidence: the likelihood of the labels
        under a Gaussian process with that kernel. One factorisation then serves all the classes.
        """
        recipes, (m, models) = self._mixtures(points, points, _WEIGHTS, 1.0, None), signs.shape
        pivots = np.empty((len(RECIPES), len(STRENGTHS), m))
        whitened = np.empty((*pivots.shape, models))
        for i, j in np.ndindex(*pivots.shape[:2]):
            covariance = STRENGTHS[j] * recipes[i]
            covariance.ravel()[:: m + 1] += NOISE
            L = scipy.linalg.lapack.dpotrf(covariance.T, lower=True, clean=False, overwrite_a=True)[0]
            pivots[i, j], whitened[i, j] = L.diagonal(), scipy.linalg.lapack.dtrtrs(L, signs, lower=True)[0]
        misfit = TARGET**2 * np.square(whitened).sum(axis=(2, 3)) / 2
        log_evidence = LOG_PRIOR[:, None] - misfit - models * np.log(pivots).sum(axis=2)
        posterior = np.exp(log_evidence - log_evidence.max())
        posterior /= posterior.sum()
        shares, strength = posterior.sum(axis=1), float(np.exp(posterior.sum(axis=0) @ np.log(STRENGTHS)))
        K = product(recipes.reshape(len(RECIPES), -1).T, strength * shares).reshape(m, m)
        return Blend(self.features, shares, strength, K)

    def parts(self, A: Matrix, B: Matrix) -> Array:
        """Return the first five parts: entry [i, p, j] is part p between A[i] and B[j].

        They are most of the work, and the same for every blend.
        """
        x, z = self.features.split(A), self.features.split(B)
        parts = np.empty((5, len(x.norms), len(z.norms)))
        laplace, laplace_squared, gauss, gauss_cubed, dot = parts
        np.multiply(manhattan(x.columns, z.columns), -(self.features.varying**-0.5), out=laplace)
        np.square(np.exp(laplace, out=laplace), out=laplace_squared)
        dot[:] = product(x.columns, z.columns.T)
        np.subtract(dot, x.norms[:, None], out=gauss)
        gauss += np.subtract(dot, z.norms, out=gauss_cubed)
        np.exp(np.minimum(gauss, 0.0, out=gauss), out=gauss)
        np.multiply(np.square(gauss, out=gauss_cubed), gauss, out=gauss_cubed)
        return parts.transpose(1, 0, 2)

    def _mixtures(self, A: Matrix, B: Matrix, recipes: Array, strength: float, known: Array | None) -> Array:
        """Return s·(1 + Σ weight·part) for each row of eight weights."""
        features, x, z = self.features, self.features.split(A), self.features.split(B)
        # One product adds up the components, the radii, the 1, and what centres xᵀz on the mean.
        linear, leading, whitened, radial = strength * recipes.T[4:, :, None]
        left = np.empty((len(recipes), len(x.norms), 3 + x.components.shape[1]))
        left[..., 3:] = x.components * (leading * features.leading + whitened * features.whitening)[:, None]
        left[..., 0], left[..., 1] = strength - linear * x.along_mean, -linear
        left[..., 2] = radial * x.radius
        right = np.column_stack([np.ones(len(z.norms)), z.along_mean, z.radius, z.components])
        K = product(left.reshape(-1, right.shape[1]), right.T).reshape(len(recipes), len(x.norms), len(right))
        for tile in tiles(len(x.norms), 4 * len(right)):
            seen = slice(tile.stop if A is B else None)  # Half of a symmetric K is enough.
            parts = self.parts(A[tile], B[seen]) if known is None else known[tile, :, seen]
            K[:, tile, seen] += np.matmul(strength * recipes[:, :5], parts).transpose(1, 0, 2)
            if A is B:
                K[:, : tile.start, tile] = K[:, tile, : tile.start].transpose(0, 2, 1)
        return K


def prior_blend(features: Features) -> Blend:
    """Return the blend before any label is known."""
    return Blend(features, np.exp(LOG_PRIOR) / np.exp(LOG_PRIOR).sum(), float(STRENGTHS[1]))
