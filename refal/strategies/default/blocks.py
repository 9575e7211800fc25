"""Rows as the default strategy sees them, and the recipes of its kernels."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, tiles

Weights: TypeAlias = dict[str, float]  # Of a kernel's parts, by name.


class FeatureBlocks(dict[str, Matrix]):
    """Blocks of columns by name, on the same rows. A linear part of the kernel is its block's dot product."""

    @property
    def size(self) -> int:
        return int(next(iter(self.values())).shape[0])

    def only(self, names: Container[str]) -> "FeatureBlocks":
        return FeatureBlocks({name: block for name, block in self.items() if name in names})

    def tiles(self, width: int) -> Iterator[slice]:
        """Cut the rows for products with so many others. A sparse product takes long to set up."""
        return tiles(max(1, self.size), width, 256 if any(map(scipy.sparse.issparse, self.values())) else 128)

    def rows(self, rows: Indices | slice) -> "FeatureBlocks":
        if isinstance(rows, slice) and rows.indices(self.size) == (0, self.size, 1):
            return self  # Slicing would copy a sparse block.
        return FeatureBlocks({name: block[rows] for name, block in self.items()})


class BaseKernel(NamedTuple):
    """A kernel whose diagonal averages 1, and its log prior."""

    weights: Weights
    log_prior: float = 0.0
    fits_labels: bool = False  # Whether it was shaped by the labels that it will be judged on.


class FixedKernel(NamedTuple):
    """The kernel and the ridge by which `find` sees one view."""

    weights: Weights
    ridge: float


def recipe(log_prior: float = 0.0, fits_labels: bool = False, **weights: float) -> BaseKernel:
    return BaseKernel(
        {name: weight / sum(weights.values()) for name, weight in weights.items()}, log_prior, fits_labels
    )


def weighted_sum(terms: Iterable[tuple[float, Array]]) -> Array:
    """Return Σ weight·matrix as a new array, with one pass over each."""
    (weight, first), *others = terms
    total = np.multiply(first, weight, order="C")
    for weight, matrix in others if total.size else ():  # BLAS refuses an empty vector.
        scipy.linalg.blas.daxpy(matrix.ravel(), total.ravel(), a=weight)
    return total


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
