"""The quick way to the optimum, from a good guess."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .. import smo
from .._numerics.arrays import Array, largest, symmetric_product
from ..smo import Dual, Solution
from .admm import Guess, typical_size
from .free_system import FreeSystems
from .tolerance import Tolerance, sum_holds

MAX_JUMPS, MAX_SETBACKS = 20, 3


def jump(
    problem: Dual,
    start: Guess,
    total: float,
    tolerance: Tolerance,
    times_K: Callable[[Array], Array] | None = None,
) -> Solution | None:
    """Guess which rows are free, solve for them, and repeat. Return the optimum once the guess holds.

    This is Newton's method on the optimality condition β = clip(β + (r − b)/K_ii). Near the optimum it
    needs two or three solves. It may cycle or meet a singular system, and then it returns None.
    K must be an array, and Σβ is to be `total`.
    """
    (K, t, lo, hi), (beta, pull, bias) = problem, start
    times_K = times_K or partial(symmetric_product, K)
    size, noise = typical_size(K.diagonal()), tolerance(beta) / 4
    curvature = np.maximum(K.diagonal(), size)
    systems, error, last, fewest, setbacks = FreeSystems(K, size, noise), 0.0, np.inf, np.inf, 0
    previous = np.zeros(len(t))
    for passes in range(MAX_JUMPS):
        # Error alone must not free a row, or equal rows would take turns.
        target = (pull + (noise + 2 * error) * previous) / curvature + beta
        clipped = np.minimum(np.maximum(target, lo), hi)
        guess = np.sign(target - clipped)  # −1 on the lower bound, 0 if free, +1 on the upper
        if changes := int(np.count_nonzero(guess != previous)) if passes else len(t):
            rows, setbacks = (guess == 0).nonzero()[0], setbacks + (changes >= fewest)
            # Near the optimum each pass changes fewer rows than the last.
            strays = passes and changes > min(2 * fewest + 6, 60 + len(t) / 30)
            if len(rows) == 0 or strays or setbacks > MAX_SETBACKS:
                return None
            previous, fewest = guess, min(changes, fewest)
            beta, pull, solve = clipped, t - times_K(clipped) - bias, systems.on(rows)
        elif not noise / 4 < error < last / 20:  # Refine for as long as that is quick, to close the gap.
            beta = np.minimum(np.maximum(beta, lo), hi)
            low, high = smo.bias_interval(problem, beta, pull)
            if low - high <= tolerance(beta) and sum_holds(beta, total):
                return Solution(beta, (low + bias, high + bias))
            if setbacks > MAX_SETBACKS:
                return None

        d, bias_change = solve(pull[rows], total - beta.sum())
        beta[rows] += d
        bias += bias_change
        pull = t - times_K(beta) - bias
        last, error = np.inf if changes else error, largest(np.abs(pull[rows]))
        setbacks += 2 * (error > last / 2)  # Refinement crawls: the system is nearly singular.
    return None
