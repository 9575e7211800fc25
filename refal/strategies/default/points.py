"""Rows as the default strategy sees them, and the recipes of its kernels."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, tiles

Weights: TypeAlias = dict[str, float]  # Of a kernel's parts, by name.


class Points(dict[str, Matrix]):
    """Blocks of columns by name, on the same rows. A linear part of the kernel is its block's dot product."""

    @property
    def size(self) -> int:
        return int(next(iter(self.values())).shape[0])

    def only(self, names: Container[str]) -> "Points":
        return Points({name: block for name, block in self.items() if name in names})

    def tiles(self, width: int) -> Iterator[slice]:
        """Cut the rows for products with so many others. A sparse product takes long to set up."""
        return tiles(max(1, self.size), width, 256 if any(map(scipy.sparse.issparse, self.values())) else 128)

    def rows(self, rows: Indices | slice) -> "Points":
        if isinstance(rows, slice) and rows.indices(self.size) == (0, self.size, 1):
            return self  # Slicing would copy a sparse block.
        return Points({name: block[rows] for name, block in self.items()})


class Recipe(NamedTuple):
    """A kernel whose diagonal averages 1, and its log prior."""

    weights: Weights
    log_prior: float = 0.0
    fits_labels: bool = False  # Whether it was shaped by the labels that it will be judged on.


class FixedKernel(NamedTuple):
    """The kernel and the ridge by which `find` sees one view."""

    weights: Weights
    ridge: float


def recipe(log_prior: float = 0.0, fits_labels: bool = False, **weights: float) -> Recipe:
    return Recipe(
        {name: weight / sum(weights.values()) for name, weight in weights.items()}, log_prior, fits_labels
    )


def weighted_sum(terms: Iterable[tuple[float, Array]]) -> Array:
    """Return Σ weight·matrix as a new array, with one pass over each."""
    (weight, first), *others = terms
    total = np.multiply(first, weight, order="C")
    for weight, matrix in others if total.size else ():  # BLAS refuses an empty vector.
        scipy.linalg.blas.daxpy(matrix.ravel(), total.ravel(), a=weight)
    return total
