"""refal's own estimators, certified afresh from their parameters and public attributes."""

from typing import Any

import numpy as np

from ..._base.checks import check_column_names, check_matrix, check_weights, class_factors
from ..._numerics.arrays import Array, Indices, Matrix, dense, stack_rows
from ...certificates import (
    Certificate,
    Check,
    hintsvm_certificate,
    klr_certificate,
    tsvm_certificate,
    worst,
)
from ...errors import InputError
from ...estimators import KLR, TSVM, HintSVM, HintTSVM
from ...kernel_settings import KernelSettings
from ...kernels.functions import Kernel, Linear, Precomputed
from ...kernels.gram import CachedGram
from ...labels import one_against_rest
from ...tsvm import count_positives
from ..base import Profile, Verdict, decide
from ..hinge import EQUATION, Problem
from .labels import class_codes

EQUATIONS = {
    KLR: "(13)–(16) of Hoi et al. 2006",
    TSVM: "(4.1) of Li et al. 2015",
    HintTSVM: "(4.2) of Li et al. 2015",
    HintSVM: EQUATION,
    object: f"{EQUATION}, without hints",
}


def judge_estimator(
    model: Any, X: Any, y: Any, sample_weight: Any, further: dict[str, Any], profile: Profile
) -> Verdict:
    """Return the verdict on a fitted estimator. `further` has its unlabelled rows and hints, or None."""
    for name, table in {"X": X, **further}.items():
        check_column_names(table, list(getattr(model, "feature_names_in_", ())), name)
    X = check_matrix(X, "X", model.n_features_in_)
    n, classes = X.shape[0], model.classes_.tolist()
    codes, counts = class_codes(y, classes, n), check_weights(sample_weight, n)
    weights = counts * class_factors(model.class_weight, classes, codes)
    weighty = weights > 0
    if len(set(codes[weighty])) < 2:
        raise InputError(
            "Fewer than two classes have weight. Give the sample_weight and class_weight of the fit."
        )
    rows = _all_rows(model, X, further)
    kept = np.append(np.flatnonzero(weights), np.arange(n, rows.shape[0]))
    kernel = _kernel(model, X, rows, weights)
    points = kernel.transform(rows)
    K = CachedGram(kernel, points[kept], cache_bytes=0)
    equation = next(text for kind, text in EQUATIONS.items() if isinstance(model, kind))

    predicted = model.decision_function(rows).reshape(rows.shape[0], -1).T
    models = zip(np.atleast_2d(model.dual_coef_), np.atleast_1d(model.intercept_), predicted, strict=True)
    verdicts = []
    for signs, (coef, bias, f) in zip(one_against_rest(codes[weighty], len(classes)), models, strict=True):
        if signs.max() < 0 or bias == -np.inf:
            verdicts.append(decide(equation, _weightless_checks(signs, coef, bias)))
            continue
        if isinstance(kernel, Linear):  # It is centred on c, and wᵀz + b = wᵀ(z − c) + (b + wᵀc).
            bias = bias + (points.T @ coef) @ kernel.scaling.shift
        certificate = _certificate(
            model, K, signs, weights[weighty], counts[weighty], coef[kept], float(bias)
        )
        limit = profile.tolerance + certificate.resolution
        checks = [
            worst("coefficient without weight", np.abs(coef[:n]) * (weights == 0), 0.0),
            *(_loosened(check, profile, kept) for check in certificate.checks if check.name != "rounding"),
            _loosened(
                worst("decision_function", np.abs(K @ coef[kept] + bias - f[kept]), certificate.resolution),
                profile,
                kept,
            ),
        ]
        verdicts.append(decide(equation, checks, doubt=limit))
    code = min(range(len(verdicts)), key=lambda code: (verdicts[code].status != "fail", verdicts[code].ok))
    verdict = verdicts[code]
    if verdict.status == "fail" and len(classes) > 2:
        return verdict._replace(note=f"class {classes[code]!r} against the rest")
    return verdict


def _weightless_checks(signs: Array, coef: Array, bias: float) -> list[Check]:
    """Return the checks that a class has no weight exactly if it has no model, which is w = 0 and b = −∞."""
    return [
        Check("class without weight", float((signs.max() < 0) != (bias == -np.inf)), 0.0, None),
        worst("coefficient without weight", np.abs(coef), 0.0),
    ]


def _all_rows(model: Any, X: Matrix, further: dict[str, Any]) -> Matrix:
    """Return X, the unlabelled rows and the hints as one table."""
    tables = {
        name: X[:0] if table is None else check_matrix(table, name, X.shape[1], empty=True)
        for name, table in further.items()
    }
    unlabelled, guessed = tables["unlabeled"].shape[0], len(getattr(model, "transduction_", ()))
    if unlabelled != guessed:
        raise InputError(
            f"unlabeled has {unlabelled} rows, but the model was fitted on {guessed}. Give those."
        )
    rows, fitted = stack_rows([X, *tables.values()]), model.dual_coef_.shape[-1]
    if rows.shape[0] != fitted:
        raise InputError(
            f"{rows.shape[0]} rows were given, but the model was fitted on {fitted}. Give the X, and any "
            "hints, that were given to fit."
        )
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
        positives = count_positives(
            len(labels), model.positive_fraction or counts[y > 0].sum() / counts.sum()
        )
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


def _loosened(check: Check, profile: Profile, kept: Indices) -> Check:
    """Return the check with its row among all the rows, and with the tolerance if it is measured in f."""
    in_f = check.name.endswith(("optimality", "pair to switch", "decision_function"))
    row = None if check.row is None else int(kept[check.row])
    return check._replace(limit=check.limit + in_f * profile.tolerance, row=row)
