"""The judge of one SVM or HintSVM: the certificate of (3.1), with a profile's limits."""

from typing import NamedTuple

import numpy as np

from .. import solver
from .._numerics.arrays import Array
from ..certificates import UNIT_ROUNDOFF, Check, hintsvm_certificate, rounding_scale
from ..hintsvm import Fit, hintsvm, svm
from ..kernels.gram import Gram
from .base import Profile

EQUATION = "(3.1) of Li et al. 2015"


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
        """Return the certificate's checks with the profile's limits, and the limit on an error in f."""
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
