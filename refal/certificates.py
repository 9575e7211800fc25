"""Proofs of optimality, restated from the primal problems.

Nothing here is shared with the solvers or with the builders of their duals. A model is
f(x) = Σ coef_i·K(x_i, x) + bias, and every check recomputes f from the kernel.

With u the unit roundoff, rounding in f is about u·S, where S = 1 + max √K_ii · Σ √K_jj·|coef_j|.
Every limit is a small multiple of that, so it is as tight as float64 allows at any scale.
K itself is taken as given: a certificate cannot tell whether it is the kernel that was meant.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import ConvergenceError

Array: TypeAlias = NDArray[np.float64]

UNIT_ROUNDOFF = 2.0**-53
MAX_ROUNDING = 1e-3  # Above this u·S, even the exact answer has too few right digits to be of use.
SWITCH_GAP = 1e-4  # Two pseudo-labels are exchanged only if f has them this far out of order.


class GramMatrix(Protocol):
    """K: an array, or anything with `@`, rows and a diagonal.

    If its entries carry some multiple of the usual rounding, it says so in an attribute `growth`.
    """

    def __matmul__(self, coef: Array, /) -> Any: ...
    def __getitem__(self, row: int, /) -> Any: ...
    def diagonal(self) -> Any: ...


class Check(NamedTuple):
    """One condition: its residual must not exceed its limit. `row` is where it is worst."""

    name: str
    residual: float
    limit: float
    row: int | None = None

    @property
    def ok(self) -> bool:
        """Whether the condition holds. It does not if the residual is NaN."""
        return self.residual <= self.limit

    def __str__(self) -> str:
        where = "" if self.row is None else f" at row {self.row}"
        return f"{self.name}: {self.residual:.3g}{where} (limit {self.limit:.3g})"


class Certificate(NamedTuple):
    """The checks on one fit, with its primal and dual values. The checks decide; the gap is a report."""

    checks: tuple[Check, ...]
    primal: float
    dual: float

    @property
    def ok(self) -> bool:
        """Whether every check holds."""
        return all(check.ok for check in self.checks)

    @property
    def gap(self) -> float:
        """The most by which the primal value can exceed the optimum."""
        return self.primal - self.dual

    @property
    def relative_gap(self) -> float:
        """The gap as a share of the primal value."""
        return self.gap / self.primal if self.primal else self.gap

    @property
    def resolution(self) -> float:
        """How far rounding may move f. It is the limit on optimality, which every certificate checks last."""
        return self.checks[-1].limit

    def require(self) -> "Certificate":
        """Return the certificate if it holds, and raise `ConvergenceError` if not."""
        if self.ok:
            return self
        failed = [check for check in self.checks if not check.ok]
        cause = "float64 cannot hold the answer" if failed[0].name == "rounding" else "a check failed"
        raise ConvergenceError(
            f"The fit cannot be certified, as {cause}: {'; '.join(map(str, failed))}. "
            "Scale the columns, or regularise more (a lower C, a higher penalty)."
        )

    def __str__(self) -> str:
        verdict = "certified" if self.ok else "NOT certified"
        head = f"{verdict}: primal {self.primal:.12g}, dual {self.dual:.12g}, gap {self.gap:.3g}"
        return "\n  ".join([head, *map(str, self.checks)])


def jointly(certificates: Sequence[Certificate]) -> Certificate:
    """Return the certificate of independent fits together: each check at its worst, the values summed."""
    if len(certificates) == 1:
        return certificates[0]
    checks = tuple(
        max(same, key=lambda check: (not check.ok, check.residual / (check.limit or 1.0)))
        for same in zip(*(certificate.checks for certificate in certificates), strict=True)
    )
    return Certificate(checks, sum(c.primal for c in certificates), sum(c.dual for c in certificates))


def rounding_scale(K: GramMatrix, coef: Array) -> float:
    """Return S, with its second term multiplied by K's `growth`."""
    lengths = np.sqrt(np.abs(K.diagonal(), dtype=float))
    return 1.0 + getattr(K, "growth", 1.0) * float(lengths[lengths.argmax()] * lengths.dot(np.abs(coef)))


def worst(name: str, residuals: Array, limit: float) -> Check:
    """Return the check on the largest of the rows' residuals. A NaN counts as largest."""
    row = int(residuals.argmax())
    return Check(name, residuals.item(row), limit, row)


def hintsvm_certificate(
    K: GramMatrix,
    y: Array,
    costs: Array,
    coef: Array,
    bias: float,
    hint_costs: Array | None = None,
    epsilon: float = 0.0,
    roundoff: float = UNIT_ROUNDOFF,
) -> Certificate:
    """Check a model against (3.1) of Li et al. 2015. Without hints that is the plain SVM.

        minimise ½‖w‖² + Σ_i Cl·(1 − y_i·f(x_i))₊ + Σ_j Ch·(|f(x_j)| − ε)₊

    K and `coef` cover the labelled rows and then the hints. Each term is cost·(slack)₊, and the model
    is optimal exactly when Σ coef = 0 and each term's multiplier is its cost where the slack is
    positive, 0 where it is negative, and between the two where it is 0.
    """
    n = len(y)
    g = K @ coef
    f = g + bias
    multiplier = y * coef[:n]
    linear_part = multiplier.sum()
    box, optimality, loss = hinge_terms(multiplier, 1.0 - y * f[:n], costs)
    if hint_costs is not None:
        # A positive coefficient holds f up to −ε (slack ξ*), and a negative one holds it down to ε (ξ).
        below = hinge_terms(np.maximum(coef[n:], 0.0), -f[n:] - epsilon, hint_costs)
        above = hinge_terms(np.maximum(-coef[n:], 0.0), f[n:] - epsilon, hint_costs)
        box = np.concatenate([box, np.maximum(below[0], above[0])])
        optimality = np.concatenate([optimality, np.maximum(below[1], above[1])])
        loss += below[2] + above[2]
        linear_part -= epsilon * np.abs(coef[n:]).sum()

    S = rounding_scale(K, coef)
    checks = (
        Check("rounding", roundoff * S, MAX_ROUNDING),
        worst("box", box, 0.0),
        Check("equality", abs(float(coef.sum())), 64 * roundoff * float(np.abs(coef).sum())),
        worst("optimality", optimality, 32 * roundoff * (S + abs(bias))),
    )
    half_norm = float(coef.dot(g)) / 2  # ½‖w‖²
    return Certificate(checks, half_norm + loss, float(linear_part) - half_norm)


def hinge_terms(multiplier: Array, slack: Array, cost: Array) -> tuple[Array, Array, float]:
    """Return how far each multiplier is outside [0, cost], each unexplained slack, and Σ cost·(slack)₊."""
    unpaid = np.maximum(slack, 0.0)
    outside = np.maximum(-multiplier, multiplier - cost)
    unexplained = np.maximum(unpaid * (multiplier < cost), -slack * (multiplier > 0))
    return outside, unexplained, float(cost.dot(unpaid))


def tsvm_certificate(
    K: GramMatrix,
    y: Array,
    costs: Array,
    unlabeled_cost: float,
    positives: int,
    labels: Array,
    coef: Array,
    bias: float,
    switch_gap: float = SWITCH_GAP,
    roundoff: float = UNIT_ROUNDOFF,
) -> Certificate:
    """Check that a model and its pseudo-labels ȳ = `labels` are a local optimum of (4.1) of Li et al. 2015.

        minimise ½‖w‖² + Σ_i Cl·(1 − y_i·f(x_i))₊ + Σ_j Cu·(1 − ȳ_j·f(x_j))₊

    K and `coef` cover the labelled rows and then the unlabelled ones. ȳ must be +1 on `positives` rows and
    −1 on the rest; no opposite pair may have slacks ξ_m > 0, ξ_l > 0 and ξ_m + ξ_l > 2 + `switch_gap`;
    and the model must be the SVM under ȳ. The dual value and the gap hold for this ȳ: another may be better.
    """
    n = len(y)
    signs = np.append(y, labels)
    bounds = np.append(costs, np.full(len(labels), unlabeled_cost))
    fit = hintsvm_certificate(K, signs, bounds, coef, bias, roundoff=roundoff)
    plus, minus = labels == 1, labels == -1
    miscount = max(abs(plus.sum() - positives), abs(minus.sum() - (len(labels) - positives)))
    switch = Check("pair to switch", 0.0, 4 * fit.resolution)
    if plus.any() and minus.any():  # If any pair qualifies, so does that of each class's largest slack.
        slack = 1.0 - labels * ((K @ coef)[n:] + bias)
        pair = [int(np.where(side, slack, -np.inf).argmax()) for side in (plus, minus)]
        excess = np.append(slack[pair], slack[pair].sum() - 2 - switch_gap).min()
        switch = switch._replace(residual=float(np.maximum(excess, 0.0)), row=n + pair[0])
    rounding, *optimal = fit.checks
    return fit._replace(checks=(rounding, Check("class balance", float(miscount), 0.0), switch, *optimal))


def in_two_stages(first: Certificate, second: Certificate) -> Certificate:
    """Return HintTSVM's certificate, from a TSVM's and that of the HintSVM under the TSVM's labels.

    The primal value is that of (4.2). The hints may leave pairs to switch, since ȳ is fixed before they act.
    """
    earlier = tuple(check._replace(name=f"stage 1 {check.name}") for check in first.checks)
    return second._replace(checks=earlier + second.checks)


def klr_certificate(
    K: GramMatrix,
    y: Array,
    weights: Array,
    penalty: float,
    coef: Array,
    bias: float,
    fit_intercept: bool = True,
    roundoff: float = UNIT_ROUNDOFF,
) -> Certificate:
    """Check a model against kernel logistic regression, with θ = `coef` and λ = `penalty`.

        minimise Σ_i share_i·ln(1 + exp(−y_i·f(x_i))) + λ·θᵀKθ,  where share = weights / Σ weights

    With e_i = share_i·y_i·σ(−y_i·f(x_i)), the gradient is K(2λθ − e) in θ and −Σe in b. So the
    model is optimal if 2λθ = e and, with an intercept, Σθ = 0. Where K is singular other θ give the same
    f; this is the one that is certified. "optimality" is the change in f that would explain a row's residual.
    """
    share = weights / weights.sum()
    g = K @ coef
    margin = y * (g + bias)
    with np.errstate(invalid="ignore"):  # A NaN fails its check.
        loss = np.logaddexp(0.0, -margin)  # −ln σ(y·f)
        hit = np.exp(-loss)
        miss = -np.expm1(-loss)
    e = share * y * miss
    S = rounding_scale(K, coef) + abs(bias)
    # An e_i changes with f at the rate share·σ(f)·σ(−f), and is itself rounded like the largest.
    rate = share * miss * hit + max(float(np.abs(e).max()) / S, 1e-300)
    if fit_intercept:
        intercept = Check("equality", abs(float(coef.sum())), 64 * roundoff * float(np.abs(coef).sum()))
    else:
        intercept = Check("no intercept", abs(bias), 0.0)
    checks = (
        Check("rounding", roundoff * S, MAX_ROUNDING),
        intercept,
        worst("optimality", np.abs(2 * penalty * coef - e) / rate, 32 * roundoff * S),
    )
    # The dual is the mean entropy of the probabilities a = 2λθy/share, less the penalty.
    a = np.minimum(np.maximum(2 * penalty * coef * y, 0.0), share) / np.maximum(share, 1e-300)
    entropy = -float(share.dot(a * np.log(a + (a == 0)) + (1 - a) * np.log1p((a == 1) - a)))  # 0·ln 0 = 0
    norm_term = penalty * float(coef.dot(g))
    return Certificate(checks, norm_term + float(share.dot(loss)), entropy - norm_term)
