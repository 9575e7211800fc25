"""The kernel of `fisher`: 1 plus a blend of recipes, each weighted by how well it suits the labels.

No one kernel suits every table, and a few dozen labels are too few to tune one. They can weigh a few.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, product, tiles
from .features import Features
from .points import Points, Weights

RIDGES = np.array([0.02, 0.1, 0.35, 1.0, 3.0])
# Neither score is a true likelihood of class labels, so each counts by a share that was tuned.
EVIDENCE, HELD_OUT = 0.3, 0.15


class Blend(NamedTuple):
    """The recipes' shares, and each view's relevance of its columns."""

    features: Features
    shares: dict[str, float]
    relevance: Sequence[object]

    def focused(self, points: Points) -> Points:
        """Return the points as `between` takes them."""
        for view, relevance in zip(self.features.views, self.relevance, strict=True):
            points = view.focused(points, relevance)
        return points

    @property
    def weights(self) -> Weights:
        """The weight of each part."""
        weights: Weights = {}
        for name, share in self.shares.items():
            for part, weight in self.features.recipes[name].weights.items():
                weights[part] = weights.get(part, 0.0) + share * weight
        return weights

    def between(self, A: Points, B: Points) -> Array:
        """Return K between focused points. If A is B, it is exactly symmetric."""
        return self.mixtures(A, B, [self.weights])[0]

    def expansion(self, B: Points, coef: Array) -> Callable[[Points], Array]:
        """Return A ↦ K(A, B)·coef. The linear parts then take one weight per column, and no K."""
        weights = self.weights
        linear = {name: product(B[name].T, weight * coef) for name, weight in weights.items() if name in B}

        def evaluate(A: Points) -> Array:
            f = coef.sum(axis=0) + sum(product(A[name], per_column) for name, per_column in linear.items())
            for tile in tiles(A.size, 2 * B.size):
                if parts := self._parts(A.rows(tile), B):
                    f[tile] += product(sum(weights[name] * part for name, part in parts.items()), coef)
            return np.asarray(f)

        return evaluate

    def mixtures(self, A: Points, B: Points, mixtures: Sequence[Weights]) -> list[Array]:
        """Return 1 + Σ weight·part for each set of weights."""
        results = [np.ones((A.size, B.size)) for _ in mixtures]
        linear = [name for name in self.weights if name in A]
        for tile in tiles(A.size, 2 * B.size):
            seen = slice(tile.stop if A is B else None)  # Half of a symmetric K is enough.
            a, b = A.rows(tile), B.rows(seen) if A is B else B
            parts = self._parts(a, b) | {name: product(a[name], b[name].T) for name in linear}
            for K, weights in zip(results, mixtures, strict=True):
                block = K[tile, seen]
                for name, weight in weights.items():
                    block += weight * parts[name]
                if A is B:
                    K[: tile.start, tile] = K[tile, : tile.start].T
                    K[tile, tile] = (K[tile, tile] + K[tile, tile].T) / 2
        return results

    def _parts(self, A: Points, B: Points) -> dict[str, Array]:
        return {name: part for view in self.features.views for name, part in view.parts(A, B).items()}


def prior_blend(features: Features, points: Points, one_hot: Array) -> Blend:
    """Return the blend before the recipes are weighed. The graph then counts most: it finds the clusters."""
    counts = {
        name: np.exp(r.log_prior) * (3 if "graph" in name else 1) for name, r in features.recipes.items()
    }
    shares = {name: count / sum(counts.values()) for name, count in counts.items()}
    return Blend(features, shares, [view.relevance(points, one_hot) for view in features.views])


def weighed(
    blend: Blend, kernels: Sequence[Array], targets: Array, can_be_right: Array
) -> tuple[Blend, float, float]:
    """Return the blend and the ridge that the labels favour, and the chance that no kernel explains them.

    `kernels` has each recipe's K between the labelled rows. Each recipe and ridge is scored by the Gaussian
    evidence, at its best scale, and by the held-out squared error of the rows whose class has another label.
    One eigendecomposition serves every ridge.

    The chance rests on the evidence alone, which does not depend on how the rows were chosen. Held-out errors
    do: asking stops where labels happen to agree, and that flatters them.
    """
    (m, classes), scores, fair_evidence = targets.shape, [], []
    for K, recipe in zip(kernels, blend.features.recipes.values(), strict=True):
        values, vectors = scipy.linalg.eigh(K, driver="evd", check_finite=False)
        inverses, along = 1 / (np.maximum(values, 0) + RIDGES[:, None]), product(vectors.T, targets)
        misfit = inverses @ np.square(along).sum(axis=1)  # tr(TᵀA⁻¹T)
        evidence = (np.log(inverses).sum(axis=1) - m * np.log(misfit + 1e-12)) / 2
        if not recipe.fits_labels:
            fair_evidence.append(evidence)
        coef_sizes = np.array(
            [np.square(product(vectors, row[:, None] * along)).sum(axis=1) for row in inverses]
        )
        errors = (coef_sizes / product(inverses, np.square(vectors).T) ** 2) @ can_be_right
        scores.append(
            recipe.log_prior + EVIDENCE * evidence - HELD_OUT * can_be_right.sum() * np.log(errors + 1e-9) / 2
        )
    posterior = scipy.special.softmax(scores)
    shares = dict(zip(blend.shares, posterior.sum(axis=1).tolist(), strict=True))
    # The prior odds of that are even.
    misfit = np.square(targets).sum() - np.square(targets.sum(axis=0)).sum() / (m + 1)  # For K = 11ᵀ, σ = 1
    ratios = np.ravel(fair_evidence) + (np.log(m + 1) + m * np.log(misfit + 1e-12)) / 2
    log_odds = scipy.special.logsumexp((classes - 1) * ratios, b=1 / len(ratios))
    guessing = scipy.special.expit(-log_odds)
    return (
        blend._replace(shares=shares),
        float(np.exp(posterior.sum(axis=0) @ np.log(RIDGES))),
        float(guessing),
    )
