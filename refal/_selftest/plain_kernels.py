"""Closed forms of the kernels and the scaling."""

from math import exp

import numpy as np

from ..plain_kernels import KernelChoice, scaling
from . import Cases


def cases() -> Cases:
    X = np.array([[1.0, 5], [7, 5], [1, 5], [7, 5]])
    yield "scaling, standard", scaling(X, "standard"), [4, 5, 1 / 3, 0]
    yield "scaling, unit", scaling(X, "unit"), [1, 5, 1 / 6, 0]
    # Rows 0 and 1 have xᵀz = 32 and ‖x − z‖² = 36. The variances sum to 9.
    for name, choice, entry in [
        ("linear kernel", KernelChoice("linear"), 32),
        ("polynomial kernel", KernelChoice("poly", 1 / 8, 3, 2), 6**3),
        ("RBF kernel, γ = 1/variance", KernelChoice("rbf"), exp(-4)),
        ("RBF kernel, γ = 1/features", KernelChoice("rbf", "1/features"), exp(-18)),
    ]:
        yield name, choice.function(X)(X[:1], X[1:2]) / entry, [1]
