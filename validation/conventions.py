"""`python -m validation conventions`: refal's estimators, held against scikit-learn itself."""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import clone, config_context
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_estimator

from refal import KLR, SVM, TSVM, HintSVM, HintTSVM
from refal.oracle import certify

from .datasets import load

# Each estimator, with the arguments of its `fit` that take unlabelled rows.
ESTIMATORS: dict[Any, list[str]] = {
    SVM: [],
    KLR: [],
    HintSVM: ["hints"],
    TSVM: ["unlabeled"],
    HintTSVM: ["unlabeled", "hints"],
}
Findings = Iterator[tuple[str, Any]]  # A claim, and whether it holds.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation conventions"


def estimator_checks(kind: Any, X: Any, y: Any) -> Findings:
    for model in (kind(), kind(kernel="linear")):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # It warns of any estimator that does not inherit from it.
            results = check_estimator(model, on_fail=None)
        yield from ((f"{model}: {r['check_name']}", r["status"] == "passed") for r in results if _ran(r))
    frame = pd.DataFrame(X).add_prefix("x")
    ours, theirs = (model.fit(frame, y).feature_names_in_ for model in (kind(), SVC()))
    yield "feature_names_in_", ours.dtype == theirs.dtype and np.array_equal(ours, theirs)


def _ran(result: dict[str, Any]) -> bool:
    return result["status"] in ("passed", "failed")


def searches(kind: Any, X: Any, y: Any) -> Findings:
    Z, pipeline = StandardScaler().fit_transform(X), make_pipeline(StandardScaler(), kind())
    # The first setting is so regularised that it predicts one class.
    grid = {"klr__penalty": [1e3, 1e-3]} if kind is KLR else {f"{kind.__name__.lower()}__C": [1e-4, 1.0]}
    for routing in (False, True):
        with config_context(enable_metadata_routing=routing):
            search = GridSearchCV(pipeline, grid, error_score="raise").fit(X, y)
            yield f"GridSearchCV, {routing=}", search.best_index_ == 1
            yield (
                f"Pipeline.score, {routing=}",
                pipeline.fit(X, y).score(X, y) == kind().fit(Z, y).score(Z, y),
            )
            precomputed = cross_val_score(kind(kernel="precomputed"), Z @ Z.T, y)
            linear = cross_val_score(kind(kernel="linear"), Z, y)
            yield f"cross-validation on a precomputed kernel, {routing=}", np.array_equal(precomputed, linear)


def routed_arguments(kind: Any, X: Any, y: Any) -> Findings:
    """Compare what a pipeline and a search do with the same steps taken by hand."""
    further = {name: X[150 + first :: 4] for first, name in enumerate(ESTIMATORS[kind])}
    X, y, weights = X[:150], y[:150], np.random.default_rng(0).uniform(0.1, 3, 150)

    def by_hand(train: Any, test: Any) -> tuple[Any, float]:
        scale = StandardScaler().fit(X[train]).transform
        scaled = {name: scale(table) for name, table in further.items()}
        model = kind().fit(scale(X[train]), y[train], sample_weight=weights[train], **scaled)
        return model.decision_function(scale(X[test])), model.score(scale(X[test]), y[test], weights[test])

    with config_context(enable_metadata_routing=True):
        model = kind().set_fit_request(sample_weight="trust", **dict.fromkeys(further, True))
        model.set_score_request(sample_weight=True)
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        pipeline = clone(make_pipeline(scaler, model, transform_input=list(further) or None))
        to_fit, folds = {"trust": weights, **further}, StratifiedKFold(3)
        given = {"sample_weight": weights, **to_fit}
        f, score = by_hand(slice(None), slice(None))
        yield "routing to fit", np.allclose(pipeline.fit(X, y, **to_fit).decision_function(X), f, 0, 1e-9)
        yield "routing to score", pipeline.score(X, y, sample_weight=weights) == score
        scores = [by_hand(*fold)[1] for fold in folds.split(X, y)]
        yield "routing in folds", cross_val_score(pipeline, X, y, cv=folds, params=given).tolist() == scores
        search = GridSearchCV(pipeline, {}, cv=folds, error_score="raise").fit(X, y, **given)
        yield "routing in a search", np.isclose(search.best_score_, np.mean(scores), 0, 1e-12)
        refused = False
        try:
            cross_val_score(kind(), X, y, params={"sample_weight": weights})
        except UnsetMetadataPassedError:
            refused = True
        yield "weights that were not requested are refused", refused


def class_weights(kind: Any, X: Any, y: Any) -> Findings:
    """Without unlabelled rows, all but KLR are SVC."""
    Z, weights = StandardScaler().fit_transform(X), np.random.default_rng(0).uniform(0.1, 3, len(y))
    for stated in ("balanced", {y[0].item(): 4.0}):
        model = kind(kernel="linear", class_weight=stated).fit(Z, y, sample_weight=weights)
        if kind is KLR:
            total = weights * compute_sample_weight(stated, y)
            C = 1 / (2 * model.penalty * total.sum())
            peer = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(Z, y, total)
        else:
            peer = SVC(kernel="linear", class_weight=stated, tol=1e-8).fit(Z, y, weights)
        # SVC keeps its kernel in float32.
        yield (
            f"class_weight={stated}",
            np.allclose(model.decision_function(Z), peer.decision_function(Z), 0, 1e-3),
        )
        yield f"certify with class_weight={stated}", certify(model, Z, y, weights).ok


def bagging(kind: Any, X: Any, y: Any) -> Findings:
    """Three far clusters, the first of one row; two-class estimators get the other two."""
    y = np.repeat([0, 1, 2], [kind in (SVM, KLR), 20, 20])
    X = 10 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(len(y), 3))
    for routing in (False, True):
        with config_context(enable_metadata_routing=routing):
            model = kind(kernel="linear").set_fit_request(sample_weight=True)
            bags = BaggingClassifier(model, 20, random_state=0).fit(X, y)
            yield f"bagging, {routing=}", bags.score(X[y > 0], y[y > 0]) == 1
            yield f"bagged scores are finite, {routing=}", np.isfinite(bags.decision_function(X)).all()
            drawn = [0 in rows for rows in bags.estimators_samples_]
            if y[0] == 0:
                knows = [bag.predict(X[:1])[0] == 0 for bag in bags.estimators_]
                yield (
                    f"just the bags with the rare row predict it, {routing=}",
                    knows == drawn and not all(drawn),
                )


def run(args: argparse.Namespace) -> int:
    X, y = load("heart")
    failures = []
    for kind in ESTIMATORS:
        parts = (estimator_checks, searches, routed_arguments, class_weights, bagging)
        findings = [finding for part in parts for finding in part(kind, X, y)]
        failed = [f"{kind.__name__}: {claim}" for claim, holds in findings if not holds]
        print(f"{kind.__name__}: {len(findings) - len(failed)} of {len(findings)} checks passed")
        failures += failed
    for failure in failures:
        print(f"FAILED {failure}")
    return 1 if failures else 0
