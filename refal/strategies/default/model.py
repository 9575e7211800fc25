"""The model of `fisher`: kernel least squares on one-hot targets, with a kernel weighted by the labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._base.messages import setting
from ..._numerics.arrays import Array, Indices, Matrix
from ...certificates import Certificate
from ...errors import InputError
from ..models import Model
from ..pool import Pool
from .blocks import FeatureBlocks, weighted_sum
from .features import Features, items_among
from .least_squares import LeastSquares
from .predictor import Blend, Calibration, Predictor, blended, likely_slope, probabilities, scorer
from .weighing import chance_of_guessing, prior_shares, weigh_kernels

MAX_LABELS = 10_000  # K then takes 800 MB.
WEIGHED_ROWS = 200  # Items that weigh the base kernels. More hardly change the shares.
JUDGED_ROWS = 300  # Items for the chance of guessing. It takes more to tell a faint signal from none.
PSEUDOCOUNT = 0.5  # Added to each class's count: Jeffreys' prior for the frequencies.


class CalibratedFit(ABC):
    """What the fits of `fisher` and `find` share. Each prediction is calibrated log-odds."""

    features: Features
    blend: Blend
    is_prior = False  # The prior is asked about few rows, so the blocks of the whole pool are not made.

    @cached_property
    @abstractmethod
    def predictor(self) -> Predictor:
        """The fit, independent of the pool."""

    def blocks_of(self, rows: Indices | slice) -> FeatureBlocks:
        """Return the blocks that the blend needs, for some of the pool's rows."""
        return self.features.of_rows(rows, self.blend.weights, cache=not self.is_prior)

    def on_pool(self, pool: Pool) -> Array:
        return self.predictor.on(pool.size, self.blocks_of)

    def on_rows(self, rows: Indices) -> Array:
        return self.predictor.on(len(rows), lambda tile: self.blocks_of(rows[tile]))

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        return self.predictor(Z)


class Posterior(CalibratedFit):
    """The fit to a pool's labels, independent of their order. With fewer than two classes it is the prior."""

    certificate: Certificate | None = None
    _K: Array | None = None

    def __init__(self, pool: Pool) -> None:
        if len(pool.labels) > MAX_LABELS:
            raise InputError(
                f"fisher learns from at most {MAX_LABELS:,} labelled rows, and has {len(pool.labels):,}. "
                "Use a sample of them, or " + setting("strategy", "uncertain") + ", which has no limit."
            )
        self.features = features = pool.once(Features)
        self.notices = features.notices
        self.details: dict[str, Any] = {}
        self.is_prior = len(pool.classes) < 2
        rows, self._item_of, self._one_hot = _labelled_items(pool, features.random_priority)
        blocks = features.of_rows(rows, cache=not self.is_prior)

        views = features.views
        by_view = [view.base_kernels for view in views.present]
        named = {name: kernel for kernels in by_view for name, kernel in kernels.items()}
        self._bases = list(named.values())
        relevance = views.numbers.relevance(blocks, self._one_hot) if views.numbers else None
        shares = prior_shares(by_view, features.priors)
        self.blend = Blend(views, blended(self._bases, shares), 1.0, relevance)
        self.blocks = self.blend.with_relevance(blocks)
        if self.is_prior:
            return

        targets = self._one_hot - 1 / len(pool.classes)
        grams = self._base_grams(WEIGHED_ROWS)
        shares, self.ridge = weigh_kernels(by_view, features.priors, grams, targets[:WEIGHED_ROWS])
        self.blend = self.blend._replace(weights=blended(self._bases, shares))
        self.details["kernel_shares"] = dict(zip(named, shares.round(3).tolist(), strict=True))
        self.details["ridge"] = self.ridge
        if len(rows) <= WEIGHED_ROWS:
            self._K = weighted_sum(zip(shares, grams, strict=True))
        self.solution = LeastSquares(self.gram(), targets, self.ridge)
        self.certificate = self.solution.certificate
        self.scores = scorer(self.blend, self.blocks, self.solution.coef, self.solution.coef.sum(axis=0))
        pool.fits += 1

    def gram(self) -> Array:
        """Return K between the labelled items, as a new array."""
        return self.blend.between(self.blocks, self.blocks) if self._K is None else self._K.copy()

    def _base_grams(self, items: int) -> list[Array]:
        """Return each base kernel's K between the first labelled items."""
        sample = self.blocks.rows(slice(items))
        return self.blend.mixtures(sample, sample, [base.weights for base in self._bases])

    @cached_property
    def guessing(self) -> float:
        """The probability that the labels are independent of the columns."""
        targets = self.solution.targets[:JUDGED_ROWS]
        return chance_of_guessing(self._bases, self._base_grams(JUDGED_ROWS), targets)

    @cached_property
    def predictor(self) -> Predictor:
        slope = likely_slope(self.solution.held_out, self._one_hot.argmax(axis=1))
        counts = self._one_hot.sum(axis=0) + PSEUDOCOUNT
        return Predictor(self.scores, Calibration(slope, self.guessing, counts / counts.sum()))

    @property
    def held_out(self) -> Array:
        """The log-odds of each labelled row, in the order told, from the labels of the other items."""
        return self.predictor.calibration(self.solution.held_out)[self._item_of]

    def on_rows_without(self, positions: Indices, rows: Indices) -> Array:
        """Return the log-odds of rows without some of `pool.labelled`, under the same kernel and ridge."""
        coef = self.solution.coef_without(np.unique(self._item_of[positions]))
        predictor = self.predictor._replace(scorer=scorer(self.blend, self.blocks, coef, coef.sum(axis=0)))
        return predictor.on(len(rows), lambda tile: self.blocks_of(rows[tile]))


def _labelled_items(pool: Pool, priority: Array) -> tuple[Indices, Indices, Array]:
    """Return a row for each item, by rising priority; each label's item; and the items' mean labels."""
    firsts, item_of = items_among(pool, priority[pool.labelled].argsort())
    counts = np.zeros((len(firsts), len(pool.classes)))
    np.add.at(counts, (item_of, pool.codes), 1.0)
    return pool.labelled[firsts], item_of, counts / counts.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class BlendedLeastSquares(Model):
    """The model has nothing to set. Its decision values are calibrated log-odds."""

    kind = "least squares"

    def describe(self, kernel: str) -> str:
        return "least squares (blended kernel)"

    def probabilities(self, scores: Array) -> Array:
        return probabilities(scores)

    def scores_on_rows(self, pool: Pool, rows: Indices) -> Array:
        return pool.fitted(self).on_rows(rows)

    def leave_one_out(self, pool: Pool) -> tuple[Array, float]:
        fit = pool.fitted(self)
        return fit.held_out, fit.guessing

    def standalone_predictor(self, pool: Pool) -> Predictor:
        return pool.fitted(self).predictor

    def fit(self, pool: Pool, previous: Posterior | None) -> Posterior:
        return Posterior(pool)
