"""Small tables and Gram matrices, from which the operations make their cases."""

import numpy as np
import scipy

from .._numerics.arrays import Array
from .messages import Message


def two_clouds(random: np.random.Generator, rows: int, apart: float = 1.0) -> tuple[Array, Array]:
    """Return rows of 2 to 4 columns and their labels. The first two rows are of opposite classes."""
    y = np.append([1.0, -1.0], random.choice([1.0, -1.0], rows - 2))
    X = random.normal(size=(rows, int(random.integers(2, 5))))
    X[:, 0] += apart * y
    return np.round(X + 0.5, 2), y


def gram(X: Array, gamma: float | None = None) -> Array:
    """Return the RBF kernel's matrix, or without `gamma` the linear kernel's."""
    if gamma is None:
        return np.asarray(np.einsum("ik,jk->ij", X, X))
    return np.asarray(np.exp(-gamma * scipy.spatial.distance.cdist(X, X, "sqeuclidean")))


def any_gram(random: np.random.Generator, X: Array) -> Array:
    """Return an RBF kernel's matrix, or one time in four the linear kernel's, which is singular."""
    return gram(X, None if random.random() < 0.25 else log_uniform(random, 0.1, 2.0))


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    """Return a number of three digits between `low` and `high`."""
    return float(f"{low * (high / low) ** random.random():.3g}")


def on_rows(request: Message, rows: list[int]) -> Message:
    """Return the request with "K" cut to `rows`, and "y", which covers the first rows, cut to match."""
    K, y = request["K"], request["y"]
    return request | {"K": [[K[i][j] for j in rows] for i in rows], "y": [y[i] for i in rows if i < len(y)]}
