"""Principal components, by subspace iteration."""

import numpy as np
import scipy

from ..._numerics.arrays import Array, Matrix, product, tiles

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
