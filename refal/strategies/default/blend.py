"""The kernel of `fisher`: 1 plus a blend of recipes, each weighted by how well it suits the labels.

No one kernel suits every table, and a few dozen labels are too few to tune one. They can weigh a few.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, product, tiles
from .numbers import Relevance
from .points import Points, Recipe, Weights, dots
from .views import Views

RIDGES = np.array([0.02, 0.1, 0.35, 1.0, 3.0])
# Neither score is a true likelihood of class labels, so each counts by a share that was tuned.
EVIDENCE, HELD_OUT = 0.3, 0.15
LEAST_SHARE = 0.02  # A recipe with less is dropped: it would cost as much time as any other.


class Blend(NamedTuple):
    """K = constant + Σ weight·part."""

    views: Views
    weights: Weights
    constant: float
    relevance: Relevance | None

    @staticmethod
    def of(views: Views, weights: Weights, constant: float, points: Points, one_hot: Array) -> "Blend":
        """Return the blend whose relevant metric suits these labelled points."""
        return Blend(
            views, weights, constant, views.numbers.relevance(points, one_hot) if views.numbers else None
        )

    def focused(self, points: Points) -> Points:
        """Return the points as `between` takes them."""
        numbers = self.views.numbers
        return numbers.focused(points, self.relevance) if numbers and self.relevance else points

    def between(self, A: Points, B: Points) -> Array:
        """Return K between focused points. If A is B, it is exactly symmetric."""
        return self.mixtures(A, B, [self.weights])[0]

    def mixtures(self, A: Points, B: Points, mixtures: Sequence[Weights]) -> list[Array]:
        """Return K under each set of weights, all on the blend's own parts."""
        results = [np.full((A.size, B.size), self.constant) for _ in mixtures]
        for tile in tiles(A.size, B.size // (1 if self.views.words is None else 8)):
            seen = slice(tile.stop if A is B else None)  # Half of a symmetric K is enough.
            a, b = A.rows(tile), B.rows(seen) if A is B else B
            parts = self.views.parts(a, b, self.weights)
            parts |= {name: dots(a[name], b[name]) for name in self.weights if name in A}
            for K, weights in zip(results, mixtures, strict=True):
                block = K[tile, seen]
                for name, weight in weights.items():
                    block += weight * parts[name]
                if A is B:
                    K[: tile.start, tile] = K[tile, : tile.start].T
                    K[tile, tile] = (K[tile, tile] + K[tile, tile].T) / 2
        return results


def blended(recipes: Sequence[Recipe], shares: Array) -> Weights:
    """Return the weight of each part."""
    weights: Weights = {}
    for recipe, share in zip(recipes, shares.tolist(), strict=True):
        for part, weight in recipe.weights.items() if share else ():
            weights[part] = weights.get(part, 0.0) + share * weight
    return weights


def prior_shares(recipes: dict[str, Recipe]) -> Array:
    """Return the shares before the labels weigh them. A graph then counts most: it finds the clusters."""
    counts = np.array([np.exp(r.log_prior) * (3 if "graph" in name else 1) for name, r in recipes.items()])
    return np.asarray(counts / counts.sum())


def weighed(
    recipes: Sequence[Recipe], kernels: Sequence[Array], targets: Array, can_be_right: Array
) -> tuple[Array, float, float]:
    """Return the shares and the ridge that the labels favour, and the chance that no kernel explains them.

    `kernels` has each recipe's K between the labelled rows. Each recipe and ridge is scored by the Gaussian
    evidence, at its best scale, and by the held-out squared error of the rows whose class has another label.
    One eigendecomposition serves every ridge.

    The chance rests on the evidence alone, which does not depend on how the rows were chosen. Held-out errors
    do: asking stops where labels happen to agree, and that flatters them.
    """
    (m, classes), scores, fair_evidence = targets.shape, [], []
    for K, recipe in zip(kernels, recipes, strict=True):
        driver: Literal["evd", "ev"] = "evd" if m > 1 else "ev"  # scipy 1.10's fails on one row.
        values, vectors = scipy.linalg.eigh(K, driver=driver, check_finite=False)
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
    shares = np.where(posterior.sum(axis=1) < LEAST_SHARE, 0.0, posterior.sum(axis=1))
    # The prior odds of that are even.
    misfit = np.square(targets).sum() - np.square(targets.sum(axis=0)).sum() / (m + 1)  # For K = 11ᵀ, σ = 1
    ratios = np.ravel(fair_evidence) + (np.log(m + 1) + m * np.log(misfit + 1e-12)) / 2
    log_odds = scipy.special.logsumexp((classes - 1) * ratios, b=1 / len(ratios))
    guessing = scipy.special.expit(-log_odds)
    return (
        shares / shares.sum(),
        float(np.exp(posterior.sum(axis=0) @ np.log(RIDGES))),
        float(guessing),
    )
