"""A fitted model, apart from the pool that it came from. An exported model holds just this."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, product, tiles
from ...multiclass import per_class
from .blend import Blend
from .calibration import Calibration
from .numbers import PAIRED
from .points import Points, weighted_sum


@dataclass(frozen=True)
class Scorer:
    """f = offset + K·coef, a column per class. The linear parts of K are summed into a weight per column."""

    blend: Blend
    offset: Array
    linear: Points
    support: Points  # The labelled rows, as far as the other parts need them.
    coef: Array

    def __call__(self, points: Points) -> Array:
        f = np.tile(self.offset, (points.size, 1))
        for name, weights in self.linear.items():
            f += product(points[name], weights)
        if self.support:
            points = self.blend.focused(points).only(self.support)
            for tile in points.tiles(2 * self.support.size):
                parts = self.blend.views.parts(points.rows(tile), self.support, self.blend.weights)
                K = weighted_sum((self.blend.weights[name], part) for name, part in parts.items())
                f[tile] += product(K, self.coef)
        return f


def scorer(blend: Blend, points: Points, coef: Array, offset: Array) -> Scorer:
    """Return f for coefficients on focused points. `offset` stands for the constant of K too."""
    linear = {name: product(points[name].T, w * coef) for name, w in blend.weights.items() if name in points}
    support = {name: points[name] for name in PAIRED if blend.weights.keys() - linear.keys()}
    return Scorer(blend, offset, Points(linear), Points(support), coef)


@dataclass(frozen=True)
class Predictor:
    """From rows to calibrated log-odds: a vector for two classes, and else a column for each."""

    scorer: Scorer
    calibration: Calibration

    def __call__(self, Z: Matrix) -> Array:
        blend = self.scorer.blend
        return self.on(Z.shape[0], lambda tile: blend.views(Z[tile], blend.weights))

    def on(self, rows: int, points_of: Callable[[slice], Points]) -> Array:
        """As a call, for rows whose points are made a tile at a time."""
        classes = len(self.scorer.offset)
        log_odds = np.empty((rows, classes) if classes > 2 else rows)
        for tile in tiles(rows, max(32, classes // 2)):
            log_odds[tile] = self.calibration(self.scorer(points_of(tile)))
        return log_odds


def probabilities(log_odds: Array) -> Array:
    """Return a column of probabilities per class."""
    return np.asarray(scipy.special.softmax(per_class(log_odds), axis=1))
