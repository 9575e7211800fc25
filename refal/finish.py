"""What makes textbook SMO exact: Newton steps on the free rows.

SMO soon learns which rows lie on a bound, and then crawls. With those rows held, the dual is a linear
system. `descend` alternates the two, never leaves the box and never raises the objective, so it copes
with singular problems. `jump` is its shortcut for a good start. The notation is that of `smo`.
"""

from typing import NamedTuple

import numpy as np
import scipy

from . import smo
from .arrays import UNIT_ROUNDOFF, Array, Indices, product
from .errors import ConvergenceError
from .gram import GramLike, submatrix
from .smo import Dual, Solution

MAX_JUMPS = 12
FACTORED_ROWS = 1000  # With more free rows, `jump` tries conjugate gradients first.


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
    return Tolerance(lengths * (unit * growth * lengths.item(lengths.argmax())), 2 * unit)


def free_rows(problem: Dual, beta: Array) -> Indices:
    return ((beta > problem.lo) & (beta < problem.hi)).nonzero()[0]


def feasible(problem: Dual, beta: Array, total: float) -> Array:
    """Return a point near β in the box with Σβ = `total`. Free rows move first, so that bounds stay exact."""
    beta = np.minimum(np.maximum(beta, problem.lo), problem.hi)
    for free_only in (True, False):
        excess = beta.sum() - total
        if abs(excess) <= (2 if free_only else 16) * UNIT_ROUNDOFF * (np.abs(beta).sum() + abs(total)):
            break
        room = beta - problem.lo if excess > 0 else problem.hi - beta
        if free_only:  # They share the change, so that none moves far.
            share = np.minimum(room, np.abs(beta)) * ((beta > problem.lo) & (beta < problem.hi))
            taken = share * min(1.0, abs(excess) / (share.sum() or 1.0))
        else:  # As few rows as possible leave their bounds.
            taken = np.clip(abs(excess) - np.append(0.0, room.cumsum()[:-1]), 0.0, room)
        beta = np.minimum(np.maximum(beta - np.copysign(taken, excess), problem.lo), problem.hi)
    return beta


def _sum_holds(beta: Array, total: float) -> bool:
    return bool(abs(beta.sum() - total) <= 16 * UNIT_ROUNDOFF * (np.abs(beta).sum() + abs(total)))


def _factor(K: GramLike, rows: Indices, size: float) -> Array:
    """Return the Cholesky factor of K on `rows`, plus the least ridge that makes it definite."""
    ridge = 4 * UNIT_ROUNDOFF * len(rows) * size
    while ridge < 1e-4 * size:
        block = submatrix(K, rows)
        block += size  # A multiple of 11ᵀ changes nothing where Σd is held, and removes a null direction.
        block.ravel()[:: len(rows) + 1] += ridge
        L, failed = scipy.linalg.lapack.dpotrf(block.T, lower=True, clean=False, overwrite_a=True)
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
    L, trsv = _factor(problem.K, rows, problem.K.diagonal()[rows].max() or 1.0), scipy.linalg.blas.dtrsv
    x, lo, hi = beta[rows], problem.lo[rows], problem.hi[rows]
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
    r = t - product(K, beta)
    m = len(free_rows(problem, beta))
    # Many free rows are cheaper to thin out by SMO.
    smo.run(problem, beta, r, tolerance(beta), m * m // 1000)
    for turn in range(400 + 4 * len(beta)):
        if turn % 2 == 0:
            m = newton_step(problem, beta, r)
        else:
            smo.run(problem, beta, r, tolerance(beta) / 2, 10 + m * m // 500)
        beta = feasible(problem, beta, total)
        r = t - product(K, beta)
        low, high = smo.bias_interval(problem, beta, r)
        if low - high <= tolerance(beta):
            return Solution(beta, (low, high))
    raise ConvergenceError(
        "The solver stopped making progress before it reached the optimum. Scale the columns or lower C."
    )


class _FreeSystem:
    """Solves K·d + c·1 = pull on the free rows, with Σd given.

    More than `FACTORED_ROWS` are free only if K is nearly diagonal, and then conjugate gradients beat a
    factorisation. They give way to one if they converge too slowly for that.
    """

    def __init__(self, K: GramLike, rows: Indices, size: float, tol: float, iterate: bool) -> None:
        self.iterate = iterate  # Whether conjugate gradients are still worth a try.
        self._K, self._rows, self._size, self._tol = K, rows, size, tol
        self._L: Array | None = None

    def __call__(self, pull: Array, missing: float) -> tuple[Array, float]:
        if self.iterate and len(pull) > FACTORED_ROWS:
            if found := self._iterate(pull, missing):
                return found
            self.iterate = False
        if self._L is None:
            self._L = _factor(self._K, self._rows, self._size)
        right = np.ones((2, len(pull)))
        right[0] = pull
        both = scipy.linalg.lapack.dpotrs(self._L, right.T, True, True)[0]
        pulled, give = both.sum(axis=0).tolist()
        c = (pulled - missing) / give
        return both.dot((1.0, -c)), c + self._size * missing  # The factor is of K + size·11ᵀ.

    def _iterate(self, pull: Array, missing: float) -> tuple[Array, float] | None:
        K, rows = np.ascontiguousarray(self._K).T, self._rows
        spread = np.zeros(len(K))

        def times(v: Array) -> Array:
            spread[rows] = v
            return np.asarray(scipy.linalg.blas.dsymv(1.0, K, spread)[rows])

        d = np.full(len(rows), missing / len(rows))
        left, direction, last = pull - times(d), np.zeros(len(rows)), 1.0
        pace = np.geomspace(10 * np.abs(pull).max() + self._tol, self._tol, len(rows) // 20)
        for allowed in pace:
            centred = left - left.mean()
            worst, norm = np.abs(centred).max(), centred.dot(centred)
            if worst <= self._tol:
                return d, float(left.mean())
            if not worst <= 10 * allowed:
                break
            direction, last = centred + norm / last * direction, norm
            image = times(direction)
            length = norm / direction.dot(image)
            d, left = d + length * direction, left - length * image
        return None


def jump(problem: Dual, beta: Array, bias: float, total: float, tolerance: Tolerance) -> Solution | None:
    """Guess which rows are free, solve for them, and repeat. Return the optimum once the guess holds.

    This is Newton's method on the optimality condition β = clip(β + (r − b)/K_ii). Near the optimum it
    needs two or three solves. It may cycle or meet a singular system, and then it returns None.
    """
    K, t, lo, hi = problem
    size = K.diagonal().max() or 1.0
    r, fewest_changes, iterate = t - product(K, beta), np.inf, True
    previous = np.full(len(t), 0.5)  # It equals no guess, so the first pass always solves.
    sticky = tolerance(beta) / 4  # Rounding alone must not free a row, or equal rows would take turns.
    for _ in range(MAX_JUMPS):
        target = (r - bias + sticky * previous) / size + beta
        clipped = np.minimum(np.maximum(target, lo), hi)
        guess = np.sign(target - clipped)  # −1 on the lower bound, 0 if free, +1 on the upper
        changes = int(np.count_nonzero(guess != previous))
        if changes:
            rows = (guess == 0).nonzero()[0]
            # A small system is cheap enough to try again after a setback.
            allowed = 2 * fewest_changes + 4 if len(rows) <= FACTORED_ROWS / 2 else fewest_changes
            if len(rows) == 0 or changes > allowed:
                return None
            previous, fewest_changes = guess, min(changes, fewest_changes)
            beta, r = clipped, t - product(K, clipped)
            solve = _FreeSystem(K, rows, size, sticky, iterate)
        else:
            beta = np.minimum(np.maximum(beta, lo), hi)
            low, high = smo.bias_interval(problem, beta, r)
            if low - high <= tolerance(beta) and _sum_holds(beta, total):
                return Solution(beta, (low, high))

        d, bias_change = solve(r[rows] - bias, total - beta.sum())
        beta[rows] += d
        bias, iterate = bias + bias_change, solve.iterate
        r = t - product(K, beta)
    return None
