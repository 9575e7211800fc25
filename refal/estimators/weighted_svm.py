"""The importance-weighted SVM as IWAL's hypothesis class.

Li et al. 2015 do not say how they find h′, so this is ours. An SVM minimises the hinge loss and not the
error, so IWAL's guarantees do not carry over to it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._numerics.arrays import TIE, Array, Matrix, product, stack_rows
from ..certificates import Certificate
from ..errors import InputError
from ..hintsvm import Fit, hintsvm, svm
from ..inputs import check_number
from ..kernel_settings import KernelSettings
from ..kernels.gram import Gram, GramLike


def constrained_svm(K: GramLike, y: Array, costs: Array, start: Fit, growth: float = 1.0) -> Fit:
    """Return the best SVM that does not put x on the side where `start`, the plain SVM, does.

    K covers the labelled rows and then x. By convexity the best has f(x) = 0, so it is (3.1) with x as
    the one hint, at ε = 0. The hint's multiplier is at most Σ costs, as all sum to 0, so at twice that
    cost its slack is never used.
    """
    return hintsvm(K, y, costs, np.array([2 * costs.sum()]), 0.0, growth, start)


def contradict(gram: Gram, y: Array, weights: Array, C: float, fit: Fit) -> tuple[float, Certificate]:
    """Return how much more weight h′ gets wrong than h = `fit`, and the certificate of h′.

    `gram` covers the labelled rows and then x. A negative difference counts as 0.
    """
    K = gram.dense_if_small()
    rival = constrained_svm(K, y, C * weights, fit, gram.growth)
    h = _signs(product(K, np.append(fit.coef, 0.0)) + fit.bias, fit, 1.0)
    h_rival = _signs(product(K, rival.coef) + rival.bias, rival, -h[-1])  # On its boundary it contradicts h.
    more_wrong = y * (h - h_rival)[:-1] / 2
    return max(0.0, float(weights.dot(more_wrong))), rival.certificate


def _signs(f: Array, fit: Fit, on_boundary: float) -> Array:
    return np.where(np.abs(f) <= max(TIE, fit.certificate.resolution), on_boundary, np.sign(f))


class FittedSVM(NamedTuple):
    """h, with `fit.certificate` as its proof."""

    gram: Gram
    y: Array
    weights: Array
    C: float
    fit: Fit

    def predict(self, Z: Matrix) -> Array:
        f = self.gram.kernel.evaluate(Z, self.gram.points, self.fit.coef) + self.fit.bias
        return _signs(f, self.fit, 1.0)

    def excess(self, x: Array) -> float:
        kernel = self.gram.kernel
        with_x = Gram(kernel, stack_rows([self.gram.points, kernel.lift(x[None])]))
        return contradict(with_x, self.y, self.weights, self.C, self.fit)[0]


class OneClass(NamedTuple):
    """Stands for h until there is an SVM. It has no evidence against any row, so each is asked."""

    sign: float

    def predict(self, Z: Matrix) -> Array:
        return np.full(Z.shape[0], self.sign)

    def excess(self, x: Array) -> float:
        return 0.0


@dataclass(frozen=True)
class WeightedSVM:
    """The SVM with the cost C/P for a row asked with probability P. The settings are those of `refal.SVM`.

    A stream's columns are not scaled. With `gamma=None`, γ follows the variance of the rows told so far.
    """

    C: float = 5.0
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0

    def __post_init__(self) -> None:
        check_number(self.C, "C")
        if self._settings.kernel == "precomputed":
            raise InputError("kernel cannot be 'precomputed' on a stream. Give it as a function instead.")

    @property
    def _settings(self) -> KernelSettings:
        return KernelSettings(self.kernel, self.gamma, self.degree, self.coef0)

    def fit(
        self, X: Array, y: Array, weights: Array, previous: FittedSVM | OneClass | None = None
    ) -> FittedSVM | OneClass:
        """Return the certified SVM on rows X with labels y of ±1."""
        if (y == y[0]).all():
            return OneClass(y.item(0))
        kernel, C = self._settings.build(X, weights=weights), float(self.C)
        gram = Gram(kernel, kernel.lift(X))
        start = previous.fit if isinstance(previous, FittedSVM) else None
        return FittedSVM(gram, y, weights, C, svm(gram.dense_if_small(), y, C * weights, start, gram.growth))
