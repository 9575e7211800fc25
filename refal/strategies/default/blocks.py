"""Named blocks of features, and kernels as weighted sums of named parts."""

from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, tiles

Weights: TypeAlias = dict[str, float]  # Of a kernel's parts, by name.
TINY = 1e-12  # A floor under a squared size that is usually about 1, to keep its logarithm or inverse finite.


class FeatureBlocks(dict[str, Matrix]):
    """Blocks of columns on the same rows. A kernel's part that has a block's name is its dot product."""

    @property
    def size(self) -> int:
        return int(next(iter(self.values())).shape[0])

    def only(self, names: Container[str]) -> "FeatureBlocks":
        return FeatureBlocks({name: block for name, block in self.items() if name in names})

    def tiles(self, width: int) -> Iterator[slice]:
        """Cut the rows for products with `width` others. Sparse tiles are taller, to repay their set-up."""
        return tiles(max(1, self.size), width, 256 if any(map(scipy.sparse.issparse, self.values())) else 128)

    def rows(self, rows: Indices | slice) -> "FeatureBlocks":
        if isinstance(rows, slice) and rows.indices(self.size) == (0, self.size, 1):
            return self  # Slicing would copy a sparse block.
        return FeatureBlocks({name: block[rows] for name, block in self.items()})


class BaseKernel(NamedTuple):
    """One of the kernels that `fisher` blends. Its diagonal averages about 1."""

    weights: Weights
    log_prior: float = 0.0
    fits_labels: bool = False  # Whether its metric is fitted to the labels, which inflates its evidence.


class FixedKernel(NamedTuple):
    """The kernel and the ridge that `find` uses for one view."""

    weights: Weights
    ridge: float


def normalised(**weights: float) -> Weights:
    """Scale the weights to a sum of 1."""
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def weighted_sum(terms: Iterable[tuple[float, Array]]) -> Array:
    """Return Σ weight·matrix as a new array, with one pass over each."""
    (weight, first), *others = terms
    total = np.multiply(first, weight, order="C")
    for weight, matrix in others if total.size else ():  # BLAS refuses an empty vector.
        scipy.linalg.blas.daxpy(matrix.ravel(), total.ravel(), a=weight)
    return total
