"""The sure way to the optimum: Newton steps on the free rows, in turn with SMO.

It never leaves the box and never raises the objective, so it copes with singular problems.
"""

import numpy as np
import scipy

from .. import smo
from .._numerics.arrays import Array, product, symmetric_product
from ..errors import ConvergenceError
from ..smo import Dual, Solution
from .admm import free_rows, typical_size
from .free_system import factor
from .tolerance import Tolerance, sum_holds


def feasible(problem: Dual, beta: Array, total: float) -> Array:
    """Return a point near β in the box with Σβ = `total`. Free rows move first, so that bounds stay exact."""
    beta = np.minimum(np.maximum(beta, problem.lo), problem.hi)
    for free_only in (True, False) * 3:  # A large excess leaves its own rounding, for the next pass.
        if sum_holds(beta, total, 2 if free_only else 16):
            break
        excess = beta.sum() - total
        room = beta - problem.lo if excess > 0 else problem.hi - beta
        if free_only:  # They share the change, so that none moves far.
            share = np.minimum(room, np.abs(beta)) * ((beta > problem.lo) & (beta < problem.hi))
            taken = share * min(1.0, abs(excess) / (share.sum() or 1.0))
        else:  # As few rows as possible leave their bounds.
            taken = np.clip(abs(excess) - np.append(0.0, room.cumsum()[:-1]), 0.0, room)
        beta = np.minimum(np.maximum(beta - np.copysign(taken, excess), problem.lo), problem.hi)
    return beta


def newton_step(problem: Dual, beta: Array, r: Array, at_most: int | None = None) -> int:
    """Minimise over the first free rows, in place, holding each that meets a bound. Return their number.

    With K = LLᵀ on the free rows, the step is d = L⁻ᵀp, where p is L⁻¹r projected off the normals
    of the constraints: L⁻¹1 for Σd = 0, and L⁻¹e_i for each held row. So one factor serves them all.
    A singular direction gets a huge step, which the box then cuts: that is the move along a null space.
    """
    rows = free_rows(problem, beta)[:at_most]
    m = len(rows)
    if m < 2:
        return m
    x, lo, hi = beta[rows], problem.lo[rows], problem.hi[rows]
    # The ridge grows with `size`, and must let a short row cross its box in one step.
    size = min(typical_size(problem.K.diagonal()[rows]), 1e12 / m / float((hi - lo).max()))
    L, trsv = factor(problem.K, rows, size), scipy.linalg.blas.dtrsv
    p = trsv(L, r[rows] - r[rows].mean(), lower=True)
    normals, normal, moving = np.empty((m, m)), np.ones(m), np.ones(m)
    for held in range(m - 1):
        normal, earlier = trsv(L, normal, lower=True), normals[:held]
        for _ in range(2):  # Gram–Schmidt needs a second pass to be orthogonal to rounding.
            normal -= product(earlier.T, product(earlier, normal))
        normal /= np.sqrt(normal.dot(normal))
        normals[held] = normal
        p -= normal.dot(p) * normal
        d = trsv(L, p, lower=True, trans=True)
        d -= d.dot(moving) / (m - held)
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


def descend(problem: Dual, beta: Array, total: float, tolerance: Tolerance) -> Solution:
    """Return the optimum with Σβ = `total`, from any start."""
    K, t, _, _ = problem
    beta = feasible(problem, beta, total)
    r, m, batch = t - symmetric_product(K, beta), len(free_rows(problem, beta)), 150
    # Where K has low rank most free rows will meet a bound, and in a small batch each costs far less.
    while m > batch:
        newton_step(problem, beta, r, batch)
        r, before, m = t - symmetric_product(K, beta), m, len(free_rows(problem, beta))
        if before - m < batch / 4:
            batch = 2 * batch if 4 * batch < m else m
    smo.run(problem, beta, r, tolerance(beta), m * m // 2000)  # SMO thins out the rest more cheaply.
    for turn in range(400 + 4 * len(beta)):
        if turn % 2 == 0:
            m = newton_step(problem, beta, r)
        else:
            smo.run(problem, beta, r, tolerance(beta) / 2, 10 + m * m // 2000)
        beta = feasible(problem, beta, total)
        r = t - symmetric_product(K, beta)
        low, high = smo.bias_interval(problem, beta, r)
        if low - high <= tolerance(beta):
            return Solution(beta, (low, high))
    raise ConvergenceError(
        "The solver stopped making progress before it reached the optimum. Scale the columns or lower C."
    )
