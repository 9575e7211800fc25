"""The SVM and HintSVM as estimators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..hintsvm import Fit, hintsvm, svm
from ..inputs import check_number
from .base import KernelClassifier, Training
from .solvers import DualSolver


class HingeClassifier(KernelClassifier):
    """An estimator whose optimal bias can be an interval, `bias_interval_`. `intercept_` is its middle."""

    solver: str

    def _keep_with_interval(self, training: Training, fits: Sequence[Fit], solve: DualSolver) -> None:
        offset = self._keep(training, fits)
        intervals = np.array(training.per_class([fit.bias_interval for fit in fits], (-np.inf, -1.0)))
        intervals += np.reshape(offset, (-1, 1))
        self.bias_interval_ = tuple(intervals[0].tolist()) if len(fits) == 1 else intervals
        self.n_iter_ = solve.steps


@dataclass(eq=False, repr=False)
class SVM(HingeClassifier):
    """The support vector machine: minimise ½‖w‖² + C·Σ (1 − y_i·f(x_i))₊.

    More than two classes are fitted one against the rest.

    Parameters
    ----------
    C : float
        The cost of a labelled row, the paper's Cl.
    kernel : "rbf", "linear", "poly", "precomputed" or a function of two tables
        With "precomputed", each row of every table lists K against all the training rows, in order.
    gamma : float or None
        For "rbf", exp(−γ‖x − z‖²), and "poly". None is 1 / (the sum of X's column variances).
    degree : int
    coef0 : float
        For "poly", (γ·xᵀz + coef0)^degree.
    solver : "auto" or "smo"
        "smo" is textbook SMO alone. It gives the same answer, more slowly, or raises `ConvergenceError`.
    class_weight : dict, "balanced" or None
        A factor on the loss of each class's labelled rows, as {label: factor}; a class left out has 1.
        "balanced" is rows / (classes · the rows of that class). It multiplies `sample_weight`.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels in order. With two, f ≥ 0 predicts the later one.
    dual_coef_ : array of shape (rows,), or (classes, rows) for more than two classes
        f(z) = Σ dual_coef_[i]·K(x_i, z) + intercept_, over the rows of X.
    intercept_ : float, or array of shape (classes,)
    support_ : array of int
        The rows whose coefficient is not zero.
    coef_ : array
        w, with the linear kernel only.
    feature_names_in_ : array of str
        X's column names, if it has any and all are text.
    certificate_ : Certificate
        The proof of the fit, with `ok`, `gap` and `checks`.
    bias_interval_ : pair of float
        The optimal biases. `intercept_` is their middle.
    n_iter_ : int
        The SMO steps taken. With solver="auto" that is usually 0.

    Examples
    --------
    >>> model = SVM(kernel="linear").fit([[-1], [1]], ["ham", "spam"])
    >>> model.predict([[3]]).tolist(), model.certificate_.ok
    (['spam'], True)
    """

    C: float = 1.0
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    solver: str = "auto"
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SVM":
        """Fit and certify, and return the model.

        Parameters
        ----------
        X : table of shape (rows, features)
        y : labels of shape (rows,)
            Numbers, text or booleans.
        sample_weight : array of shape (rows,), optional
            A factor on each row's loss.
        """
        C, solve = check_number(self.C, "C"), DualSolver(self.solver)
        training = self._prepare(X, y, sample_weight)
        K, costs = training.K.dense_if_small(), C * training.weights
        self._keep_with_interval(training, [svm(K, y, costs, solve=solve) for y in training.signs], solve)
        return self


@dataclass(eq=False, repr=False)
class HintSVM(HingeClassifier):
    """HintSVM, (3.1) of Li et al. 2015: an SVM whose boundary also passes near the hints.

    Parameters
    ----------
    C : float
        The cost of a labelled row, the paper's Cl.
    hint_cost : float
        The paper's Ch. At 0 the hints do nothing.
    epsilon : float
        A hint costs nothing while |f| ≤ ε there.
    kernel, gamma, degree, coef0, solver, class_weight
        As for `SVM`.

    Attributes
    ----------
    classes_, intercept_, support_, coef_, feature_names_in_, certificate_, bias_interval_, n_iter_
        As for `SVM`.
    dual_coef_ : array of shape (rows,)
        f(z) = Σ dual_coef_[i]·K(x_i, z) + intercept_, over X and then the hints.

    Examples
    --------
    >>> model = HintSVM(kernel="linear", solver="smo").fit([[1], [-1]], [1, -1], hints=[[3]])
    >>> round(model.intercept_, 9), model.n_iter_ > 0
    (-0.725, True)
    """

    _multiclass = False
    C: float = 1.0
    hint_cost: float = 1.0
    epsilon: float = 0.1
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    solver: str = "auto"
    class_weight: Any = None

    def fit(self, X: Any, y: Any, hints: Any = None, sample_weight: Any = None) -> "HintSVM":
        """Fit and certify, and return the model.

        Parameters
        ----------
        X, y, sample_weight
            As for `SVM.fit`.
        hints : table of shape (hints, features), optional
            Unlabelled rows near which the boundary is to pass.
        """
        C, epsilon = check_number(self.C, "C"), check_number(self.epsilon, "epsilon", zero=True)
        hint_cost, solve = check_number(self.hint_cost, "hint_cost", zero=True), DualSolver(self.solver)
        training = self._prepare(X, y, sample_weight, hints=hints)
        K, hint_costs = training.K.dense_if_small(), np.full(training.further_rows[0], hint_cost)
        fit = hintsvm(K, training.signs[0], C * training.weights, hint_costs, epsilon, solve=solve)
        self._keep_with_interval(training, [fit], solve)
        return self
