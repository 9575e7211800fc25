"""`python -m validation conventions`: scikit-learn's own checks of its conventions, on refal's estimators."""

import argparse
import warnings

import numpy as np
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from refal import KLR, SVM

from .datasets import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation conventions"


def run(args: argparse.Namespace) -> int:
    X, y = load("heart")
    Z = StandardScaler().fit_transform(X)
    failures = []
    for kind, grid in ((SVM, {"svm__C": [1e-4, 1.0]}), (KLR, {"klr__penalty": [1e3, 1e-3]})):
        for model in (kind(), kind(kernel="linear")):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It warns of any estimator that does not inherit from it.
                results = check_estimator(model, on_fail=None)
            failures += [f"{model}: {r['check_name']}" for r in results if r["status"] == "failed"]
            print(f"{model}: {sum(r['status'] == 'passed' for r in results)} of {len(results)} checks passed")
        search = GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, error_score="raise").fit(X, y)
        print(f"GridSearchCV over a Pipeline chose {search.best_params_}")
        if search.best_index_ != 1:  # The first setting is so regularised that it predicts one class.
            failures.append(f"{kind.__name__}: GridSearchCV")
        scores = (
            cross_val_score(kind(kernel="precomputed"), Z @ Z.T, y),
            cross_val_score(kind(kernel="linear"), Z, y),
        )
        if not np.array_equal(*scores):
            failures.append(f"{kind.__name__}: cross-validation on a precomputed kernel")
    for failure in failures:
        print(f"FAILED {failure}")
    return 1 if failures else 0
