"""The SVM and HintSVM, each a builder of the one dual in `smo`.

References
----------
Li, Ferng and Lin (2015), Active Learning Using Hint Information, section 3.1.
"""

from typing import NamedTuple

import numpy as np

from . import smo, solver
from ._numerics.arrays import Array, Indices
from .certificates import Certificate, hintsvm_certificate
from .errors import InputError
from .kernels.gram import GramLike, submatrix


class Fit(NamedTuple):
    """The certified model f(x) = Σ coef_i·K(x_i, x) + bias. Any bias in `bias_interval` is optimal."""

    coef: Array
    bias: float
    bias_interval: tuple[float, float]
    certificate: Certificate


def svm(K: GramLike, y: Array, costs: Array, start: Fit | None = None, growth: float = 1.0) -> Fit:
    """Minimise ½‖w‖² + Σ costs_i·(1 − y_i·f(x_i))₊, for labels y of ±1.

    `start` is a fit to the same rows, or to the first few. It changes the time, not the answer.
    `growth` is `Kernel.growth`.
    """
    solution = solver.solve(smo.dual(K, y, -1.0, costs), _guess(start, len(y)), growth)
    beta, bias = solution.beta, _bias(solution)
    return _fit(beta, solution, hintsvm_certificate(K, y, costs, beta, bias, growth=growth))


def hintsvm(
    K: GramLike,
    y: Array,
    costs: Array,
    hint_costs: Array,
    epsilon: float,
    growth: float = 1.0,
    start: Fit | None = None,
) -> Fit:
    """Minimise (3.1): the SVM's objective + Σ hint_costs_j·(|f(x_j)| − ε)₊.

    K and the result's `coef` cover the labelled rows and then the hints. `start` is an SVM on the
    labelled rows.
    """
    n, hints = len(y), len(hint_costs)
    # The dual of (3.1) has each labelled row, then each hint with ŷ = +1, then each again with ŷ = −1.
    rows = np.concatenate([np.arange(n + hints), np.arange(n, n + hints)])
    signs = np.concatenate([y, np.ones(hints), -np.ones(hints)])
    linear = np.concatenate([-np.ones(n), np.full(2 * hints, epsilon)])  # p = −1 for labels, ε for hints
    bounds = np.concatenate([costs, hint_costs, hint_costs])  # 0 ≤ α ≤ Cl or Ch
    if epsilon > 0:
        problem = smo.dual(_repeat(K, rows), signs, linear, bounds)
    else:  # The copies are then alike, and could grow and cancel. They join in one box [−Ch, Ch].
        rows = rows[: n + hints]
        problem = smo.dual(K, signs[rows], linear[rows], bounds[rows])
        problem.lo[n:] = -hint_costs
    solution = solver.solve(problem, _guess(start, len(rows)), growth)
    coef = np.asarray(np.bincount(rows, solution.beta), dtype=np.float64)  # A hint's two copies add up.
    certificate = hintsvm_certificate(K, y, costs, coef, _bias(solution), hint_costs, epsilon, growth)
    return _fit(coef, solution, certificate)


def _guess(start: Fit | None, rows: int) -> tuple[Array, float] | None:
    if start is None:
        return None
    beta = np.zeros(rows)
    beta[: len(start.coef)] = start.coef
    return beta, start.bias


def _repeat(K: GramLike, rows: Indices) -> GramLike:
    return submatrix(K, rows) if isinstance(K, np.ndarray) else K.on(rows)


def _bias(solution: smo.Solution) -> float:
    if abs(solution.bias) < np.inf:
        return solution.bias
    raise InputError("y has one class of positive cost, so the bias has no bound. Give rows of both.")


def _fit(coef: Array, solution: smo.Solution, certificate: Certificate) -> Fit:
    low, high = solution.bias_interval
    bias = solution.bias
    return Fit(coef, bias, (min(low, bias), max(high, bias)), certificate.require())
