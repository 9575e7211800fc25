"""Groups of equal rows, as a table of categories has."""

from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices


class EqualRows(NamedTuple):
    """An order of the rows, where in it each group starts, and each row's group."""

    order: Indices
    starts: Indices
    of_row: Indices

    def sums(self, values: Array) -> Array:
        """Return the sum of `values` over each group."""
        return np.add.reduceat(values[self.order], self.starts)


def equal_rows(X: Array, tags: Array) -> EqualRows:
    """Group rows that are equal and have the same tag. On rare occasions equal rows stay apart."""
    keys = np.einsum("ij,j->i", X, np.sin(np.arange(1.0, 1 + X.shape[1]))) + tags
    order = keys.argsort()
    alike = (np.diff(keys[order]) == 0).nonzero()[0]
    earlier, later = order[alike], order[alike + 1]
    is_first, of_row = np.ones(len(X), bool), np.empty_like(order)
    is_first[alike + 1] = (X[earlier] != X[later]).any(axis=1) | (tags[earlier] != tags[later])
    of_row[order] = is_first.cumsum() - 1
    return EqualRows(order, is_first.nonzero()[0], of_row)
