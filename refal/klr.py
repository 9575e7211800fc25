"""Kernel logistic regression by damped Newton.

Dividing the objective by 2λ gives ½θᵀKθ + Σ c_i·ln(1 + exp(−y_i·f_i)), with c_i = (row i's share of the
weight)/2λ. Its gradient in θ is −Kr, where r = c·y·σ(−y·f) − θ. Newton's method on r = 0 takes the same
steps in f as on the gradient, and needs no inverse of K, which may be singular.

References
----------
Hoi, Jin, Zhu and Lyu (2006), Batch Mode Active Learning and Its Application to Medical Image
Classification, (13)–(16) of the slides.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from ._numerics.arrays import UNIT_ROUNDOFF, Array, Matrix, cholesky_solve, product
from .certificates import Certificate, klr_certificate
from .errors import ConvergenceError, InputError
from .kernels import Linear
from .kernels.gram import GramLike
from .multiclass import winners

MAX_ROWS = 10_000  # Of a K that is factorised whole: it and its factor then take 1.6 GB.
MAX_STEPS, MAX_CONJUGATE_STEPS = 300, 3000
FACTORED_COLUMNS = 1000  # Above this, a linear kernel on many rows is solved by conjugate gradients.
SAFE_MOVE = 1.0  # The loss has |ℓ‴| ≤ ℓ″, so a Newton step that moves no f by more than this goes downhill.
STALE = 0.02  # A factorisation is used again until some f has moved this far.

Solve = Callable[[Array], Array]


class LogisticFit(NamedTuple):
    """The certified model: (15), f(x) = Σ coef_i·K(x_i, x), plus a bias; and (16), p(y | x) = σ(y·f(x))."""

    coef: Array
    bias: float
    certificate: Certificate


def klr(
    K: GramLike,
    y: Array,
    weights: Array,
    penalty: float,
    fit_intercept: bool = True,
    start: LogisticFit | None = None,
    growth: float = 1.0,
) -> LogisticFit:
    """Minimise the weighted mean of ln(1 + exp(−y_i·f(x_i))) + penalty·θᵀKθ, for labels y of ±1.

    `start` is a fit to the same rows, or to the first few. It changes the time, not the answer.
    `growth` is `Kernel.growth`.
    """
    if fit_intercept and not (weights[y > 0].any() and weights[y < 0].any()):
        raise InputError("y has one class of positive weight, so the bias has no bound. Give rows of both.")
    K = prepared(K)
    theta, bias = np.zeros(len(y)), 0.0
    if start is not None:
        theta[: len(start.coef)], bias = start.coef, start.bias if fit_intercept else 0.0
    with np.errstate(over="ignore", invalid="ignore"):  # The certificate refuses whatever overflows.
        c = weights / weights.sum() / (2 * penalty)
        theta, bias = _newton(K, y, c, theta, bias, fit_intercept)
        certificate = klr_certificate(K, y, weights, penalty, theta, bias, fit_intercept, growth)
    return LogisticFit(theta, bias, certificate.require())


def prepared(K: GramLike) -> GramLike:
    """Return K as the solver needs it: whole, or if linear and large as its points. Fits can share it."""
    if isinstance(K, np.ndarray):
        return np.ascontiguousarray(K)
    if isinstance(K.kernel, Linear):
        is_sparse = not isinstance(K.points, np.ndarray)
        if K.is_thin or len(K) > (FACTORED_COLUMNS if is_sparse else MAX_ROWS):
            return K
    if len(K) > MAX_ROWS:
        raise InputError(
            f"KLR takes at most {MAX_ROWS:,} labelled rows, and has {len(K):,}. Use a sample of them, "
            "an SVM, or the linear kernel, which has no limit."
        )
    return K.whole()


def probabilities(scores: Array) -> Array:
    """Return (16), a column per class: σ(−f) and σ(f), or for more classes each σ(f) over their sum."""
    f = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    p: Array = scipy.special.softmax(scipy.special.log_expit(f), axis=1)
    # σ rounds distinct scores to one value near 0 and far above it. The predicted class stays ahead.
    won = np.arange(len(f)), winners(scores)
    return np.minimum(p, np.nextafter(p[won], 0)[:, None], out=p, where=f < f[won][:, None])


def _newton(
    K: GramLike, y: Array, c: Array, theta: Array, bias: float, fit_intercept: bool
) -> tuple[Array, float]:
    """Step until the next step would be lost in rounding. The certificate judges the result."""
    expit, signed_c = scipy.special.expit, c * y
    lengths = np.sqrt(np.abs(K.diagonal()))
    longest = float(lengths.max())
    least_curvature = 1e-50 / (1 + longest**2)  # Too small to change a step, and it keeps 1/W finite.
    g, drift, bias_step = product(K, theta), np.inf, 0.0
    for _ in range(MAX_STEPS):
        margin = y * (g + bias)
        miss = expit(-margin)
        if drift > STALE:
            W = np.maximum(c * miss * expit(margin), least_curvature)
            solve = _whole_solver(K, W) if isinstance(K, np.ndarray) else _linear_solver(K.points[:], W)
            drift = 0.0
            if fit_intercept:
                per_bias = solve(W)
        step = solve(signed_c * miss - theta)  # (I + WK)·step + W·bias_step = r
        if fit_intercept:  # The gradient in b vanishes where Σθ = 0.
            bias_step = float((theta.sum() + step.sum()) / per_bias.sum())
            step -= bias_step * per_bias
        g_next = product(K, theta + step)
        move = g_next - g + bias_step
        size = float(np.abs(move).max())
        drift += size
        if size > SAFE_MOVE:
            t = _damping(c, margin, y * move, size, step.dot(g), step.dot(g_next - g))
            if t < 1:
                theta, bias, g = theta + t * step, bias + t * bias_step, g + t * (g_next - g)
                continue
        theta, bias, g = theta + step, bias + bias_step, g_next
        if not size > STALE:
            # W was off by a share of about `drift`, so that share of the step is still to go.
            sizes = np.abs(theta)
            rounding = UNIT_ROUNDOFF * (1 + longest * lengths.dot(sizes) + abs(bias))
            if not (size * drift > rounding or np.abs(step).max() > 1e-3 * sizes.max()):
                break
    return theta, bias


def _damping(c: Array, margin: Array, move: Array, size: float, slope: float, curvature: float) -> float:
    """Return the first of 1, ½, ¼, … that lowers the objective, or is short enough to be sure to.

    `move` is the full step's change in y·f, and `size` its largest. `slope` and `curvature` describe ½θᵀKθ.
    """
    log_expit, t = scipy.special.log_expit, 1.0
    before = log_expit(margin)
    while SAFE_MOVE < t * size < np.inf:
        if t * (slope + t * curvature / 2) < c.dot(log_expit(margin + t * move) - before):
            break
        t /= 2
    return t


def _whole_solver(K: Array, W: Array) -> Solve:
    """Return r ↦ (I + WK)⁻¹r, as (W⁻¹ + K)⁻¹W⁻¹r."""
    inverse = 1 / W
    solve = _cholesky_solver(K, inverse)
    return lambda r: solve(inverse * r)


def _linear_solver(Z: Matrix, W: Array) -> Solve:
    """Return r ↦ (I + WZZᵀ)⁻¹r, as r − WZ(I + ZᵀWZ)⁻¹Zᵀr. The work is linear in the rows."""
    WZ = Z * W[:, None]
    if Z.shape[1] <= FACTORED_COLUMNS:
        solve = _cholesky_solver(product(Z.T, WZ), 1.0)
    else:
        solve = _conjugate_solver(lambda v: v + product(Z.T, W * product(Z, v)), 1 + (Z * WZ).sum(axis=0))
    return lambda r: r - W * product(Z, solve(product(Z.T, r)))


def _conjugate_solver(times: Solve, diagonal: Array) -> Solve:
    """Return v ↦ A⁻¹v by conjugate gradients, given x ↦ Ax. A's diagonal is the preconditioner."""

    def solve(v: Array) -> Array:
        x, residual, direction = np.zeros(len(v)), v, v / diagonal
        size = first_size = v.dot(direction)
        for _ in range(MAX_CONJUGATE_STEPS):
            if not size > 1e-26 * first_size:
                return x
            image = times(direction)
            length = size / direction.dot(image)
            x, residual = x + length * direction, residual - length * image
            scaled, last_size = residual / diagonal, size
            size = residual.dot(scaled)
            direction = scaled + size / last_size * direction
        raise ConvergenceError("The columns are too ill-conditioned. Scale them, or raise the penalty.")

    return solve


def _cholesky_solver(A: Array, diagonal: Array | float) -> Solve:
    """Return v ↦ (A + diag(diagonal))⁻¹v. If rounding makes that indefinite, a ridge is added."""
    for ridge in (0.0, 1e-15, 1e-13, 1e-11, 1e-9):
        M = A.copy()
        M.ravel()[:: len(A) + 1] += diagonal + ridge * A.trace() if ridge else diagonal
        L, failed = scipy.linalg.lapack.dpotrf(M.T, lower=True, clean=False, overwrite_a=True)
        if not failed:
            break
    else:
        raise ConvergenceError("The kernel is not positive semidefinite on these rows. Give one that is.")
    return partial(cholesky_solve, L)
