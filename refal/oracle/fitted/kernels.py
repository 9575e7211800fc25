"""LIBSVM's kernels, on the rows of a training table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, spaced
from ...errors import InputError
from ...kernels.functions import RBF, Kernel, Linear, Polynomial
from ...kernels.scaling import Scaling, centre

NOT_CONVEX = (
    "is not positive semidefinite, so the problem is not convex and no fit of it can be proved optimal"
)
SAMPLE_ROWS = 48
DENSE_SHARE = 0.1  # With this share of entries stored, dense products are quicker.


@dataclass(frozen=True)
class Given(Kernel):
    """A kernel that is looked up or called. A point is a row number."""

    block: Callable[[Indices, Indices], Array]

    def transform(self, X: Matrix) -> Matrix:
        return np.arange(X.shape[0])

    def between(self, A: Matrix, B: Matrix) -> Array:
        return np.asarray(self.block(A, B), dtype=np.float64)

    def growth(self, A: Matrix) -> float:
        return 64.0  # Its rounding is unknown.

    def require_semidefinite(self, rows: Indices) -> None:
        """Raise if a sample of the rows shows a negative eigenvalue, beyond rounding in float32."""
        sample = rows[spaced(len(rows), SAMPLE_ROWS)]
        K = self.between(sample, sample)
        if not np.isfinite(K).all():
            raise InputError("The kernel has entries that are not finite. Give the one that was trained on.")
        if len(K) and scipy.linalg.eigvalsh(K + K.T)[0] < -1e-4 * abs(K.trace()):
            raise InputError(
                f"The kernel {NOT_CONVEX}. Give similarities between the training rows, in order."
            )


def formula(name: str, X: Matrix, gamma: float, degree: int, coef0: float) -> tuple[Kernel, Matrix]:
    """Return the kernel "linear", "poly" or "rbf", and the points of X's rows."""
    if name == "sigmoid":
        raise InputError(f"The sigmoid kernel {NOT_CONVEX}. Use the RBF kernel.")
    if name == "poly" and coef0 < 0 and degree > 1:
        raise InputError(f"A polynomial kernel with coef0 < 0 {NOT_CONVEX}. Use a coef0 of 0 or more.")
    if not isinstance(X, np.ndarray):
        used, columns = np.unique(X.indices, return_inverse=True)
        X = scipy.sparse.csr_array((X.data, columns, X.indptr), shape=(X.shape[0], max(len(used), 1)))
        if X.nnz >= DENSE_SHARE * X.shape[0] * X.shape[1]:
            X = X.toarray()
    unchanged = Scaling(np.zeros(X.shape[1]), 1.0)
    kernel: Kernel
    if name == "linear":
        return Linear(unchanged), X.astype(np.float64, copy=False)
    if name == "rbf":
        kernel = RBF(Scaling(centre(X), 1.0), gamma)
    else:
        kernel = Polynomial(unchanged, gamma, degree, coef0) if degree else Polynomial(unchanged, 0.0, 1, 1.0)
    return kernel, kernel.transform(X)
