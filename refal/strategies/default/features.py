"""All that the default strategy learns from the pool, without labels."""

from collections.abc import Container

import numpy as np

from ..._numerics.arrays import Indices
from ..pool import Pool
from .copies import sample_of
from .points import Points
from .views import COSTLY, columns_of, views_of

KEPT_ROWS, KEPT_ENTRIES = 20_000, 2**25  # The points of a pool up to this size are made once.
OUTLIER = (
    "{} is {:g}, far from the column's other values. It counts only as an "
    "extreme one. If it stands for a missing value, replace it."
)


class Features:
    """The views of a pool's table, and the points of its rows. Get it with `pool.once(Features)`."""

    def __init__(self, pool: Pool) -> None:
        self._X = X = pool.X
        sample = pool.once(sample_of)
        self.views = views = views_of(X[sample.rows], sample.distinct, pool.scale, pool.text)
        self.notices: tuple[str, ...] = ()
        if views.numbers and (outlier := views.numbers.scaling.outlier(columns_of(X, 0, views.plain))):
            self.notices = (OUTLIER.format(pool.place(*outlier[:2]), outlier[2]),)
        self.copies_are_items = sample.copies_are_items
        self.turn = np.random.default_rng(pool.seed).random(pool.size)  # Each row's place in a seeded order.
        self._kept = views(X) if pool.size <= KEPT_ROWS and X.size <= KEPT_ENTRIES else None

    def of_rows(self, rows: Indices | slice, wanted: Container[str] = COSTLY) -> Points:
        """Return the points of some of the pool's rows."""
        if self._kept is None:
            return self.views(self._X[rows], wanted)
        return Points({k: block[rows] for k, block in self._kept.items() if k in wanted or k not in COSTLY})
