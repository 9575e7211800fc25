"""The transductive SVM and HintTSVM as estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._numerics.arrays import Array
from ..errors import InputError
from ..hintsvm import Fit
from ..inputs import check_count, check_number
from ..kernels.gram import Gram
from ..tsvm import TransductiveFit, count_positives, hinttsvm
from .svm import HingeClassifier

MAX_UNLABELLED = 10_000


@dataclass(frozen=True)
class Switching:
    """The checked settings of label switching, for estimators and strategies alike. See `TSVM`."""

    unlabeled_cost: float | None = None
    positive_fraction: float | None = None
    switches: int | None = None

    def __post_init__(self) -> None:
        if self.unlabeled_cost is not None:
            check_number(self.unlabeled_cost, "unlabeled_cost", zero=True)
        share = self.positive_fraction
        if share is not None and check_number(share, "positive_fraction", at_most=1) == 1:
            raise InputError("positive_fraction must be below 1, as a TSVM guesses rows of both classes.")
        if self.switches is not None:
            check_count(self.switches, "switches")

    def fit(
        self, K: Gram, y: Array, C: float, weights: Array, hint_costs: Array, epsilon: float, growth: float
    ) -> TransductiveFit:
        """Return `hinttsvm` under these settings. Without hints that is the TSVM."""
        fraction = self.positive_fraction or weights[y > 0].sum() / weights.sum()
        positives = count_positives(len(K) - len(y) - len(hint_costs), float(fraction))
        Cu = float(C if self.unlabeled_cost is None else self.unlabeled_cost)
        return hinttsvm(K, y, C * weights, Cu, positives, hint_costs, epsilon, self.switches, growth)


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
        C = check_number(self.C, "C")
        switching = Switching(self.unlabeled_cost, self.positive_fraction, self.switches)
        training = self._prepare(X, y, sample_weight, **further)
        unlabelled, *hints = training.further_rows
        if unlabelled > MAX_UNLABELLED:
            raise InputError(
                f"{type(self).__name__} takes time quadratic in its rows, and the {unlabelled:,} of "
                f"unlabeled are past its limit of {MAX_UNLABELLED:,}. Give a random sample of them."
            )
        K, hint_costs = training.K, np.full(sum(hints), hint_cost)
        fit = switching.fit(K, training.signs[0], C, training.weights, hint_costs, epsilon, K.growth)
        self._keep_with_interval(training, [Fit(*fit[:4])])
        self.transduction_, self.steps_ = self.classes_[(fit.labels > 0).astype(np.intp)], fit.steps


class TSVM(TransductiveClassifier):
    """The transductive SVM, (4.1) of Li et al. 2015: it also guesses the labels of unlabelled rows.

    The fit is a local optimum, found by label switching. `certificate_` shows the class balance, that the
    model is the exact SVM under the guesses, and that no pair of guesses is left to exchange.

    Parameters
    ----------
    C, unlabeled_cost
        The paper's Cl and Cu. None means Cu = C, and 0 gives the SVM.
    positive_fraction
        The share of the unlabelled rows to guess as `classes_[1]`. None takes its (weighted) share of y.
    switches
        The most pairs exchanged between two trainings. 1 is SVM-light's rule; None sets no limit.

    Attributes
    ----------
    transduction_ : the guessed label of each unlabelled row. It keeps the balance, so `predict` may differ.
    steps_ : a `refal.tsvm.Step` for each training, with its costs, its objective and the pairs exchanged.

    `dual_coef_` covers X and then the unlabelled rows. See `KernelClassifier` for the rest.
    """

    def __init__(
        self,
        C: float = 1.0,
        unlabeled_cost: float | None = None,
        positive_fraction: float | None = None,
        switches: int | None = None,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.C, self.unlabeled_cost = C, unlabeled_cost
        self.positive_fraction, self.switches = positive_fraction, switches
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def fit(self, X: Any, y: Any, unlabeled: Any = None, sample_weight: Any = None) -> "TSVM":
        """Fit and certify. `unlabeled` is a table of at most 10,000 rows."""
        self._fit(X, y, sample_weight, unlabeled=unlabeled)
        return self


class HintTSVM(TransductiveClassifier):
    """HintTSVM, (4.2) of Li et al. 2015: a TSVM guesses the labels, and HintSVM is fitted under them.

    `dual_coef_` covers X, the unlabelled rows and then the hints. See `TSVM` and `HintSVM` for the rest.
    """

    def __init__(
        self,
        C: float = 1.0,
        unlabeled_cost: float | None = None,
        hint_cost: float = 1.0,
        epsilon: float = 0.1,
        positive_fraction: float | None = None,
        switches: int | None = None,
        kernel: Any = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
    ) -> None:
        self.C, self.unlabeled_cost, self.hint_cost, self.epsilon = C, unlabeled_cost, hint_cost, epsilon
        self.positive_fraction, self.switches = positive_fraction, switches
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def fit(
        self, X: Any, y: Any, unlabeled: Any = None, hints: Any = None, sample_weight: Any = None
    ) -> "HintTSVM":
        """Fit and certify both stages. A row should be in `unlabeled` or in `hints`, not in both."""
        hint_cost = check_number(self.hint_cost, "hint_cost", zero=True)
        epsilon = check_number(self.epsilon, "epsilon", zero=True)
        self._fit(X, y, sample_weight, hint_cost, epsilon, unlabeled=unlabeled, hints=hints)
        return self
