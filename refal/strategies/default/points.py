"""Rows as the default strategy sees them, and the recipes of its kernels."""

from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product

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


def principal_axes(x: Matrix, mean: Array, count: int = COMPONENTS) -> tuple[Array, Array]:
    """Return the leading axes and their variances by subspace iteration, exact for narrow tables."""
    rows, width = x.shape

    def spanned(scores: Array) -> Array:
        return np.asarray(product(x.T, scores) - np.outer(mean, scores.sum(axis=0)))

    basis: Matrix = np.random.default_rng(0).normal(size=(min(count, width, rows), rows)).T
    for _ in range(1 if min(rows, width) <= count else 3):
        spanning = spanned(basis)
        basis = scipy.linalg.qr(product(x, spanning) - product(spanning.T, mean), mode="economic")[0]
    spanning = spanned(basis)
    variances, rotation = scipy.linalg.eigh(product(spanning.T, spanning) / rows)
    kept = variances > 1e-12 * max(1.0, variances[-1])
    return product(spanning, rotation[:, kept] / np.sqrt(rows * variances[kept])), variances[kept]
