"""The model of `find`: how like the known targets each row is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Mask, Matrix, stored_width, tiles
from ...labels import Label
from ..pool import Pool
from .blocks import Weights, weighted_sum
from .features import Features
from .least_squares import LeastSquares
from .model import BlendedLeastSquares, Posterior
from .predictor import Blend, Calibration, Predictor, blended, scorer
from .weighing import prior_view_shares, view_shares

OFFERED = ("runs",)  # Of the costly blocks. It needs no graph.
LONG = 600  # Terms in a text. Longer ones get their topics from the words alone, in a third of the time.
MOST_OF_A_KIND = 2000  # Of more targets than this, or more other labels, a seeded sample is fitted.
WEIGHED_OF_A_KIND = 100  # So many of each weigh the views.
SLOPE, SLOPE_PRECISION = 1.7, 3.0  # The normal prior on the log-odds per standard deviation of f.


class Likeness:
    """Least squares on 1 for the target and 0 for the rest, with no constant: f is 0 far from every label."""

    guessing = 0.0

    def __init__(self, pool: Pool, target: Label, previous: "Likeness | None") -> None:
        self.features = features = pool.once(_features)
        self.notices, self._labelled, self._codes = features.notices, pool.labelled, pool.codes
        self._target = pool.classes.index(target)
        self._is_fitted = _sampled(
            features.random_priority[pool.labelled], pool.codes == self._target, MOST_OF_A_KIND
        )
        self._rows, is_target = pool.labelled[self._is_fitted], pool.codes[self._is_fitted] == self._target

        kernels = [view.likeness for view in features.views.present]
        points = features.of_rows(self._rows, OFFERED)
        self._blend = Blend.of(features.views, {}, 0.0, points, np.ones((points.size, 1)))
        self._points = self._blend.focused(points)
        self._grams = self._grams_of([kernel.weights for kernel in kernels], previous)
        shares = self._view_shares(is_target)
        self._blend = self._blend._replace(weights=blended(kernels, shares))

        # Together, the many other rows count as twice the targets at most.
        discount = np.where(is_target, 1.0, max(1.0, (~is_target).sum() / (2 * is_target.sum())))
        ridge = (shares @ [kernel.ridge for kernel in kernels]) * discount
        K = weighted_sum(zip(shares, self._grams, strict=True))
        self._solution = LeastSquares(K, is_target[:, None].astype(np.float64), ridge)
        self.certificate = self._solution.certificate
        self._scorer = scorer(self._blend, self._points, self._solution.coef, np.zeros(1))
        self.details: dict[str, Any] = {}
        pool.fits += 1

    def _grams_of(self, views: list[Weights], previous: "Likeness | None") -> list[Array]:
        """A view's K does not depend on the labels, and the rows that were fitted last time come first."""
        kept = np.isin(previous._rows, self._rows) if previous else np.zeros(0, bool)
        known, size = int(kept.sum()), len(self._rows)
        if not (previous and known):
            return self._blend.mixtures(self._points, self._points, views)
        added = self._blend.mixtures(self._points, self._points.rows(slice(known, size)), views)
        grams = [np.empty((size, size)) for _ in views]
        for K, old, new in zip(grams, previous._grams, added, strict=True):
            K[:known, :known] = old if kept.all() else old[np.ix_(kept, kept)]
            K[:, known:], K[known:, :known] = new, new[:known].T
            K[known:, known:] = (new[known:] + new[known:].T) / 2
        return grams

    def _view_shares(self, is_target: Mask) -> Array:
        """Labels that are all alike favour the smoothest kernel, so the prior stands until they differ."""
        if is_target.all() or len(self._grams) == 1:
            return prior_view_shares(self.features.priors)
        some = _sampled(self.features.random_priority[self._rows], is_target, WEIGHED_OF_A_KIND)
        centred = is_target[some] - is_target[some].mean()
        kernels = [1 + K[np.ix_(some, some)] for K in self._grams]
        return view_shares(self.features.priors, kernels, np.column_stack([centred, -centred]))

    def likeness(self, rows: Indices) -> Array:
        """Return f on some rows of the pool. For most of them, it is quicker not to pick them out."""
        size = len(self.features.random_priority)
        is_most = 2 * len(rows) > size
        f = np.empty(size if is_most else len(rows))
        for tile in tiles(len(f), 8):
            f[tile] = self._scorer(self.features.of_rows(tile if is_most else rows[tile], OFFERED))[:, 0]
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
        return self.predictor.on(pool.size, lambda tile: self.features.of_rows(tile, OFFERED))

    def on_rows(self, rows: Indices) -> Array:
        """Return those of some of its rows."""
        return self.predictor.on(len(rows), lambda tile: self.features.of_rows(rows[tile], OFFERED))

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return the calibrated log-odds of other rows."""
        return self.predictor(Z)


def _features(pool: Pool) -> Features:
    return Features(pool, (*OFFERED, "word_topics") if stored_width(pool.X) > LONG else OFFERED)


def _sampled(random_priority: Array, is_target: Mask, most: int) -> Mask:
    """A row that is left out stays so as labels are added."""
    sampled = np.zeros(len(random_priority), bool)
    for kind in (np.flatnonzero(is_target), np.flatnonzero(~is_target)):
        sampled[kind[random_priority[kind].argsort()[:most]]] = True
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
