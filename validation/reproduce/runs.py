"""One repeat of an experiment. Every edit of this file, as of refal itself, empties the cache."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import refal
from refal._numerics.arrays import Array, Indices
from refal.experiment import Protocol, accuracy, f1

from ..datasets import Images, Source

GRID = (0.05, 0.5, 5.0, 50.0, 500.0)  # For C and for γ, §3.5.4 of the 2015 paper.
FOLDS = 5


class Table(NamedTuple):
    """A source, with each column mapped onto [`low`, 1]."""

    source: Source | Images
    low: float


class Method(NamedTuple):
    """A strategy under a title. `follower` is another that asks alike but predicts otherwise."""

    title: str
    strategy: refal.Strategy
    follower: tuple[str, refal.Strategy] | None = None


@dataclass(frozen=True)
class Trial:
    """Methods that are run on one table, and scored once each number of labels in `checkpoints` is asked.

    The score is the F1 of the class `positive` if that is given, and otherwise accuracy. If `tuned`, a fifth
    of the rows is first set aside to choose C and γ, and `protocol` applies to the rest. `solver` fits every
    SVM, HintSVM and TSVM, those of the tuning too.
    """

    table: Table
    protocol: Protocol
    methods: tuple[Method, ...]
    checkpoints: tuple[int, ...]
    positive: int | None = None
    tuned: bool = False
    solver: str = "auto"


def to_unit_range(X: Array) -> Array:
    """Map each column onto [0, 1], and drop the constant ones."""
    varying = X[:, np.ptp(X, axis=0) > 0]
    return np.asarray((varying - varying.min(axis=0)) / np.ptp(varying, axis=0))


@cache
def prepared(table: Table, extra_dir: Path | None) -> tuple[Array, Indices]:
    """Return the scaled features, and 1 for each positive row and 0 for the others."""
    X, y = table.source.load(extra_dir)
    return table.low + (1 - table.low) * to_unit_range(X), (y > 0).astype(np.intp)


def run_repeat(trial: Trial, X: Array, codes: Indices, seed: int, repeat: int) -> dict[str, Any]:
    """Return each method's `scores`, the classes of the rows that it `asked`, and the number of `fits`."""
    settings: dict[str, float] = {}
    if trial.tuned:
        rows = np.random.default_rng([seed, repeat]).permutation(len(X))
        tuning, rest = np.split(rows, [len(X) // 5])
        settings = tune(X[tuning], codes[tuning], trial.solver)
        X, codes = X[rest], codes[rest]
    split = trial.protocol.split(codes, seed, repeat)
    pool, truth = X[split.pool], codes[split.pool]
    result: dict[str, Any] = {"scores": {}, "asked": {}, "fits": 0, "tuned": settings}

    def configured(chosen: refal.Strategy) -> refal.Strategy:
        solver = {"solver": trial.solver} if "solver" in chosen.settings else {}
        return chosen.configured(**settings, **solver)

    def score(learner: refal.ActiveLearner) -> float:
        rows = split.test if split.test.size else np.delete(split.pool, list(learner.labels))
        predicted = learner.predict(X[rows])
        if trial.positive is None:
            return accuracy(codes[rows], predicted)
        return f1(codes[rows], predicted, trial.positive)

    for title, strategy, follower in trial.methods:
        learners = {
            name: refal.ActiveLearner(pool, None, configured(chosen), None, split.learner_seed)
            for name, chosen in [(title, strategy), *([follower] if follower else [])]
        }
        new, asked = split.start, result["asked"].setdefault(title, [])
        while True:
            for name, learner in learners.items():
                learner.tell(new, truth[new])
                if len(asked) in trial.checkpoints:
                    result["scores"].setdefault(name, []).append(score(learner))
            if len(asked) >= trial.protocol.budget:
                break
            new = learners[title].ask(trial.protocol.batch).rows
            asked += truth[new].tolist()
        result["fits"] += sum(learner.fits for learner in learners.values())
    return result


def tune(X: Array, codes: Indices, solver: str = "auto") -> dict[str, float]:
    """Choose an SVM's C and γ by cross-validation. Ties go to the largest C, then the smallest γ."""
    fold = np.arange(len(X)) % FOLDS

    def correct(pair: tuple[float, float]) -> int:
        svm = refal.SVM(C=pair[0], gamma=pair[1], solver=solver)
        return sum(
            int(np.sum(svm.fit(X[fold != k], codes[fold != k]).predict(X[fold == k]) == codes[fold == k]))
            for k in range(FOLDS)
        )

    C, gamma = max(product(reversed(GRID), GRID), key=correct)
    return {"C": C, "gamma": gamma}
