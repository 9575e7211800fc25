"""The judge of LIBSVM's classifier: an SVM for each pair of classes, on shared support vectors.

Write α[i, b] for the multiplier of row i in the SVM between its own class a and class b. Its margin there is

    y·f(x_i) = Σ_{j in a} α[j, b]·K_ij − Σ_{j in b} α[j, a]·K_ij + bias[a, b],  where bias[b, a] = −bias[a, b]

so one pass over a class's rows gives their margins in all of its pairs.

LIBSVM rounds each K_ij to float32 and does all else in float64. That rounding is repeated here, and not
bounded: a row fails if it is off by more than the tolerance both on K and on the rounded K. A pass also
needs every row to be within `MAX_DOUBT` on K itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices, Matrix, product, spaced, tiles
from ...certificates import UNIT_ROUNDOFF, Check, hinge_terms
from ...errors import InputError
from ...kernels.functions import Kernel
from ..base import Profile, Verdict, decide
from ..operations.kernel import make_kernel
from ..operations.svm import SVM_EQUATION, in_float32


def class_codes(y: Any, classes: list[Any], rows: int) -> Indices:
    """Return each row's position in `classes`. Every label must be a class, and every class a label."""
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"y has shape {labels.shape}, but X has {rows} rows. Give one label per row.")
    labels, codes = labels.ravel(), np.full(rows, -1)
    is_text = labels.dtype.kind == "U"
    for code, label in enumerate(classes):
        if labels.dtype == object or is_text == isinstance(label, str):
            codes[labels == label] = code
    if codes.min() < 0:
        row = int(codes.argmin())
        problem = f"Row {row} (counted from 0) has the label {labels.item(row)!r}"
        raise InputError(f"{problem}, but the model's classes are {classes}. Give its training labels.")
    counts = np.bincount(codes, minlength=len(classes))
    if not counts.all():
        raise InputError(f"No row has the model's class {classes[counts.argmin()]!r}. Give its training y.")
    return codes


NOT_CONVEX = "is not positive semidefinite, so the problem is not convex and no fit can be proved optimal"
SAMPLE_ROWS = 48  # Rows on which a custom kernel is tested for negative eigenvalues.
DENSE_SHARE = 0.1  # With this share of entries stored, dense products are quicker.


@dataclass(frozen=True)
class CustomKernel(Kernel):
    """A precomputed or callable kernel. A point is a row number."""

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
            raise InputError(f"The kernel {NOT_CONVEX}. Give the training rows' similarities, in order.")


def libsvm_kernel(name: str, X: Matrix, gamma: float, degree: int, coef0: float) -> tuple[Kernel, Matrix]:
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
    if name == "poly" and not degree:  # The constant kernel 1.
        gamma, degree, coef0 = 0.0, 1, 1.0
    kernel = make_kernel(X, name, gamma, degree, coef0)
    return kernel, X.astype(np.float64, copy=False) if name == "linear" else kernel.transform(X)


class Finding(NamedTuple):
    """A check at its worst over some pairs of classes, and that pair."""

    check: Check
    pair: tuple[int, int]

    @property
    def excess(self) -> float:
        return float(np.nan_to_num(self.check.residual - self.check.limit, nan=np.inf))


class OneVsOne(NamedTuple):
    """A model in LIBSVM's layout and signs, with its training rows.

    `dual_coef` has a column for each row in `support`, and a row for each class but that row's own. The pairs
    run (0, 1), (0, 2), …, (1, 2), …, and the earlier class is the positive one.
    """

    kernel: Kernel
    points: Matrix
    classes: Sequence[Any]
    codes: Indices
    costs: Array
    support: Indices
    dual_coef: Array
    intercepts: Array
    intercept_error: float = 0.0  # Relative, where they were printed with few digits.

    def judge(self, profile: Profile) -> Verdict:
        """Return the verdict on all the pairs. Its note names the pair of the first failed check."""
        alpha = self._multipliers()
        count = len(self.classes)
        bias = np.zeros((count, count))
        bias[~np.tri(count, dtype=bool)] = self.intercepts
        bias -= bias.T
        # As in `rounding_scale`, for each pair.
        lengths = np.sqrt(np.abs(self.kernel.diagonal(self.points)))
        half = self._by_class(np.abs(alpha) * lengths[self.support, None])
        S = 1 + self.kernel.growth(self.points) * lengths.max() * (half + half.T)
        rounding = 32 * UNIT_ROUNDOFF * (S + np.abs(bias)) + self.intercept_error * np.abs(bias)

        with np.errstate(all="ignore"):  # A NaN fails its check.
            by_class = [self._optimality(a, alpha, bias[a], rounding[a], profile) for a in range(count)]
        optimality, unrounded = (max(same, key=lambda f: f.excess) for same in zip(*by_class, strict=True))
        findings = [self._box(alpha, profile), self._equality(alpha, profile), optimality]
        verdict = decide(SVM_EQUATION, [finding.check for finding in findings], unrounded.excess)
        if verdict.status == "fail":
            return verdict._replace(note=self._name(next(f for f in findings if not f.check.ok)))
        error = f"{unrounded.excess:.2g} at row {unrounded.check.row}, {self._name(unrounded)}"
        note = f"rounding leaves f off by up to {error}. Scale the columns, or lower C"
        return verdict if verdict.ok else verdict._replace(note=note)

    def _name(self, finding: Finding) -> str:
        first, second = (self.classes[code] for code in sorted(finding.pair))
        return f"between classes {first!r} and {second!r}"

    def _multipliers(self) -> Array:
        """Return α, with a row for each support vector. It is 0 in the column of its own class."""
        side = np.sign(np.arange(len(self.classes)) - self.codes[self.support, None])
        alpha = np.zeros(side.shape)
        alpha[side != 0] = self.dual_coef.T.ravel()
        return np.asarray(alpha * side)

    def _by_class(self, values: Array) -> Array:
        """Return the sums of `values` over each class's support vectors."""
        codes, count = self.codes[self.support], len(self.classes)
        return np.column_stack([np.bincount(codes, column, count) for column in values.T])

    def _box(self, alpha: Array, profile: Profile) -> Finding:
        if not len(alpha):
            return Finding(Check("box", 0.0, 0.0), (0, 1))
        outside = np.maximum(-alpha, alpha - self.costs[self.support, None] * (1 + _bound_tolerance(profile)))
        vector, other = divmod(int(outside.argmax()), len(self.classes))
        row = int(self.support[vector])
        return Finding(Check("box", abs(outside.item(vector, other)), 0.0, row), (self.codes[row], other))

    def _equality(self, alpha: Array, profile: Profile) -> Finding:
        sums, sizes = self._by_class(alpha), self._by_class(np.abs(alpha))
        residuals, limits = np.abs(sums - sums.T), 4 * _bound_tolerance(profile) * (sizes + sizes.T)
        pair = divmod(int((residuals - limits).argmax()), len(self.classes))
        return Finding(Check("equality", residuals.item(pair), limits.item(pair)), pair)

    def _optimality(
        self, a: int, alpha: Array, bias: Array, rounding: Array, profile: Profile
    ) -> tuple[Finding, Finding]:
        """Return the check on the rows of class a, and the most by which one may be off on K itself."""
        rows, codes = np.flatnonzero(self.codes == a), self.codes[self.support]
        own = codes == a
        active = np.flatnonzero(own | (alpha[:, a] != 0))
        coef = alpha[active] * own[active, None]  # Column b is the SVM of a against b, with a positive.
        coef[np.arange(len(active)), codes[active]] -= alpha[active, a]
        others = np.flatnonzero(np.arange(len(self.classes)) != a)
        coef, bias, rounding = coef[:, others], bias[others], rounding[others]
        multipliers = np.zeros((len(rows), len(others)))
        multipliers[np.searchsorted(rows, self.support[own])] = alpha[own][:, others]
        at_bound = self.costs[rows] * (1 - _bound_tolerance(profile))
        points, vectors = self.points[rows], self.points[self.support[active]]

        def residuals(sums: Array, among: Indices | slice) -> Array:
            costs = np.repeat(at_bound[among], len(others))
            slack = 1 - (sums + bias)
            return hinge_terms(multipliers[among].ravel(), slack.ravel(), costs)[1].reshape(slack.shape)

        def worst(values: Array, limits: Array) -> Finding:
            row, column = divmod(int((values - limits).argmax()), len(others))
            check = Check("optimality", values.item(row, column), limits.item(column), int(rows[row]))
            return Finding(check, (a, int(others[column])))

        off = residuals(self.kernel.expand(points, vectors, coef), slice(None))
        unrounded, limits = worst(off, -rounding), profile.tolerance + rounding
        if profile.roundoff > UNIT_ROUNDOFF and len(active) and (off > limits).any():
            suspects = np.flatnonzero((off > limits).any(axis=1))
            for tile in tiles(len(suspects), len(active)):
                some = suspects[tile]
                rounded = in_float32(self.kernel.between(points[some], vectors))
                off[some] = np.fmin(off[some], residuals(product(rounded, coef), some))
        return worst(off, limits), unrounded


def _bound_tolerance(profile: Profile) -> float:
    """Return the share of its cost within which a multiplier is at its bound."""
    return 16 * profile.roundoff + 1e-10
