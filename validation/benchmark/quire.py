"""QUIRE in closed form, against scikit-activeml's, which works on the inverse of the whole pool's kernel."""

from collections.abc import Iterator

import numpy as np
from skactiveml.pool import Quire

import refal
from refal._numerics.arrays import Array

from .measure import Case, Suite
from .tables import real, title

BATCH, C = 10, 5.0


def _case(name: str, X: Array, y: Array, labels: int) -> Case:
    known = np.where(np.arange(len(y)) < labels, y, np.nan)

    def ours() -> list[int]:
        learner = refal.ActiveLearner(X, known, refal.strategy("quire", C=C), scale=None)
        return list(learner.ask(BATCH).rows)

    def peer() -> list[int]:
        quire = Quire([-1.0, 1.0], lmbda=1 / C, metric_dict={"gamma": 1 / X.shape[1]}, random_state=0)
        return list(quire.query(X, known, batch_size=BATCH))

    def agreement(mine: list[int], theirs: list[int]) -> str:
        return f"{sum(a == b for a, b in zip(mine, theirs, strict=True))} of {BATCH} picks the same"

    return Case(f"{title(name, X)}, {labels} labels", ours, peer, agreement)


def _rounds(seed: int) -> Iterator[Case]:
    for name, labels in {"australian": 20, "wdbc": 30, "german": 50}.items():
        yield _case(name, *real(name, seed, 500), labels)


SUITES = [Suite("quire", "A cold `quire` round on 500 rows", "scikit-activeml's Quire", _rounds, 500)]
