"""Rounds of `iwal-pool`, against the plainest round that there is: fit an SVC and apply it to the pool."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.svm import SVC

import refal
from refal._numerics.arrays import Array

from .measure import Case, Suite
from .tables import real, title

ROWS, LABELS, ROUNDS = 1000, 100, 10


def _label(learner: refal.ActiveLearner, y: Array, rounds: int) -> list[int]:
    for _ in range(rounds):
        rows = learner.ask().rows
        learner.tell(rows, y[rows])
    return list(learner.labels)


def refal_rounds(X: Array, y: Array, start: list[int]) -> int:
    learner = refal.ActiveLearner(X, strategy="iwal-pool", scale=None)
    learner.tell(start, y[start])
    _label(learner, y, ROUNDS)
    return learner.fits


def svc_rounds(X: Array, y: Array, start: list[int]) -> None:
    labelled = list(start)
    for _ in range(ROUNDS):
        distance = np.abs(SVC(C=5, gamma="auto").fit(X[labelled], y[labelled]).decision_function(X))
        distance[labelled] = np.inf
        labelled.append(int(distance.argmin()))


def _fits(fits: int, _: None) -> str:
    return f"{fits / ROUNDS:.1f} certified fits a round"


def _cases(seed: int) -> Iterator[Case]:
    for name in ("german", "splice", "letter"):
        X, y = real(name, seed, ROWS)
        own = _label(refal.ActiveLearner(X, strategy="iwal-pool", scale=None, seed=seed), y, LABELS)
        for kind, start in (("random", list(range(LABELS))), ("its own", own)):
            ours, peer = partial(refal_rounds, X, y, start), partial(svc_rounds, X, y, start)
            yield Case(f"{title(name, X)}, {kind} labels", ours, peer, _fits)


SUITES = [
    Suite(
        "iwal-pool",
        f"{ROUNDS} `iwal-pool` rounds from {LABELS} labels",
        "an SVC refitted and applied each round",
        _cases,
        serial_peer=True,
    )
]
