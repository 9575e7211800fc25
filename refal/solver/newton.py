"""KLR's Newton systems, (I + WK)·step = r."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from .._base.messages import Advice
from .._numerics.arrays import Array, Matrix, product
from .._numerics.linear import cholesky, cholesky_solve, conjugate_gradients
from ..certificates import GramMatrix
from ..errors import ConvergenceError, InputError
from ..kernels import Linear
from ..kernels.gram import CachedGram, DenseGram, Gram, as_gram
from ..klr import Inverse
from . import thresholds

MAX_ROWS = 10_000  # Of a K that is factorised whole: it and its factor then take 1.6 GB.


class NewtonSystems:
    """Stands in for `refal.klr.plain_solve`. One factorisation serves until K or W has changed.

    On many rows it factorises only once conjugate gradients have proved slower.

    Examples
    --------
    >>> from refal.klr import klr
    >>> klr(np.eye(2), np.array([1.0, -1.0]), np.ones(2), 0.25, solve=NewtonSystems()).certificate.ok
    True
    """

    _K: GramMatrix | None = None
    _W: Array

    def __call__(self, K: GramMatrix, W: Array, /) -> Inverse:
        if not isinstance(K, DenseGram) or len(K) < thresholds.ITERATED_ROWS:
            return self._factorised(K, W)

        def inverse(r: Array) -> Array:
            if K is not self._K:
                with suppress(ConvergenceError):
                    return _by_iteration(K, W, r)
            return self._factorised(K, W)(r)

        return inverse

    def _factorised(self, K: GramMatrix, W: Array) -> Inverse:
        if K is not self._K or not np.abs(W / self._W - 1).max() <= thresholds.STALE_CURVATURE:
            gram = prepared(as_gram(K))
            if isinstance(gram, CachedGram):
                self._inverse = _by_columns(gram.points[:], W)
            else:
                solve = _factored(gram.whole().array, 1 / W)
                self._inverse = lambda r: solve(r / W)  # (W⁻¹ + K)⁻¹W⁻¹r
            self._K, self._W = K, W
        return self._inverse


def prepared(K: Gram) -> Gram:
    """Return K as the systems need it: whole, or if linear and large as its points. Fits can share it."""
    if isinstance(K, CachedGram):
        most_rows = MAX_ROWS if isinstance(K.points, np.ndarray) else thresholds.FACTORED_COLUMNS
        if isinstance(K.kernel, Linear) and (K.low_rank_factor is not None or len(K) > most_rows):
            return K
        if len(K) > MAX_ROWS:
            raise InputError(
                f"KLR takes at most {MAX_ROWS:,} labelled rows, and has {len(K):,}. Use a sample of them, "
                + Advice(
                    "an SVM, or the linear kernel, which has no limit.",
                    "or an SVM: add --strategy uncertain.",
                )
            )
    return K.whole()


def _by_iteration(K: DenseGram, W: Array, r: Array) -> Array:
    """Return r − S(I + SKS)⁻¹SKr, with S² = W, as accurately as a stale factorisation would.

    The trace bounds the condition number. With many classes most of W is small, and a few steps do.
    """
    S, tolerance = np.sqrt(W), thresholds.STALE_CURVATURE / (1 + W.dot(K.diagonal()))
    if not tolerance > thresholds.ITERATED_TOLERANCE:
        raise ConvergenceError("The system may be ill-conditioned.")
    steps = len(K) // thresholds.ROWS_PER_STEP
    return r - S * conjugate_gradients(lambda v: v + S * (K @ (S * v)), 1.0, S * (K @ r), tolerance, steps)


def _by_columns(Z: Matrix, W: Array) -> Inverse:
    """Return r ↦ r − WZ(I + ZᵀWZ)⁻¹Zᵀr, for K = ZZᵀ. The work is linear in the rows."""
    WZ = Z * W[:, None]
    if Z.shape[1] <= thresholds.FACTORED_COLUMNS:
        solve = _factored(product(Z.T, WZ), 1.0)
    else:
        diagonal = 1 + (Z * WZ).sum(axis=0)
        solve = partial(conjugate_gradients, lambda v: v + product(Z.T, W * product(Z, v)), diagonal)
    return lambda r: r - W * product(Z, solve(product(Z.T, r)))


def _factored(A: Array, diagonal: Array | float) -> Callable[[Array], Array]:
    def build() -> Array:
        raised = A.copy()
        raised.ravel()[:: len(A) + 1] += diagonal
        return raised

    return partial(cholesky_solve, cholesky(build))
