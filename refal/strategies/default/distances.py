"""Distances between rows, and the kernels that fall with them."""

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, product

FEW_ROWS = 32  # So few sparse rows are up to four times as quick as dense ones, against many others.


def dots(A: Matrix, B: Matrix) -> Array:
    """Return A·Bᵀ. Of sparse rows, the columns that many pairs share are quicker as dense ones."""
    if not isinstance(A, np.ndarray) and B.shape[0] <= min(FEW_ROWS, 8 * A.nnz / A.shape[1]):
        return product(A, B.T.toarray(order="C"))
    if isinstance(A, np.ndarray) or A.nnz * B.shape[0] < 2**22:
        return product(A, B.T)
    pairs = np.bincount(A.indices, minlength=A.shape[1]) * np.bincount(B.indices, minlength=B.shape[1])
    is_shared = pairs > A.shape[0] * B.shape[0] / 200
    shared, rare = np.flatnonzero(is_shared), np.flatnonzero(~is_shared & (pairs > 0))
    total = product(A[:, rare], B[:, rare].T)
    total += product(A[:, shared].toarray(), B[:, shared].toarray().T)
    return total


def squared_distances(A: Matrix, B: Matrix, a_squares: Array, b_squares: Array) -> Array:
    """Return ‖a − b‖², given each row's squared length. Rounding may leave it just below 0."""
    squared = dots(-2 * A, B)
    squared += a_squares[:, None]
    squared += b_squares
    return squared


def cityblock(A: Array, B: Array) -> Array:
    """Return ‖a − b‖₁."""
    return np.asarray(scipy.spatial.distance.cdist(A, B, "cityblock"))


def smooth_root(squared: Array) -> Array:
    """Return the root, smoothed at 0, where it would magnify rounding."""
    root = squared + 1e-4
    np.sqrt(root, out=root)
    root -= 0.01
    return root


def decay(distances: Array, rate: float) -> Array:
    """Return exp(−rate·distances), in place."""
    distances *= -rate
    return np.exp(distances, out=distances)
