"""`python -m validation agreement`: duality gaps on the shipped tables, and agreement with other solvers.

LIBSVM keeps K in float32 whatever its tolerance, so SVC solves a slightly different problem, and its
error grows with C. The limit on the difference therefore applies to the estimators as they are up to
SVC's default C, and at every C to refal's solver given the same rounded K. The authors' HintSVM
solver extends LIBSVM, and is judged in the same way.
"""

import argparse
import importlib.util
from pathlib import Path

import numpy as np
import scipy

from refal import SVM, ActiveLearner, HintSVM
from refal._numerics.arrays import Array
from refal.errors import InputError
from refal.hintsvm import hintsvm, svm
from refal.kernels.scaling import fit_scaling
from refal.solver import solve

from .authors_solver import AuthorsSolver
from .datasets import TWO_CLASS, load

COSTS = (0.1, 1.0, 5.0, 50.0, 200.0)
LARGEST_GAP, LARGEST_DIFFERENCE = 1e-10, 1e-5
SVC_DEFAULT_COST = 1.0
HINT_STRIDE = 10  # For HintSVM, every tenth row is a hint.
FIRST_LABELS, ROUNDS = 5, 12  # Of alhs-svm, beside the authors' solver. The labels are per class.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation agreement --datasets heart sonar"
    names = f"of: {', '.join(TWO_CLASS)}"
    parser.add_argument(
        "--datasets", nargs="+", choices=TWO_CLASS, default=TWO_CLASS, metavar="NAME", help=names
    )
    parser.add_argument(
        "--authors-solver",
        type=Path,
        metavar="FOLDER",
        help="also compare alhs-svm with the solver of Li et al., from the svm.cpp and svm.h in this folder",
    )


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("sklearn") is None:
        raise InputError("this check needs scikit-learn; install it with: pip install '.[benchmark]'")
    authors = AuthorsSolver(args.authors_solver) if args.authors_solver else None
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
    if authors:
        failures += compare_with_authors(authors, args.datasets)
    return 1 if failures else 0


def compare_with_authors(authors: AuthorsSolver, names: list[str]) -> int:
    """Print a line for each table, and return the number that fail."""
    print(f"\nThe authors' solver, on the hints of {ROUNDS} rounds of alhs-svm: the largest difference in f,")
    print(
        f"and with K in float32 (limit {LARGEST_DIFFERENCE:g}); the rounds in which it asks for the same row"
    )
    print("(all must), and those in which it does at its default degree, which ignores Ch.\n")
    print(
        f"{'table':16}" + "".join(f"{title:>13}" for title in ("f", "K in float32", "same row", "degree 3"))
    )
    failures = 0
    for name in names:
        X, y = load(name)
        rounds = rounds_beside(authors, fit_scaling(X, "standard")(X), y)
        direct, rounded = rounds[:, :2].max(axis=0)
        same, same_at_default = rounds[:, 2:].sum(axis=0)
        ok = rounded <= LARGEST_DIFFERENCE and same == ROUNDS
        failures += not ok
        cells = f"{direct:13.1e}{rounded:13.1e}{same:13.0f}{same_at_default:13.0f}"
        print(f"{name:16}{cells}{'' if ok else '  FAILED'}", flush=True)
    return failures


def rounds_beside(authors: AuthorsSolver, X: Array, y: Array) -> Array:
    """Run alhs-svm, and return a row for each round, with the four figures of `compare_with_authors`."""
    learner = ActiveLearner(X, strategy="alhs-svm", scale=None)
    first = np.concatenate([np.flatnonzero(y == label)[:FIRST_LABELS] for label in (-1, 1)])
    learner.tell(first, y[first])
    C, epsilon = (learner.strategy.settings[name] for name in ("C", "epsilon"))
    gamma = 1 / X.shape[1]
    figures = []
    for _ in range(ROUNDS):
        query = learner.ask()
        known = list(learner.labels)
        details = query.details or {}
        hints, hint_cost = details["hints"], details["hint_cost"]
        settings = {"C": C, "hint_cost": hint_cost, "epsilon": epsilon, "gamma": gamma}
        problem = X[known], y[known], X[hints]
        ours = HintSVM(**settings).fit(*problem).decision_function(X)
        theirs, unbounded = (authors.decision_values(*problem, X, **settings, degree=d) for d in (1, 3))
        rows = np.append(known, hints)
        K = np.exp(-gamma * scipy.spatial.distance.cdist(X, X[rows], "sqeuclidean"))
        costs = np.full(len(known), C), np.full(len(hints), hint_cost)
        rounded = hintsvm(
            K[rows].astype(np.float32).astype(np.float64), y[known], *costs, epsilon, solve=solve
        )
        differences = [np.abs(f - theirs).max() for f in (ours, K @ rounded.coef + rounded.bias)]
        unlabelled = np.setdiff1d(np.arange(len(X)), known)
        asked = [unlabelled[np.abs(f[unlabelled]).argmin()] for f in (theirs, unbounded)]
        figures.append([*differences, *(row == query.rows[0] for row in asked)])
        learner.tell(query.rows, y[query.rows])
    return np.array(figures)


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
