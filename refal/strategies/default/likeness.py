"""The model of `find`: how similar each row is to the known targets."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Mask, stored_width, tiles
from ...labels import Label
from ..pool import Pool
from .blocks import Weights, weighted_sum
from .features import Features, columns_of
from .least_squares import LeastSquares
from .model import BlendedLeastSquares, CalibratedFit, Posterior
from .predictor import Blend, Calibration, Predictor, blended, scorer
from .weighing import prior_view_shares, view_shares

LONG_TEXT = 600  # Terms per row. With more, topics come from the words alone, in a third of the time.
MAX_FITTED = 2000  # Targets, and as many other labels. Of more a sample is fitted, to bound a round's time.
MAX_WEIGHED = 100  # Targets, and as many other labels, that weigh the views: as many in all as in `fisher`.
OTHERS_PER_TARGET = 2  # The most that the other labels count for in all, so as not to drown the targets.
SLOPE = 1.7  # The prior mean of the log-odds per standard deviation of f. Tuned.
SLOPE_PRECISION = 3.0  # Of that normal prior, which keeps the slope finite if f separates the labels.
MIN_SLOPE = 1e-3  # Positive, so that the probabilities rank the rows as f does.


class Likeness(CalibratedFit):
    """Least squares on 1 for the target and 0 for the rest, with no constant: f is 0 far from every label."""

    guessing = 0.0

    def __init__(self, pool: Pool, target: Label, previous: "Likeness | None") -> None:
        self.features = features = pool.once(_features)
        self.notices = features.notices
        self.details: dict[str, Any] = {}
        self._labelled = pool.labelled
        self._codes = pool.codes
        self._target = pool.classes.index(target)
        is_target = pool.codes == self._target
        self._is_fitted = _stratified_sample(features.random_priority[pool.labelled], is_target, MAX_FITTED)
        self._rows = pool.labelled[self._is_fitted]
        is_target = is_target[self._is_fitted]

        kernels = [view.likeness for view in features.views.present]
        self.blend = Blend(features.views, {}, 0.0, None)
        self._blocks = features.of_rows(self._rows)
        self._grams = self._view_grams([kernel.weights for kernel in kernels], previous)
        shares = self._view_shares(is_target)
        self.blend = self.blend._replace(weights=blended(kernels, shares))

        discount = max(1.0, (~is_target).sum() / (OTHERS_PER_TARGET * is_target.sum()))
        ridge = (shares @ [kernel.ridge for kernel in kernels]) * np.where(is_target, 1.0, discount)
        K = weighted_sum(zip(shares, self._grams, strict=True))
        self._solution = LeastSquares(K, is_target[:, None].astype(np.float64), ridge)
        self.certificate = self._solution.certificate
        self._scorer = scorer(self.blend, self._blocks, self._solution.coef, np.zeros(1))
        pool.fits += 1

    def _view_grams(self, views: list[Weights], previous: "Likeness | None") -> list[Array]:
        """Return each view's K. The rows of the previous fit come first, and their entries are reused."""
        kept = np.isin(previous._rows, self._rows) if previous else np.zeros(0, bool)
        known = int(kept.sum())
        if not (previous and known):
            return self.blend.mixtures(self._blocks, self._blocks, views)
        added = self.blend.mixtures(self._blocks, self._blocks.rows(slice(known, None)), views)
        grams = [np.empty((len(self._rows), len(self._rows))) for _ in views]
        for K, old, new in zip(grams, previous._grams, added, strict=True):
            K[:known, :known] = old if kept.all() else old[np.ix_(kept, kept)]
            K[:known, known:] = new[:known]
            K[known:, :known] = new[:known].T
            K[known:, known:] = (new[known:] + new[known:].T) / 2
        return grams

    def _view_shares(self, is_target: Mask) -> Array:
        """Return each view's share of K."""
        if is_target.all() or len(self._grams) == 1:  # Equal labels would just favour the smoothest kernel.
            return prior_view_shares(self.features.priors)
        sample = _stratified_sample(self.features.random_priority[self._rows], is_target, MAX_WEIGHED)
        centred = is_target[sample] - is_target[sample].mean()
        grams = [1 + K[np.ix_(sample, sample)] for K in self._grams]
        return view_shares(self.features.priors, grams, np.column_stack([centred, -centred]))

    def likeness(self, rows: Indices) -> Array:
        """Return f on some rows of the pool."""
        size = len(self.features.random_priority)
        is_most = 2 * len(rows) > size  # Then scoring all rows is quicker than picking these out.
        f = np.empty(size if is_most else len(rows))
        for tile in tiles(len(f), 8):
            f[tile] = self._scorer(self.blocks_of(tile if is_most else rows[tile]))[:, 0]
        return f[rows] if is_most else f

    @cached_property
    def _held_out(self) -> Array:
        """Each labelled row's f, from the other labels."""
        f = np.empty(len(self._labelled))
        f[self._is_fitted] = self._solution.held_out[:, 0]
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
        scores = scorer(self.blend, self._blocks, self._solution.coef * slopes, offsets)
        return Predictor(scores, Calibration(1.0, self.guessing, np.bincount(self._codes) / len(self._codes)))

    @property
    def held_out(self) -> Array:
        """The log-odds of each labelled row, in the order told, from the other labels."""
        slopes, offsets = self._logits
        return self.predictor.calibration(self._held_out[:, None] * slopes + offsets)


def _features(pool: Pool) -> Features:
    """Return the features without the graphs, which `find` does not use."""
    is_long = pool.text and stored_width(columns_of(pool.X, pool.text.words.start, None)) > LONG_TEXT
    return Features(pool, ("runs", "word_topics") if is_long else ("runs",))


def _stratified_sample(priority: Array, is_target: Mask, size: int) -> Mask:
    """Select the `size` targets and the `size` other rows of lowest priority."""
    is_sampled = np.zeros(len(priority), bool)
    for stratum in (np.flatnonzero(is_target), np.flatnonzero(~is_target)):
        is_sampled[stratum[priority[stratum].argsort()[:size]]] = True
    return is_sampled


def logistic_curve(f: Array, is_target: Mask) -> tuple[float, float]:
    """Return the most probable slope and intercept of the target's log-odds in f."""
    spread = float(f.std()) if f.std() > 1e-9 else 1.0  # Less is rounding.
    z = (f - f.mean()) / spread

    def loss_and_gradient(curve: Array) -> tuple[float, Array]:
        log_odds = curve[0] * z + curve[1]
        excess = curve[0] - SLOPE
        residual = scipy.special.expit(log_odds) - is_target
        loss = (np.logaddexp(0, log_odds) - is_target * log_odds).sum() + SLOPE_PRECISION * excess**2 / 2
        return float(loss), np.array([residual @ z + SLOPE_PRECISION * excess, residual.sum()])

    start = np.array([SLOPE, 0.0])
    bounds = [(MIN_SLOPE, None), (None, None)]
    slope, intercept = scipy.optimize.minimize(loss_and_gradient, start, jac=True, bounds=bounds, tol=1e-14).x
    return float(slope / spread), float(intercept - slope * f.mean() / spread)


@dataclass(frozen=True)
class TargetModel(BlendedLeastSquares):
    """Until a row has the target's label, it is the default's model."""

    target: Any = None

    def describe(self, kernel: str) -> str:
        return f"least squares (likeness to {self.target!r})"

    def fit(self, pool: Pool, previous: Any) -> Any:
        return Likeness(pool, self.target, previous) if self.target in pool.classes else Posterior(pool)
