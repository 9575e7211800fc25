"""Whole labelling runs, against the same runs on scikit-learn's SVC and on the authors' solver."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import refal
from refal._numerics.arrays import Array
from refal.alhs import HintSampling

from ..authors_solver import AuthorsSolver
from .measure import Case, Suite
from .tables import real, title

C = 5.0
# Table, rows and queries.
UNCERTAIN_RUNS = [("ionosphere", 350, 35), ("splice", 1500, 150), ("letter", 10_000, 200)]
ALHS_RUNS = [
    ("ionosphere", 300, 30),
    ("wdbc", 560, 56),
    ("australian", 690, 69),
    ("german", 1000, 100),
    ("segment_binary", 1500, 150),
    ("splice", 1500, 150),
    ("letter", 1500, 150),
]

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


def authors_loop(solver: AuthorsSolver, X: Array, y: Array, queries: int) -> list[int]:
    """Algorithms 1 and 2, with refal's default settings and hints drawn afresh."""
    labelled, rng, sampling = first_of_each_class(y), np.random.default_rng(0), HintSampling()
    unlabelled = np.delete(np.arange(len(X)), labelled)
    for done in range(queries):
        cost = C * sampling.hint_decay**done
        count = round(sampling.hint_fraction * len(unlabelled)) if cost > sampling.min_hint_cost * C else 0
        hints = rng.choice(unlabelled, count, replace=False)
        settings: dict[str, Any] = {
            "C": C,
            "hint_cost": cost,
            "epsilon": sampling.epsilon,
            "gamma": 1 / X.shape[1],
        }
        f = solver.decision_values(X[labelled], y[labelled], X[hints], X[unlabelled], **settings)
        nearest = np.abs(f).argmin()
        labelled.append(int(unlabelled[nearest]))
        unlabelled = np.delete(unlabelled, nearest)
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


def _runs(
    strategy: str, peer: Loop, runs: list[tuple[str, int, int]], target: float | None, seed: int
) -> Iterator[Case]:
    for name, rows, queries in runs:
        X, y = real(name, seed, rows)
        ours, theirs = partial(refal_loop, strategy, X, y, queries), partial(peer, X, y, queries)
        yield Case(f"{title(name, X)}, {queries} queries", ours, theirs, partial(_accuracies, X, y), target)


UNCERTAIN = Suite(
    "uncertain",
    "A whole `uncertain` run, on 350 to 10,000 rows",
    "SVC on cached kernel rows",
    partial(_runs, "uncertain", cached_loop, UNCERTAIN_RUNS, 2),
)


def alhs_suite(solver: AuthorsSolver | None) -> Suite:
    return Suite(
        "alhs",
        "A whole `alhs-svm` run on a tenth of the pool, 300 to 1,500 rows",
        "the authors' C++ at a tolerance of 1e-3",
        lambda seed: (
            _runs("alhs-svm", partial(authors_loop, solver), ALHS_RUNS, None, seed) if solver else ()
        ),
        3,
        note="The peer is called in this process, and also scores the pool. Each side draws its own hints.",
        lacks="" if solver else "--authors-solver FOLDER",
    )
