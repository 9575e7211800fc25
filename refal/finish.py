"""What makes textbook SMO exact: Newton steps on the free rows.

SMO soon learns which rows lie on a bound, and then crawls. With those rows held, the dual is a linear
system. `descend` alternates the two, never leaves the box and never raises the objective, so it copes
with singular problems. `jump` is its shortcut for a good start. The notation is that of `smo`.
"""

from typing import NamedTuple

import numpy as np
import scipy

from . import smo
from .arrays import UNIT_ROUNDOFF, Array, Indices
from .errors import ConvergenceError
from .gram import submatrix
from .smo import Dual

COARSE = 0.03  # SMO alone is quick down to about this violation.
MAX_JUMPS = 8


class Tolerance(NamedTuple):
    """The violation that rounding in r can explain: 8u·S, with S = 1 + max √K_ii · Σ √K_jj·|β_j|."""

    weights: Array
    floor: float

    def __call__(self, beta: Array) -> float:
        return self.floor + float(self.weights.dot(np.abs(beta)))


def rounding_tolerance(problem: Dual, growth: float) -> Tolerance:
    """Return the tolerance for a kernel whose entries carry `growth` times the usual rounding."""
    lengths = np.sqrt(np.abs(problem.K.diagonal()))
    unit = 8 * UNIT_ROUNDOFF
    return Tolerance(lengths * (unit * growth * lengths.item(lengths.argmax())), unit)


def free_rows(problem: Dual, beta: Array) -> Indices:
    return ((beta > problem.lo) & (beta < problem.hi)).nonzero()[0]


def violation(problem: Dual, beta: Array, r: Array) -> float:
    low, high = smo.bias_interval(problem, beta, r)
    return low - high


def restore_sum(problem: Dual, beta: Array, total: float) -> None:
    """Make Σβ equal `total` within the box, in place. Free rows move first, so that bounds stay exact."""
    excess = beta.sum() - total
    room = beta - problem.lo if excess > 0 else problem.hi - beta
    movable = free_rows(problem, beta)
    if room[movable].sum() < abs(excess):
        if abs(excess) <= 16 * UNIT_ROUNDOFF * np.abs(beta).sum():
            return
        movable = np.flatnonzero(room)
    for row in movable[np.argsort(-room[movable])]:
        beta[row] = min(max(beta[row] - excess, problem.lo[row]), problem.hi[row])
        if room[row] >= abs(excess):
            return
        excess -= np.copysign(room[row], excess)


def _factor(problem: Dual, rows: Indices) -> Array:
    """Return the Cholesky factor of K on `rows`, plus the least ridge that makes it definite."""
    block = submatrix(problem.K, rows)
    size = block.diagonal().max() or 1.0
    block += size  # A multiple of 11ᵀ changes nothing where Σd = 0, and removes a null direction.
    ridge = 4 * UNIT_ROUNDOFF * len(rows) * size
    while ridge < 1e-4 * size:
        block.flat[:: len(rows) + 1] += ridge
        L, failed = scipy.linalg.lapack.dpotrf(block.T, lower=True, clean=False)
        if not failed:
            return np.asarray(L)
        ridge *= 100
    raise ConvergenceError("The kernel is not positive semidefinite on these rows. Use one that is.")


def newton_step(problem: Dual, beta: Array, r: Array) -> int:
    """Minimise over the free rows, in place, holding each one that meets a bound. Return their number.

    With K = LLᵀ on the free rows, the step is d = L⁻ᵀp, where p is L⁻¹r projected off the normals
    of the constraints: L⁻¹1 for Σd = 0, and L⁻¹e_i for each held row. So one factor serves them all.
    A singular direction gets a huge step, which the box then cuts: that is the move along a null space.
    """
    rows = free_rows(problem, beta)
    m = len(rows)
    if m < 2:
        return m
    L, trsv = _factor(problem, rows), scipy.linalg.blas.dtrsv
    x, lo, hi = beta[rows], problem.lo[rows], problem.hi[rows]
    p = trsv(L, r[rows] - r[rows].mean(), lower=True)
    normals, normal, moving = np.empty((m, m)), np.ones(m), np.ones(m)
    for held in range(m - 1):
        normal, earlier = trsv(L, normal, lower=True), normals[:held]
        for _ in range(2):  # Gram–Schmidt needs a second pass to be orthogonal to rounding.
            normal -= earlier.dot(normal).dot(earlier)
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


def descend(problem: Dual, beta: Array, total: float, tolerance: Tolerance) -> Array:
    """Bring a feasible β with Σβ = `total` to the optimum, in place, and return its residual."""
    K, t, _, _ = problem
    r = t - K @ beta
    for _ in range(200 + 2 * len(beta)):
        m = newton_step(problem, beta, r)
        restore_sum(problem, beta, total)
        r = t - K @ beta
        tol = tolerance(beta)
        if violation(problem, beta, r) <= tol:
            return r
        smo.run(problem, beta, r, tol / 2, 10 + m * m // 500)
    raise ConvergenceError(
        "The solver stopped making progress before it reached the optimum. Scale the columns or lower C."
    )


def jump(problem: Dual, beta: Array, bias: float, total: float) -> tuple[Array, Array] | None:
    """Guess which rows are free, solve for them, and repeat. Return β and r once the guess holds.

    This is Newton's method on the optimality condition β = clip(β + (r − b)/K_ii). Near the optimum it
    needs two or three solves. It may cycle or meet a singular system, and then it returns None.
    """
    K, t, lo, hi = problem
    scale = K.diagonal().max() or 1.0
    r, guess = t - K @ beta, b""
    for _ in range(MAX_JUMPS):
        target = (r - bias) / scale + beta
        above, below = target >= hi, target <= lo
        if guess == (guess := above.tobytes() + below.tobytes()):
            beta = np.minimum(np.maximum(beta, lo), hi)
            return (beta, r) if abs(beta.sum() - total) <= 16 * UNIT_ROUNDOFF * np.abs(beta).sum() else None
        rows = (~(above | below)).nonzero()[0]
        if len(rows) == 0:
            return None
        beta = np.minimum(np.maximum(target, lo), hi)

        # Solve K·d + b·1 = r on the free rows, with Σ(β + d) = total.
        block = submatrix(K, rows)
        block += scale
        right = np.ones((2, len(rows)))
        right[0] = (t - K @ beta)[rows]
        _, d, failed = scipy.linalg.lapack.dposv(block.T, right.T, True, True, True)
        if failed:
            return None
        missing = total - beta.sum()
        pulls = d.sum(axis=0)
        bias = (pulls[0] - missing) / pulls[1]
        beta[rows] += d[:, 0] - bias * d[:, 1]
        bias += scale * missing
        r = t - K @ beta
    return None
