"""Estimates of the optimum, from which the exact methods start.

`admm` takes one factorisation, and then about a dozen iterations that each move every row. `interior_point`
is for a linear kernel with few columns, and `merging_duplicates` for a table with many equal rows.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from .._numerics.arrays import Array, Matrix, append_columns, product
from ..kernels.gram import CachedGram, equal_rows
from ..smo import Dual, Solution
from . import thresholds
from .linear_systems import InexactSystem, Single
from .subproblem import Subproblem, WarmStart, free_rows, typical_size

INTERIOR_POINT_STEPS = 60
ADMM_STEPS = 40
# These constants, and the unnamed ones below, were set by timing. The time is flat around each.
RELAXATION = 1.7
SHRINK_PER_STEP = 2.2  # All that a step asks of conjugate gradients.


def _or_the_start(method: Callable[..., WarmStart]) -> Callable[..., WarmStart]:
    """Make a method return its start where float32 cannot hold the problem, as at a huge C."""

    def guarded(part: Subproblem, start: WarmStart, **settings: bool) -> WarmStart:
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            estimate = method(part, start, **settings)
            if np.isfinite(estimate.beta.sum() + estimate.bias):
                return estimate
        return start

    return guarded


@_or_the_start
def admm(part: Subproblem, start: WarmStart, *, final: bool) -> WarmStart:
    """Estimate which bound each row is on, by the alternating direction method.

    The start's residual must be exact. A `final` estimate is for the exact phase, and takes more steps.

    The change in β is split in two: x minimises the objective, and z lies in the box. The penalty ρ draws
    them together, and v − z is the bounds' multiplier over ρ. Both are in units where a typical K_ii is 1.
    """
    problem, K, total, _ = part
    beta, _, bias = start
    n, size = len(beta), typical_size(K.diagonal())
    in_units = np.array([(problem.lo - beta) * size, (problem.hi - beta) * size, start.residual])
    e: Any
    lo, hi, e = np.minimum(np.maximum(in_units, -1e20), 1e20).astype(np.float32)
    rho = _penalties(hi - lo, beta * size, e[(lo == 0) | (hi == 0)])
    rho[(lo != 0) & (hi != 0)] /= 8 if final else 3  # Most free rows stay free, and ρ only slows them.
    system, missing = InexactSystem(K.array, None, size, rho), float(total - beta.sum()) * size
    x = z = anchor = np.zeros(n, np.float32)
    v, free = np.where(np.where(e > 0, hi, lo) == 0, e / rho, z), np.zeros(n, bool)
    for step in range(ADMM_STEPS):
        # (K + ρ)·x + b = r + ρ·(2z − v), solved for the change since the last step.
        last, anchor = anchor, z + z - v
        d, c, e = system.solve(e + rho * (anchor - last), 0.0 if step else missing, SHRINK_PER_STEP)
        x, bias = x + d, bias + c
        v = scipy.linalg.blas.saxpy(x - z, v, n, RELAXATION)
        earlier, z = z, np.minimum(np.maximum(v, lo), hi)
        if step % 2:  # Stop once few rows still join or leave the free ones.
            was_free, free = free, v == z
            if step > 1 and np.count_nonzero(free != was_free) <= (1 + n / 250 if final else 2 + n / 25):
                break
    if scipy.linalg.blas.snrm2(rho * (z - earlier)) > n**0.5 / 2:  # The penalties hide most of e.
        return start
    moved = np.where(v <= lo, problem.lo, np.where(v >= hi, problem.hi, beta + z.astype(np.float64) / size))
    return WarmStart(moved, (rho * (v - z)).astype(np.float64), bias)


@_or_the_start
def polish(part: Subproblem, start: WarmStart) -> WarmStart:
    """Move the free rows, even out of the box, until their residual is next to 0.

    With every row on the right bound, f can still be poor. After this it shows the true violators.
    """
    problem, K, total, _ = part
    beta = start.beta.copy()
    rows, size = free_rows(problem, beta), typical_size(K.diagonal())
    if not len(rows):
        return start
    e: Single = (problem.t - K @ beta - start.bias)[rows].astype(np.float32)
    widths = ((problem.hi - problem.lo)[rows] * size).astype(np.float32)
    ridge = _penalties(widths, beta * size, np.delete(start.residual, rows)) / np.float32(20)
    shrink = max(10.0, 50 * scipy.linalg.blas.snrm2(e) / len(rows) ** 0.5)
    d, c, _ = InexactSystem(K.array, rows, size, ridge).solve(e, float(total - beta.sum()) * size, shrink)
    beta[rows] += d.astype(np.float64) / size
    return WarmStart(beta, start.residual, start.bias + c)


def _penalties(widths: Single, beta: Array, slacks: Array) -> Single:
    """Return each row's ρ. Steps are fewest when a typical β times ρ is a typical slack.

    `slacks` are the residuals of the rows on a bound. They are tiny where many rows lie next to the margin,
    as with a rare class, and a ρ too large for them would leave all those rows free.
    A typical β is at most 0.6 of its box. Past 400, float32 could not resolve so weak a penalty.
    """
    slack = 5 * np.sort(np.abs(slacks)).item(len(slacks) // 2) if len(slacks) else np.inf
    slack = min(max(slack, thresholds.LEAST_SLACK), 1 / 4)
    support = np.count_nonzero(beta)
    typical = float(max(0.8 * np.abs(beta).sum() / support, 0.3)) if support else 3.0
    return np.asarray(slack / np.minimum(np.maximum(0.6 * widths, 1e-8), min(typical, 400.0)))


def interior_point(problem: Dual, Z: Matrix) -> tuple[Array, float]:
    """Return β and the bias, nearly optimal, for K = ZZᵀ with few columns.

    Each step solves for the change in (w, b), a system no larger than Z is wide, however large C is.
    """
    rows = np.flatnonzero(problem.hi > problem.lo)
    t, lo, hi = (values[rows] for values in problem[1:])
    A = append_columns(Z[rows], np.ones((len(rows), 1)))
    penalised = np.append(np.ones(Z.shape[1]), 0.0)
    direction = np.array([[1.0], [-1.0]])
    # Row 0 of each pair belongs to the lower bound, and row 1 to the upper.
    slack, multiplier = np.tile((hi - lo) / 2, (2, 1)), np.ones((2, len(rows)))
    model = np.zeros(A.shape[1])  # (w, b)
    with np.errstate(all="ignore"):
        for _ in range(INTERIOR_POINT_STEPS):
            products = slack * multiplier
            gap = products.sum()
            if not gap > 1e-9 * abs(t.dot(lo + slack[0])):
                break
            barrier = multiplier / slack
            scaling = 1 / (barrier[0] + barrier[1])
            scaled = A * np.sqrt(scaling)[:, None]
            L, failed = scipy.linalg.lapack.dpotrf(product(scaled.T, scaled) + np.diag(penalised), lower=True)
            if failed:
                break
            residual, imbalance = t - product(A, model), product(A.T, lo + slack[0]) - penalised * model
            centring = np.zeros_like(slack)
            for predicting in (True, False):
                shift = scaling * (residual + centring[0] - centring[1])
                d_model = scipy.linalg.lapack.dpotrs(L, product(A.T, shift) + imbalance, lower=True)[0]
                d_slack = direction * (shift - scaling * product(A, d_model))
                d_multiplier = centring - multiplier - barrier * d_slack
                length = 0.995 / max(0.995, -(d_slack / slack).min(), -(d_multiplier / multiplier).min())
                if predicting:
                    second_order = d_slack * d_multiplier
                    reached = 1 - length + length**2 * second_order.sum() / gap
                    centring = (reached**3 * gap / slack.size - second_order) / slack
            if not np.isfinite(d_model).all():
                break
            slack += length * d_slack
            multiplier += length * d_multiplier
            model += length * d_model
        on_bound = slack < multiplier * np.abs(lo + slack[0]).max()
    beta = np.zeros(len(problem.t))
    beta[rows] = np.where(on_bound.any(axis=0), np.where(slack[0] < slack[1], lo, hi), lo + slack[0])
    return beta, float(model[-1])


def merging_duplicates(problem: Dual, solve: Callable[[Dual], Solution]) -> WarmStart | None:
    """Return the optimum with equal rows merged, or None if there are few such rows, or K has low rank."""
    K, t, lo, hi = problem
    if not isinstance(K, CachedGram) or K.low_rank_factor is not None:
        return None
    if not isinstance(K.points, np.ndarray) or K.points.ndim != 2:
        return None
    groups = equal_rows(K.points, t)
    if len(groups.firsts) >= (1 - thresholds.DUPLICATE_SHARE) * len(t):
        return None
    low, high = groups.sums(lo), groups.sums(hi)
    merged = solve(Dual(K.merge(groups), t[groups.firsts], low, high))
    # Each row goes the same share of the way to its bound as its group does.
    reach = np.where(merged.beta > 0, high, -low)
    share = np.divide(merged.beta, reach, out=np.zeros(len(reach)), where=reach > 0)[groups.of_row]
    e = merged.residual[groups.of_row] - merged.bias
    return WarmStart(share * np.where(share > 0, hi, -lo), e, merged.bias)
