"""The model of `fisher`: kernel least squares on one-hot targets, under the blend that the labels favour."""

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
from .weighing import chance_of_guessing, prior_shares, weighed

MAX_LABELS = 10_000  # K then takes 800 MB.
WEIGHED_ROWS = 200  # More labels than this hardly change which blend they favour.
JUDGED_ROWS = 300  # It takes more to tell a faint signal from none.


class Posterior:
    """The fit to a pool's labels, in whatever order they were told. Before two classes it is the prior."""

    def __init__(self, pool: Pool) -> None:
        if len(pool.labels) > MAX_LABELS:
            raise InputError(
                f"fisher learns from at most {MAX_LABELS:,} labelled rows, and has {len(pool.labels):,}. "
                "Use a sample of them, or " + setting("strategy", "uncertain") + ", which has no limit."
            )
        self.features = features = pool.once(Features)
        rows, self._item_of, one_hot = _items(pool, features.random_priority)
        # The prior is asked about few rows, and so the first batch need not wait for the points of all.
        self._of_rows = features.of_rows if len(pool.classes) > 1 else features.afresh
        by_view, points = [view.recipes for view in features.views.present], self._of_rows(rows)
        named = {name: recipe for recipes in by_view for name, recipe in recipes.items()}
        self._recipes = recipes = list(named.values())
        self._one_hot, self.notices = one_hot, features.notices
        shares = prior_shares(by_view, features.priors)
        self.blend = Blend.of(features.views, blended(recipes, shares), 1.0, points, one_hot)
        self.points = self.blend.focused(points)
        self.certificate: Certificate | None = None
        self.details: dict[str, Any] = {}
        self._K: Array | None = None
        if len(pool.classes) < 2:
            return
        targets, kernels = one_hot - 1 / len(pool.classes), self._kernels(WEIGHED_ROWS)
        shares, self.ridge = weighed(by_view, features.priors, kernels, targets[:WEIGHED_ROWS])
        self.blend = self.blend._replace(weights=blended(recipes, shares))
        if len(rows) <= WEIGHED_ROWS:
            self._K = weighted_sum(zip(shares, kernels, strict=True))
        self.solution = solution = LeastSquares(self.gram(), targets, self.ridge)
        self.certificate = solution.certificate
        self.scores = scorer(self.blend, self.points, solution.coef, solution.coef.sum(axis=0))
        self.details = {
            "kernel_shares": dict(zip(named, shares.round(3).tolist(), strict=True)),
            "ridge": self.ridge,
        }
        pool.fits += 1

    def gram(self) -> Array:
        """Return K between the labelled items, as a new array."""
        return self.blend.between(self.points, self.points) if self._K is None else self._K.copy()

    @cached_property
    def guessing(self) -> float:
        """The chance that the columns tell nothing."""
        return chance_of_guessing(
            self._recipes, self._kernels(JUDGED_ROWS), self.solution.targets[:JUDGED_ROWS]
        )

    def _kernels(self, items: int) -> list[Array]:
        """Return each recipe's K between the first labelled items."""
        sample = self.points.rows(slice(items))
        return self.blend.mixtures(sample, sample, [recipe.weights for recipe in self._recipes])

    def points_of(self, rows: Indices | slice) -> FeatureBlocks:
        """Return what the blend needs of some of the pool's rows."""
        return self._of_rows(rows, self.blend.weights)

    def on_pool(self, pool: Pool) -> Array:
        """Return the calibrated log-odds of the pool's rows."""
        return self.predictor.on(pool.size, self.points_of)

    def on_rows(self, rows: Indices) -> Array:
        """Return those of some of its rows."""
        return self.predictor.on(len(rows), lambda tile: self.points_of(rows[tile]))

    def on_new(self, pool: Pool, Z: Matrix) -> Array:
        """Return the calibrated log-odds of other rows."""
        return self.predictor(Z)

    @property
    def held_out(self) -> Array:
        """The log-odds of each labelled row, in the order told, from the labels of the other items."""
        return self.predictor.calibration(self._held_out)[self._item_of]

    @cached_property
    def predictor(self) -> Predictor:
        slope, counts = (
            likely_slope(self._held_out, self._one_hot.argmax(axis=1)),
            self._one_hot.sum(axis=0) + 0.5,
        )
        return Predictor(self.scores, Calibration(slope, self.guessing, counts / counts.sum()))

    @cached_property
    def _held_out(self) -> Array:
        return self.solution.held_out()


def _items(pool: Pool, random_priority: Array) -> tuple[Indices, Indices, Array]:
    """Return a row for each labelled item, in the seeded order; each label's item; and the items' classes.

    Copies of a row are one item, which has the mean of their labels, unless the table is mostly copies.
    """
    firsts, item_of = items_among(pool, random_priority[pool.labelled].argsort())
    counts = np.zeros((len(firsts), len(pool.classes)))
    np.add.at(counts, (item_of, pool.codes), 1.0)
    return pool.labelled[firsts], item_of, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


@dataclass(frozen=True)
class BlendedLeastSquares(Model):
    """The model has nothing to set. Its decision values are calibrated log-odds."""

    kind = "least squares"

    def describe(self, kernel: str) -> str:
        return "least squares (blended kernel)"

    def probabilities(self, scores: Array) -> Array:
        return probabilities(scores)

    def fit(self, pool: Pool, previous: Posterior | None) -> Posterior:
        return Posterior(pool)
