"""The importance-weighted SVM as IWAL's hypothesis class.

Li et al. 2015 do not say how they find h′, so this is ours. An SVM minimises the hinge loss and not the
error, so IWAL's guarantees do not carry over to it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .. import smo
from .._numerics.arrays import Array, Matrix, stack_rows
from ..certificates import Certificate, GramMatrix
from ..errors import InputError
from ..hintsvm import Fit, hintsvm, svm
from ..inputs import check_choice, check_number
from ..kernel_settings import KernelSettings
from ..kernels.gram import CachedGram, Gram
from ..ties import TIE
from .solvers import SOLVERS, DualSolver


def constrained_svm(K: GramMatrix, y: Array, costs: Array, start: Fit, solve: smo.Solve = smo.solve) -> Fit:
    """Return the best SVM that does not put x on the side where `start`, the plain SVM, does.

    K covers the labelled rows and then x. By convexity the best has f(x) = 0, so it is (3.1) with x as
    the one hint, at ε = 0. The hint's multiplier is at most Σ costs, as all sum to 0, so at twice that
    cost its slack is never used.
    """
    return hintsvm(K, y, costs, np.array([2 * costs.sum()]), 0.0, start, solve)


def contradict(
    gram: Gram, y: Array, weights: Array, C: float, fit: Fit, solver: str
) -> tuple[float, Certificate]:
    """Return how much more weight h′ gets wrong than h = `fit`, and the certificate of h′.

    `gram` covers the labelled rows and then x. A negative difference counts as 0.
    """
    K = gram.dense_if_small()
    other = constrained_svm(K, y, C * weights, fit, DualSolver(solver))
    h = _signs(K @ np.append(fit.coef, 0.0) + fit.bias, fit, 1.0)
    h_other = _signs(K @ other.coef + other.bias, other, -h[-1])  # On its boundary it contradicts h.
    more_wrong = y * (h - h_other)[:-1] / 2
    return max(0.0, float(weights.dot(more_wrong))), other.certificate


def _signs(f: Array, fit: Fit, on_boundary: float) -> Array:
    return np.where(np.abs(f) <= max(TIE, fit.certificate.resolution), on_boundary, np.sign(f))


class FittedSVM(NamedTuple):
    """h, with `fit.certificate` as its proof."""

    gram: CachedGram
    y: Array
    weights: Array
    C: float
    fit: Fit
    solver: str

    def predict(self, Z: Matrix) -> Array:
        f = self.gram.kernel.evaluate(Z, self.gram.points, self.fit.coef) + self.fit.bias
        return _signs(f, self.fit, 1.0)

    def excess(self, x: Array) -> float:
        kernel = self.gram.kernel
        with_x = CachedGram(kernel, stack_rows([self.gram.points, kernel.transform(x[None])]))
        return contradict(with_x, self.y, self.weights, self.C, self.fit, self.solver)[0]


class OneClass(NamedTuple):
    """Stands for h until there is an SVM. It has no evidence against any row, so each is asked."""

    sign: float

    def predict(self, Z: Matrix) -> Array:
        return np.full(Z.shape[0], self.sign)

    def excess(self, x: Array) -> float:
        return 0.0


@dataclass(frozen=True)
class WeightedSVM:
    """The SVM with the cost C/P for a row asked with probability P.

    A stream's columns are not scaled. With `gamma=None`, γ follows the variance of the rows told so far.

    Parameters
    ----------
    C : float
    kernel, gamma, degree, coef0, solver
        As for `refal.SVM`, except that the kernel cannot be "precomputed".

    Examples
    --------
    >>> h = WeightedSVM(kernel="linear").fit(np.array([[-1.0], [1.0]]), np.array([-1.0, 1.0]), np.ones(2))
    >>> h.predict(np.array([[2.0]])).tolist()
    [1.0]
    """

    C: float = 5.0
    kernel: Any = "rbf"
    gamma: float | None = None
    degree: int = 3
    coef0: float = 1.0
    solver: str = "auto"

    def __post_init__(self) -> None:
        check_number(self.C, "C")
        check_choice(self.solver, "solver", SOLVERS)
        if self._settings.kernel == "precomputed":
            raise InputError("kernel cannot be 'precomputed' on a stream. Give it as a function instead.")

    @property
    def _settings(self) -> KernelSettings:
        return KernelSettings(self.kernel, self.gamma, self.degree, self.coef0)

    def fit(
        self, X: Array, y: Array, weights: Array, previous: FittedSVM | OneClass | None = None
    ) -> FittedSVM | OneClass:
        """Return h, the certified SVM, with `predict` and `excess`.

        Parameters
        ----------
        X : ndarray of shape (rows, columns)
        y, weights : ndarray of shape (rows,)
            Labels of ±1, and 1/P.
        previous : optional
            The result for all rows but the last, as a warm start.
        """
        if (y == y[0]).all():
            return OneClass(y.item(0))
        kernel, C = self._settings.build(X, weights=weights), float(self.C)
        gram = CachedGram(kernel, kernel.transform(X))
        start = previous.fit if isinstance(previous, FittedSVM) else None
        fit = svm(gram.dense_if_small(), y, C * weights, start, DualSolver(self.solver))
        return FittedSVM(gram, y, weights, C, fit, self.solver)
