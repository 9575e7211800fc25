"""The model of `find`: how like the known targets each row is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Mask, Matrix, stored_width, tiles
from ...labels import Label
from ..pool import Pool
from .blend import Blend
from .calibration import Calibration
from .features import Features
from .least_squares import LeastSquares
from .model import BlendedLeastSquares, Posterior
from .predictor import Predictor, scorer

IN_TEXT = {"words": 1.0, "topics": 0.1, "main_topics": 0.02}
IN_NUMBERS = {"laplace": 0.4, "gauss": 0.4, "whitened": 0.2}
LONG = 600  # Terms in a text. Longer ones share so many words that topics add nothing.
TEXT_RIDGE, NUMBERS_RIDGE = 2.0, 0.5
MOST_OF_A_KIND = 2000  # Of more targets than this, or more other labels, a seeded sample is fitted.
SLOPE, SLOPE_PRECISION = 1.7, 3.0  # The normal prior on the log-odds per standard deviation of f.


class Likeness:
    """Least squares on 1 for the target and 0 for the rest, with no constant: f is 0 far from every label."""

    guessing = 0.0

    def __init__(self, pool: Pool, target: Label, previous: "Likeness | None") -> None:
        self.features = features = pool.once(_features)
        self.notices, self._labelled, self._codes = features.notices, pool.labelled, pool.codes
        self._target, share = pool.classes.index(target), features.views.numbers_share
        self._is_fitted = _sampled(features.turn[pool.labelled], pool.codes == self._target)
        self._rows, is_target = pool.labelled[self._is_fitted], pool.codes[self._is_fitted] == self._target

        weights = {part: share * weight for part, weight in IN_NUMBERS.items() if share > 0}
        weights |= {part: (1 - share) * weight for part, weight in IN_TEXT.items() if share < 1}
        points = features.of_rows(self._rows, weights)
        self._blend = Blend.of(features.views, weights, 0.0, points, np.ones((points.size, 1)))
        self._points = self._blend.focused(points)
        self._K = self._gram(previous)

        # Together, the many other rows count as twice the targets at most.
        discount = np.where(is_target, 1.0, max(1.0, (~is_target).sum() / (2 * is_target.sum())))
        ridge = (share * NUMBERS_RIDGE + (1 - share) * TEXT_RIDGE) * discount
        self._solution = LeastSquares(self._K.copy(), is_target[:, None].astype(np.float64), ridge)
        self.certificate = self._solution.certificate
        self._scorer = scorer(self._blend, self._points, self._solution.coef, np.zeros(1))
        self.details: dict[str, Any] = {}
        pool.fits += 1

    def _gram(self, previous: "Likeness | None") -> Array:
        """K does not depend on the labels, and the rows that were fitted last time come first."""
        kept = np.isin(previous._rows, self._rows) if previous else np.zeros(0, bool)
        known, size = int(kept.sum()), len(self._rows)
        if not (previous and known):
            return self._blend.between(self._points, self._points)
        K = np.empty((size, size))
        K[:, known:] = self._blend.between(self._points, self._points.rows(slice(known, size)))
        K[known:, :known] = K[:known, known:].T
        K[known:, known:] = (K[known:, known:] + K[known:, known:].T) / 2
        K[:known, :known] = previous._K if kept.all() else previous._K[np.ix_(kept, kept)]
        return K

    def likeness(self, rows: Indices) -> Array:
        """Return f on some rows of the pool. For most of them, it is quicker not to pick them out."""
        size = len(self.features.turn)
        is_most = 2 * len(rows) > size
        f = np.empty(size if is_most else len(rows))
        for tile in tiles(len(f), 8):
            f[tile] = self._scorer(self.features.of_rows(tile if is_most else rows[tile], ()))[:, 0]
        return f[rows] if is_most else f

    @cached_property
    def _held_out(self) -> Array:
        f = np.empty(len(self._labelled))
        f[self._is_fitted] = self._solution.held_out()[:, 0]
        f[~self._is_fitted] = self.likeness(self._labelled[~self._is_fitted])
        return f

    @cached_property
    def _logits(self) -> tuple[Array, Array]:
        """Each class's slope in f and its offset. The classes other than the target go by their frequency."""
        counts = np.bincount(self._codes)
        slope, intercept = logistic_curve(self._held_out, self._codes == self._target)
        is_target = np.arange(len(counts)) == self._target
        return slope * is_target, np.where(is_target, intercept, np.log(counts / counts[~is_target].sum()))

    @cached_property
    def predictor(self) -> Predictor:
        slopes, offsets = self._logits
        scores = scorer(self._blend, self._points, self._solution.coef * slopes, offsets)
        return Predictor(scores, Calibration(1.0, self.guessing, np.bincount(self._codes) / len(self._codes)))

    @property
    def held_out(self) -> Array:
        """The log-odds of each labelled row, in the order told, from the other labels."""
        slopes, offsets = self._logits
        return self.predictor.calibration(self._held_out[:, None] * slopes + offsets)

    def on_pool(self, pool: Pool) -> Array:
        """Return the calibrated log-odds of the pool's rows."""
        return self.predictor.on(pool.size, lambda tile: self.features.of_rows(tile, ()))

    def on_rows(self, rows: Indices) -> Array:
        """Return those of some of its rows."""
        return self.predictor.on(len(rows), lambda tile: self.features.of_rows(rows[tile], ()))

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return the calibrated log-odds of other rows."""
        return self.predictor(Z)


def _features(pool: Pool) -> Features:
    return Features(pool, ["topics"] if stored_width(pool.X) <= LONG else [])


def _sampled(turn: Array, is_target: Mask) -> Mask:
    """A row that is left out stays so as labels are added."""
    sampled = np.zeros(len(turn), bool)
    for kind in (np.flatnonzero(is_target), np.flatnonzero(~is_target)):
        sampled[kind[turn[kind].argsort()[:MOST_OF_A_KIND]]] = True
    return sampled


def logistic_curve(f: Array, is_target: Mask) -> tuple[float, float]:
    """Return the most probable slope and intercept of the target's log-odds in f. The slope is positive."""
    unit = float(f.std()) if f.std() > 1e-9 else 1.0
    z = (f - f.mean()) / unit

    def loss(curve: Array) -> tuple[float, Array]:
        log_odds, off = curve[0] * z + curve[1], curve[0] - SLOPE
        residual = scipy.special.expit(log_odds) - is_target
        value = (np.logaddexp(0, log_odds) - is_target * log_odds).sum() + SLOPE_PRECISION * off**2 / 2
        return float(value), np.array([residual @ z + SLOPE_PRECISION * off, residual.sum()])

    slope, middle = scipy.optimize.minimize(
        loss, np.array([SLOPE, 0.0]), jac=True, bounds=[(1e-3, None), (None, None)], tol=1e-14
    ).x
    return float(slope / unit), float(middle - slope * f.mean() / unit)


@dataclass(frozen=True)
class TargetModel(BlendedLeastSquares):
    """Until a row has the target's label, it is the default's model."""

    target: Any = None

    def describe(self, kernel: str) -> str:
        return f"least squares (likeness to {self.target!r})"

    def fit(self, pool: Pool, previous: Any) -> Any:
        return Likeness(pool, self.target, previous) if self.target in pool.classes else Posterior(pool)
