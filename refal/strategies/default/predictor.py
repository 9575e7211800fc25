"""A fitted model, apart from the pool that it came from. An exported model holds just this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, tiles
from ...multiclass import per_class
from .blocks import BaseKernel, FeatureBlocks, FixedKernel, Weights, dots, weighted_sum
from .features import Views
from .numbers import PAIRED, Relevance


class Blend(NamedTuple):
    """K = constant + Σ weight·part."""

    views: Views
    weights: Weights
    constant: float
    relevance: Relevance | None

    @staticmethod
    def of(views: Views, weights: Weights, constant: float, blocks: FeatureBlocks, one_hot: Array) -> "Blend":
        """Return the blend whose relevant metric suits these labelled points."""
        return Blend(
            views, weights, constant, views.numbers.relevance(blocks, one_hot) if views.numbers else None
        )

    def with_relevance(self, blocks: FeatureBlocks) -> FeatureBlocks:
        """Return the points as `between` takes them."""
        numbers = self.views.numbers
        return numbers.with_relevance(blocks, self.relevance) if numbers and self.relevance else blocks

    def between(self, A: FeatureBlocks, B: FeatureBlocks) -> Array:
        """Return K between focused points. If A is B, it is exactly symmetric."""
        return self.mixtures(A, B, [self.weights])[0]

    def mixtures(self, A: FeatureBlocks, B: FeatureBlocks, mixtures: Sequence[Weights]) -> list[Array]:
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


def blended(recipes: Sequence[BaseKernel | FixedKernel], shares: Array) -> Weights:
    """Return the weight of each part."""
    weights: Weights = {}
    for recipe, share in zip(recipes, shares.tolist(), strict=True):
        for part, weight in recipe.weights.items() if share else ():
            weights[part] = weights.get(part, 0.0) + share * weight
    return weights


SLOPES = np.geomspace(0.5, 64, 22)  # The grid of b.
LOG_PRIOR = -((np.log(SLOPES / 4.5) / 0.8) ** 2) / 2  # Lognormal, with the median 4.5 and the spread 0.8.


class Calibration(NamedTuple):
    """p = (1 − guessing)·softmax(slope·f) + guessing·frequencies.

    The frequencies are of rows that were chosen, so they never overrule f: where f predicts a class other
    than the commonest, all classes count alike.
    """

    slope: float
    guessing: float
    frequencies: Array

    def __call__(self, f: Array) -> Array:
        """Return ln p for each class, or with two classes the log-odds of the later."""
        odds = np.exp(self.slope * (f - f.max(axis=1, keepdims=True)))
        odds *= (1 - self.guessing) / odds.sum(axis=1, keepdims=True)
        is_commonest = self.frequencies[f.argmax(axis=1)] == self.frequencies.max()
        odds += self.guessing * np.where(is_commonest[:, None], self.frequencies, 1 / f.shape[1])
        log_p = np.log(odds + 1e-300)
        return np.asarray(log_p[:, 1] - log_p[:, 0] if f.shape[1] == 2 else log_p)


def likely_slope(held_out: Array, codes: Indices) -> float:
    """Return the posterior's typical b, given the held-out f and the class of each labelled row.

    Half of the likelihood is that of the true class, where it has another label. The other half is that of
    the prediction being right, which also counts the classes that no other label could have foretold.
    """
    gaps, hits = held_out - held_out.max(axis=1, keepdims=True), held_out.argmax(axis=1) == codes
    log_confidence = -np.log([np.exp(slope * gaps).sum(axis=1) for slope in SLOPES])
    of_hits = np.log(np.where(hits, np.exp(log_confidence), -np.expm1(log_confidence)) + 1e-6).sum(axis=1)
    of_classes = (log_confidence + np.outer(SLOPES, gaps[np.arange(len(codes)), codes])) @ (
        np.bincount(codes)[codes] > 1
    )
    return float(np.exp(scipy.special.softmax(LOG_PRIOR + (of_hits + of_classes) / 2) @ np.log(SLOPES)))


@dataclass(frozen=True)
class Scorer:
    """f = offset + K·coef, a column per class. The linear parts of K are summed into a weight per column."""

    blend: Blend
    offset: Array
    linear: FeatureBlocks
    support: FeatureBlocks  # The labelled rows, as far as the other parts need them.
    coef: Array

    def __call__(self, blocks: FeatureBlocks) -> Array:
        f = np.tile(self.offset, (blocks.size, 1))
        for name, weights in self.linear.items():
            f += product(blocks[name], weights)
        if self.support:
            blocks = self.blend.with_relevance(blocks).only(self.support)
            for tile in blocks.tiles(2 * self.support.size):
                parts = self.blend.views.parts(blocks.rows(tile), self.support, self.blend.weights)
                K = weighted_sum((self.blend.weights[name], part) for name, part in parts.items())
                f[tile] += product(K, self.coef)
        return f


def scorer(blend: Blend, blocks: FeatureBlocks, coef: Array, offset: Array) -> Scorer:
    """Return f for coefficients on focused points. `offset` stands for the constant of K too."""
    linear = {name: product(blocks[name].T, w * coef) for name, w in blend.weights.items() if name in blocks}
    support = blocks.only(PAIRED if blend.weights.keys() - linear.keys() else ())
    return Scorer(blend, offset, FeatureBlocks(linear), FeatureBlocks(support), coef)


@dataclass(frozen=True)
class Predictor:
    """From rows to calibrated log-odds: a vector for two classes, and else a column for each."""

    scorer: Scorer
    calibration: Calibration

    def __call__(self, Z: Matrix) -> Array:
        blend = self.scorer.blend
        return self.on(Z.shape[0], lambda tile: blend.views(Z[tile], blend.weights))

    def on(self, rows: int, blocks_of: Callable[[slice], FeatureBlocks]) -> Array:
        """As a call, for rows whose points are made a tile at a time."""
        classes = len(self.scorer.offset)
        log_odds = np.empty((rows, classes) if classes > 2 else rows)
        for tile in tiles(rows, max(32, classes // 2)):
            log_odds[tile] = self.calibration(self.scorer(blocks_of(tile)))
        return log_odds


def probabilities(log_odds: Array) -> Array:
    """Return a column of probabilities per class."""
    return np.asarray(scipy.special.softmax(per_class(log_odds), axis=1))
