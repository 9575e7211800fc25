"""Kernel least squares: minimise ‖T − Ka‖²/(2σ) + ½·tr(aᵀKa). With A = K + σI, the answer is a = A⁻¹T.

One factorisation serves every column of T, and gives each row's held-out prediction in closed form. Each row
may have a σ of its own.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, product, squared_norms, tiles
from ..._numerics.linear import ridged_cholesky
from ...certificates import MAX_ROUNDING, UNIT_ROUNDOFF, Certificate, Check, worst

SLACK = 32  # Times the estimate of rounding, which leaves out the constant of Cholesky's error bound.
TILE = 256  # The least columns at a time, for quick products.


class LeastSquares:
    """The certified fit. K must be exactly symmetric, and is overwritten: the factor takes one triangle."""

    def __init__(self, K: Array, targets: Array, ridge: Array | float) -> None:
        self.targets = targets
        diagonal = K.diagonal().copy()
        self.factor = ridged_cholesky(K, ridge)
        self.coef = np.ascontiguousarray(scipy.linalg.lapack.dpotrs(self.factor, targets, lower=True)[0])
        # The other triangle still holds K, but for its diagonal.
        fitted = scipy.linalg.blas.dsymm(1.0, self.factor, self.coef, lower=False)
        fitted += (diagonal - self.factor.diagonal())[:, None] * self.coef
        self.certificate = certificate(fitted, diagonal, targets, ridge, self.coef).require()

    @cached_property
    def held_out(self) -> Array:
        """Each row's prediction from all the others: T_i − a_i/(A⁻¹)_ii."""
        diagonal = np.zeros(len(self.coef))
        for R in self._inverse_root():
            diagonal[: len(R)] += squared_norms(R)
        return np.asarray(self.targets - self.coef / diagonal[:, None])

    def coef_without(self, rows: Indices) -> Array:
        """Return a for the fit without these rising rows F: a − (A⁻¹)_·F·((A⁻¹)_FF)⁻¹·a_F."""
        block = np.zeros((len(rows), len(rows)))
        for R in self._inverse_root():
            part = R[rows[rows < len(R)]]
            block[: len(part), : len(part)] += product(part, part.T)
        errors = np.zeros_like(self.coef)
        errors[rows] = scipy.linalg.cho_solve((ridged_cholesky(block, 0.0), True), self.coef[rows])
        return np.asarray(self.coef - scipy.linalg.lapack.dpotrs(self.factor, errors, lower=True)[0])

    def _inverse_root(self) -> Iterator[Array]:
        """Yield R = L⁻ᵀ, for which RRᵀ = A⁻¹, in tiles of columns that end at the diagonal."""
        for tile in tiles(len(self.coef), len(self.coef), TILE):
            R = np.tril(self._unit_inverse[: tile.stop, tile].T, tile.start - 1).T
            np.fill_diagonal(R[tile], 1.0)
            R /= self.factor.diagonal()[tile]
            yield R

    @cached_property
    def _unit_inverse(self) -> Array:
        """L⁻ᵀ·diag(L). Its diagonal is 1, so it fits in the triangle where K was, and L stays as it is."""
        L = self.factor
        for tile in tiles(len(L), len(L), TILE):
            columns = L[tile.start :, tile] / L.diagonal()[tile]
            is_below = np.tri(len(columns), columns.shape[1], -1, bool)
            np.copyto(L[tile, tile.start :], columns.T, where=is_below.T)
        return np.asarray(scipy.linalg.lapack.dtrtri(L, lower=False, unitdiag=True, overwrite_c=True)[0])


def certificate(
    fitted: Array, diagonal: Array, targets: Array, ridge: Array | float, coef: Array
) -> Certificate:
    """Check that Ka + σa = T to rounding, given Ka and K's diagonal. S is as in `refal.certificates`."""
    lengths = np.sqrt(diagonal + ridge)
    rounding = UNIT_ROUNDOFF * (1 + float(lengths.max() * (lengths @ np.abs(coef)).max()))
    sigma = np.reshape(ridge, (-1, 1))
    residual = np.abs(targets - fitted - sigma * coef).max(axis=1)
    checks = Check("rounding", rounding, MAX_ROUNDING), worst("optimality", residual, SLACK * rounding)
    half_norm = float((coef * fitted).sum()) / 2
    primal = float(((targets - fitted) ** 2 / sigma).sum()) / 2 + half_norm
    return Certificate(checks, primal, float((coef * (targets - sigma * coef / 2)).sum()) - half_norm)
