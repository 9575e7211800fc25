"""What the unlabelled rows show: principal components, and a graph of nearest neighbours.

Both need leading eigenvectors, and get them by a few steps of subspace iteration from a seeded basis.
"""

from collections.abc import Iterable

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, product, squared_norms, tiles
from .blocks import TINY

COMPONENT_STEPS = 2  # Each is a pass over the sample. A kernel needs only the rough subspace.
ANCHORS = 1200  # The graph's nodes. Every other row needs its distance to each, which limits them.
NEIGHBOURS = 11  # Ten, and an anchor itself.
EIGENVECTORS = 128  # The most features that the graph gives a row.
GRAPH_STEPS = 12  # The eigenvectors that converge last have the least weight.
SHIFT = 1.05  # An eigenvector has the weight 1/(SHIFT − its eigenvalue), so the smoothest count most.
TIED = 1e-9  # Squared distances this close are equal, so that rounding chooses no neighbour.
Distances = Iterable[Array]  # The squared distances from rows to the anchors, a tile of rows at a time.


def principal_axes(x: Matrix, count: int) -> tuple[Array, Array]:
    """Return the leading axes and their variances. They are exact if there are no more than `count`."""
    rows, width = x.shape
    x = by_columns(x)
    strips = [x[:, tile] for tile in tiles(width, 16)]  # So that xᵀ·scores is never whole in memory.

    def times_gram(scores: Array) -> Array:
        scores = _centred(scores)
        return _centred(np.asarray(sum(product(strip, product(strip.T, scores)) for strip in strips)))

    image = times_gram(seeded_basis(rows, min(count, width, rows)))
    for _ in range(1 if min(rows, width) <= count else COMPONENT_STEPS):
        basis = np.asarray(scipy.linalg.qr(image, mode="economic")[0], np.float64)
        image = times_gram(basis)
        values, rotation = scipy.linalg.eigh(product(basis.T, image))
        image -= values[0] / 2 * basis  # Shift the unwanted eigenvalues to about 0, so that they fade sooner.
    kept = values > TINY * max(rows, values[-1])
    scores = product(basis, rotation[:, kept] / np.sqrt(values[kept]))[:, ::-1]
    return product(x.T, _centred(scores)), values[kept][::-1] / rows


class Graph:
    """Features that are alike for closely linked rows, from the eigenvectors of S = D^−½·links·D^−½."""

    def __init__(self, between_anchors: Distances) -> None:
        weights = _neighbour_weights(between_anchors)
        upper = scipy.sparse.csr_array(scipy.sparse.triu(weights + weights.T, 1))
        links = upper + upper.T
        root = np.maximum(links.sum(axis=1), 1e-300) ** -0.5  # A single anchor has no links.
        S = scipy.sparse.csr_array(links * root * root[:, None])
        basis = seeded_basis(len(root), min(EIGENVECTORS, max(1, len(root) // 2)))
        for _ in range(GRAPH_STEPS):
            basis += product(S, basis)  # S + I has no negative eigenvalue, which would grow too.
        basis = np.asarray(scipy.linalg.qr(basis, mode="economic")[0], np.float64)
        values, rotation = scipy.linalg.eigh(product(basis.T, product(S, basis)))
        self.vectors = unit_rows(product(basis, rotation / (SHIFT - values)))

    def __call__(self, distances: Distances) -> Array:
        """Return for each row the weighted sum of its nearest anchors' vectors, at length 1."""
        return unit_rows(product(_neighbour_weights(distances), self.vectors))


def _neighbour_weights(distances: Distances) -> Matrix:
    """Return exp(−2d²/r²) within the distance r of the last neighbour, ties included, and else 0."""
    entries = []
    rows = 0
    for squared in distances:
        anchors = squared.shape[1]
        last = min(NEIGHBOURS, anchors) - 1
        reach = np.partition(squared, last, axis=1)[:, last].clip(0) + TIED
        row, column = np.divmod(np.flatnonzero(squared <= reach[:, None]), anchors)
        entries.append((np.exp(-2 * squared[row, column].clip(0) / reach[row]), rows + row, column))
        rows += len(squared)
    weights, *places = map(np.concatenate, zip(*entries, strict=True))
    return scipy.sparse.csr_array((weights, places), shape=(rows, anchors))


def between_directions(rows: Array, anchors: Array) -> Distances:
    """Return 2 − 2·cosine, the squared distance between rows of length 1."""
    return (2 + product(-2 * rows[tile], anchors.T) for tile in tiles(max(1, len(rows)), ANCHORS, 128))


def unit_rows(A: Array) -> Array:
    """Scale each row to length 1. A row that is only rounding stays near 0."""
    return np.asarray(A / np.sqrt(squared_norms(A) + TINY)[:, None])


def seeded_basis(size: int, count: int) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (size, count))


def by_columns(x: Matrix) -> Matrix:
    """Store a sparse table by columns, which makes a wide one's products four times as fast."""
    return x if isinstance(x, np.ndarray) else scipy.sparse.csc_array(x)


def _centred(scores: Array) -> Array:
    return np.ascontiguousarray(scores - scores.mean(axis=0))
