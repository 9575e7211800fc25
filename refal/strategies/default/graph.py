"""A graph of the pool, through which unlabelled rows help: rows that it links closely get like vectors."""

from collections.abc import Iterable

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, product, squared_norms, tiles

ROUNDS = 2


def principal_axes(x: Matrix, count: int) -> tuple[Array, Array]:
    """Return the leading axes and their variances. They are exact if there are no more than `count`."""
    rows, width = x.shape
    x = by_columns(x)
    strips = [x[:, tile] for tile in tiles(width, 16)]  # So that xᵀ·scores is never whole.

    def centred(scores: Array) -> Array:
        return np.ascontiguousarray(scores - scores.mean(axis=0))

    def times_gram(scores: Array) -> Array:
        scores = centred(scores)
        return centred(np.asarray(sum(product(strip, product(strip.T, scores)) for strip in strips)))

    image = times_gram(seeded_basis(rows, min(count, width, rows)))
    for _ in range(1 if min(rows, width) <= count else ROUNDS):
        basis = orthonormal(image)
        image = times_gram(basis)
        values, rotation = scipy.linalg.eigh(product(basis.T, image))
        image -= values[0] / 2 * basis  # The eigenvalues that are to die out then lie about 0.
    kept = values > 1e-12 * max(rows, values[-1])
    scores = product(basis, rotation[:, kept] / np.sqrt(values[kept]))[:, ::-1]
    return product(x.T, centred(scores)), values[kept][::-1] / rows


def seeded_basis(size: int, count: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (size, count))


def orthonormal(basis: Array) -> Array:
    return np.asarray(scipy.linalg.qr(basis, mode="economic")[0])


def by_columns(x: Matrix) -> Matrix:
    """A wide sparse table's products then read the larger factor in order, which is four times as fast."""
    return x if isinstance(x, np.ndarray) else scipy.sparse.csc_array(x)


ANCHORS, NEIGHBOURS, EIGENVECTORS = 1200, 11, 128
STEPS = 12  # Of subspace iteration. The vectors that converge last count least.
SHIFT = 1.05  # An eigenvector counts by 1/(SHIFT − its eigenvalue), so the smoothest count most.
Distances = Iterable[Array]  # The squared distances from rows to the anchors, some rows at a time.


class Graph:
    """Built on distinct anchor rows, from the leading eigenvectors of S = D^−½·links·D^−½."""

    vectors: Array

    def __init__(self, distances: Distances) -> None:
        weights = _weights(distances)
        upper = scipy.sparse.csr_array(scipy.sparse.triu(weights + weights.T, 1))
        links = upper + upper.T
        root = np.maximum(links.sum(axis=1), 1e-300) ** -0.5
        S = scipy.sparse.csr_array(links * root * root[:, None])
        basis = seeded_basis(len(root), min(EIGENVECTORS, max(1, len(root) // 2)))
        for _ in range(STEPS):
            basis += product(S, basis)  # S + I has no negative eigenvalue, which would grow too.
        basis = orthonormal(basis)
        values, rotation = scipy.linalg.eigh(product(basis.T, product(S, basis)))
        self.vectors = unit_rows(product(basis, rotation / (SHIFT - values)))

    def __call__(self, distances: Distances) -> Array:
        """Return a vector of length 1 for each row."""
        return unit_rows(product(_weights(distances), self.vectors))


def between_directions(rows: Array, anchors: Array) -> Distances:
    """Return the squared distances between rows of length 1."""
    return (2 + product(-2 * rows[tile], anchors.T) for tile in tiles(max(1, len(rows)), ANCHORS, 128))


def unit_rows(A: Array) -> Array:
    """Scale each row to length 1. One that is only rounding stays next to 0."""
    return np.asarray(A / np.sqrt(squared_norms(A) + 1e-12)[:, None])


def _weights(distances: Distances) -> Matrix:
    """Return exp(−2d²/r²) within the distance r of the last neighbour, ties included."""
    found, rows = [], 0
    for squared in distances:
        anchors = squared.shape[1]
        last = min(NEIGHBOURS, anchors) - 1
        reach = np.partition(squared, last, axis=1)[:, last].clip(0) + 1e-9
        row, column = np.divmod(np.flatnonzero(squared <= reach[:, None]), anchors)
        found.append((np.exp(-2 * squared[row, column].clip(0) / reach[row]), rows + row, column))
        rows += len(squared)
    weights, *places = map(np.concatenate, zip(*found, strict=True))
    return scipy.sparse.csr_array((weights, places), shape=(rows, anchors))
