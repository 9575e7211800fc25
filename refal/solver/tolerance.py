"""When to stop: once rounding can explain all that is left."""

from typing import NamedTuple

import numpy as np

from .._numerics.arrays import UNIT_ROUNDOFF, Array, largest, magnitude
from ..smo import Dual


class Tolerance(NamedTuple):
    """The violation that rounding in r can explain: 8u·S, with S = 2 + max √K_ii · Σ √K_jj·|β_j|."""

    weights: Array
    floor: float

    def __call__(self, beta: Array) -> float:
        return self.floor + float(self.weights.dot(np.abs(beta)))


def rounding_tolerance(problem: Dual, growth: float) -> Tolerance:
    """Return the tolerance for a kernel whose entries carry `growth` times the usual rounding."""
    lengths = np.sqrt(np.abs(problem.K.diagonal()))
    unit = 8 * UNIT_ROUNDOFF
    return Tolerance(lengths * (unit * growth * largest(lengths)), 2 * unit)


def sum_holds(beta: Array, total: float, roundings: int = 16) -> bool:
    """Return whether Σβ is `total`, within so many roundings."""
    return bool(abs(beta.sum() - total) <= roundings * UNIT_ROUNDOFF * (magnitude(beta) + abs(total)))
