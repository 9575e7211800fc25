"""scikit-learn's SVC, read through its attributes."""

from typing import Any

import numpy as np

from ..._base.checks import check_column_names, check_matrix, check_weights
from ..._numerics.arrays import Array, Indices, Matrix, dense
from ...certificates import Check
from ...errors import InputError
from ...inputs import as_numbers, check_choice
from ...kernels.functions import Kernel
from ..base import Profile, Verdict
from .kernels import Given, formula
from .labels import class_codes
from .pairs import EQUATION, Pairs

MISNUMBERED = (
    "SVC numbers its support vectors among the rows with weight, so with a precomputed or callable kernel it "
    "predicts from the wrong rows. Drop the rows of weight 0, and fit again"
)


def judge_svc(model: Any, X: Any, y: Any, sample_weight: Any, profile: Profile) -> Verdict:
    """Return the verdict on a fitted SVC."""
    X = _table(model, X)
    rows, classes = _shape(X)[0], np.asarray(model.classes_).tolist()
    codes, weights = class_codes(y, classes, rows), check_weights(sample_weight, rows)
    if len(model.n_support_) != len(classes) or len(model.dual_coef_.shape) != 2:
        raise InputError("This SVC lost a class, whose rows all had weight 0. Drop them, and fit again.")
    support = np.asarray(model.support_, dtype=np.intp)
    # SVC drops the rows without weight, and then numbers the rest.
    weighty = np.flatnonzero(weights)
    renumbered = weighty[support] if support.max(initial=0) < len(weighty) else support

    kernel: Kernel
    if callable(model.kernel) or model.kernel == "precomputed":
        kernel, points = _given(model.kernel, X), np.arange(rows)
        kernel.require_semidefinite(support)
        advice = MISNUMBERED if (renumbered != support).any() else ""
    else:
        stray = _stray_vector(model, X, renumbered)
        if stray is None:
            support = renumbered
        elif _stray_vector(model, X, support) is not None:
            note = "the model's support vectors are not these rows. Give the X and sample_weight of its fit"
            return Verdict("fail", EQUATION, (stray,), note)
        stated = 0.0 if model.kernel == "linear" else _gamma(model.gamma, X)
        gamma = float(getattr(model, "_gamma", stated))  # It predicts with this one.
        if model.kernel != "linear" and not abs(gamma - stated) <= 1e-6 * stated:
            note = f"the model uses gamma={gamma:.7g}, but gamma={model.gamma!r} on this X is {stated:.7g}"
            return Verdict("fail", EQUATION, note=note)
        kernel, points = formula(model.kernel, X, gamma, int(model.degree), float(model.coef0))
        advice = ""

    mislabelled = support[codes[support] != np.repeat(np.arange(len(classes)), model.n_support_)]
    if len(mislabelled):
        check = Check("labels of support vectors", len(mislabelled), 0.0, int(mislabelled[0]))
        return Verdict("fail", EQUATION, (check,), advice or "the model has this row in another class than y")
    costs = np.zeros(rows)
    costs[weighty] = (float(model.C) * _class_weights(model, classes, codes))[codes[weighty]] * weights[
        weighty
    ]
    sign = -1.0 if len(classes) == 2 else 1.0  # With two classes, SVC makes the later one positive.
    dual_coef, intercepts = sign * dense(model.dual_coef_), sign * np.asarray(model.intercept_)
    verdict = Pairs(kernel, points, classes, codes, costs, support, dual_coef, intercepts).judge(profile)
    return verdict._replace(note=advice) if advice and verdict.status == "fail" else verdict


def _shape(X: Any) -> tuple[int, ...]:
    return tuple(X.shape) if hasattr(X, "shape") else (len(X),)


def _table(model: Any, X: Any) -> Any:
    """Return X as the kernel takes it. A function gets it unchanged, since its rows may be anything."""
    if callable(model.kernel):
        X = X.tocsr() if hasattr(X, "tocsr") else X
    else:
        check_choice(model.kernel, "The model's kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed"])
        check_column_names(X, list(getattr(model, "feature_names_in_", ())), "X")
        X = dense(as_numbers(X, "X")) if model.kernel == "precomputed" else check_matrix(X, "X")
    shape, fitted = _shape(X), tuple(model.shape_fit_)
    if shape[0] != fitted[0] or (shape != fitted and not callable(model.kernel)):
        raise InputError(
            f"X has shape {shape}, but the model was fitted on {fitted}. Give its training rows."
        )
    return X


def _given(function: Any, X: Any) -> Given:
    def take(rows: Indices) -> Any:
        return getattr(X, "iloc", X)[rows] if hasattr(X, "shape") else [X[row] for row in rows]

    def called(rows: Indices, columns: Indices) -> Array:
        K = function(take(rows), take(columns))
        K = np.asarray(K.toarray() if hasattr(K, "toarray") else K)
        if K.shape != (len(rows), len(columns)):
            raise InputError(
                f"kernel(A, B) returned shape {K.shape} for {len(rows)} and {len(columns)} rows. It must "
                "work on any rows of X, with an entry for each pair."
            )
        return K

    return Given(called if callable(function) else lambda rows, columns: X[np.ix_(rows, columns)])


def _stray_vector(model: Any, X: Matrix, support: Indices) -> Check | None:
    """Return a failed check on the first support vector that is not its row of X, if there is one."""
    ours, theirs = X[support], model.support_vectors_
    if isinstance(ours, np.ndarray) or isinstance(theirs, np.ndarray):
        ours, theirs = dense(ours), dense(theirs)
    differ = np.unique((ours != theirs).nonzero()[0])
    return Check("support vectors in X", len(differ), 0.0, int(support[differ[0]])) if len(differ) else None


def _gamma(gamma: Any, X: Matrix) -> float:
    if gamma == "scale":
        variance = X.var(dtype=np.float64) if isinstance(X, np.ndarray) else (X * X).mean() - X.mean() ** 2
        return float(1 / (X.shape[1] * variance)) if variance else 1.0
    return float(1 / X.shape[1] if gamma == "auto" else gamma)


def _class_weights(model: Any, classes: list[Any], codes: Indices) -> Array:
    if not model.class_weight:
        return np.ones(len(classes))
    if model.class_weight == "balanced":  # It counts rows, whatever their sample weights.
        return np.asarray(len(codes) / (len(classes) * np.bincount(codes)))
    fitted = zip(classes, model.class_weight_, strict=True)  # SVC also matches keys of other types.
    return np.array([model.class_weight.get(label, weight) for label, weight in fitted], dtype=np.float64)
