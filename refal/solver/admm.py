"""The inexact step: one factorisation, and then about a dozen iterations that each move every row."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import scipy

from .._numerics.arrays import Array
from . import thresholds
from .inexact_system import InexactSystem, Single
from .subproblem import Subproblem, WarmStart, free_rows, typical_size

MAX_STEPS = 40
# These constants, and the unnamed ones below, were set by timing. The time is flat around each.
RELAXATION = 1.7
SHRINK_PER_STEP = 2.2  # All that a step asks of conjugate gradients.


def admm(part: Subproblem, start: WarmStart, final: bool) -> WarmStart:
    """Estimate which bound each row is on, by the alternating direction method.

    The start's residual must be exact. A `final` estimate is for the exact phase, and takes more steps.
    The start itself is returned if the method cannot cope, as at a huge C.
    """
    return _unless_it_fails(_split, part, start, final)


def polish(part: Subproblem, start: WarmStart) -> WarmStart:
    """Move the free rows, even out of the box, until their residual is next to 0.

    With every row on the right bound, f can still be poor. After this it shows the true violators.
    """
    return _unless_it_fails(_polish, part, start)


def _unless_it_fails(
    method: Callable[..., WarmStart], part: Subproblem, start: WarmStart, *settings: Any
) -> WarmStart:
    """Float32 cannot hold every problem, and then the start is the best estimate."""
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        estimate = method(part, start, *settings)
        if np.isfinite(estimate.beta.sum() + estimate.bias):
            return estimate
    return start


def _split(part: Subproblem, start: WarmStart, final: bool) -> WarmStart:
    """The change in β is split in two: x minimises the objective, and z lies in the box.

    The penalty ρ draws them together, and v − z is the bounds' multiplier over ρ. Both are in units where
    a typical K_ii is 1.
    """
    (problem, K, total, _), (beta, _, bias), n = part, start, len(start.beta)
    size = typical_size(K.diagonal())
    given = np.array([(problem.lo - beta) * size, (problem.hi - beta) * size, start.residual])
    e: Any
    lo, hi, e = np.minimum(np.maximum(given, -1e20), 1e20).astype(np.float32)
    rho = _penalties(hi - lo, beta * size, e[(lo == 0) | (hi == 0)])
    if final:  # Free rows stay free by now, and a penalty would only slow them.
        rho[(lo != 0) & (hi != 0)] /= 8
    system, missing = InexactSystem(K.array, None, size, rho), float(total - beta.sum()) * size
    x = z = anchor = np.zeros(n, np.float32)
    v, free = np.where(np.where(e > 0, hi, lo) == 0, e / rho, z), np.zeros(n, bool)
    for step in range(MAX_STEPS):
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


def _polish(part: Subproblem, start: WarmStart) -> WarmStart:
    (problem, K, total, _), beta = part, start.beta.copy()
    rows, size = free_rows(problem, beta), typical_size(K.diagonal())
    if not len(rows):
        return start
    e: Single = (problem.t - K @ beta - start.bias)[rows].astype(np.float32)
    widths = ((problem.hi - problem.lo)[rows] * size).astype(np.float32)
    ridge = _penalties(widths, beta * size, np.delete(start.residual, rows))
    ridge /= 20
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
    slack = min(max(slack, thresholds.LEAST_SLACK), 1 / 3)
    support = np.count_nonzero(beta)
    typical = float(max(0.8 * np.abs(beta).sum() / support, 0.3)) if support else 3.0
    return np.asarray(slack / np.minimum(np.maximum(0.6 * widths, 1e-8), min(typical, 400.0)))
