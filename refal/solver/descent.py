"""The sure way to the optimum: Newton steps on the free rows, in turn with SMO.

It never leaves the box and never raises the objective, so it copes with singular problems.
"""

import numpy as np
import scipy

from .. import smo
from .._numerics.arrays import Array, product
from ..errors import ConvergenceError
from . import thresholds
from .free_system import factor
from .subproblem import Subproblem, free_rows, typical_size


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
