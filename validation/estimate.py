"""`python -m validation estimate`: the accuracy that `ActiveLearner.assess` expects, against a test set's."""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import refal
from refal._text import align
from refal.cli.terminal import progress_line
from refal.inputs import check_choice, check_count
from refal.learner.assessment import MOVING, SETTLED

from .datasets import load

TUNED_ON = ("australian", "german", "heart", "ionosphere", "letter_MvN", "segment_binary", "segment")
NOT_TUNED_ON = ("breast", "letter_VvY", "sonar", "splice", "wdbc", "letter")
NOISE = (
    "noise"  # Labels that are coin tosses: the worst case, since a strategy leaves chance patterns unchecked.
)
STRATEGIES = ("fisher", "uncertain", "klr-al", "svm-rand")
LABELS, BATCH, MOST_ROWS = (20, 40, 80, 160), 10, 2000
ENOUGH_TO_HOLD = 0.8  # The range aims at 90%, and the test sets add noise of their own.


class Trial(NamedTuple):
    """One assessment, the test accuracy then, and its rise by twice the labels (NaN if not reached)."""

    table: str
    strategy: str
    labels: int
    accuracy: float
    low: float
    high: float
    changed: float
    cross_validated: float
    truth: float
    gain: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation estimate --only wdbc --repeats 3"
    add = parser.add_argument
    add("--repeats", type=int, default=10, metavar="N", help="random splits (default: 10)")
    add("--only", nargs="+", metavar="TABLE", default=NOT_TUNED_ON, help=f"or {NOISE} (default: untuned)")
    add("--tuned", dest="only", action="store_const", const=TUNED_ON, help="use the tables tuned on")
    add(
        "--strategies", nargs="+", metavar="NAME", default=STRATEGIES, help=f"default: {' '.join(STRATEGIES)}"
    )


def run(args: argparse.Namespace) -> int:
    check_count(args.repeats, "--repeats")
    for table in args.only:
        check_choice(table, "--only", (*TUNED_ON, *NOT_TUNED_ON, NOISE))
    trials: list[Trial] = []
    with progress_line("assessing") as progress:
        for done, table in enumerate(args.only):
            progress(done, len(args.only))
            trials += _trials(table, args.strategies, args.repeats)
    rows = [["", "trials", "bias", "error", "range", "holds", "CV bias", "CV error"]]
    for field in ("labels", "strategy", "table"):
        for value in dict.fromkeys(getattr(trial, field) for trial in trials):
            rows.append(_errors(f"{field} {value}", [t for t in trials if getattr(t, field) == value]))
    print("Estimate less test accuracy in points: mean (bias), mean size (error). CV is cross-validation.")
    print(align([*rows, _errors("all", trials)]), align(_gains(trials)), sep="\n\n")
    return int(_holds(trials) < ENOUGH_TO_HOLD)


def _trials(table: str, strategies: list[str], repeats: int) -> Iterator[Trial]:
    random = np.random.default_rng(0)
    X, y = (random.normal(size=(2000, 5)), random.integers(2, size=2000)) if table == NOISE else load(table)
    for seed in range(repeats):
        pool, test = np.array_split(np.random.default_rng(seed).permutation(len(X))[:MOST_ROWS], 2)
        for name in strategies:
            if len(set(y)) > 2 and not refal.strategy(name).multiclass:
                continue
            learner, stages = refal.ActiveLearner(X[pool], strategy=name, seed=seed), []
            for labels in (count for count in LABELS if count <= len(pool)):
                while len(learner.labels) < labels:
                    rows = learner.ask(BATCH).rows
                    learner.tell(rows, y[pool[rows]])
                if (assessment := learner.assess()).accuracy is not None:
                    stages.append((assessment, float(np.mean(learner.predict(X[test]) == y[test]))))
            later = [truth for _, truth in stages[1:]] + [np.nan]
            for (assessment, truth), then in zip(stages, later, strict=False):
                yield Trial._make([table, name, *assessment, truth, then - truth])


def _holds(trials: list[Trial]) -> float:
    return float(np.mean([trial.low <= trial.truth <= trial.high for trial in trials]))


def _errors(name: str, trials: list[Trial]) -> list[str]:
    ours, naive = 100 * np.array([[t.accuracy - t.truth, t.cross_validated - t.truth] for t in trials]).T
    width = 100 * np.mean([trial.high - trial.low for trial in trials])
    cells = [f"{ours.mean():+.1f}", f"{abs(ours).mean():.1f}", f"{width:.0f}", f"{_holds(trials):.0%}"]
    return [name, str(len(trials)), *cells, f"{naive.mean():+.1f}", f"{abs(naive).mean():.1f}"]


def _gains(trials: list[Trial]) -> list[list[str]]:
    rows = [["labels move it", "trials", "points gained from twice the labels"]]
    for verdict, low, high in [("hardly", 0, SETTLED), ("a little", SETTLED, MOVING), ("still", MOVING, 2)]:
        if gains := [t.gain for t in trials if low <= t.changed < high and not np.isnan(t.gain)]:
            rows.append([verdict, str(len(gains)), f"{100 * np.mean(gains):+.1f}"])
    return rows
