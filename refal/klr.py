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
from typing import NamedTuple, TypeAlias

import numpy as np

from .certificates import UNIT_ROUNDOFF, Array, Certificate, GramMatrix, klr_certificate, rounding_scale
from .errors import ConvergenceError, InputError
from .inputs import check_number, check_problem

MAX_STEPS = 300
SAFE_MOVE = 1.0  # The loss has |ℓ‴| ≤ ℓ″, so a Newton step that moves no f by more than this goes downhill.
NEAR = 0.02  # Once no f moves by more than this, W hardly changes and convergence is quick.

Inverse: TypeAlias = Callable[[Array], Array]
Solve: TypeAlias = Callable[[GramMatrix, Array], Inverse]


class LogisticFit(NamedTuple):
    """The certified model: (15), f(x) = Σ coef_i·K(x_i, x), plus a bias; and (16), p(y | x) = σ(y·f(x))."""

    coef: Array
    bias: float
    certificate: Certificate


def plain_solve(K: GramMatrix, W: Array) -> Inverse:
    """Return r ↦ (I + WK)⁻¹r, as (W⁻¹ + K)⁻¹W⁻¹r. W holds a diagonal."""
    ridge = 4 * len(W) * UNIT_ROUNDOFF * K.diagonal()  # Or rounding could leave a singular K indefinite.
    try:
        L = np.linalg.cholesky(np.array([K[row] for row in range(len(W))]) + np.diag(1 / W + ridge))
    except np.linalg.LinAlgError:
        raise ConvergenceError("K is not positive semidefinite. Give a kernel that is.") from None
    # L is flipped to an upper triangle. Otherwise numpy exchanges its rows, and a huge r/W swamps the rest.
    return lambda r: np.asarray(np.linalg.solve(L.T, np.linalg.solve(np.flip(L), (r / W)[::-1])[::-1]), float)


def klr(
    K: GramMatrix,
    y: Array,
    weights: Array,
    penalty: float,
    fit_intercept: bool = True,
    start: LogisticFit | None = None,
    solve: Solve = plain_solve,
) -> LogisticFit:
    """Minimise the weighted mean of ln(1 + exp(−y_i·f(x_i))) + penalty·θᵀKθ.

    Parameters
    ----------
    K : Gram matrix of shape (n, n)
    y, weights : arrays of shape (n,)
        Each row's label, ±1, and its weight in the mean.
    penalty : float
        λ.
    fit_intercept : bool
        Whether f has a bias, which is not penalised. The slides' has none.
    start : LogisticFit, optional
        A fit to the same rows, or to the first few. It changes the time, not the answer.
    solve : function
        The solver of each Newton system: `plain_solve`, or `refal.solver.NewtonSystems()` for speed.

    Returns
    -------
    LogisticFit

    Examples
    --------
    >>> x = np.array([-1.0, 1.0])
    >>> fit = klr(np.outer(x, x), x, np.ones(2), penalty=1 / (8 * np.log(3)))
    >>> probabilities(np.outer(x, x) @ fit.coef + fit.bias).round(9).tolist()
    [[0.75, 0.25], [0.25, 0.75]]
    """
    check_problem(K, y, weights, "weights")
    check_number(penalty, "penalty")
    if fit_intercept and not (weights[y > 0].any() and weights[y < 0].any()):
        raise InputError("y has one class of positive weight, so the bias has no bound. Give rows of both.")
    theta = np.zeros(len(y))
    if start is not None:
        theta[: len(start.coef)] = start.coef
    bias = start.bias if start is not None and fit_intercept else 0.0
    with np.errstate(over="ignore", invalid="ignore"):  # The certificate refuses whatever overflows.
        c = weights / weights.sum() / (2 * penalty)
        theta, bias = _newton(K, y, c, theta, bias, fit_intercept, solve)
        certificate = klr_certificate(K, y, weights, penalty, theta, bias, fit_intercept)
    return LogisticFit(theta, bias, certificate.require())


def probabilities(scores: Array) -> Array:
    """Return (16), a column per class: σ(−f) and σ(f), or for more classes each σ(f) over their sum.

    Parameters
    ----------
    scores : array of shape (rows,), or (rows, classes) for one model per class

    Returns
    -------
    array of shape (rows, classes)

    Examples
    --------
    >>> probabilities(np.zeros(1)).tolist()
    [[0.5, 0.5]]
    """
    f = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    best = np.arange(len(f)), f.argmax(axis=1)
    loss = _loss(f)
    p: Array = np.exp(loss[best][:, None] - loss)
    p /= p.sum(axis=1, keepdims=True)
    # σ rounds distinct scores to one value near 0 and far above it. The predicted class stays ahead.
    np.minimum(p, np.nextafter(p[best], 0)[:, None], out=p, where=f < f[best][:, None])
    return p


def _newton(
    K: GramMatrix, y: Array, c: Array, theta: Array, bias: float, fit_intercept: bool, solve: Solve
) -> tuple[Array, float]:
    """Step until the next step would be lost in rounding. The certificate judges the result."""
    least_curvature = 1e-50 / (1 + float(K.diagonal().max()))  # Changes no step, and keeps 1/W finite.
    g = K @ theta
    size = np.inf
    bias_step = 0.0
    for _ in range(MAX_STEPS):
        margin = y * (g + bias)
        loss = _loss(margin)
        hit = np.exp(-loss)  # σ(y·f)
        miss = -np.expm1(-loss)  # σ(−y·f)
        W = np.minimum(np.maximum(c * hit * miss, least_curvature), 1e300)

        # Newton's system is (I + WK)·step + W·bias_step = r. The gradient in b vanishes where Σθ = 0.
        inverse = solve(K, W)
        step = inverse(c * y * miss - theta)
        if fit_intercept:
            per_bias = inverse(W)
            bias_step = float((theta.sum() + step.sum()) / per_bias.sum())
            step -= bias_step * per_bias
        g_next = K @ (theta + step)
        move = g_next - g + bias_step
        last_size = size
        size = float(np.abs(move).max())

        # Halve the step until it lowers the objective, or is short enough to be sure to.
        t = 1.0
        while SAFE_MOVE < t * size < np.inf:
            penalty_rise = t * step.dot(g + t * (g_next - g) / 2)
            if penalty_rise < c.dot(loss - _loss(margin + t * y * move)):
                break
            t /= 2
        theta = theta + t * step
        bias += t * bias_step
        g = g_next if t == 1 else g + t * (g_next - g)

        # Near the optimum each step is far shorter than the last, until rounding is all that is left.
        if not size > NEAR:
            rounding = UNIT_ROUNDOFF * (rounding_scale(K, theta) + abs(bias))
            if not (16 * rounding < size < last_size or np.abs(step).max() > 1e-3 * np.abs(theta).max()):
                break
    return theta, bias


def _loss(margin: Array) -> Array:
    """Return ln(1 + exp(−margin)), which is −ln σ(margin)."""
    return np.logaddexp(0.0, -margin)
