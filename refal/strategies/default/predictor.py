"""From rows to calibrated log-odds, without the pool. An exported model holds just a `Predictor`.

`Blend` is the kernel K, `Scorer` gives f = offset + K·coef, and `Calibration` turns f into probabilities.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, tiles
from ..._numerics.rows import dots
from ...multiclass import per_class
from .blocks import BaseKernel, FeatureBlocks, FixedKernel, Weights, weighted_sum
from .features import Views
from .numbers import PAIRED, Relevance

SLOPES = np.geomspace(0.5, 64, 22)  # The grid of the slope b, from nearly even probabilities to nearly sure.
MEDIAN_SLOPE = 4.5  # Of b's lognormal prior. Tuned.
LOG_SLOPE_SPREAD = 0.8  # The prior's standard deviation of ln b. Tuned.
MIN_LIKELIHOOD = 1e-6  # Of a prediction's outcome, so that one wrong label cannot rule out a slope.


class Blend(NamedTuple):
    """K = constant + Σ weight·part."""

    views: Views
    weights: Weights
    constant: float
    relevance: Relevance | None

    def with_relevance(self, blocks: FeatureBlocks) -> FeatureBlocks:
        """Add the blocks that depend on the labels. The other methods need them."""
        numbers = self.views.numbers
        return numbers.with_relevance(blocks, self.relevance) if numbers and self.relevance else blocks

    def between(self, A: FeatureBlocks, B: FeatureBlocks) -> Array:
        """Return K. If A is B, it is exactly symmetric."""
        return self.mixtures(A, B, [self.weights])[0]

    def mixtures(self, A: FeatureBlocks, B: FeatureBlocks, mixtures: Sequence[Weights]) -> list[Array]:
        """Return K under each set of weights. A part that they share is computed once."""
        wanted = {name for weights in mixtures for name in weights}
        results = [np.empty((A.size, B.size)) for _ in mixtures]
        for tile in A.tiles(B.size):
            columns = slice(tile.stop if A is B else None)  # Half of a symmetric K is enough.
            a, b = A.rows(tile), B.rows(columns)
            parts = self.views.numbers.parts(a, b, wanted) if self.views.numbers else {}
            parts |= {name: dots(a[name], b[name]) for name in wanted if name in A}
            for K, weights in zip(results, mixtures, strict=True):
                mixed = weighted_sum((weight, parts[name]) for name, weight in weights.items())
                np.add(mixed, self.constant, out=K[tile, columns])
                if A is B:
                    K[: tile.start, tile] = K[tile, : tile.start].T
                    K[tile, tile] = (K[tile, tile] + K[tile, tile].T) / 2
        return results


def blended(kernels: Sequence[BaseKernel | FixedKernel], shares: Array) -> Weights:
    """Return the weight of each part in Σ share·kernel. A kernel with no share adds no parts."""
    weights: Weights = {}
    for index in np.flatnonzero(shares).tolist():
        for part, weight in kernels[index].weights.items():
            weights[part] = weights.get(part, 0.0) + shares.item(index) * weight
    return weights


class Scorer(NamedTuple):
    """f = offset + K·coef, with a column per class."""

    blend: Blend
    offset: Array
    linear: FeatureBlocks  # The linear parts of K·coef, summed into a weight for each column of a block.
    support: FeatureBlocks  # The labelled rows, if K has other parts.
    coef: Array

    def __call__(self, blocks: FeatureBlocks) -> Array:
        f = np.tile(self.offset, (blocks.size, 1))
        for name, weights in self.linear.items():
            f += product(blocks[name], weights)
        if self.support and (numbers := self.blend.views.numbers):
            blocks = self.blend.with_relevance(blocks).only(self.support)
            for tile in blocks.tiles(2 * self.support.size):
                parts = numbers.parts(blocks.rows(tile), self.support, self.blend.weights)
                K = weighted_sum((self.blend.weights[name], part) for name, part in parts.items())
                f[tile] += product(K, self.coef)
        return f


def scorer(blend: Blend, blocks: FeatureBlocks, coef: Array, offset: Array) -> Scorer:
    """Return f for coefficients on the rows of these blocks. `offset` must include K's constant."""
    linear = {name: product(blocks[name].T, w * coef) for name, w in blend.weights.items() if name in blocks}
    support = blocks.only(PAIRED if blend.weights.keys() - linear.keys() else ())
    return Scorer(blend, offset, FeatureBlocks(linear), support, coef)


class Calibration(NamedTuple):
    """p = (1 − guessing)·softmax(slope·f) + guessing·frequencies.

    The frequencies are of chosen rows, and so may be biased. They never overrule f: where f predicts a class
    other than the commonest, equal frequencies stand in for them.
    """

    slope: float
    guessing: float
    frequencies: Array

    def __call__(self, f: Array) -> Array:
        """Return ln p for each class, or with two classes the log-odds of the later."""
        p = (1 - self.guessing) * scipy.special.softmax(self.slope * f, axis=1)
        is_commonest = self.frequencies[f.argmax(axis=1)] == self.frequencies.max()
        p += self.guessing * np.where(is_commonest[:, None], self.frequencies, 1 / f.shape[1])
        log_p = np.log(p + 1e-300)  # p may have underflowed.
        return np.asarray(log_p[:, 1] - log_p[:, 0] if f.shape[1] == 2 else log_p)


def likely_slope(held_out: Array, codes: Indices) -> float:
    """Return the geometric mean of b's posterior, given the held-out f and the class of each labelled row.

    The log likelihood is the mean of two. One is of the true class, for rows whose class has another label.
    The other is of the prediction being right or wrong, for all rows.
    """
    gaps = held_out - held_out.max(axis=1, keepdims=True)
    log_confidence = -np.log([np.exp(slope * gaps).sum(axis=1) for slope in SLOPES])
    log_p_true = log_confidence + np.outer(SLOPES, gaps[np.arange(len(codes)), codes])
    of_classes = log_p_true @ (np.bincount(codes)[codes] > 1)
    p_outcome = np.where(held_out.argmax(axis=1) == codes, np.exp(log_confidence), -np.expm1(log_confidence))
    of_outcomes = np.log(p_outcome + MIN_LIKELIHOOD).sum(axis=1)
    log_prior = -((np.log(SLOPES / MEDIAN_SLOPE) / LOG_SLOPE_SPREAD) ** 2) / 2
    return float(np.exp(scipy.special.softmax(log_prior + (of_outcomes + of_classes) / 2) @ np.log(SLOPES)))


class Predictor(NamedTuple):
    """From rows to calibrated log-odds: a vector for two classes, and else a column for each."""

    scorer: Scorer
    calibration: Calibration

    def __call__(self, Z: Matrix) -> Array:
        blend = self.scorer.blend
        return self.on(Z.shape[0], lambda tile: blend.views(Z[tile], blend.weights))

    def on(self, rows: int, blocks_of: Callable[[slice], FeatureBlocks]) -> Array:
        """Return the log-odds of so many rows, whose blocks are made a tile at a time."""
        classes = len(self.scorer.offset)
        log_odds = np.empty((rows, classes) if classes > 2 else rows)
        for tile in tiles(rows, max(32, classes // 2)):
            log_odds[tile] = self.calibration(self.scorer(blocks_of(tile)))
        return log_odds


def probabilities(log_odds: Array) -> Array:
    """Return a column of probabilities per class."""
    return np.asarray(scipy.special.softmax(per_class(log_odds), axis=1))
