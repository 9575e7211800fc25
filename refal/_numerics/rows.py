"""Comparisons between the rows of dense or sparse tables: dot products, distances and hashes."""

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Indices, Matrix, product, squared_norms, stored_width, tiles

FEW_ROWS = 32  # Against many others, so few sparse rows are up to four times as quick if made dense.
SMALL_PRODUCT = 2**22  # Entries of A times rows of B. Below it, splitting the columns does not repay.
DENSE_SHARE = 1 / 200  # A column that this share of all pairs of rows have is quicker in a dense product.
CANCELLED = 2e-13  # A squared distance under this share of the squared norm is only rounding.


def dots(A: Matrix, B: Matrix) -> Array:
    """Return A·Bᵀ."""
    if isinstance(A, np.ndarray) or isinstance(B, np.ndarray):
        return product(A, B.T)
    # Dense, B is then at most 8 times A's size.
    if B.shape[0] <= min(FEW_ROWS, 8 * A.nnz / max(1, A.shape[1])):
        return product(A, B.T.toarray(order="C"))
    if A.nnz * B.shape[0] < SMALL_PRODUCT:
        return product(A, B.T)
    pairs = np.bincount(A.indices, minlength=A.shape[1]) * np.bincount(B.indices, minlength=B.shape[1])
    is_shared = pairs > DENSE_SHARE * A.shape[0] * B.shape[0]
    shared = np.flatnonzero(is_shared)
    rare = np.flatnonzero(~is_shared & (pairs > 0))
    total = product(A[:, rare], B[:, rare].T)
    total += product(A[:, shared].toarray(), B[:, shared].toarray().T)
    return total


def squared_distances(A: Matrix, B: Matrix, norms: list[Array] | None = None) -> Array:
    """Return ‖a − b‖², and 0 where that is only rounding. `norms` has ‖a‖² and ‖b‖², if they are known."""
    a_norms, b_norms = norms or map(squared_norms, (A, B))
    squared = dots(A, -2 * B)
    squared += a_norms[:, None]
    squared += b_norms
    squared[squared <= CANCELLED * b_norms] = 0.0
    return squared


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


def _cell_hashes(values: Matrix, columns: Indices) -> NDArray[np.uint64]:
    """Mix each value's bits with its column, by SplitMix64's multipliers. 0 hashes to 0, as if not stored."""
    bits = np.add(values, 0.0, dtype=np.float64, order="C").view(np.uint64)  # Adding turns −0 into 0.
    odd = (2 * columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for multiplier in (odd, np.uint64(0xBF58476D1CE4E5B9)):
        bits ^= bits >> np.uint64(31)
        bits *= multiplier
    return np.asarray(bits ^ (bits >> np.uint64(29)))
