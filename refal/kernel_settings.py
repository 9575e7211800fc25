"""From the caller's choice of kernel and a table to a checked `Kernel`."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy

from ._numerics.arrays import Array, Matrix, dense, spaced
from .errors import InputError, RefalWarning
from .inputs import check_choice
from .kernels import RBF, Custom, Kernel, Linear, Polynomial, Precomputed
from .kernels.scaling import Scaling, TextBlocks, centre, fit_scaling, moments
from .plain_kernels import SCALES, KernelChoice


@dataclass(frozen=True)
class KernelSettings(KernelChoice):
    """The choice of a kernel, before any table is seen.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable
        exp(−γ‖x − z‖²), xᵀz, (γ·xᵀz + coef0)^degree, or X itself, of shape (rows, rows). A function takes
        tables of m and n rows, and returns K of shape (m, n).
    gamma : float, "1/features" or None
        γ. None is 1 / (the sum of the variances of the scaled columns).
    degree : int
        Of the polynomial kernel, from 1 to 100.
    coef0 : float
        Its constant, 0 or more.

    Examples
    --------
    >>> print(KernelSettings("rbf", gamma=0.5))
    rbf, gamma=0.5
    """

    def __str__(self) -> str:
        if self.kernel not in ("rbf", "poly"):
            return "custom kernel" if callable(self.kernel) else str(self.kernel)
        return f"{self.kernel}, gamma={'1/variance' if self.gamma is None else self.gamma}"

    def build(
        self,
        X: Matrix,
        scale: str | None = None,
        weights: Array | None = None,
        free_bias: bool = True,
        text: TextBlocks | None = None,
    ) -> Kernel:
        """Return the kernel for a table.

        Columns are centred wherever that cannot change the answer, which keeps them accurate under a large
        offset: always for RBF, and for the linear kernel of a model with a free bias.

        The scaling and γ come from X, with its rows weighted by `weights`. Blocks of `text` are neither
        scaled nor centred, and each counts as one feature.
        """
        check_choice(scale, "scale", SCALES)
        if self.kernel == "precomputed":
            return Precomputed(check_gram(dense(X), "X, a precomputed kernel,"))
        plain = X if text is None else X[:, : text.words.start]
        scaling = fit_scaling(plain, scale).widened(X.shape[1])
        if callable(self.kernel):
            custom = Custom(scaling, self.kernel)
            sample = custom.transform(X[spaced(X.shape[0], 200)])
            check_gram(custom.between(sample, sample), "kernel(X, X)")
            return custom
        centred = Scaling(centre(plain, weights), 1.0).widened(X.shape[1])._replace(factor=scaling.factor)
        if self.kernel == "linear":
            return Linear(centred if free_bias else scaling)
        features = int(X.shape[1] if text is None else text.words.start + len(text))
        gamma = self.gamma_for(features, lambda: float((moments(X, weights)[1] * scaling.factor**2).sum()))
        if self.kernel == "poly":
            return Polynomial(scaling, gamma, int(self.degree), float(self.coef0))
        rbf = RBF(centred, gamma)
        if self.gamma is not None:
            _warn_if_blind(rbf, X)
        return rbf


def check_gram(K: Matrix, name: str) -> Array:
    """Return K, made exactly symmetric, if it is a Gram matrix up to rounding."""
    n = K.shape[0]
    if K.shape != (n, n):
        raise InputError(f"{name} is not square: its shape is {K.shape}. Give K between all pairs of rows.")
    K = np.asarray(K, dtype=np.float64)
    noise = 1e-12 * n * (np.abs(K).max() or 1.0)
    i, j = divmod(int(np.argmax(K - K.T)), n)
    if K[i, j] - K[j, i] > noise:
        raise InputError(
            f"{name} is not symmetric: row {i}, column {j} is {K[i, j]:.17g}, but row {j}, column {i} is "
            f"{K[j, i]:.17g}. Compute it in float64, between the same rows on both sides."
        )
    symmetric: Array = np.ascontiguousarray((K + K.T) / 2)
    shifted = symmetric.copy()
    shifted.flat[:: n + 1] += noise
    if scipy.linalg.lapack.dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1]:
        least = scipy.linalg.eigvalsh(symmetric, subset_by_index=(0, 0))[0]
        raise InputError(
            f"{name} is not positive semidefinite: it has the eigenvalue {least:.3g}. Give similarities, "
            f"not distances, computed in float64; or add {-2 * least:.3g} to its diagonal."
        )
    return symmetric


def _warn_if_blind(rbf: RBF, X: Matrix) -> None:
    for rows in (8, 2048):  # A few rows nearly always settle it.
        points = rbf.transform(X[spaced(X.shape[0], rows)])
        K = rbf.between(points[spaced(points.shape[0], 8)], points)
        if ((K > 1e-9) & (K < 1 - 1e-9)).any():
            return
    if moments(X)[1].any():
        size, remedy = ("small", "Raise") if K.min() > 0.5 else ("large", "Lower")
        warnings.warn(
            f"gamma={rbf.gamma:g} is so {size} that the kernel cannot tell rows apart. "
            f"{remedy} it, scale the columns, or pass gamma=None to derive it from the data.",
            RefalWarning,
            stacklevel=5,
        )
