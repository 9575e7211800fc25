"""`python -m validation agreement`: duality gaps on the shipped tables, and agreement with scikit-learn."""

import argparse
import importlib.util

import numpy as np

from refal import SVM, HintSVM
from refal.arrays import Array
from refal.errors import InputError
from refal.scaling import fit_scaling

from .datasets import TWO_CLASS, load

COSTS = (0.1, 1.0, 5.0, 50.0, 200.0)
LARGEST_GAP, LARGEST_DIFFERENCE = 1e-10, 1e-5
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
    print(f"Limits: {LARGEST_GAP:g} on a relative gap, {LARGEST_DIFFERENCE:g} on the difference from SVC.\n")
    titles = ("SVM rbf", "HintSVM rbf", "SVM linear", "HintSVM linear", "f - SVC's f")
    print(f"{'table':16}" + "".join(f"{title:>16}" for title in titles))
    failures = 0
    for name in args.datasets:
        X, y = load(name)
        X = fit_scaling(X, "standard")(X)
        gaps = np.abs([[*gaps_of(X, y, "rbf", C), *gaps_of(X, y, "linear", C)] for C in COSTS]).max(axis=0)
        difference = np.max([difference_from_svc(X, y, C) for C in COSTS])
        ok = gaps.max() <= LARGEST_GAP and difference <= LARGEST_DIFFERENCE
        failures += not ok
        cells = "".join(f"{value:16.1e}" for value in (*gaps, difference))
        print(f"{name:16}{cells}{'' if ok else '  FAILED'}", flush=True)
    return 1 if failures else 0


def gaps_of(X: Array, y: Array, kernel: str, C: float) -> tuple[float, float]:
    """Return the relative duality gaps of the SVM and of HintSVM."""
    hint = np.arange(len(y)) % HINT_STRIDE == 0
    plain = SVM(C=C, kernel=kernel).fit(X, y)
    hinted = HintSVM(C=C, hint_cost=C, kernel=kernel).fit(X[~hint], y[~hint], hints=X[hint])
    return plain.certificate_.relative_gap, hinted.certificate_.relative_gap


def difference_from_svc(X: Array, y: Array, C: float) -> float:
    """Return the largest difference between the RBF decision values of refal and of SVC(tol=1e-10)."""
    from sklearn.svm import SVC

    gamma = 1 / X.shape[1]
    ours, theirs = SVM(C=C, gamma=gamma).fit(X, y), SVC(C=C, gamma=gamma, tol=1e-10).fit(X, y)
    return float(np.abs(ours.decision_function(X) - theirs.decision_function(X)).max())
