"""The kernel of `fisher`: 1 plus a blend of recipes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._numerics.arrays import Array
from .distances import dots
from .numbers import Relevance
from .points import FixedKernel, Points, Recipe, Weights, weighted_sum
from .views import Views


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
        """Return K under each set of weights. A part that they share is computed once."""
        wanted = {name for weights in mixtures for name in weights}
        results = [np.empty((A.size, B.size)) for _ in mixtures]
        for tile in A.tiles(B.size):
            seen = slice(tile.stop if A is B else None)  # Half of a symmetric K is enough.
            a, b = A.rows(tile), B.rows(seen) if A is B else B
            parts = self.views.parts(a, b, wanted)
            parts |= {name: dots(a[name], b[name]) for name in wanted if name in A}
            for K, weights in zip(results, mixtures, strict=True):
                mixed = weighted_sum((weight, parts[name]) for name, weight in weights.items())
                np.add(mixed, self.constant, out=K[tile, seen])
                if A is B:
                    K[: tile.start, tile] = K[tile, : tile.start].T
                    K[tile, tile] = (K[tile, tile] + K[tile, tile].T) / 2
        return results


def blended(recipes: Sequence[Recipe | FixedKernel], shares: Array) -> Weights:
    """Return the weight of each part."""
    weights: Weights = {}
    for recipe, share in zip(recipes, shares.tolist(), strict=True):
        for part, weight in recipe.weights.items() if share else ():
            weights[part] = weights.get(part, 0.0) + share * weight
    return weights
