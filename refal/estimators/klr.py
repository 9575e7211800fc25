"""Kernel logistic regression as an estimator."""

from typing import Any

from .._numerics.arrays import Array
from ..inputs import check_choice, check_number
from ..klr import klr, prepared, probabilities
from .base import KernelClassifier


class KLR(KernelClassifier):
    """Kernel logistic regression: minimise the mean of ln(1 + exp(−y_i·f(x_i))) + penalty·‖f‖².

    Parameters
    ----------
    penalty
        The slides' λ. scikit-learn's `LogisticRegression(C)` is the linear kernel with
        penalty = 1 / (2·C·rows).
    fit_intercept
        Whether f has an intercept, which is not penalised. The slides' has none.

    It takes up to 10,000 rows, or any number with the linear kernel. More than two classes are fitted one
    against the rest. See `KernelClassifier` for the kernel's parameters and the fitted attributes.
    """

    def __init__(
        self,
        penalty: float = 1e-4,
        fit_intercept: bool = True,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.penalty, self.fit_intercept = penalty, fit_intercept
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "KLR":
        """Fit and certify. The mean loss is weighted by `sample_weight`."""
        penalty = check_number(self.penalty, "penalty")
        check_choice(self.fit_intercept, "fit_intercept", [True, False])
        intercept = bool(self.fit_intercept)
        training = self._prepare(X, y, sample_weight, free_bias=intercept)
        K, growth = prepared(training.K), training.K.growth
        self._keep(
            training, [klr(K, y, training.weights, penalty, intercept, None, growth) for y in training.signs]
        )
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probability of each of `classes_`. With more than two, σ(f) is normalised."""
        return probabilities(self.decision_function(X))
