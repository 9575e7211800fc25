"""QUIRE (Huang, Jin and Zhou 2010), a baseline of Li et al. 2015, in closed form.

With L = (K + λI)⁻¹ on the whole pool, a row s scores max over y_s = ±1 of min over real y_u of yᵀLy, u being
the other unlabelled rows. The minimum leaves the inverse of K + λI on the labelled rows and s alone. So with
A = K_ll + λI, μ_s = k_sᵀA⁻¹y_l and v_s = K_ss + λ − k_sᵀA⁻¹k_s, the score is y_lᵀA⁻¹y_l + (1 + |μ_s|)²/v_s.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from .._numerics.arrays import product, squared_norms, stored_width, tiles
from ..certificates import UNIT_ROUNDOFF
from ..errors import ConvergenceError, InputError
from ..inputs import check_number
from ..labels import one_against_rest
from .pool import Pool
from .rules import RowByRow, Scored

MAX_LABELS = 10_000  # A then takes 800 MB.


@dataclass(frozen=True)
class Quire(RowByRow):
    """Ask for the rows of lowest min-max value, with λ = 1/C."""

    C: float = 5.0
    multiclass = False
    free_bias = False
    score_meaning = "the least-squares objective under the row's worse label, lowest first"

    def __post_init__(self) -> None:
        check_number(self.C, "C")

    def score(self, pool: Pool) -> Scored:
        kernel, points, m, ridge = pool.gram.kernel, pool.gram.points, len(pool.labelled), 1 / self.C
        if m > MAX_LABELS:
            raise InputError(
                f"quire factorises the kernel of the labelled rows, and {m:,} are past its limit of "
                f"{MAX_LABELS:,}. Choose another strategy, such as uncertain."
            )
        labelled = points[pool.labelled]
        A = kernel.between(labelled, labelled)
        # v_s can be as small as λ, and is a difference of terms that carry this much rounding.
        rounding = UNIT_ROUNDOFF * kernel.growth(labelled) * A.trace()
        A.flat[:: m + 1] += ridge
        factor, failed = scipy.linalg.lapack.dpotrf(A.T, lower=True, overwrite_a=True)
        if failed or rounding > 1e-3 * ridge:
            raise ConvergenceError(
                f"quire's ridge 1/C = {ridge:g} is lost in the rounding of the kernel, or the kernel is not "
                "positive semidefinite. Lower C, or scale the columns."
            )
        (y,) = one_against_rest(pool.codes, 2)
        z = scipy.linalg.blas.dtrsv(factor, y, lower=True)
        scores = np.empty(pool.size)
        for tile in tiles(pool.size, max(m, stored_width(points)) // 4):
            part = points[tile]
            V = scipy.linalg.blas.dtrsm(1.0, factor, kernel.between(part, labelled).T, lower=True).T
            mu, v = product(V, z), ridge + np.maximum(kernel.diagonal(part) - squared_norms(V), 0)
            scores[tile] = z.dot(z) + (1 + np.abs(mu)) ** 2 / v
        return Scored(scores)
