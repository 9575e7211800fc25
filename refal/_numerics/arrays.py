"""The array types, and the few operations that dense and sparse tables spell differently."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy  # Its subpackages load on first use, which keeps `import refal` quick.
from numpy.typing import NDArray

from ..inputs import Array as Array
from ..inputs import Indices as Indices
from ..inputs import dense as dense
from ..ties import spaced as spaced

Mask: TypeAlias = NDArray[np.bool_]
Matrix: TypeAlias = Any  # A numpy array or a scipy.sparse.csr_array, one row per point.

TILE_ENTRIES = 2**16  # A tile and its temporaries stay in the processor's cache.


def tiles(rows: int, width: int, least: int = 64) -> Iterator[slice]:
    """Cut `rows` rows of `width` entries into slices of bounded size."""
    height = max(least, TILE_ENTRIES // max(1, width))
    return (slice(first, first + height) for first in range(0, rows, height))


def stored_width(X: Matrix) -> int:
    """Return the number of entries stored per row, on average."""
    return int(X.size // max(1, X.shape[0])) + 1


def product(A: Matrix, B: Matrix) -> Array:
    """Return A @ B as an array. Every product that may be large goes through here.

    numpy and scipy each ship a BLAS with its own threads. Used in turn, they fight for the cores, and a
    fit takes up to ten times as long. The factorisations need scipy's, so large products use it too.
    """
    if not (isinstance(A, np.ndarray) and isinstance(B, np.ndarray)):
        return dense(A @ B)
    if A.size * (B.shape[1] if B.ndim == 2 else 1) < 2**17:  # Too small for threads.
        return A.dot(B)  # type: ignore[no-any-return]
    if B.ndim == 2 and 1 in (len(A), B.shape[1]):  # BLAS takes twice as long if it is not told.
        return product(B.T, A[0])[None] if len(A) == 1 else product(A, B[:, 0])[:, None]
    a, flip_a = (A, 1) if A.flags.f_contiguous else (A.T, 0)  # BLAS reads by columns, so it forms BᵀAᵀ.
    if B.ndim == 1:
        return np.asarray(scipy.linalg.blas.dgemv(1.0, a, B, trans=1 - flip_a))
    b, flip_b = (B, 1) if B.flags.f_contiguous else (B.T, 0)
    out = np.empty((A.shape[0], B.shape[1])).T  # Left to itself, scipy would first fill it with zeros.
    return np.asarray(scipy.linalg.blas.dgemm(1.0, b, a, 0.0, out, flip_b, flip_a, overwrite_c=True).T)


def symmetric_product(K: Matrix, v: Array) -> Array:
    """Return K @ v for a symmetric K. Half of a large array is then left unread."""
    if isinstance(K, np.ndarray) and len(K) > 400 and K.flags.c_contiguous:
        return np.asarray(scipy.linalg.blas.dsymv(1.0, K.T, v, lower=True))
    return product(K, v)


def largest(v: Array) -> float:
    """Return the largest entry, or a NaN if there is one. On a short vector `max` is far slower."""
    return float(v.item(v.argmax()))


def squared_norms(X: Matrix) -> Array:
    return np.asarray(np.einsum("ij,ij->i", X, X) if isinstance(X, np.ndarray) else (X * X).sum(axis=1))


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return scipy.sparse.csr_array(scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts]))


def append_columns(X: Matrix, columns: Array) -> Matrix:
    if isinstance(X, np.ndarray):
        return np.concatenate([X, columns], axis=1)
    return scipy.sparse.csr_array(scipy.sparse.hstack([X, scipy.sparse.csr_array(columns)]))


def shift_and_scale(X: Matrix, shift: Array, factor: Array | float) -> Matrix:
    """Return (X − shift)·factor in float64. It is sparse if X and the shift both are."""
    if isinstance(X, np.ndarray) or 2 * np.count_nonzero(shift) > len(shift):
        moved = np.subtract(dense(X), shift, order="C")
        moved *= factor
        return moved
    sparse = scipy.sparse.csr_array
    moved = X - sparse(np.ones((X.shape[0], 1))) @ sparse(shift[None, :])
    moved.data *= np.broadcast_to(factor, shift.shape)[moved.indices]
    return moved
