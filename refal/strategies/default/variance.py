"""The greedy reduction of a weighted trace of the posterior covariance."""

from collections.abc import Collection

import numpy as np

from ..._numerics.arrays import Array, Indices, product
from ...ties import lowest_first


def reduce_variance(
    Sigma: Array,
    noise: float,
    omega: Array,
    tiers: Indices,
    k: int,
    slots: Collection[int] = (),
    queue: Indices | None = None,
) -> tuple[Indices, Array]:
    """Pick k rows, each to lower Σ_t ω_t·Σ_tt the most, and return them with what each lowers it by.

    A row waits until those of lower `tiers` are used up. The picks in `slots` are the next rows of `queue`.

    A label at x turns Σ into Σ − uuᵀ, with u = Σ_·x/√(Σ_xx + noise), and so gains reach/(Σ_xx + noise), where
    reach = Σ_t ω_t·Σ_xt². Expanding (Σ_xt − u_x·u_t)² updates every reach with one product.
    """
    n = len(omega)
    picks, gains, is_open = np.zeros(k, np.intp), np.zeros(k), np.ones(n, bool)
    U, applied, floor, gain = np.empty((k, n)), 0, np.inf, np.zeros(n)
    for step in range(k):
        allowed = is_open & (tiers == tiers[is_open].min())
        if gain[is_open].max() < floor:  # At first, and before the updates cancel too many digits
            if step:
                Sigma, applied = Sigma - product(U[applied:step].T, U[applied:step]), step
            variance, reach = Sigma.diagonal(), product(Sigma * Sigma, omega)
            gain, floor = reach / (variance + noise), 1e-5 * reach[is_open].max() / noise
        if step in slots and queue is not None and allowed[queue].any():
            x = queue[allowed[queue].argmax()]
        else:
            rows = np.flatnonzero(allowed)
            x = rows[lowest_first(-gain[rows], 1)[0]]
        picks[step], gains[step], is_open[x], pending = x, gain[x], False, U[applied:step]
        u = U[step] = (Sigma[x] - product(pending.T, pending[:, x])) / np.sqrt(variance[x] + noise)
        weighted = omega * u
        image = product(Sigma, weighted) - product(pending.T, product(pending, weighted))
        variance, reach = variance - u * u, reach - u * (2 * image - u * u.dot(weighted))
        gain = reach / (variance + noise)
    return picks, gains
