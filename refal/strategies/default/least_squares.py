"""Kernel least squares: minimise ‖T − Ka‖²/(2σ) + ½·tr(aᵀKa). With A = K + σI, the answer is a = A⁻¹T.

One factorisation serves every column of T, and gives each row's held-out prediction in closed form. Each row
may have a σ of its own.
"""

from functools import cached_property

import numpy as np
import scipy

from ..._numerics.arrays import Array, squared_norms
from ..._numerics.linear import ridged_cholesky
from ...certificates import MAX_ROUNDING, UNIT_ROUNDOFF, Certificate, Check, worst

SLACK = 32  # Times the estimate of rounding, which leaves out the constant of Cholesky's error bound.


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
        inverse = scipy.linalg.lapack.dtrtri(np.tril(self.factor).T, lower=False, overwrite_c=True)[0]
        return np.asarray(self.targets - self.coef / squared_norms(inverse)[:, None])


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
