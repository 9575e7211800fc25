"""The kernels and the scaling of columns, as textbooks write them. `refal.kernels` is held to these."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .certificates import UNIT_ROUNDOFF
from .errors import InputError
from .inputs import Array, check_choice, check_count, check_number

PER_FEATURE = "1/features"
SCALES = ("standard", "unit", None)
KernelFunction: TypeAlias = Callable[[Array, Array], Array]


def linear(A: Array, B: Array) -> Array:
    """Return xᵀz, for each row x of A and z of B."""
    return A @ B.T


def polynomial(A: Array, B: Array, gamma: float, degree: int, coef0: float) -> Array:
    """Return (γ·xᵀz + coef0)^degree."""
    return (gamma * linear(A, B) + coef0) ** degree


def rbf(A: Array, B: Array, gamma: float) -> Array:
    """Return exp(−γ‖x − z‖²)."""
    squared_distances = np.column_stack([((A - z) ** 2).sum(axis=1) for z in B])
    return np.asarray(np.exp(-gamma * squared_distances))


def moments(X: Array) -> tuple[Array, Array]:
    """Return each column's mean and variance. One that varies by rounding alone has the variance 0."""
    middle = np.median(X, axis=0)  # Subtracted first, so that a large offset costs no digits.
    variance = (X - middle).var(axis=0)
    variance[variance <= (2 * UNIT_ROUNDOFF * middle) ** 2] = 0
    return middle + (X - middle).mean(axis=0), variance


def scaling(X: Array, scale: str | None) -> tuple[Array, Array]:
    """Return the shift and the factor of each column. A constant column becomes 0."""
    check_choice(scale, "scale", SCALES)
    if scale is None:
        return np.zeros(X.shape[1]), np.ones(X.shape[1])
    if scale == "standard":  # Mean 0 and variance 1
        shift, variance = moments(X)
        spread = np.sqrt(variance)
    else:  # From 0 to 1
        shift = X.min(axis=0)
        spread = X.max(axis=0) - shift
        spread[spread <= 4 * UNIT_ROUNDOFF * np.abs(X.max(axis=0))] = 0
    return shift, 1 / np.where(spread > 0, spread, np.inf)


@dataclass(frozen=True)
class KernelChoice:
    """A kernel by name or as a function. γ is a number, "1/features", or None for 1/Σ variances."""

    kernel: Any = "rbf"
    gamma: float | str | None = None
    degree: int = 3
    coef0: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.kernel):
            check_choice(self.kernel, "kernel (unless a function)", ["rbf", "linear", "poly", "precomputed"])
        if self.gamma is not None and not (isinstance(self.gamma, str) and self.gamma == PER_FEATURE):
            check_number(self.gamma, "gamma")
        check_number(check_count(self.degree, "degree"), "degree", at_most=100)
        check_number(self.coef0, "coef0", zero=True)  # A negative one makes no positive semidefinite kernel.

    def gamma_for(self, features: int, total_variance: Callable[[], float]) -> float:
        """Return γ for a scaled table."""
        if self.gamma is None:
            variance = total_variance()
            return 1 / variance if variance > 1e-300 else 1.0
        return 1 / features if self.gamma == PER_FEATURE else float(self.gamma)

    def function(self, X: Array) -> KernelFunction:
        """Return K(A, B) for rows that are scaled as X is."""
        if self.kernel == "precomputed":
            raise InputError("kernel cannot be 'precomputed' here. Give the table, and K as a function.")
        gamma = self.gamma_for(X.shape[1], lambda: float(moments(X)[1].sum()))
        if self.kernel == "rbf":
            return partial(rbf, gamma=gamma)
        if self.kernel == "poly":
            return partial(polynomial, gamma=gamma, degree=self.degree, coef0=self.coef0)
        return linear if self.kernel == "linear" else self.kernel
