"""Rows as the default strategy sees them, and the recipes of its kernels."""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, tiles

COMPONENTS = 48
Weights: TypeAlias = dict[str, float]  # Of a kernel's parts, by name.


class Points(dict[str, Matrix]):
    """Blocks of columns by name, on the same rows. A linear part of the kernel is its block's dot product."""

    @property
    def size(self) -> int:
        return int(next(iter(self.values())).shape[0])

    def rows(self, rows: Indices | slice) -> "Points":
        return Points({name: block[rows] for name, block in self.items()})


class Recipe(NamedTuple):
    """A kernel whose diagonal averages 1, and its log prior."""

    weights: Weights
    log_prior: float = 0.0
    fits_labels: bool = False  # Whether it was shaped by the labels that it will be judged on.


def recipe(log_prior: float = 0.0, fits_labels: bool = False, **weights: float) -> Recipe:
    return Recipe(
        {name: weight / sum(weights.values()) for name, weight in weights.items()}, log_prior, fits_labels
    )


def dots(A: Matrix, B: Matrix) -> Array:
    """Return A·Bᵀ. Of sparse rows, the columns that many pairs share are quicker as dense ones."""
    if isinstance(A, np.ndarray) or A.nnz * B.shape[0] < 2**24:
        return product(A, B.T)
    pairs = np.bincount(A.indices, minlength=A.shape[1]) * np.bincount(B.indices, minlength=B.shape[1])
    is_shared = pairs > A.shape[0] * B.shape[0] / 100
    shared, rare = np.flatnonzero(is_shared), np.flatnonzero(~is_shared & (pairs > 0))
    return product(A[:, shared].toarray(), B[:, shared].toarray().T) + product(A[:, rare], B[:, rare].T)


def principal_axes(x: Matrix, count: int = COMPONENTS) -> tuple[Array, Array]:
    """Return the leading axes and their variances by subspace iteration, exact for narrow tables."""
    rows, width = x.shape
    x = by_columns(x)
    strips = [x[:, tile] for tile in tiles(width, 16)]  # So that xᵀ·scores is never whole.

    def centred(scores: Array) -> Array:
        return np.asarray(scores - scores.mean(axis=0))

    def image(scores: Array) -> Array:
        """Multiply by the centred rows' Gram matrix."""
        scores = centred(scores)
        return centred(np.asarray(sum(product(strip, product(strip.T, scores)) for strip in strips)))

    basis: Matrix = np.random.default_rng(0).normal(size=(min(count, width, rows), rows)).T
    for _ in range(1 if min(rows, width) <= count else 3):
        basis = scipy.linalg.qr(image(basis), mode="economic")[0]
    variances, rotation = scipy.linalg.eigh(product(basis.T, image(basis)) / rows)
    kept = variances > 1e-12 * max(1.0, variances[-1])
    scores = product(basis, rotation[:, kept] / np.sqrt(rows * variances[kept]))[:, ::-1]
    return product(x.T, centred(scores)), variances[kept][::-1]


def by_columns(x: Matrix) -> Matrix:
    """A wide sparse table's products then read the larger factor in order, which is four times as fast."""
    return x if isinstance(x, np.ndarray) else scipy.sparse.csc_array(x)
