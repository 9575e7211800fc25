"""The two methods that solve a subproblem to rounding.

`active_set` is Newton's method on the optimality condition β = clip(β + e/K_ii). Near the optimum it needs
two or three solves. Elsewhere it may cycle or meet a singular system, and then it gives up.

`descend` takes Newton steps on the free rows, in turn with SMO. It never leaves the box and never raises the
objective, so it copes with singular problems.
"""

from collections.abc import Callable

import numpy as np
import scipy

from .. import smo
from .._numerics.arrays import Array, largest, product
from ..errors import ConvergenceError
from . import thresholds
from .linear_systems import factor, free_system
from .subproblem import Subproblem, WarmStart, free_rows, typical_size


def active_set(
    part: Subproblem, start: WarmStart, times_K: Callable[[Array], Array] | None = None
) -> smo.Solution | None:
    """Return the optimum, or None. `times_K` may give Kβ sooner than K does."""
    _, t, lo, hi = part.dual
    beta, e, bias = start
    times_K = times_K or part.K.__matmul__
    size, noise = typical_size(part.K.diagonal()), part.tolerance(beta) / 4
    curvature = np.maximum(part.K.diagonal(), size)

    def partition(beta: Array, e: Array) -> tuple[Array, Array]:
        """Return each row's side (−1 on the lower bound, 0 if free, +1 on the upper), and β put there."""
        target = beta + e / curvature
        clipped = np.minimum(np.maximum(target, lo), hi)
        return np.sign(target - clipped), clipped

    sides, clipped = partition(beta, e)
    fewest_changes, setbacks = len(t), 0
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


def newton_step(part: Subproblem, beta: Array, r: Array, at_most: int | None = None) -> int:
    """Minimise over the first free rows, in place, fixing each that meets a bound. Return their number.

    With K = LLᵀ on the free rows, the step is d = L⁻ᵀp, where p is L⁻¹r projected off the normals
    of the constraints: L⁻¹1 for Σd = 0, and L⁻¹e_i for each fixed row. So one factor serves them all.
    A singular direction gets a huge step, which the box then cuts: that is the move along a null space.
    """
    rows = free_rows(part.dual, beta)[:at_most]
    m = len(rows)
    if m < 2:
        return m
    x, lo, hi = beta[rows], part.dual.lo[rows], part.dual.hi[rows]
    # The ridge grows with `size`, and must let a short row cross its box in one step.
    size = min(typical_size(part.K.diagonal()[rows]), 1e12 / m / float((hi - lo).max()))
    L, trsv = factor(part.K, rows, size), scipy.linalg.blas.dtrsv
    p = trsv(L, r[rows] - r[rows].mean(), lower=True)
    normals, normal, moving = np.empty((m, m)), np.ones(m), np.ones(m)
    for fixed in range(m - 1):
        normal, earlier = trsv(L, normal, lower=True), normals[:fixed]
        for _ in range(2):  # Gram–Schmidt needs a second pass to be orthogonal to rounding.
            normal -= product(earlier.T, product(earlier, normal))
        normal /= np.sqrt(normal.dot(normal))
        normals[fixed] = normal
        p -= normal.dot(p) * normal
        d = trsv(L, p, lower=True, trans=True)
        d -= d.dot(moving) / (m - fixed)
        d *= moving

        bound = np.where(d > 0, hi, lo)
        reach = np.divide(bound - x, d, out=np.ones(m), where=np.abs(d) > np.abs(bound - x))
        i = reach.argmin()
        x += reach[i] * d
        np.minimum(np.maximum(x, lo, out=x), hi, out=x)
        if reach[i] == 1:
            break
        x[i], moving[i] = bound[i], 0.0
        p *= 1 - reach[i]
        normal = np.zeros(m)
        normal[i] = 1.0
    beta[rows] = x
    return m


def descend(part: Subproblem, beta: Array) -> smo.Solution:
    """Return the optimum, from any start."""
    problem, K, total, tolerance = part
    beta = smo.feasible(problem, beta, total)
    r, m, batch = problem.t - K @ beta, len(free_rows(problem, beta)), thresholds.DESCENT_BATCH
    # Where K has low rank most free rows will meet a bound, and in a small batch each costs far less.
    while m > batch:
        newton_step(part, beta, r, batch)
        r, before, m = problem.t - K @ beta, m, len(free_rows(problem, beta))
        if before - m < batch / 4:
            batch = 2 * batch if 4 * batch < m else m
    steps = smo.run(problem, beta, r, tolerance(beta), m * m // 2000)  # SMO thins out the rest more cheaply.
    for turn in range(400 + 4 * len(beta)):
        if turn % 2 == 0:
            m = newton_step(part, beta, r)
        else:
            steps += smo.run(problem, beta, r, tolerance(beta) / 2, 10 + m * m // 2000)
        beta = smo.feasible(problem, beta, total)
        r = problem.t - K @ beta
        low, high = smo.bias_interval(problem, beta, r)
        if low - high <= tolerance(beta):
            return smo.Solution(beta, (low, high), r, steps)
    raise ConvergenceError(
        "The solver stopped making progress before it reached the optimum. Scale the columns or lower C."
    )
