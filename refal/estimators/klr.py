"""Kernel logistic regression as an estimator."""

from dataclasses import dataclass
from typing import Any

from .._numerics.arrays import Array
from ..inputs import check_choice, check_number
from ..klr import klr, probabilities
from .base import KernelClassifier
from .solvers import newton_solver


@dataclass(eq=False, repr=False)
class KLR(KernelClassifier):
    """Kernel logistic regression: minimise the mean of ln(1 + exp(−y_i·f(x_i))) + penalty·‖f‖².

    It takes up to 10,000 rows, or any number with the linear kernel. More than two classes are fitted one
    against the rest.

    Parameters
    ----------
    penalty : float
        The slides' λ. scikit-learn's `LogisticRegression(C)` is the linear kernel with
        penalty = 1 / (2·C·rows).
    fit_intercept : bool
        Whether f has an intercept, which is not penalised. The slides' has none.
    kernel, gamma, degree, coef0, class_weight
        As for `SVM`.
    solver : "auto" or "plain"
        "plain" factorises each Newton system afresh, on up to 10,000 rows. It gives the same answer.

    Attributes
    ----------
    classes_, dual_coef_, intercept_, support_, coef_, feature_names_in_, certificate_
        As for `SVM`.

    Examples
    --------
    >>> KLR(kernel="linear").fit([[-1], [1]], ["ham", "spam"]).predict_proba([[0]]).round(9).tolist()
    [[0.5, 0.5]]
    """

    penalty: float = 1e-4
    fit_intercept: bool = True
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    class_weight: Any = None
    solver: str = "auto"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "KLR":
        """Fit and certify, and return the model.

        Parameters
        ----------
        X, y, sample_weight
            As for `SVM.fit`.
        """
        penalty = check_number(self.penalty, "penalty")
        check_choice(self.fit_intercept, "fit_intercept", [True, False])
        intercept = bool(self.fit_intercept)
        training = self._prepare(X, y, sample_weight, free_bias=intercept)
        K, new_solve = newton_solver(self.solver, training.K)
        fits = [klr(K, y, training.weights, penalty, intercept, solve=new_solve()) for y in training.signs]
        self._keep(training, fits)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`. With more than two, σ(f) is normalised.

        Parameters
        ----------
        X : table of shape (rows, features)
        """
        return probabilities(self._evaluate(self._checked(X)))
