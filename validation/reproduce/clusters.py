"""Three clusters, of which the starting labels see two: the example of Figures 1 and 2 of the 2015 paper.

The paper gives no coordinates, so these are ours. A line can separate the classes.
"""

from typing import NamedTuple

import numpy as np

import refal
from refal._numerics.arrays import Array, Indices

from . import claims, findings

CENTRES, CLASSES = np.array([[-2.0, 0.0], [2.0, 0.0], [4.0, 6.0]]), np.array([0, 1, 0])
SIZE, SPREAD, QUERIES = 50, 0.45, 5
METHODS = ("UNCERTAIN", "ALHS-SVM")


class Stage(NamedTuple):
    """One moment of a run: the labelled rows, the next query, and two linear functions on the pool."""

    labelled: Indices
    hints: Indices
    next_row: int
    decision: Array
    query_function: Array
    accuracy: float


def draw(seed: int, repeat: int) -> tuple[Array, Indices]:
    """Return the points and their classes, cluster by cluster."""
    noise = np.random.default_rng([seed, repeat]).normal(0, SPREAD, (3 * SIZE, 2))
    return np.repeat(CENTRES, SIZE, axis=0) + noise, np.repeat(CLASSES, SIZE)


def stages(method: str, seed: int, repeat: int, solver: str = "auto") -> list[Stage]:
    """Run a method with a linear kernel, and return its state after 0 to `QUERIES` queries."""
    X, y = draw(seed, repeat)
    chosen = refal.strategy(method.lower(), kernel="linear", solver=solver)
    learner = refal.ActiveLearner(X, strategy=chosen, scale=None, seed=seed + repeat)
    new, found = np.array([0, SIZE]), []
    for _ in range(QUERIES + 1):
        learner.tell(new, y[new])
        query, labelled = learner.ask(), np.array(list(learner.labels))
        details, new = query.details or {}, query.rows
        hints, decision = details.get("hints", new[:0]), learner.decision_function()
        query_function = decision
        if len(hints):  # The learner gives only |f| of its querying model, and a picture needs the sign.
            costs = details["cost"], details["hint_cost"]
            model = refal.HintSVM(*costs, chosen.settings["epsilon"], "linear", solver=solver)
            query_function = model.fit(X[labelled], y[labelled], X[hints]).decision_function(X)
        correct = float(np.mean(learner.predict() == y))
        found.append(Stage(labelled, hints, int(new[0]), decision, query_function, correct))
    return found


def verdict(seed: int, repeats: int, solver: str = "auto") -> claims.Verdict:
    """Whether hints raise the accuracy on the pool, over fresh draws of the points."""
    plain, hinted = (
        np.array([stages(m, seed, r, solver)[-1].accuracy for r in range(repeats)]) for m in METHODS
    )
    claim, tests = "ALHS-SVM beats UNCERTAIN on three clusters", [findings.compare(hinted, plain)]
    return claims.lead_verdict(claim, "Figures 1, 2", f"{QUERIES} queries", tests, repeats)
