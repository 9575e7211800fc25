"""Judge a fitted model in one step: scikit-learn's SVC, a LIBSVM model file, or one of refal's estimators."""

from typing import Any

from ...errors import InputError, InputTypeError, NotFittedError
from ...estimators import KLR, SVM, TSVM, HintSVM, HintTSVM
from ...inputs import check_choice
from ..base import PROFILES, Verdict
from .estimator import judge_estimator
from .svc import judge_svc

__all__ = ["certify"]

FURTHER_TABLES = {
    SVM: (),
    KLR: (),
    HintSVM: ("hints",),
    TSVM: ("unlabeled",),
    HintTSVM: ("unlabeled", "hints"),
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
    model : scikit-learn's SVC, or refal's SVM, KLR, HintSVM, TSVM or HintTSVM
        Fitted. What it says of its own convergence is not read.
    X, y, sample_weight
        As they were given to `fit`.
    profile : {"practical", "float32", "float64"}
        How exact the fit must be: within 2e-3, 1e-5 or 1e-8 in f. The first suits SVC's default `tol`.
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
    takes = next((tables for kind, tables in FURTHER_TABLES.items() if isinstance(model, kind)), None)
    if takes is None:
        _require_svc(model)
    if not hasattr(model, "dual_coef_"):
        raise NotFittedError(f"This {name} is not fitted yet. Call fit first.")
    given = {"unlabeled": unlabeled, "hints": hints}
    for keyword, table in given.items():
        if table is not None and keyword not in (takes or ()):
            raise InputError(f"{name} is not fitted with {keyword}. Leave that argument out.")
    if takes is None:
        return judge_svc(model, X, y, sample_weight, PROFILES[profile])
    return judge_estimator(model, X, y, sample_weight, given, PROFILES[profile])


def _require_svc(model: Any) -> None:
    if hasattr(model, "steps"):
        remedy = (
            "Give its last step and the rows that reach it: certify(model[-1], model[:-1].transform(X), y)."
        )
    elif hasattr(model, "best_estimator_"):
        remedy = "Give its best_estimator_."
    elif getattr(model, "nu", 0):
        remedy = "A model with nu solves another problem, in which C is not given. Fit an SVC."
    elif hasattr(model, "intercept_scaling"):
        remedy = "A linear model such as LinearSVC solves another problem. Fit SVC(kernel='linear')."
    elif getattr(model, "_impl", "c_svc") != "c_svc" or not (
        hasattr(model, "C") and hasattr(model, "kernel")
    ):
        remedy = "For any other solver's coefficients, use check_model."
    else:
        return
    raise InputTypeError(
        f"model must be scikit-learn's SVC or one of refal's estimators, not {type(model).__name__}. {remedy}"
    )
