"""Which rows are copies of each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._numerics.arrays import Indices, Matrix, stored_width, tiles
from ..pool import Pool

SAMPLE_ROWS = 2000


class Sample(NamedTuple):
    rows: Indices  # Of the pool.
    distinct: Indices  # The position among them of each row that copies no earlier one.
    copies_are_items: bool


def sample_of(pool: Pool) -> Sample:
    """Where most rows have several copies, as in a table of a few categories, each is an item of its own."""
    rows = np.random.default_rng(0).permutation(pool.size)[:SAMPLE_ROWS].copy()
    _, firsts, counts = np.unique(pool.once(Keys)[rows], return_index=True, return_counts=True)
    return Sample(rows, np.sort(firsts), bool(counts[counts > 2].sum() > counts.sum() / 2))


def items_among(pool: Pool, order: Indices) -> tuple[Indices, Indices]:
    """Return each item's first label and each label's item. Items are numbered in this order of labels."""
    keys = order if pool.once(sample_of).copies_are_items else pool.once(Keys)[pool.labelled[order]]
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return order[np.sort(firsts)], firsts.argsort().argsort()[groups][order.argsort()]


class Keys:
    """Each row's key, made when it is first needed. Get it with `pool.once(Keys)`."""

    def __init__(self, pool: Pool) -> None:
        self._X, self._keys, self._is_made = pool.X, np.zeros(pool.size, np.uint64), np.zeros(pool.size, bool)

    def __getitem__(self, rows: Indices) -> NDArray[np.uint64]:
        if len(new := rows[~self._is_made[rows]]):
            self._keys[new] = row_keys(self._X[new])
            self._is_made[new] = True
        return self._keys[rows]


def row_keys(X: Matrix) -> NDArray[np.uint64]:
    """Return a 64-bit hash of each row's values, whatever container or number type holds them."""
    keys = np.zeros(X.shape[0], np.uint64)
    for tile in tiles(len(keys), stored_width(X)):
        part = X[tile]
        if isinstance(part, np.ndarray):
            keys[tile] = _cell_hashes(part, np.arange(X.shape[1])).sum(axis=1)
        else:
            totals = np.append(np.uint64(0), _cell_hashes(part.data, part.indices).cumsum())
            keys[tile] = np.diff(totals[part.indptr])
    return keys


def _cell_hashes(values: Matrix, columns: NDArray[np.intp]) -> NDArray[np.uint64]:
    """A zero hashes to 0, so that a sparse row sums to the same as its dense form."""
    bits = np.add(values, 0.0, dtype=np.float64, order="C").view(np.uint64)  # Adding turns −0 into 0.
    odd = (2 * columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (odd, np.uint64(0xBF58476D1CE4E5B9)):
        bits ^= bits >> np.uint64(31)
        bits *= multiplier
    return np.asarray(bits ^ (bits >> np.uint64(29)))
