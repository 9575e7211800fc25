"""All that the default strategy learns from the pool, without labels."""

import numpy as np

from ..._numerics.arrays import Indices, Matrix, stack_rows, stored_width, tiles
from ..pool import Pool
from .copies import row_keys
from .numbers import Numbers
from .points import Points, Recipe, View, recipe
from .words import Words

SAMPLE_ROWS = 2000
KEPT_ROWS, KEPT_ENTRIES = 20_000, 2**24  # The points of a pool up to this size are made once.
BOTH = recipe(terms=0.8, topics=0.4, laplace=0.3, dot=0.2, leading=0.3)
OUTLIER = (
    "Row {}, column {} (counted from 0) is {:g}, far from the column's other values. It counts only as an "
    "extreme one. If it stands for a missing value, replace it."
)


class Features:
    """The views of a pool's table, and the points of its rows. Get it with `pool.once(Features)`."""

    def __init__(self, pool: Pool) -> None:
        self._X = X = pool.X
        sample = X[np.random.default_rng(0).permutation(pool.size)[:SAMPLE_ROWS]]
        _, firsts, counts = np.unique(row_keys(sample), return_index=True, return_counts=True)
        distinct, plain = np.sort(firsts), X.shape[1] if pool.text is None else pool.text.words.start
        self.views: dict[View, slice] = {}  # With the columns of each.
        self.notices: tuple[str, ...] = ()
        if plain:
            numbers = Numbers(_columns(sample, slice(plain)), distinct, pool.scale)
            self.views[numbers] = slice(plain)
            if outlier := numbers.scaling.outlier(_columns(X, slice(plain))):
                self.notices = (OUTLIER.format(*outlier),)
        if plain < X.shape[1]:
            self.views[Words(_columns(sample, slice(plain, None)), distinct)] = slice(plain, None)
        self.recipes = {name: recipe for view in self.views for name, recipe in view.recipes.items()}
        if len(self.views) > 1:
            # One column beside a text is mostly a particular of it, such as a year, and many are the table.
            numbers_share = 0.99 - 0.98 * 12 / (12 + len(numbers.scaling.kept) ** 3)
            for name, (weights, log_prior, fits_labels) in self.recipes.items():
                share = numbers_share if name in numbers.recipes else 1 - numbers_share
                self.recipes[name] = Recipe(weights, log_prior + np.log(share), fits_labels)
            self.recipes["both"] = BOTH._replace(log_prior=np.log(min(numbers_share, 1 - numbers_share)) / 2)
        # Where most rows have several copies, as in a table of a few categories, each is an item of its own.
        self.copies_are_items = bool(counts[counts > 2].sum() > counts.sum() / 2)
        self.turn = np.random.default_rng(pool.seed).random(pool.size)  # Each row's place in a seeded order.
        self._kept = self.of_table(X) if pool.size <= KEPT_ROWS and X.size <= KEPT_ENTRIES else None

    def of_rows(self, rows: Indices | slice) -> Points:
        """Return the points of some of the pool's rows."""
        return self.of_table(self._X[rows]) if self._kept is None else self._kept.rows(rows)

    def of_table(self, Z: Matrix) -> Points:
        """Return the points of rows that are given as the pool's were."""
        parts = [
            {
                name: block
                for view, columns in self.views.items()
                for name, block in view(_columns(Z[tile], columns)).items()
            }
            for tile in (tiles(Z.shape[0], max(256, stored_width(Z) // 8)) if Z.shape[0] else [slice(0)])
        ]
        return Points({name: stack_rows([part[name] for part in parts]) for name in parts[0]})


def _columns(X: Matrix, columns: slice) -> Matrix:
    """Slicing would copy a sparse table, even whole."""
    return X if len(range(X.shape[1])[columns]) == X.shape[1] else X[:, columns]
