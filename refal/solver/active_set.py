"""The primal-dual active-set method: the quick way to the optimum, from a good start.

It is Newton's method on the optimality condition β = clip(β + e/K_ii). Near the optimum it needs two or
three solves. Elsewhere it may cycle or meet a singular system, and then it gives up.
"""

from collections.abc import Callable

import numpy as np

from .. import smo
from .._numerics.arrays import Array, largest
from . import thresholds
from .free_system import free_system
from .subproblem import Subproblem, WarmStart, typical_size


def active_set(
    part: Subproblem, start: WarmStart, times_K: Callable[[Array], Array] | None = None
) -> smo.Solution | None:
    """Return the optimum, or None. `times_K` may give Kβ sooner than K does."""
    (_, t, lo, hi), (beta, e, bias) = part.dual, start
    times_K = times_K or part.K.__matmul__
    size, noise = typical_size(part.K.diagonal()), part.tolerance(beta) / 4
    curvature = np.maximum(part.K.diagonal(), size)

    def partition(beta: Array, e: Array) -> tuple[Array, Array]:
        """Return each row's side (−1 on the lower bound, 0 if free, +1 on the upper), and β put there."""
        target = beta + e / curvature
        clipped = np.minimum(np.maximum(target, lo), hi)
        return np.sign(target - clipped), clipped

    (sides, clipped), fewest_changes, setbacks = partition(beta, e), len(t), 0
    for _ in range(thresholds.ACTIVE_SET_STEPS):
        # Inexact: the rows outside `free` are exactly on their bounds, and which those are is a prediction.
        if not len(free := (sides == 0).nonzero()[0]):
            return None
        beta, e, error = clipped, t - times_K(clipped) - bias, np.inf
        solve = free_system(part.K, free, size, noise)

        # Exact: for as long as the prediction holds, refine until the free rows' e is rounding.
        while True:
            d, c = solve(e[free], part.total - beta.sum())
            beta[free] += d
            bias += c
            e = t - times_K(beta) - bias
            last_error, error = error, largest(np.abs(e[free]))
            setbacks += 2 * (not error < last_error / 2)  # The system is nearly singular.
            # Error alone must not free a row, or equal rows would take turns.
            next_sides, clipped = partition(beta, e + (noise + 2 * error) * sides)
            if changes := int(np.count_nonzero(next_sides != sides)):
                break
            if not noise / 4 < error < last_error / 20:  # While it is quick, refining closes the gap further.
                beta = np.minimum(np.maximum(beta, lo), hi)
                low, high = smo.bias_interval(part.dual, beta, e)
                if low - high <= part.tolerance(beta) and smo.sum_holds(beta, part.total):
                    return smo.Solution(beta, (low + bias, high + bias), e + bias)
            if setbacks > thresholds.SETBACKS:
                return None

        # Near the optimum each prediction changes fewer rows than the last.
        setbacks += changes >= fewest_changes
        if changes > min(2 * fewest_changes + 6, 60 + len(t) / 30) or setbacks > thresholds.SETBACKS:
            return None
        sides, fewest_changes = next_sides, min(changes, fewest_changes)
    return None
