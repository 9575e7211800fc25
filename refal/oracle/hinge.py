"""The judge of one SVM or HintSVM: the certificate of (3.1), with a profile's limits."""

from typing import NamedTuple

import numpy as np

from .. import solver
from .._numerics.arrays import Array, product, tiles
from ..certificates import UNIT_ROUNDOFF, Check, hintsvm_certificate, rounding_scale
from ..hintsvm import Fit, hintsvm, svm
from ..kernels.gram import Gram
from .base import MAX_DOUBT, Profile

EQUATION = "(3.1) of Li et al. 2015"


def in_float32(K: Array) -> Array:
    """Return K as LIBSVM's cache holds it."""
    with np.errstate(over="ignore"):
        return K.astype(np.float32).astype(np.float64)


class Problem(NamedTuple):
    """An instance of (3.1). K covers the labelled rows and then the hints, if there are any."""

    K: Gram
    y: Array
    costs: Array
    hint_cost: float = 0.0
    epsilon: float = 0.0

    @property
    def hint_costs(self) -> Array:
        return np.full(len(self.K) - len(self.y), self.hint_cost)

    def solve(self) -> Fit:
        K = self.K.dense_if_small()
        if len(K) == len(self.y):
            return svm(K, self.y, self.costs, solve=solver.solve)
        return hintsvm(K, self.y, self.costs, self.hint_costs, self.epsilon, solve=solver.solve)

    def checks(self, coef: Array, bias: float, profile: Profile) -> tuple[list[Check], float]:
        """Return the certificate's checks with the profile's limits, and the limit on an error in f.

        The profile's limit is a worst case, which no right answer exceeds. Where it is too wide to prove
        anything, an answer may still meet a narrow one: the tolerance alone, or with the change in f that
        rounding K to float32 really makes. That is all the rounding of a solver such as LIBSVM.
        """
        wide, limit = self._checks(coef, bias, profile)
        if limit > MAX_DOUBT and profile.roundoff > UNIT_ROUNDOFF:
            for allowance in (0.0, self._float32_error(coef)):
                exact = Profile(profile.name, UNIT_ROUNDOFF, profile.tolerance + allowance)
                narrow, narrow_limit = self._checks(coef, bias, exact)
                if narrow_limit <= MAX_DOUBT and all(check.ok for check in narrow):
                    return narrow, narrow_limit
        return wide, limit

    def _float32_error(self, coef: Array) -> float:
        """Return the largest change in f when K's entries are rounded to float32."""
        rows, support = np.arange(len(coef)), np.flatnonzero(coef)
        blocks = (self.K.block(rows[tile], support) for tile in tiles(len(rows), len(support)))
        return max(float(np.abs(product(in_float32(K) - K, coef[support])).max()) for K in blocks)

    def _checks(self, coef: Array, bias: float, profile: Profile) -> tuple[list[Check], float]:
        K, y, costs, _, epsilon = self
        u, size = profile.roundoff, float(np.abs(coef).sum())
        bounds = np.append(costs, self.hint_costs)
        # A port need not land exactly on a bound. What it takes to put it there widens the limits.
        near = (16 * u + 1e-10) * bounds + 64 * UNIT_ROUNDOFF * min(size, bounds.sum())
        nearest = np.where(np.abs(coef) > bounds / 2, np.sign(coef) * bounds, 0.0)
        snapped = np.where(np.abs(coef - nearest) <= near, nearest, coef)
        moved = snapped - coef
        certificate = hintsvm_certificate(K, y, costs, snapped, bias, self.hint_costs, epsilon, roundoff=u)
        _, box, equality, optimality = certificate.checks
        limit = profile.tolerance + optimality.limit + rounding_scale(K, moved) - 1
        # Thousands of steps each round Σ coef, and a textbook solver never puts that right.
        drift = equality.limit + 1e-11 * float(bounds.sum()) + float(np.abs(moved).sum())
        return [
            box,
            equality._replace(limit=drift),
            optimality._replace(limit=limit),
            Check("duality gap", certificate.gap, limit * float(bounds.sum()) + drift * abs(bias)),
        ], limit
