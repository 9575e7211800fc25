"""The tables, Gram matrices and settings from which the operations make their cases."""

import numpy as np
import scipy

from .._numerics.arrays import Array, Matrix, dense, product, squared_norms
from ..kernels.scaling import moments


def two_clouds(random: np.random.Generator, rows: int, apart: float = 1.0) -> tuple[Array, Array]:
    """Return rows of 2 to 4 columns and their labels. The first two rows are of opposite classes."""
    y = np.append([1.0, -1.0], random.choice([1.0, -1.0], rows - 2))
    X = random.normal(size=(rows, int(random.integers(2, 5))))
    X[:, 0] += apart * y
    return np.round(X + 0.5, 2), y


def noisy_table(random: np.random.Generator, rows: int, columns: int) -> tuple[Array, Array]:
    """Return rows with a curved, noisy boundary. The first two are of opposite classes."""
    X = np.round(random.normal(size=(rows, columns)), 2)
    f = X[:, 0] + 0.7 * X[:, 1] * X[:, -1] + 0.6 * random.normal(size=rows)
    return X, np.append([1.0, -1.0], np.where(f[2:] > 0, 1.0, -1.0))


def sparse_table(random: np.random.Generator, rows: int, columns: int) -> tuple[Matrix, Array]:
    """Return rows of 0 to 40 entries, which overlap in part, and labels.

    Half of the entries fall among the first few columns and the last few, so that rows meet at both ends.
    """
    row = np.repeat(np.arange(rows), np.where(np.arange(rows) == 2, 0, random.integers(1, 41, rows)))
    ends = random.integers(-12, 12, len(row)) % columns
    column = np.where(random.random(len(row)) < 0.5, ends, random.integers(columns, size=len(row)))
    values = random.choice([-1, 1], len(row)) * random.integers(1, 33, len(row)) / 64
    X = scipy.sparse.csr_array((values, (row, column)), shape=(rows, columns))
    X.eliminate_zeros()
    f = X @ random.normal(size=columns) + 0.3 * random.normal(size=rows)
    return X, np.append([1.0, -1.0], np.where(f[2:] > 0, 1.0, -1.0))


def gram(X: Array, gamma: float | None = None) -> Array:
    """Return the RBF kernel's matrix, or without `gamma` the linear kernel's."""
    if gamma is None:
        return np.asarray(np.einsum("ik,jk->ij", X, X))
    return np.asarray(np.exp(-gamma * scipy.spatial.distance.cdist(X, X, "sqeuclidean")))


def any_gram(random: np.random.Generator, X: Array) -> Array:
    """Return an RBF kernel's matrix, or one time in four the linear kernel's, which is singular."""
    return gram(X, None if random.random() < 0.25 else log_uniform(random, 0.1, 2.0))


def short_gram(X: Matrix, gamma: float) -> Array:
    """Return the RBF kernel's matrix to 6 decimals, which halves a request. A ridge keeps it definite."""
    norms, inner = squared_norms(X), product(X, X.T)
    K = np.exp(-gamma * (np.add.outer(norms, norms) - (inner + inner.T)))
    return np.asarray(np.round(K + 1e-6 * len(K) * np.eye(len(K)), 6))


def usual_gamma(random: np.random.Generator, X: Matrix) -> float:
    """Return a γ at which the RBF kernel tells the rows apart."""
    spread = float(moments(X)[1].sum()) or 1.0
    return log_uniform(random, 0.5 / spread, 2 / spread)


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    """Return a number of three digits between `low` and `high`."""
    return float(f"{low * (high / low) ** random.random():.3g}")


def leading_columns(X: Matrix, at_most: int) -> Array:
    """Return X as an array. Of too many columns, those with the most entries are kept."""
    filled = np.asarray((X != 0).sum(axis=0)).ravel()
    return dense(X[:, np.sort(np.argsort(-filled, kind="stable")[:at_most])])


def table_field(X: Matrix) -> Matrix:
    """Return a table as a request carries it: a list of rows, or if sparse a CSR object."""
    if isinstance(X, np.ndarray):
        return X
    X = X.sorted_indices()
    return {"columns": X.shape[1], "indptr": X.indptr, "indices": X.indices, "data": X.data}
