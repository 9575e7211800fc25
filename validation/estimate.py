"""`python -m validation estimate`: what a learner says of itself, against a test set or planted slips."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import refal
from refal._base.messages import align
from refal._numerics.arrays import Array
from refal.cli.terminal import progress_line
from refal.inputs import check_choice, check_count
from refal.labels import margins

from .datasets import load

TUNED_ON = ("australian", "german", "heart", "ionosphere", "splice", "segment", "letter")
NOT_TUNED_ON = ("breast", "letter_MvN", "letter_VvY", "segment_binary", "sonar", "wdbc")
RARE = ("letter:A", "letter:H", "letter:R", "segment:window")  # One class against the rest.
NOISE = "noise"  # Coin tosses: the worst case, since a strategy leaves chance patterns unchecked.
STRATEGIES = ("fisher", "uncertain", "klr-al", "svm-rand")
LABELS, BATCH, MOST_ROWS = (20, 40, 80, 150), 10, 2000
BINS, SLIPS = 10, 10
ENOUGH_TO_HOLD = 0.8  # The range aims at 90%, and the test sets add noise of their own.


class Trial(NamedTuple):
    """One assessment and what the test set says. A figure that was not measured is NaN."""

    table: str
    strategy: str
    labels: int
    told: Any
    truth: float
    calibration: float  # The expected calibration error of `predict_proba`.
    recall_error: float  # Of the rare class, at the last count of labels.
    slips_found: float  # At the last count of labels.
    classes_held: float  # The share of the classes' ranges, of recall and of precision, that hold.
    gain: float = np.nan  # In test accuracy, by the next count of labels.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example:\n  python -m validation estimate --only wdbc --repeats 3"
    add = parser.add_argument
    add("--repeats", type=int, default=10, metavar="N", help="random splits (default: 10)")
    tables = (*NOT_TUNED_ON, *RARE)
    add("--only", nargs="+", metavar="TABLE", default=tables, help=f"or {NOISE} (default: untuned and rare)")
    add("--tuned", dest="only", action="store_const", const=TUNED_ON, help="use the tables tuned on")
    add(
        "--strategies", nargs="+", metavar="NAME", default=STRATEGIES, help=f"default: {' '.join(STRATEGIES)}"
    )


def run(args: argparse.Namespace) -> int:
    check_count(args.repeats, "--repeats")
    for table in args.only:
        check_choice(table, "--only", (*TUNED_ON, *NOT_TUNED_ON, *RARE, NOISE))
    trials: list[Trial] = []
    with progress_line("assessing") as progress:
        for done, table in enumerate(args.only):
            progress(done, len(args.only))
            trials += _trials(table, args.strategies, args.repeats)
    rows = [
        [
            "",
            "trials",
            "bias",
            "error",
            "range",
            "holds",
            "classes",
            "CV bias",
            "CV error",
            "calibration",
            "recall",
            "slips",
        ]
    ]
    for field in ("labels", "strategy", "table"):
        for value in dict.fromkeys(getattr(trial, field) for trial in trials):
            rows.append(_errors(f"{field} {value}", [t for t in trials if getattr(t, field) == value]))
    print("Estimate less test accuracy in points: mean (bias), mean size (error). CV is cross-validation.")
    print("How often the accuracy's range holds (holds), and those of recall and precision (classes).")
    print(f"Then the errors of predict_proba and of a rare class's recall, and the slips found of {SLIPS}.")
    print(align([*rows, _errors("all", trials)]), align(_gains(trials)), sep="\n\n")
    return int(_holds(trials) < ENOUGH_TO_HOLD)


def _table(name: str) -> tuple[Array, NDArray[Any]]:
    if name == NOISE:
        random = np.random.default_rng(0)
        return random.normal(size=(2000, 5)), random.integers(2, size=2000)
    table, _, rare = name.partition(":")
    X, y = load(table)
    return X, y == rare if rare else y


def _trials(table: str, strategies: list[str], repeats: int) -> Iterator[Trial]:
    X, y = _table(table)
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
                if learner.assess().accuracy is not None:
                    stages.append(_trial(table, learner, X[test], y[test]))
            later = [trial.truth for trial in stages[1:]] + [np.nan]
            yield from (t._replace(gain=then - t.truth) for t, then in zip(stages, later, strict=False))


def _trial(table: str, learner: refal.ActiveLearner, Z: Array, y: NDArray[Any]) -> Trial:
    told, predicted = learner.assess(), learner.predict(Z)
    right = predicted == y
    held = [
        ends[0] <= right[labels == label].mean() <= ends[1]
        for ranges, labels in ((told.recall_range, y), (told.precision_range, predicted))
        for label, ends in (ranges or {}).items()
        if ends and label in labels
    ]
    probabilities = learner.strategy.learner.probabilities(learner.decision_function(Z))
    calibration = np.nan if probabilities is None else calibration_error(probabilities.max(axis=1), right)
    recall_error = slips_found = np.nan
    if told.labels == LABELS[-1] and table in RARE:
        if told.recall and (recall := told.recall[True]) is not None:
            recall_error = abs(recall - right[y].mean())
    elif told.labels == LABELS[-1]:
        slips_found = _slips_found(learner)
    return Trial(
        table,
        learner.strategy.name,
        told.labels,
        told,
        right.mean(),
        calibration,
        recall_error,
        slips_found,
        float(np.mean(held)),
    )


def calibration_error(confidence: Array, right: NDArray[np.bool_]) -> float:
    """Return the mean gap between confidence and accuracy, over equally wide bins of confidence."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _slips_found(learner: refal.ActiveLearner) -> float:
    """Spoil labels among the third furthest from the boundary, and count those that head `doubts`."""
    rows, labels = np.array(list(learner.labels)), np.array(list(learner.labels.values()))
    furthest = np.argsort(-margins(learner.decision_function()[rows]))[: len(rows) // 3]
    random = np.random.default_rng(0)
    spoilt = random.choice(furthest, SLIPS, replace=False)
    learner.correct(rows[spoilt], [random.choice(np.setdiff1d(labels, [label])) for label in labels[spoilt]])
    return float(np.isin(learner.doubts(SLIPS).rows, rows[spoilt]).sum())


def _holds(trials: list[Trial]) -> float:
    return float(np.mean([trial.told.low <= trial.truth <= trial.told.high for trial in trials]))


def _mean(values: Sequence[float], factor: int = 100) -> str:
    measured = [value for value in values if not np.isnan(value)]
    return f"{factor * np.mean(measured):.1f}" if measured else "-"


def _errors(name: str, trials: list[Trial]) -> list[str]:
    ours, naive = (
        100 * np.array([[t.told.accuracy - t.truth, t.told.cross_validated - t.truth] for t in trials]).T
    )
    width = 100 * np.mean([trial.told.high - trial.told.low for trial in trials])
    return [
        name,
        str(len(trials)),
        f"{ours.mean():+.1f}",
        f"{abs(ours).mean():.1f}",
        f"{width:.0f}",
        f"{_holds(trials):.0%}",
        f"{np.mean([trial.classes_held for trial in trials]):.0%}",
        f"{naive.mean():+.1f}",
        f"{abs(naive).mean():.1f}",
        _mean([trial.calibration for trial in trials]),
        _mean([trial.recall_error for trial in trials]),
        _mean([trial.slips_found for trial in trials], factor=1),
    ]


def _gains(trials: list[Trial]) -> list[list[str]]:
    rows = [["", "trials", "points gained from about twice the labels"]]
    for verdict, settled in [("settled", True), ("not settled", False)]:
        gains = [t.gain for t in trials if t.told.settled == settled and not np.isnan(t.gain)]
        rows.append([verdict, str(len(gains)), _mean(gains)])
    return rows
