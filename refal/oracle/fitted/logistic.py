"""The judge of scikit-learn's LogisticRegression, by a duality gap.

With P = softmax(XW + b), and shares s of the weight that sum to 1, the objective is

    −Σ_i s_i·ln P[i, y_i] + ½·ridge·‖W‖²,  where ridge = 1/(C·Σ weights)

Let Y be the labels, one-hot. Any probabilities Q, which with an intercept must have sᵀQ = sᵀY, give a lower
bound on it: Σ_i s_i·entropy(Q_i) − ‖Xᵀ·diag(s)·(Q − Y)‖²/(2·ridge). Newton's method only looks for a good Q
and a better W, so no verdict relies on its convergence.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy

from ..._base.checks import check_column_names, check_matrix, check_weights, class_factors
from ..._numerics.arrays import Array, Matrix, dense
from ...certificates import UNIT_ROUNDOFF, Check
from ...errors import InputError
from ...labels import check_order
from ..base import Profile, Verdict, decide
from .pairs import class_codes

EQUATION = "logistic regression with an L2 penalty"
MAX_STEPS = 100


class Objective(NamedTuple):
    """The last column of X is the intercept's, and the last row of W. `ridge` has a row for each column."""

    X: Matrix
    Y: Array
    shares: Array
    ridge: Array

    def at(self, W: Array) -> tuple[float, Array, Array]:
        """Return the value, the gradient and the probabilities."""
        log_P = scipy.special.log_softmax(self.X @ W, axis=1)
        value = (self.ridge * W**2).sum() / 2 - (self.shares * self.Y * log_P).sum()
        P = np.exp(log_P)
        return float(value), self.X.T @ (self.shares * (P - self.Y)) + self.ridge * W, P

    def lower_bound(self, Q: Array) -> float:
        penalised = self.ridge[:, 0] > 0
        if not penalised.all():  # Mix in the least of a constant row that gives each class its share.
            wanted, found = (self.shares * self.Y).sum(axis=0), (self.shares * Q).sum(axis=0)
            kept = (wanted / np.maximum(found, wanted)).min()
            Q = kept * Q + np.maximum(wanted - kept * found, 0)
        pull = (self.X.T @ (self.shares * (Q - self.Y)))[penalised]
        return float(
            (self.shares * scipy.special.entr(Q)).sum() - (pull**2 / self.ridge[penalised]).sum() / 2
        )

    def improved(self, W: Array) -> Array:
        """Return W after a damped Newton step, found by conjugate gradients."""
        value, gradient, P = self.at(W)
        diagonal = (self.X**2).T @ (self.shares * P * (1 - P)) + self.ridge + UNIT_ROUNDOFF

        def curvature(vector: Array) -> Array:
            V = vector.reshape(W.shape)
            move = self.X @ V
            move -= (P * move).sum(axis=1, keepdims=True)
            # A common shift of the intercepts changes nothing, so a little damping keeps the step finite.
            return np.ravel(self.X.T @ (self.shares * P * move) + (self.ridge + 1e-12 * diagonal) * V)

        hessian = scipy.sparse.linalg.LinearOperator((W.size, W.size), curvature, dtype=float)
        scaling = scipy.sparse.diags(1 / diagonal.ravel())
        step = scipy.sparse.linalg.cg(hessian, gradient.ravel(), M=scaling, atol=0)[0].reshape(W.shape)
        while self.at(W - step)[0] > value + 64 * UNIT_ROUNDOFF:
            step /= 2
        return np.asarray(W - step)


def judge_logistic(model: Any, X: Any, y: Any, sample_weight: Any, profile: Profile) -> Verdict:
    """Return the verdict on a fitted LogisticRegression."""
    objective, W = _read(model, X, y, sample_weight)
    fitted, gradient, _ = objective.at(W)
    w, slope = W[:-1], gradient[:-1]
    # scikit-learn stops at a gradient of 1e-4, which under a weak penalty may leave w far too short.
    if np.abs(gradient).max() > profile.tolerance / 16:
        limit = profile.tolerance**2 / 8  # What an error of the tolerance in every f adds to the loss.
    elif np.vdot(w, slope) > np.linalg.norm(w) * np.linalg.norm(slope) / 2:
        limit = profile.tolerance / 256  # The gradient points along w, as it does after a fit at a larger C.
    else:
        limit = profile.tolerance
    limit += 1024 * UNIT_ROUNDOFF
    for _ in range(MAX_STEPS):
        value, _, P = objective.at(W)
        if not (excess := Check("objective above the optimum", fitted - value, limit)).ok:
            note = "give the X, y and weights of its fit, or scale the columns, raise max_iter or lower tol"
            return decide(EQUATION, [excess], note=note)
        if (gap := Check("duality gap", fitted - objective.lower_bound(P), limit)).ok:
            return decide(EQUATION, [gap])
        W = objective.improved(W)
    return Verdict("inconclusive", EQUATION, note=f"{gap}. Scale the columns, or lower C")


def _read(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Objective, Array]:
    """Return what the model's solver minimises, and the model's W."""
    classes = model.classes_.tolist()
    _require_plain_form(model, len(classes))
    check_order(X, y=y, sample_weight=sample_weight)
    check_column_names(X, list(getattr(model, "feature_names_in_", ())), "X")
    X = check_matrix(X, "X", model.coef_.shape[1])
    codes, weights = class_codes(y, classes, X.shape[0]), check_weights(sample_weight, X.shape[0])
    if model.class_weight != "balanced":
        weights = weights * class_factors(model.class_weight, classes, codes)
    totals = np.bincount(codes, weights)
    if not totals.all():
        raise InputError(f"Class {classes[totals.argmin()]!r} has no weight. Drop its rows, and fit again.")
    if model.class_weight == "balanced":  # Unlike SVC, it balances the weights and not the counts.
        weights = weights * totals.mean() / totals[codes]

    W = np.vstack([dense(model.coef_).T, model.intercept_]).astype(np.float64)
    ridge = np.full((len(W), 1), 1 / (model.C * weights.sum()))
    if model.fit_intercept:  # liblinear penalises it, as the weight of a column of intercept_scaling.
        ridge[-1] *= model.intercept_scaling**-2.0 if model.solver == "liblinear" else 0.0
    elif W[-1].any():
        raise InputError("The model has an intercept, but fit_intercept=False. Fit it again.")
    if len(classes) == 2:  # σ(f) is the softmax of ∓f/2, which halves ‖W‖².
        W, ridge = W * [-0.5, 0.5], 2 * ridge
    constant = np.full((len(codes), 1), float(model.fit_intercept))
    stack: Any = np.hstack if isinstance(X, np.ndarray) else scipy.sparse.hstack
    X = check_matrix(stack([X, constant]), "X")
    return Objective(X, np.eye(len(classes))[codes], weights[:, None] / weights.sum(), ridge), W


def _require_plain_form(model: Any, classes: int) -> None:
    penalty = getattr(model, "penalty", "deprecated")  # From 1.8, l1_ratio and C take its place.
    scheme = "ovr" if model.solver == "liblinear" else getattr(model, "multi_class", "auto")
    if hasattr(model, "Cs"):
        cause = "chooses its own C. Fit LogisticRegression at its C_"
    elif penalty in (None, "none") or np.isinf(model.C):
        cause = "has no penalty, so it may have no optimum. Give it a finite C and the L2 penalty"
    elif penalty == "l1" or (penalty != "l2" and model.l1_ratio):
        cause = "has an L1 penalty, and only the plain L2 form is judged. Fit it with l1_ratio=0"
    elif scheme == ("ovr" if classes > 2 else "multinomial"):
        cause = f"is fitted as {scheme!r} on {classes} classes. Use the default solver and multi_class"
    else:
        return
    raise InputError(f"This {type(model).__name__} {cause}.")
