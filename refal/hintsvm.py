"""The SVM and HintSVM, each a builder of the one dual in `smo`.

References
----------
Li, Ferng and Lin (2015), Active Learning Using Hint Information, section 3.1.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import smo
from .certificates import Array, Certificate, GramMatrix, hintsvm_certificate
from .errors import InputError
from .inputs import check_costs, check_number, check_problem


class Fit(NamedTuple):
    """The certified model f(x) = Σ coef_i·K(x_i, x) + bias. Any bias in `bias_interval` is optimal."""

    coef: Array
    bias: float
    bias_interval: tuple[float, float]
    certificate: Certificate


def svm(K: GramMatrix, y: Array, costs: Array, start: Fit | None = None, solve: smo.Solve = smo.solve) -> Fit:
    """Minimise ½‖w‖² + Σ costs_i·(1 − y_i·f(x_i))₊.

    Parameters
    ----------
    K : Gram matrix of shape (n, n)
    y, costs : arrays of shape (n,)
        Each row's label, ±1, and its C.
    start : Fit, optional
        A fit to the same rows, or to the first few. It changes the time, not the answer.
    solve : function
        The solver of the dual: textbook SMO, or `refal.solver.solve` for the same answer sooner.

    Returns
    -------
    Fit

    Examples
    --------
    >>> x = np.array([-1.0, 1.0])
    >>> svm(np.outer(x, x), x, np.ones(2)).coef.tolist()
    [-0.5, 0.5]
    """
    check_problem(K, y, costs, "costs")
    solution = solve(smo.dual(K, y, -1.0, costs), start=_padded(start, len(y)))
    certificate = hintsvm_certificate(K, y, costs, solution.beta, _bias(solution))
    return certified(solution.beta, solution, certificate)


def hintsvm(
    K: GramMatrix,
    y: Array,
    costs: Array,
    hint_costs: Array,
    epsilon: float,
    start: Fit | None = None,
    solve: smo.Solve = smo.solve,
) -> Fit:
    """Minimise (3.1): the SVM's objective + Σ hint_costs_j·(|f(x_j)| − ε)₊.

    Parameters
    ----------
    K : Gram matrix of shape (n + h, n + h)
        It covers the labelled rows and then the hints, as the result's `coef` does.
    y, costs, start, solve
        As for `svm`, on the labelled rows. `costs` is the paper's Cl.
    hint_costs : array of shape (h,)
        Each hint's Ch.
    epsilon : float
        A hint costs nothing while |f| ≤ ε there.

    Returns
    -------
    Fit

    Examples
    --------
    >>> x = np.array([-1.0, 1.0, 3.0])
    >>> round(hintsvm(np.outer(x, x), x[:2], np.ones(2), np.ones(1), 0.1).bias, 9)
    -0.725
    """
    check_costs(hint_costs, "hint_costs")
    check_problem(K, y, costs, "costs", len(hint_costs))
    check_number(epsilon, "epsilon", zero=True)
    n = len(y)
    hints = len(hint_costs)
    # The dual of (3.1) has each labelled row, then each hint with ŷ = +1, then each again with ŷ = −1.
    rows = np.concatenate([np.arange(n + hints), np.arange(n, n + hints)])
    signs = np.concatenate([y, np.ones(hints), -np.ones(hints)])
    linear = np.concatenate([-np.ones(n), np.full(2 * hints, epsilon)])  # p = −1 for labels, ε for hints
    bounds = np.concatenate([costs, hint_costs, hint_costs])  # 0 ≤ α ≤ Cl or Ch
    if epsilon > 0:
        problem = smo.dual(Submatrix(K, rows), signs, linear, bounds)
    else:  # The copies are then alike, and could grow and cancel. They join in one box [−Ch, Ch].
        rows = rows[: n + hints]
        problem = smo.dual(K, signs[rows], linear[rows], bounds[rows])
        problem.lo[n:] = -hint_costs
    solution = solve(problem, start=_padded(start, len(rows)))
    coef = np.asarray(np.bincount(rows, solution.beta), dtype=np.float64)  # A hint's two copies add up.
    certificate = hintsvm_certificate(K, y, costs, coef, _bias(solution), hint_costs, epsilon)
    return certified(coef, solution, certificate)


def certified(coef: Array, solution: smo.Solution, certificate: Certificate) -> Fit:
    """Return the fit if its certificate holds, and raise `ConvergenceError` if not."""
    low, high = solution.bias_interval
    bias = solution.bias
    return Fit(coef, bias, (min(low, bias), max(high, bias)), certificate.require())


class Submatrix:
    """The Gram matrix of some of K's rows, which may repeat."""

    def __init__(self, K: GramMatrix, rows: NDArray[np.intp]) -> None:
        self.K = K
        self.rows = rows
        self.growth = getattr(K, "growth", 1.0)

    def __getitem__(self, row: int) -> Any:
        return self.K[self.rows[row]][self.rows]

    def __matmul__(self, coef: Array) -> Any:
        spread: Any = np.bincount(self.rows, coef, len(self.K.diagonal()))
        return (self.K @ spread)[self.rows]

    def diagonal(self) -> Any:
        return self.K.diagonal()[self.rows]


def _padded(start: Fit | None, rows: int) -> Array | None:
    return None if start is None else np.concatenate([start.coef, np.zeros(rows - len(start.coef))])


def _bias(solution: smo.Solution) -> float:
    if math.inf in map(abs, solution.bias_interval):
        raise InputError("y has one class of positive cost, so the bias has no bound. Give rows of both.")
    return solution.bias
