"""`python -m validation agreement`: duality gaps on the shipped tables, and agreement with scikit-learn.

LIBSVM keeps K in float32 whatever its tolerance, so SVC solves a slightly different problem, and its
error grows with C. The limit on the difference therefore applies to the estimators as they are up to
SVC's default C, and at every C to refal's solver given the same rounded K.
"""

import argparse
import importlib.util

import numpy as np
import scipy

from refal import SVM, HintSVM
from refal._numerics.arrays import Array
from refal.errors import InputError
from refal.hintsvm import svm
from refal.kernels.scaling import fit_scaling
from refal.solver import solve

from .datasets import TWO_CLASS, load

COSTS = (0.1, 1.0, 5.0, 50.0, 200.0)
LARGEST_GAP, LARGEST_DIFFERENCE = 1e-10, 1e-5
SVC_DEFAULT_COST = 1.0
HINT_STRIDE = 10  # For HintSVM, every tenth row is a hint.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation agreement --datasets heart sonar"
    names = f"of: {', '.join(TWO_CLASS)}"
    parser.add_argument(
        "--datasets", nargs="+", choices=TWO_CLASS, default=TWO_CLASS, metavar="NAME", help=names
    )


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("sklearn") is None:
        raise InputError("this check needs scikit-learn; install it with: pip install '.[benchmark]'")
    print(f"The worst over C = {', '.join(f'{C:g}' for C in COSTS)}, on standardised columns.")
    print(f"Relative gaps (limit {LARGEST_GAP:g}), then differences from SVC's RBF decision values")
    print(f"(limit {LARGEST_DIFFERENCE:g}). The last column has no limit: it shows SVC's float32 kernel.\n")
    titles = ("SVM rbf", "Hint rbf", "SVM linear", "Hint linear", "C <= 1", "K in float32", "any C")
    print(f"{'table':16}" + "".join(f"{title:>13}" for title in titles))
    failures = 0
    for name in args.datasets:
        X, y = load(name)
        X = fit_scaling(X, "standard")(X)
        gaps = np.abs([[*gaps_of(X, y, "rbf", C), *gaps_of(X, y, "linear", C)] for C in COSTS]).max(axis=0)
        direct, rounded = np.transpose([differences_from_svc(X, y, C) for C in COSTS])
        judged = np.array([direct[np.array(COSTS) <= SVC_DEFAULT_COST].max(), rounded.max()])
        ok = gaps.max() <= LARGEST_GAP and judged.max() <= LARGEST_DIFFERENCE
        failures += not ok
        cells = "".join(f"{value:13.1e}" for value in (*gaps, *judged, direct.max()))
        print(f"{name:16}{cells}{'' if ok else '  FAILED'}", flush=True)
    return 1 if failures else 0


def gaps_of(X: Array, y: Array, kernel: str, C: float) -> tuple[float, float]:
    """Return the relative duality gaps of the SVM and of HintSVM."""
    hint = np.arange(len(y)) % HINT_STRIDE == 0
    plain = SVM(C=C, kernel=kernel).fit(X, y)
    hinted = HintSVM(C=C, hint_cost=C, kernel=kernel).fit(X[~hint], y[~hint], hints=X[hint])
    return plain.certificate_.relative_gap, hinted.certificate_.relative_gap


def differences_from_svc(X: Array, y: Array, C: float) -> tuple[float, float]:
    """Return how far SVC(tol=1e-10)'s RBF decision values are from refal's, and from refal's on float32 K."""
    from sklearn.svm import SVC

    gamma = 1 / X.shape[1]
    theirs = SVC(C=C, gamma=gamma, tol=1e-10).fit(X, y).decision_function(X)
    ours = SVM(C=C, gamma=gamma).fit(X, y).decision_function(X)
    K = np.exp(-gamma * scipy.spatial.distance.cdist(X, X, "sqeuclidean"))
    rounded = svm(K.astype(np.float32).astype(np.float64), y, np.full(len(y), C), solve=solve)
    return float(np.abs(ours - theirs).max()), float(np.abs(K @ rounded.coef + rounded.bias - theirs).max())
