"""Quick guesses of which rows lie on a bound. They decide how long a fit takes, never its answer.

An SMO step moves two rows for a dozen numpy calls. These methods move every row for about as many,
and leave `finish` little to do. The notation is that of `smo`.
"""

from typing import NamedTuple

import numpy as np
import scipy

from . import smo
from .arrays import Array, Matrix, append_columns, product
from .smo import Dual

MAX_INTERIOR_STEPS = 60


class Guess(NamedTuple):
    """β, which need not be feasible, and the bias. `settled` is whether the steps reached their aim."""

    beta: Array
    bias: float
    settled: bool = True


def textbook(problem: Dual, beta: Array, r: Array, tol: float) -> Guess:
    """Take two SMO steps per row at most. They are the quickest where K is smooth and C is large."""
    beta, r = beta.copy(), r.copy()
    settled = smo.run(problem, beta, r, tol, 2 * len(beta))
    return Guess(beta, smo.Solution(beta, smo.bias_interval(problem, beta, r)).bias, settled)


def accelerated_gradient(problem: Dual, beta: Array, r: Array, bias: float, tol: float) -> Guess:
    """Take projected gradient steps with momentum (Beck and Teboulle 2009), to a typical violation of `tol`.

    K must be an array. The work is on the change in β, for which float32 is enough. The sum of the
    change is held near 0 by feedback, not exactly.
    """
    K, n, blas = np.asarray(problem.K), len(beta), scipy.linalg.blas
    size, ones, means = K.diagonal().max() or 1.0, np.ones(n, np.float32), product(K, np.full(n, 1 / n))
    M = np.multiply(K, 1 / size, out=np.empty((n, n), np.float32), casting="same_kind").T
    # Where the sum is held, centring K changes nothing, and it removes the largest eigenvalue.
    blas.ssyr2(-1.0, (means - means.mean() / 2) / size, ones, a=M, overwrite_a=True)
    probe, largest = np.sin(np.arange(n, dtype=np.float32) ** 2), 1.0
    for _ in range(7):  # Power iteration
        probe = blas.ssymv(1 / largest, M, probe)
        largest = blas.snrm2(probe) + 1e-6
    step = 1 / (1.2 * largest)

    given = np.array([(problem.lo - beta) * size, (problem.hi - beta) * size, r - bias])
    lo, hi, pull = np.minimum(np.maximum(given, -1e20), 1e20).astype(np.float32)
    x, ahead = np.zeros((2, n), np.float32)
    shift, free, least_slope, settled = 0.0, float(n), np.inf, False
    for k in range(90 + min(n // 16, 100)):
        excess = blas.sdot(ahead, ones) / free
        shift += excess / 5  # The change in the bias, times the step
        target = blas.saxpy(ahead, blas.ssymv(-step, M, ahead, step, pull))
        blas.saxpy(ones, target, n, -shift - 0.6 * excess)
        previous, x = x, np.minimum(np.maximum(target, lo), hi)
        free = max(int(np.count_nonzero(x == target)), 0.75 * free, n / 16)
        if k % 4 == 3:
            slope = blas.snrm2(x - ahead) / step
            if settled := not slope / free**0.5 + abs(excess) / step > tol:
                break
            if slope > 3 * least_slope:  # The eigenvalue was underestimated.
                step, shift, least_slope = 0.7 * step, 0.7 * shift, slope
            least_slope = min(least_slope, slope)
        momentum = k / (k + 2)
        ahead = blas.saxpy(x, blas.sscal(-momentum, previous), n, 1 + momentum)
    if not np.isfinite(x).all():
        return Guess(beta, bias, False)
    change = x.astype(np.float64) / size
    moved = np.where(x <= lo, problem.lo, np.where(x >= hi, problem.hi, beta + change))
    return Guess(moved, bias + shift / step - float(means @ change), settled)


def interior_point(problem: Dual, Z: Matrix) -> tuple[Array, float]:
    """Return β and the bias, nearly optimal, for K = ZZᵀ with few columns (Mehrotra 1992).

    Each step solves for the change in (w, b), a system no larger than Z is wide, however large C is.
    """
    rows = np.flatnonzero(problem.hi > problem.lo)
    t, lo, hi = (values[rows] for values in problem[1:])
    A = append_columns(Z[rows], np.ones((len(rows), 1)))
    penalised = np.append(np.ones(Z.shape[1]), 0.0)
    direction = np.array([[1.0], [-1.0]])
    # Row 0 of each pair belongs to the lower bound, and row 1 to the upper.
    room, price = np.tile((hi - lo) / 2, (2, 1)), np.ones((2, len(rows)))
    model = np.zeros(A.shape[1])  # (w, b)
    with np.errstate(all="ignore"):
        for _ in range(MAX_INTERIOR_STEPS):
            products = room * price
            gap = products.sum()
            if not gap > 1e-9 * abs(t.dot(lo + room[0])):
                break
            stiffness = price / room
            give = 1 / (stiffness[0] + stiffness[1])
            scaled = A * np.sqrt(give)[:, None]
            L, failed = scipy.linalg.lapack.dpotrf(product(scaled.T, scaled) + np.diag(penalised), lower=True)
            if failed:
                break
            misfit, imbalance = t - product(A, model), product(A.T, lo + room[0]) - penalised * model
            aim = np.zeros_like(room)
            for predicting in (True, False):
                push = give * (misfit + aim[0] - aim[1])
                d_model = scipy.linalg.lapack.dpotrs(L, product(A.T, push) + imbalance, lower=True)[0]
                d_room = direction * (push - give * product(A, d_model))
                d_price = aim - price - stiffness * d_room
                length = 0.995 / max(0.995, -(d_room / room).min(), -(d_price / price).min())
                if predicting:
                    second_order = d_room * d_price
                    reached = 1 - length + length**2 * second_order.sum() / gap
                    aim = (reached**3 * gap / room.size - second_order) / room
            if not np.isfinite(d_model).all():
                break
            room += length * d_room
            price += length * d_price
            model += length * d_model
        on_bound = room < price * np.abs(lo + room[0]).max()
    beta = np.zeros(len(problem.t))
    beta[rows] = np.where(on_bound.any(axis=0), np.where(room[0] < room[1], lo, hi), lo + room[0])
    return beta, float(model[-1])
