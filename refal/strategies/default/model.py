"""The model of `fisher`: kernel least squares on one-hot targets, under the blend that the labels favour."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ..._advice import setting
from ..._numerics.arrays import Array, Indices, Matrix, tiles
from ...certificates import Certificate
from ...errors import InputError
from ..models import Model
from ..pool import Pool
from .blend import prior_blend, weighed
from .calibration import Calibration, likely_slope
from .copies import row_keys
from .features import Features
from .least_squares import LeastSquares
from .points import Points

MAX_LABELS = 10_000  # K then takes 800 MB.
WEIGHED_ROWS = 300  # More labels than this hardly change which blend they favour.


class Posterior:
    """The fit to a pool's labels, in whatever order they were told. It needs no label, or just one class."""

    def __init__(self, pool: Pool) -> None:
        if len(pool.labels) > MAX_LABELS:
            raise InputError(
                f"fisher learns from at most {MAX_LABELS:,} labelled rows, and has {len(pool.labels):,}. "
                "Use a sample of them, or " + setting("strategy", "uncertain") + ", which has no limit."
            )
        self.features = features = pool.once(Features)
        rows, self._item_of, one_hot = _items(pool, features)
        points = features.of_rows(rows)
        self.blend, self.ridge = prior_blend(features, points, one_hot), 1.0
        self.points, self.notices = self.blend.focused(points), features.notices
        self._one_hot = one_hot
        self.certificate: Certificate | None = None
        self.details: dict[str, Any] = {}
        self._kernels: list[Array] = []  # Each recipe's K between the first labelled items.
        if len(pool.classes) < 2:
            return
        targets, self._codes = one_hot - 1 / len(pool.classes), one_hot.argmax(axis=1)
        first = slice(WEIGHED_ROWS)
        sample = self.points.rows(first)
        self._kernels = self.blend.mixtures(sample, sample, [r.weights for r in features.recipes.values()])
        has_another = np.bincount(self._codes[first])[self._codes[first]] > 1
        self.blend, self.ridge, self.guessing = weighed(
            self.blend, self._kernels, targets[first], has_another
        )
        self.solution = LeastSquares(self.gram(), targets, self.ridge)
        self.certificate = self.solution.certificate
        self._expansion = self.blend.expansion(self.points, self.solution.coef)
        self.details = {
            "kernel_shares": {k: round(v, 3) for k, v in self.blend.shares.items()},
            "ridge": self.ridge,
        }
        pool.fits += 1

    def gram(self) -> Array:
        """Return K between the labelled items, as a new array."""
        if self._kernels and self.points.size <= WEIGHED_ROWS:
            return np.asarray(
                sum(share * K for share, K in zip(self.blend.shares.values(), self._kernels, strict=True))
            )
        return self.blend.between(self.points, self.points)

    def scores(self, points: Points) -> Array:
        """Return f, a column per class."""
        return self._expansion(self.blend.focused(points))

    def on_pool(self, pool: Pool) -> Array:
        """Return the calibrated log-odds of the pool's rows."""
        return self._log_odds(pool.size, self.features.of_rows)

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return the calibrated log-odds of other rows."""
        return self._log_odds(Z.shape[0], lambda tile: self.features.of_table(Z[tile]))

    @property
    def held_out(self) -> Array:
        """The log-odds of each labelled row, in the order told, from the labels of the other items."""
        return self.calibration(self._held_out)[self._item_of]

    @cached_property
    def calibration(self) -> Calibration:
        counts = self._one_hot.sum(axis=0) + 0.5
        return Calibration(likely_slope(self._held_out, self._codes), self.guessing, counts / counts.sum())

    @cached_property
    def _held_out(self) -> Array:
        return self.solution.held_out()

    def _log_odds(self, rows: int, points_of: Callable[[slice], Points]) -> Array:
        classes = self._one_hot.shape[1]
        log_odds = np.empty((rows, classes) if classes > 2 else rows)
        for tile in tiles(rows, max(64, self.points.size // 16)):
            log_odds[tile] = self.calibration(self.scores(points_of(tile)))
        return log_odds


def _items(pool: Pool, features: Features) -> tuple[Indices, Indices, Array]:
    """Return a row for each labelled item, in the seeded order; each label's item; and the items' classes.

    Copies of a row are one item, which has the mean of their labels, unless the table is mostly copies.
    """
    order = features.turn[pool.labelled].argsort()
    rows = pool.labelled[order]
    keys = np.arange(len(rows)) if features.copies_are_items else row_keys(pool.X[rows])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    item_of = np.empty(len(rows), np.intp)
    item_of[order] = firsts.argsort().argsort()[groups]
    counts = np.zeros((len(firsts), len(pool.classes)))
    np.add.at(counts, (item_of, pool.codes), 1.0)
    return rows[np.sort(firsts)], item_of, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


@dataclass(frozen=True)
class BlendedLeastSquares(Model):
    """The model has nothing to set. Its decision values are calibrated log-odds."""

    kind = "least squares"

    def describe(self, kernel: str) -> str:
        return "least squares (blended kernel)"

    def probabilities(self, scores: Array) -> Array:
        log_odds = np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
        return np.asarray(scipy.special.softmax(log_odds, axis=1))

    def fit(self, pool: Pool, previous: Posterior | None) -> Posterior:
        return Posterior(pool)
