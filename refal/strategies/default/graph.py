"""A graph of the pool, through which unlabelled rows help: rows that it links closely get like vectors."""

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, product, squared_norms

ANCHORS, NEIGHBOURS, EIGENVECTORS = 1200, 11, 128
SHIFT = 1.05  # An eigenvector counts by 1/(SHIFT − its eigenvalue), so the smoothest count most.


class Graph:
    """Built from the squared distances between distinct anchor rows."""

    vectors: Array

    def __init__(self, distances: Array) -> None:
        n, weights = len(distances), _weights(distances).toarray()
        links = (weights + weights.T) / 2
        np.fill_diagonal(links, 0.0)
        root = np.maximum(links.sum(axis=1), 1e-300) ** -0.5
        count = min(EIGENVECTORS, n // 2)
        values, vectors = scipy.linalg.eigh(
            links * root * root[:, None], subset_by_index=(n - count - 1, n - 1)
        )
        kept = values > values[0] + 1e-6  # Of equal eigenvalues, rounding must not choose some.
        self.vectors = unit_rows(vectors[:, kept] / (SHIFT - values[kept]))

    def __call__(self, distances: Array) -> Array:
        """Return a vector of length 1 for each row, given its squared distances to the anchors."""
        return unit_rows(product(_weights(distances), self.vectors))


def unit_rows(A: Array) -> Array:
    """Scale each row to length 1. One that is only rounding stays next to 0."""
    return np.asarray(A / np.sqrt(squared_norms(A) + 1e-12)[:, None])


def _weights(distances: Array) -> Matrix:
    """Return exp(−2d²/r²) within the distance r of the last neighbour, ties included."""
    last = min(NEIGHBOURS, distances.shape[1]) - 1
    reach = np.partition(distances, last, axis=1)[:, last] + 1e-9
    rows, columns = np.nonzero(distances <= reach[:, None])
    weights = np.exp(-2 * distances[rows, columns] / reach[rows])
    return scipy.sparse.csr_array((weights, (rows, columns)), shape=distances.shape)
