"""All that the default strategy learns from the pool, without labels."""

import numpy as np

from ..._numerics.arrays import Indices, Matrix, stack_rows, stored_width, tiles
from ..pool import Pool
from .copies import row_keys
from .numbers import Numbers
from .points import Points, View

SAMPLE_ROWS = 2000
KEPT_ROWS, KEPT_ENTRIES = 20_000, 2**24  # The points of a pool up to this size are made once.


class Features:
    """The views of a pool's table, and the points of its rows. Get it with `pool.once(Features)`."""

    def __init__(self, pool: Pool) -> None:
        self._X = X = pool.X
        sample = X[np.random.default_rng(0).permutation(pool.size)[:SAMPLE_ROWS]]
        _, firsts, counts = np.unique(row_keys(sample), return_index=True, return_counts=True)
        numbers = Numbers(sample, np.sort(firsts), pool.scale)
        self.views: list[View] = [numbers]
        self.recipes = {name: recipe for view in self.views for name, recipe in view.recipes.items()}
        # Where most rows have several copies, as in a table of a few categories, each is an item of its own.
        self.copies_are_items = bool(counts[counts > 2].sum() > counts.sum() / 2)
        self.turn = np.random.default_rng(pool.seed).random(pool.size)  # Each row's place in a seeded order.
        self.notices: tuple[str, ...] = ()
        if outlier := numbers.scaling.outlier(X):
            self.notices = (
                "Row {}, column {} (counted from 0) is {:g}, far from the column's other values. It counts "
                "only as an extreme one. If it stands for a missing value, replace it.".format(*outlier),
            )
        self._kept = self.of_table(X) if pool.size <= KEPT_ROWS and X.size <= KEPT_ENTRIES else None

    def of_rows(self, rows: Indices | slice) -> Points:
        """Return the points of some of the pool's rows."""
        return self.of_table(self._X[rows]) if self._kept is None else self._kept.rows(rows)

    def of_table(self, Z: Matrix) -> Points:
        """Return the points of rows that are given as the pool's were."""
        parts = [
            {name: block for view in self.views for name, block in view(Z[tile]).items()}
            for tile in (tiles(Z.shape[0], max(256, stored_width(Z) // 8)) if Z.shape[0] else [slice(0)])
        ]
        return Points({name: stack_rows([part[name] for part in parts]) for name in parts[0]})
