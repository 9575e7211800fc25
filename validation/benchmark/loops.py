"""Whole labelling runs, against the loops that people write around scikit-learn's SVC."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import refal
from refal._numerics.arrays import Array

from .measure import Case, Suite
from .tables import real, title

C = 5.0
RUNS = [("ionosphere", 350, 35), ("splice", 1500, 150), ("letter", 10_000, 200)]

Loop = Callable[[Array, Array, int], list[int]]


def first_of_each_class(y: Array) -> list[int]:
    return [int(y.argmax()), int(y.argmin())]


def refal_loop(strategy: str, X: Array, y: Array, queries: int) -> list[int]:
    learner = refal.ActiveLearner(X, strategy=strategy, scale=None)
    start = first_of_each_class(y)
    learner.tell(start, y[start])
    for _ in range(queries):
        rows = learner.ask().rows
        learner.tell(rows, y[rows])
    return list(learner.labels)


def refit_loop(X: Array, y: Array, queries: int) -> list[int]:
    labelled = first_of_each_class(y)
    for _ in range(queries):
        distance = np.abs(SVC(C=C, gamma="auto").fit(X[labelled], y[labelled]).decision_function(X))
        distance[labelled] = np.inf
        labelled.append(int(distance.argmin()))
    return labelled


def cached_loop(X: Array, y: Array, queries: int) -> list[int]:
    labelled = first_of_each_class(y)
    rows = np.empty((queries + 2, len(X)))
    rows[:2] = rbf_kernel(X[labelled], X)
    norms = (X**2).sum(axis=1)
    for m in range(2, queries + 2):
        model = SVC(C=C, kernel="precomputed").fit(rows[:m, labelled], y[labelled])
        coef = np.zeros(m)
        coef[model.support_] = model.dual_coef_[0]
        distance = np.abs(coef @ rows[:m] + model.intercept_[0])
        distance[labelled] = np.inf
        new = int(distance.argmin())
        labelled.append(new)
        rows[m] = np.exp((2 * (X @ X[new]) - norms - norms[new]) / X.shape[1])
    return labelled


def _accuracies(X: Array, y: Array, *runs: list[int]) -> str:
    ours, peer = (refal.SVM(C, gamma=1 / X.shape[1]).fit(X[rows], y[rows]).score(X, y) for rows in runs)
    return f"{ours:.1%} right, peer {peer:.1%}"


def _runs(strategy: str, peer: Loop, target: float | None, seed: int) -> Iterator[Case]:
    for name, rows, queries in RUNS:
        X, y = real(name, seed, rows)
        ours, theirs = partial(refal_loop, strategy, X, y, queries), partial(peer, X, y, queries)
        yield Case(f"{title(name, X)}, {queries} queries", ours, theirs, partial(_accuracies, X, y), target)


REFIT = "an SVC refitted and applied each round"
SUITES = [
    Suite(
        "uncertain",
        "A whole `uncertain` run",
        REFIT,
        partial(_runs, "uncertain", refit_loop, None),
        serial_peer=True,
    ),
    Suite(
        "uncertain-cached",
        "A whole `uncertain` run",
        "SVC on cached kernel rows",
        partial(_runs, "uncertain", cached_loop, 2),
    ),
    Suite(
        "alhs",
        "A whole `alhs-svm` run",
        REFIT,
        partial(_runs, "alhs-svm", refit_loop, None),
        serial_peer=True,
    ),
]
