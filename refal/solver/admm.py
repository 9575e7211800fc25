"""The guess for any kernel: one factorisation, and then about a dozen steps that each move every row."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, largest, symmetric_product
from ..smo import Dual
from .inexact_system import RoughSystem, Single

MAX_STEPS = 40
# These constants, and the unnamed ones below, were set by timing. The time is flat around each.
RELAXATION = 1.7
SHRINK_PER_STEP = 2.2  # All that a step asks of conjugate gradients.


class Guess(NamedTuple):
    """β, which need not be feasible; the pull r − b expected at the optimum; and the bias b."""

    beta: Array
    pull: Array
    bias: float


def free_rows(problem: Dual, beta: Array) -> Indices:
    return ((beta > problem.lo) & (beta < problem.hi)).nonzero()[0]


def typical_size(diagonal: Array) -> float:
    """Return a positive K_ii as the unit. One long row does not set it, unless it dwarfs the rest."""
    middle = sorted((diagonal.item(0), diagonal.item(len(diagonal) // 2), diagonal.item(-1)))[1]
    longest = largest(diagonal)
    return float(middle if middle > 1e-12 * longest else longest if longest > 0 else 1.0)


def splitting(problem: Dual, start: Guess, total: float, final: bool) -> Guess:
    """Guess which bound each row is on, by the alternating direction method (Boyd et al. 2011).

    K must be an array, the start's pull must be exact, and Σβ is to be `total`. A `final` guess is for
    `finish`, and takes more steps. The start itself is returned if the method cannot cope, as at a huge C.
    """
    return _unless_it_fails(_split, problem, start, total, final)


def polish(problem: Dual, start: Guess, total: float) -> Guess:
    """Move the free rows, even out of the box, until they have next to no pull.

    A guess with every row on the right bound can still have a poor f. This one's shows the true violators.
    """
    return _unless_it_fails(_polish, problem, start, total)


def _unless_it_fails(method: Callable[..., Guess], problem: Dual, start: Guess, *settings: Any) -> Guess:
    """Float32 cannot hold every problem, and then the start is the best guess."""
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        guess = method(problem, start, *settings)
        if np.isfinite(guess.beta.sum() + guess.bias):
            return guess
    return start


def _split(problem: Dual, start: Guess, total: float, final: bool) -> Guess:
    """The change in β is split in two: x minimises the objective, and z lies in the box.

    A spring ρ draws them together, and v − z is the force of the bounds over ρ. Both are in units where
    a typical K_ii is 1.
    """
    K, (beta, _, bias), n = np.asarray(problem.K), start, len(start.beta)
    size = typical_size(K.diagonal())
    given = np.array([(problem.lo - beta) * size, (problem.hi - beta) * size, start.pull])
    pull: Any
    lo, hi, pull = np.minimum(np.maximum(given, -1e20), 1e20).astype(np.float32)
    rho = _springs(hi - lo, beta * size)
    if final:  # Free rows stay free by now, and a spring would only slow them.
        rho[(lo != 0) & (hi != 0)] /= 8
    system, missing = RoughSystem(K, None, size, rho), float(total - beta.sum()) * size
    x = z = anchor = np.zeros(n, np.float32)
    v, free = np.where(np.where(pull > 0, hi, lo) == 0, pull / rho, z), np.zeros(n, bool)
    for step in range(MAX_STEPS):
        # (K + ρ)·x + b = r + ρ·(2z − v), solved for the change since the last step.
        last, anchor = anchor, z + z - v
        d, c, pull = system.solve(pull + rho * (anchor - last), 0.0 if step else missing, SHRINK_PER_STEP)
        x, bias = x + d, bias + c
        v = scipy.linalg.blas.saxpy(x - z, v, n, RELAXATION)
        earlier, z = z, np.minimum(np.maximum(v, lo), hi)
        if step % 2:  # Stop once few rows still join or leave the free ones.
            was_free, free = free, v == z
            if step > 1 and np.count_nonzero(free != was_free) <= (1 + n / 250 if final else 2 + n / 25):
                break
    if scipy.linalg.blas.snrm2(rho * (z - earlier)) > n**0.5 / 2:  # The springs hold back most of the pull.
        return start
    moved = np.where(v <= lo, problem.lo, np.where(v >= hi, problem.hi, beta + z.astype(np.float64) / size))
    return Guess(moved, (rho * (v - z)).astype(np.float64), bias)


def _polish(problem: Dual, start: Guess, total: float) -> Guess:
    K, beta = np.asarray(problem.K), start.beta.copy()
    rows, size = free_rows(problem, beta), typical_size(K.diagonal())
    if not len(rows):
        return start
    pull: Single = (problem.t - symmetric_product(K, beta) - start.bias)[rows].astype(np.float32)
    ridge = _springs(((problem.hi - problem.lo)[rows] * size).astype(np.float32), beta * size)
    ridge /= 10
    shrink = max(10.0, 50 * scipy.linalg.blas.snrm2(pull) / len(rows) ** 0.5)
    d, c, _ = RoughSystem(K, rows, size, ridge).solve(pull, float(total - beta.sum()) * size, shrink)
    beta[rows] += d.astype(np.float64) / size
    return Guess(beta, start.pull, start.bias + c)


def _springs(widths: Single, beta: Array) -> Single:
    """Return each row's ρ. Steps are fewest when a typical β stretches it by a typical slack, about ⅓.

    A typical β is at most 0.6 of its box. Past 400, float32 could not resolve so weak a spring.
    """
    support = np.count_nonzero(beta)
    typical = float(max(0.8 * np.abs(beta).sum() / support, 0.3)) if support else 3.0
    return np.asarray(1 / 3 / np.minimum(np.maximum(0.6 * widths, 1e-8), min(typical, 400.0)))
