"""`certify`: judge a fitted model afresh, from its parameters, its public attributes and its training data.

The first half reads refal's own estimators, and the second scikit-learn's SVC.
"""

from typing import Any

import numpy as np

from ..._base.checks import check_column_names, check_matrix, check_weights, class_factors
from ..._numerics.arrays import Array, Indices, Matrix, dense, stack_rows
from ...certificates import Certificate, Check, hintsvm_certificate, klr_certificate, tsvm_certificate, worst
from ...errors import InputError, InputTypeError, NotFittedError
from ...estimators import KLR, SVM, TSVM, HintSVM, HintTSVM
from ...inputs import as_numbers, check_choice
from ...kernel_settings import KernelSettings
from ...kernels.functions import Kernel, Linear, Precomputed
from ...kernels.gram import CachedGram
from ...labels import check_order, one_against_rest
from ...tsvm import count_positives
from ..base import PROFILES, Profile, Verdict, decide
from ..operations.klr import KLROperation
from ..operations.svm import HINTSVM_EQUATION, SVM_EQUATION, Problem
from ..operations.tsvm import HintTSVMOperation, TSVMOperation
from .logistic import judge_logistic
from .pairs import CustomKernel, OneVsOne, class_codes, libsvm_kernel

# Each of refal's estimators, the equation that it solves, and the tables that it takes besides X.
ESTIMATORS = {
    KLR: (KLROperation.equation, ()),
    TSVM: (TSVMOperation.equation, ("unlabeled",)),
    HintTSVM: (HintTSVMOperation.equation, ("unlabeled", "hints")),
    HintSVM: (HINTSVM_EQUATION, ("hints",)),
    SVM: (SVM_EQUATION, ()),
}


def certify(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    profile: str = "practical",
    *,
    hints: Any = None,
    unlabeled: Any = None,
) -> Verdict:
    """Judge whether a fitted model is optimal for its own parameters and this data.

    Parameters
    ----------
    model : scikit-learn's SVC or LogisticRegression, or refal's SVM, KLR, HintSVM, TSVM or HintTSVM
        Fitted. What it says of its own convergence is not read.
    X, y, sample_weight
        As they were given to `fit`.
    profile : {"practical", "float32", "float64"}
        How exact the fit must be: within 2e-3, 1e-5 or 1e-8 in f. The first suits SVC's default `tol`.
        For LogisticRegression these bound the objective's distance from the optimum.
    hints, unlabeled : tables, optional
        As they were given to `fit`, for the estimators that take them.

    Returns
    -------
    Verdict
        A check's `row` counts from 0 through X, then `unlabeled`, then `hints`.

    Examples
    --------
    >>> from refal import SVM
    >>> X, y = [[-1], [1], [3]], ["ham", "spam", "spam"]
    >>> model = SVM(kernel="linear").fit(X, y)
    >>> certify(model, X, y).ok
    True
    >>> verdict = certify(model, X, ["ham", "spam", "ham"])
    >>> verdict.status, verdict.checks[0].row
    ('fail', 2)
    """
    check_choice(profile, "profile", PROFILES)
    name = type(model).__name__
    equation, takes = next((row for kind, row in ESTIMATORS.items() if isinstance(model, kind)), ("", ()))
    is_logistic = hasattr(model, "intercept_scaling") and hasattr(model, "solver")
    if not equation and not is_logistic:
        _require_svc(model)
    if not hasattr(model, "coef_" if is_logistic else "dual_coef_"):
        raise NotFittedError(f"This {name} is not fitted yet. Call fit first.")
    further = {"unlabeled": unlabeled, "hints": hints}
    for keyword, table in further.items():
        if table is not None and keyword not in takes:
            raise InputError(f"{name} is not fitted with {keyword}. Leave that argument out.")
    if not equation:
        judge = judge_logistic if is_logistic else judge_svc
        return judge(model, X, y, sample_weight, PROFILES[profile])
    return judge_estimator(model, X, y, sample_weight, further, equation, PROFILES[profile])


def _require_svc(model: Any) -> None:
    is_svc = getattr(model, "_impl", "c_svc") == "c_svc" and hasattr(model, "C") and hasattr(model, "kernel")
    if hasattr(model, "steps"):
        remedy = "Give its last step and that step's rows: certify(model[-1], model[:-1].transform(X), y)."
    elif hasattr(model, "best_estimator_"):
        remedy = "Give its best_estimator_."
    elif getattr(model, "nu", 0):
        remedy = "A model with nu solves another problem, in which C is not given. Fit an SVC."
    elif hasattr(model, "intercept_scaling"):
        remedy = (
            "LinearSVC penalises its intercept, and by default squares the hinge. Fit SVC(kernel='linear')."
        )
    elif is_svc:
        return
    else:
        remedy = "For any other solver's coefficients, use check_model."
    kinds = "scikit-learn's SVC or LogisticRegression, or a refal estimator"
    raise InputTypeError(f"model must be {kinds}, not {type(model).__name__}. {remedy}")


def judge_estimator(
    model: Any, X: Any, y: Any, sample_weight: Any, further: dict[str, Any], equation: str, profile: Profile
) -> Verdict:
    """Return the verdict on a fitted estimator. `further` has its unlabelled rows and hints, or None."""
    for name, table in {"X": X, **further}.items():
        check_column_names(table, list(getattr(model, "feature_names_in_", ())), name)
    check_order(X, y=y, sample_weight=sample_weight)
    X = check_matrix(X, "X", model.n_features_in_)
    n, classes = X.shape[0], model.classes_.tolist()
    codes, counts = class_codes(y, classes, n), check_weights(sample_weight, n)
    weights = counts * class_factors(model.class_weight, classes, codes)
    used = weights > 0
    if len(set(codes[used])) < 2:
        raise InputError("Fewer than two classes have weight. Give the fit's sample_weight and class_weight.")
    rows = _all_rows(model, X, further)
    kept = np.append(np.flatnonzero(weights), np.arange(n, rows.shape[0]))
    kernel = _kernel(model, X, rows, weights)
    points = kernel.transform(rows)
    K = CachedGram(kernel, points[kept], cache_bytes=0)

    predicted = model.decision_function(rows).reshape(rows.shape[0], -1).T
    coefs, biases = np.atleast_2d(model.dual_coef_), np.atleast_1d(model.intercept_)
    models = zip(one_against_rest(codes[used], len(classes)), coefs, biases, predicted, strict=True)
    verdicts = []
    for code, (signs, coef, bias, f) in enumerate(models):
        note = f"class {classes[code]!r} against the rest" if len(classes) > 2 else ""
        if signs.max() < 0 or bias == -np.inf:
            # A class has no weight exactly if it has no model, which is w = 0 and b = −∞.
            agrees = Check("class without weight", float((signs.max() < 0) != (bias == -np.inf)), 0.0)
            zeros = worst("coefficient without weight", np.abs(coef), 0.0)
            verdicts.append(decide(equation, [agrees, zeros], note=note))
            continue
        if isinstance(kernel, Linear):  # It is centred on c, and wᵀz + b = wᵀ(z − c) + (b + wᵀc).
            bias = bias + (points.T @ coef) @ kernel.scaling.shift
        certificate = _certificate(model, K, signs, weights[used], counts[used], coef[kept], float(bias))
        checks = [check for check in certificate.checks if check.name != "rounding"]
        errors = np.abs(K @ coef[kept] + bias - f[kept])
        checks.append(worst("decision_function", errors, certificate.resolution))
        zeros = worst("coefficient without weight", np.abs(coef[:n]) * (weights == 0), 0.0)
        checks = [zeros, *(_with_tolerance(check, profile, kept) for check in checks)]
        verdicts.append(decide(equation, checks, profile.tolerance + certificate.resolution, note))
    return min(verdicts, key=lambda verdict: (verdict.status != "fail", verdict.ok))


def _all_rows(model: Any, X: Matrix, further: dict[str, Any]) -> Matrix:
    """Return X, the unlabelled rows and the hints as one table."""
    tables = {
        name: X[:0] if table is None else check_matrix(table, name, X.shape[1], empty=True)
        for name, table in further.items()
    }
    count, guessed = tables["unlabeled"].shape[0], len(getattr(model, "transduction_", ()))
    if count != guessed:
        raise InputError(f"unlabeled has {count} rows, but the model was fitted on {guessed}. Give those.")
    rows, fitted = stack_rows([X, *tables.values()]), model.dual_coef_.shape[-1]
    if rows.shape[0] != fitted:
        problem = f"{rows.shape[0]} rows were given, but the model was fitted on {fitted}"
        raise InputError(f"{problem}. Give the X, and any hints, that were given to fit.")
    return rows


def _kernel(model: Any, X: Matrix, rows: Matrix, weights: Array) -> Kernel:
    if model.kernel == "precomputed":
        return Precomputed(np.asarray(dense(rows), dtype=np.float64))
    settings = KernelSettings(model.kernel, model.gamma, model.degree, model.coef0)
    return settings.build(X, None, weights, free_bias=getattr(model, "fit_intercept", True))


def _certificate(
    model: Any, K: CachedGram, y: Array, weights: Array, counts: Array, coef: Array, bias: float
) -> Certificate:
    if isinstance(model, KLR):
        return klr_certificate(K, y, weights, model.penalty, coef, bias, model.fit_intercept)
    costs, switching = model.C * weights, []
    if isinstance(model, TSVM | HintTSVM):
        labels = np.where(model.transduction_ == model.classes_[1], 1.0, -1.0)
        Cu = model.C if model.unlabeled_cost is None else model.unlabeled_cost
        fraction = model.positive_fraction or counts[y > 0].sum() / counts.sum()
        positives = count_positives(len(labels), fraction)
        local = y, costs, Cu, positives, labels
        y, costs = np.append(y, labels), np.append(costs, np.full(len(labels), Cu))
        if len(y) == len(K):
            return tsvm_certificate(K, *local, coef, bias)
        # The first stage's model is not kept. It is the SVM under the same labels, so it is solved again.
        first = Problem(K.on(np.arange(len(y))), y, costs)
        fit = first.solve()
        checks = tsvm_certificate(first.K, *local, fit.coef, fit.bias).checks
        switching = [check._replace(name=f"stage 1 {check.name}") for check in checks[1:]]
    hint_costs = np.full(len(K) - len(y), getattr(model, "hint_cost", 0.0))
    certificate = hintsvm_certificate(K, y, costs, coef, bias, hint_costs, getattr(model, "epsilon", 0.0))
    return certificate._replace(checks=(*switching, *certificate.checks))


def _with_tolerance(check: Check, profile: Profile, kept: Indices) -> Check:
    """Return the check with its row among all the rows, and with the tolerance if it is measured in f."""
    in_f = check.name.endswith(("optimality", "pair to switch", "decision_function"))
    row = None if check.row is None else int(kept[check.row])
    return check._replace(limit=check.limit + in_f * profile.tolerance, row=row)


MISNUMBERED = (
    "SVC numbers its support vectors among the rows with weight, so with a precomputed or callable kernel it "
    "predicts from the wrong rows. Drop the rows of weight 0, and fit again"
)


def judge_svc(model: Any, X: Any, y: Any, sample_weight: Any, profile: Profile) -> Verdict:
    """Return the verdict on a fitted SVC."""
    check_order(X, y=y, sample_weight=sample_weight)
    X = _table(model, X)
    rows, classes = model.shape_fit_[0], np.asarray(model.classes_).tolist()
    codes, weights = class_codes(y, classes, rows), check_weights(sample_weight, rows)
    if len(model.n_support_) != len(classes) or len(model.dual_coef_.shape) != 2:
        raise InputError("This SVC lost a class, whose rows all had weight 0. Drop them, and fit again.")
    support = np.asarray(model.support_, dtype=np.intp)
    # SVC drops the rows without weight, and then numbers the rest.
    used = np.flatnonzero(weights)
    renumbered = used[support] if support.max(initial=0) < len(used) else support

    kernel: Kernel
    if callable(model.kernel) or model.kernel == "precomputed":
        kernel, points = _custom_kernel(model.kernel, X), np.arange(rows)
        kernel.require_semidefinite(support)
        advice = MISNUMBERED if (renumbered != support).any() else ""
    else:
        mismatch = _check_vectors_are_rows(model, X, renumbered)
        if mismatch is None:
            support = renumbered
        elif _check_vectors_are_rows(model, X, support) is not None:
            note = "the model's support vectors are not these rows. Give the X and sample_weight of its fit"
            return Verdict("fail", SVM_EQUATION, (mismatch,), note)
        stated = 0.0 if model.kernel == "linear" else _gamma(model.gamma, X)
        gamma = float(getattr(model, "_gamma", stated))  # It predicts with this one.
        if model.kernel != "linear" and not abs(gamma - stated) <= 1e-6 * stated:
            note = f"the model uses gamma={gamma:.7g}, but gamma={model.gamma!r} on this X is {stated:.7g}"
            return Verdict("fail", SVM_EQUATION, note=note)
        kernel, points = libsvm_kernel(model.kernel, X, gamma, int(model.degree), float(model.coef0))
        advice = ""

    mislabelled = support[codes[support] != np.repeat(np.arange(len(classes)), model.n_support_)]
    if len(mislabelled):
        check = Check("labels of support vectors", len(mislabelled), 0.0, int(mislabelled[0]))
        note = advice or "the model has this row in another class than y"
        return Verdict("fail", SVM_EQUATION, (check,), note)
    costs = np.zeros(rows)
    costs[used] = float(model.C) * _class_weights(model, classes, codes)[used] * weights[used]
    sign = -1.0 if len(classes) == 2 else 1.0  # With two classes, SVC makes the later one positive.
    dual_coef, intercepts = sign * dense(model.dual_coef_), sign * np.asarray(model.intercept_)
    verdict = OneVsOne(kernel, points, classes, codes, costs, support, dual_coef, intercepts).judge(profile)
    return verdict._replace(note=advice) if advice and verdict.status == "fail" else verdict


def _table(model: Any, X: Any) -> Any:
    """Return X as the kernel takes it. A function gets it unchanged, since its rows may be anything."""
    if callable(model.kernel):
        X = X.tocsr() if hasattr(X, "tocsr") else X
    else:
        check_choice(model.kernel, "The model's kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed"])
        check_column_names(X, list(getattr(model, "feature_names_in_", ())), "X")
        X = dense(as_numbers(X, "X")) if model.kernel == "precomputed" else check_matrix(X, "X")
    shape = tuple(X.shape) if hasattr(X, "shape") else (len(X),)
    fitted = tuple(model.shape_fit_)
    if shape[0] != fitted[0] or (shape != fitted and not callable(model.kernel)):
        raise InputError(f"X has shape {shape}, but the model was fitted on {fitted}. Give those rows.")
    return X


def _custom_kernel(function: Any, X: Any) -> CustomKernel:
    def take(rows: Indices) -> Any:
        return getattr(X, "iloc", X)[rows] if hasattr(X, "shape") else [X[row] for row in rows]

    def called(rows: Indices, columns: Indices) -> Array:
        K = function(take(rows), take(columns))
        K = np.asarray(K.toarray() if hasattr(K, "toarray") else K)
        if K.shape != (len(rows), len(columns)):
            problem = f"kernel(A, B) returned shape {K.shape} for {len(rows)} and {len(columns)} rows"
            raise InputError(f"{problem}. It must work on any rows of X, with an entry for each pair.")
        return K

    return CustomKernel(called if callable(function) else lambda rows, columns: X[np.ix_(rows, columns)])


def _check_vectors_are_rows(model: Any, X: Matrix, support: Indices) -> Check | None:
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
    """Return the factor that the model's `class_weight` puts on each row."""
    if not model.class_weight or model.class_weight == "balanced":
        return class_factors(model.class_weight or None, classes, codes)
    fitted = zip(classes, model.class_weight_, strict=True)  # SVC also matches keys of other types.
    return np.array([model.class_weight.get(label, weight) for label, weight in fitted], dtype=float)[codes]
