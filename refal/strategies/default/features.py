"""All that the default strategy learns from the pool, without labels."""

from collections.abc import Container
from functools import cached_property

import numpy as np

from ..._numerics.arrays import Array, Indices, Matrix, stored_width
from ..pool import Pool
from .copies import sample_of
from .points import Points
from .views import COSTLY, Views, columns_of, views_of

KEPT_ROWS, KEPT_ENTRIES = 20_000, 2**25  # The points of a pool up to this size are made once.
TEXT_PRIOR = 1.5  # Over the other columns', and times the root of a text's words and pairs of words.
OUTLIER = (
    "{} is {:g}, far from the column's other values. It counts only as an "
    "extreme one. If it stands for a missing value, replace it."
)


class Features:
    """The views of a pool's table, and the points of its rows. Get it with `pool.once(Features)`."""

    def __init__(self, pool: Pool, offered: Container[str] = COSTLY) -> None:
        """Its points have only the costly blocks that are `offered`. With "word_topics", topics omit runs."""
        self._X = X = pool.X
        sample = pool.once(sample_of)
        sampled = X[sample.rows]
        self.views = views = views_of(sampled, sample.distinct, pool.scale, pool.text, offered)
        self.priors = _priors(sampled, views)
        self.notices: tuple[str, ...] = ()
        if views.numbers and (outlier := views.numbers.scaling.outlier(columns_of(X, 0, views.plain))):
            self.notices = (OUTLIER.format(pool.place(*outlier[:2]), outlier[2]),)
        self._offered = offered
        self.turn = np.random.default_rng(pool.seed).random(pool.size)  # Each row's place in a seeded order.

    def of_rows(self, rows: Indices | slice, wanted: Container[str] = COSTLY) -> Points:
        """Return the points of some of the pool's rows."""
        if self._X.shape[0] > KEPT_ROWS or self._X.size > KEPT_ENTRIES:
            return self.afresh(rows, wanted)
        names = [name for name in self._kept if name in wanted or name not in COSTLY]
        return self._kept.only(names).rows(rows)

    def afresh(self, rows: Indices | slice, wanted: Container[str] = COSTLY) -> Points:
        """As `of_rows`, without making those of the whole pool."""
        return self.views(self._X[rows], wanted)

    @cached_property
    def _kept(self) -> Points:
        return self.views(self._X, self._offered)


def _priors(sample: Matrix, views: Views) -> Array:
    """Return each view's weight before any labels. The longer a text, the likelier it is what is labelled."""
    priors = [1.0] if views.numbers else []
    if views.words:
        words = sample[:, views.plain : views.plain + views.words.first_run]
        priors.append(TEXT_PRIOR * stored_width(words) ** 0.5)
    return np.array(priors)
