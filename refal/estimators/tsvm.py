"""The transductive SVM and HintTSVM as estimators."""

from dataclasses import dataclass
from math import isqrt
from typing import Any

import numpy as np

from ..errors import InputError
from ..hintsvm import Fit
from ..inputs import check_number
from ..kernels.gram import CACHE_BYTES, Gram
from ..tsvm import Switching
from .solvers import DualSolver
from .svm import HingeClassifier

MAX_UNLABELLED = 10_000


def for_switching(K: Gram) -> Gram:
    """Return K whole if the cache could hold it: some dozens of trainings share the work of making it."""
    return K.dense_if_small(isqrt(CACHE_BYTES // 8))


class TransductiveClassifier(HingeClassifier):
    """What TSVM and HintTSVM share. Without hints the second is the first."""

    C: float
    unlabeled_cost: float | None
    positive_fraction: float | None
    switches: int | None
    _multiclass = False

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, hint_cost: float = 0.0, epsilon: float = 0.0, **further: Any
    ) -> None:
        C, solve = check_number(self.C, "C"), DualSolver(self.solver, resuming=True)
        switching = Switching(self.unlabeled_cost, self.positive_fraction, self.switches)
        training = self._prepare(X, y, sample_weight, **further)
        unlabelled, *hints = training.further_rows
        if unlabelled > MAX_UNLABELLED:
            raise InputError(
                f"{type(self).__name__} takes time quadratic in its rows, and the {unlabelled:,} of "
                f"unlabeled are past its limit of {MAX_UNLABELLED:,}. Give a random sample of them."
            )
        K = for_switching(training.K)
        hint_costs = np.full(sum(hints), hint_cost)
        counts = training.sample_weights  # class_weight says what an error costs, not how common a class is.
        fit = switching.fit(K, training.signs[0], C, training.weights, hint_costs, epsilon, solve, counts)
        self._keep_with_interval(training, [Fit(*fit[:4])], solve)
        self.transduction_, self.steps_ = self.classes_[(fit.labels > 0).astype(np.intp)], fit.steps


@dataclass(eq=False, repr=False)
class TSVM(TransductiveClassifier):
    """The transductive SVM, (4.1) of Li et al. 2015: it also gives unlabelled rows pseudo-labels.

    The fit is a local optimum, found by label switching. `certificate_` shows the class balance, that the
    model is the exact SVM under the pseudo-labels, and that no pair of them is left to exchange.

    Parameters
    ----------
    C : float
        The cost of a labelled row, the paper's Cl.
    unlabeled_cost : float or None
        The paper's Cu. None means C, and 0 gives the SVM.
    positive_fraction : float or None
        The share of the pseudo-labels that are `classes_[1]`. None takes its share of y, weighted by
        `sample_weight` but not by `class_weight`.
    switches : int or None
        The most pairs exchanged between two trainings. 1 is SVM-light's rule; None sets no limit.
    kernel, gamma, degree, coef0, solver, class_weight
        As for `SVM`.

    Attributes
    ----------
    classes_, intercept_, support_, coef_, feature_names_in_, certificate_, bias_interval_, n_iter_
        As for `SVM`.
    dual_coef_ : array of shape (rows,)
        f(z) = Σ dual_coef_[i]·K(x_i, z) + intercept_, over X and then the unlabelled rows.
    transduction_ : array of shape (unlabelled rows,)
        The pseudo-labels. They keep the class balance, so `predict` may differ.
    steps_ : tuple of refal.tsvm.Step
        Each training, with its costs, its objective and the pairs exchanged.

    Examples
    --------
    >>> model = TSVM(C=10, kernel="linear").fit([[-2], [2]], ["a", "b"], unlabeled=[[-1], [0.5]])
    >>> model.transduction_.tolist()
    ['a', 'b']
    """

    C: float = 1.0
    unlabeled_cost: float | None = None
    positive_fraction: float | None = None
    switches: int | None = None
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    solver: str = "auto"
    class_weight: Any = None

    def fit(self, X: Any, y: Any, unlabeled: Any = None, sample_weight: Any = None) -> "TSVM":
        """Fit and certify, and return the model.

        Parameters
        ----------
        X, y, sample_weight
            As for `SVM.fit`.
        unlabeled : table of shape (at most 10,000, features), optional
            The rows that get a pseudo-label.
        """
        self._fit(X, y, sample_weight, unlabeled=unlabeled)
        return self


@dataclass(eq=False, repr=False)
class HintTSVM(TransductiveClassifier):
    """HintTSVM, (4.2) of Li et al. 2015: a TSVM finds pseudo-labels, and HintSVM is fitted under them.

    Parameters
    ----------
    C, unlabeled_cost, positive_fraction, switches
        As for `TSVM`.
    hint_cost, epsilon
        As for `HintSVM`.
    kernel, gamma, degree, coef0, solver, class_weight
        As for `SVM`.

    Attributes
    ----------
    classes_, intercept_, support_, coef_, feature_names_in_, certificate_, bias_interval_, n_iter_
        As for `SVM`.
    dual_coef_ : array of shape (rows,)
        f(z) = Σ dual_coef_[i]·K(x_i, z) + intercept_, over X, the unlabelled rows and the hints.
    transduction_, steps_
        As for `TSVM`.

    Examples
    --------
    >>> model = HintTSVM(C=10, hint_cost=10, kernel="linear")
    >>> round(model.fit([[-2], [2]], [0, 1], unlabeled=[[-1], [1]], hints=[[0.5]]).intercept_, 9)
    -0.8
    """

    C: float = 1.0
    unlabeled_cost: float | None = None
    hint_cost: float = 1.0
    epsilon: float = 0.1
    positive_fraction: float | None = None
    switches: int | None = None
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    solver: str = "auto"
    class_weight: Any = None

    def fit(
        self, X: Any, y: Any, unlabeled: Any = None, hints: Any = None, sample_weight: Any = None
    ) -> "HintTSVM":
        """Fit and certify both stages, and return the model.

        A row should be in `unlabeled` or in `hints`, not in both.

        Parameters
        ----------
        X, y, sample_weight
            As for `SVM.fit`.
        unlabeled, hints
            As for `TSVM.fit` and `HintSVM.fit`.
        """
        hint_cost = check_number(self.hint_cost, "hint_cost", zero=True)
        epsilon = check_number(self.epsilon, "epsilon", zero=True)
        self._fit(X, y, sample_weight, hint_cost, epsilon, unlabeled=unlabeled, hints=hints)
        return self
