"""The SVM and HintSVM as estimators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..hintsvm import Fit, hintsvm, svm
from ..inputs import check_number
from .base import KernelClassifier, Training


class HingeClassifier(KernelClassifier):
    """An estimator whose optimal bias can be an interval, `bias_interval_`. `intercept_` is its middle."""

    def _keep_with_interval(self, training: Training, fits: Sequence[Fit]) -> None:
        offset = self._keep(training, fits)
        intervals = np.array([fit.bias_interval for fit in fits]) + np.reshape(offset, (-1, 1))
        self.bias_interval_ = tuple(intervals[0].tolist()) if len(fits) == 1 else intervals


class SVM(HingeClassifier):
    """The support vector machine: minimise ½‖w‖² + C·Σ (1 − y_i·f(x_i))₊.

    More than two classes are fitted one against the rest. See `KernelClassifier` for the kernel's
    parameters and the fitted attributes.
    """

    def __init__(
        self,
        C: float = 1.0,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.C = C
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SVM":
        """Fit and certify. A row's weight multiplies its cost C."""
        C = check_number(self.C, "C")
        training = self._prepare(X, y, sample_weight)
        K, costs = training.K.dense_if_small(), C * training.weights
        self._keep_with_interval(
            training, [svm(K, y, costs, None, training.K.growth) for y in training.signs]
        )
        return self


class HintSVM(HingeClassifier):
    """HintSVM, (3.1) of Li et al. 2015: an SVM whose boundary also passes near the hints.

    Parameters
    ----------
    C, hint_cost
        The paper's Cl and Ch. A `hint_cost` of 0 gives the SVM.
    epsilon
        A hint costs nothing while |f| ≤ ε there.

    `dual_coef_` covers X and then the hints. See `KernelClassifier` for the rest.
    """

    _multiclass = False

    def __init__(
        self,
        C: float = 1.0,
        hint_cost: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.C, self.hint_cost, self.epsilon = C, hint_cost, epsilon
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def fit(self, X: Any, y: Any, hints: Any = None, sample_weight: Any = None) -> "HintSVM":
        """Fit and certify. `hints` is a table of unlabelled rows."""
        C, epsilon = check_number(self.C, "C"), check_number(self.epsilon, "epsilon", zero=True)
        hint_cost = check_number(self.hint_cost, "hint_cost", zero=True)
        training = self._prepare(X, y, sample_weight, hints=hints)
        K, hint_costs = training.K, np.full(training.further_rows[0], hint_cost)
        fit = hintsvm(
            K.dense_if_small(), training.signs[0], C * training.weights, hint_costs, epsilon, K.growth
        )
        self._keep_with_interval(training, [fit])
        return self
