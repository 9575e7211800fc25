"""Simulated labelling on a fully labelled table: paired repeats, learning curves and t-tests.

Within a repeat every strategy gets the same split, starting labels and seed, so their scores can be compared
pair by pair. A repeat depends on the seed and its own number only, so repeats can run anywhere, in any order.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._numerics.arrays import UNIT_ROUNDOFF, Array, Indices, Matrix
from .errors import InputError
from .estimators.checks import check_matrix
from .inputs import check_count, check_number
from .learner import ActiveLearner
from .multiclass import count_labels, encode
from .strategies import Strategy, matched

Labels = NDArray[Any]
Metric = Callable[[Labels, Labels], float]
Outcome = Literal["win", "tie", "loss"]


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The share of rows that are predicted correctly."""
    true, guessed = _label_pair(truth, predicted)
    return float(np.mean(true == guessed))


def f1(truth: ArrayLike, predicted: ArrayLike, positive: object = None) -> float:
    """F1 of the class `positive`, equation (18) of the 2006 slides; 0 when no row of it is found.

    With no class named, the mean of the F1 of each class in `truth`.
    """
    true, guessed = _label_pair(truth, predicted)
    if positive is None:
        return float(np.mean([f1(true, guessed, label) for label in np.unique(true)]))
    actual, claimed = true == positive, guessed == positive
    found = np.sum(actual & claimed)
    # (18): 2pr/(p + r), with the precision p = found/claimed and the recall r = found/actual.
    return float(2 * found / (actual.sum() + claimed.sum())) if found else 0.0


def _label_pair(truth: ArrayLike, predicted: ArrayLike) -> tuple[Labels, Labels]:
    true, guessed = np.asarray(truth), np.asarray(predicted)
    if true.ndim != 1 or true.shape != guessed.shape or not true.size:
        raise InputError(
            f"truth and predicted need one label a row, not the shapes {true.shape} and {guessed.shape}"
        )
    return true, guessed


@dataclass(frozen=True)
class Split:
    """One repeat's random choices. `pool` and `test` are rows of the table; `start` indexes `pool`."""

    pool: Indices
    test: Indices
    start: Indices
    learner_seed: int


@dataclass(frozen=True)
class Protocol:
    """How one repeat is run.

    Parameters
    ----------
    budget : the number of labels asked for, not counting the starting ones.
    batch : the labels asked for in a round. The last round takes what is left of the budget.
    start : "per-class" for one random label of each class, or a number of labels (0 for none) that the
        classes share equally.
    test_fraction : ⌊test_fraction · rows⌋ rows are held out for scoring. At 0 the whole table is the pool,
        and each round is scored on the rows still unlabelled.
    stratify : whether each class gives the same share of its rows to the test part.
    scale : passed to `ActiveLearner`, which sees the pool only.
    """

    budget: int
    batch: int = 1
    start: int | Literal["per-class"] = "per-class"
    test_fraction: float = 0.5
    stratify: bool = True
    scale: str | None = "standard"

    def __post_init__(self) -> None:
        check_count(self.budget, "budget")
        check_count(self.batch, "batch")
        if self.start != "per-class":
            check_count(self.start, 'start, unless it is "per-class",', minimum=0)
        check_number(self.test_fraction, "test_fraction", zero=True, at_most=1)

    def start_size(self, classes: int) -> int:
        """The number of starting labels."""
        return classes if self.start == "per-class" else self.start

    def test_size(self, rows: int) -> int:
        """The number of rows held out."""
        return int(round(self.test_fraction * rows, 6))  # Rounded first, as 0.29 * 100 falls short of 29.

    def largest_budget(self, rows: int, classes: int) -> int:
        """The most labels that can be asked for while a row is left to score."""
        return rows - max(self.test_size(rows), 1) - self.start_size(classes)

    def split(self, codes: Indices, seed: int, repeat: int) -> Split:
        """Draw a repeat's split and starting labels, given each row's class as 0, 1, 2, …"""
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(repeat,)))
        classes = int(codes.max()) + 1
        # The pool stays shuffled, or ties to the lowest row would follow a table that is sorted by class.
        rows = rng.permutation(len(codes))
        # The start is drawn first, so that a rare class cannot end up wholly in the test part.
        share = self.start_size(classes) // classes
        start = np.concatenate([rng.permutation(rows[codes[rows] == c])[:share] for c in range(classes)])
        rest = rng.permutation(np.setdiff1d(rows, start))
        if self.stratify:
            rest = rest[np.argsort(codes[rest], kind="stable")]
        size = self.test_size(len(codes))
        test = rest[(np.arange(size) * len(rest) + rng.integers(len(rest))) // max(size, 1)]  # Evenly spaced.
        pool = rows[~np.isin(rows, test)]
        return Split(pool, test, np.flatnonzero(np.isin(pool, start)), int(rng.integers(2**31)))

    def checkpoints(self) -> Indices:
        """The numbers of labels asked at which to score: after each round, and at a labelled start."""
        asked = np.append(np.arange(0, self.budget, self.batch), self.budget)
        return asked[1:] if self.start == 0 else asked


@dataclass(frozen=True)
class Curves:
    """Learning curves. `scores[name][repeat, i]` is the metric after `asked[i]` labels were asked for."""

    asked: Indices
    scores: Mapping[str, Array]
    fits: int  # Each of them certified.

    def at(self, name: str, asked: int) -> Array:
        """Each repeat's score after `asked` labels."""
        if asked not in self.asked:
            raise InputError(f"no round ended at {asked} labels; choose from {self.asked.tolist()}")
        return self.scores[name][:, np.searchsorted(self.asked, asked)]

    def overall(self, name: str) -> Array:
        """Each repeat's mean score over its rounds. The start is left out, as no strategy chose it."""
        return np.asarray(self.scores[name][:, self.asked > 0].mean(axis=1))


def run(
    X: Any,
    y: Any,
    strategies: Sequence[str | Strategy] | Mapping[str, Strategy],
    protocol: Protocol,
    *,
    repeats: int = 20,
    seed: int = 0,
    metric: Metric = accuracy,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Curves:
    """Run each strategy on the same `repeats` splits of a fully labelled table.

    Parameters
    ----------
    strategies : names or configured strategies, or a mapping from titles of your own to strategies. Those
        given by name get the same settings where they share a kind of model.
    metric : called as `metric(truth, predicted)`, in the labels of `y`. Until a second class has been seen,
        every row is predicted to be of the first.
    executor : where the runs take place. The result does not depend on it.
    progress : called as `progress(done, total)`, first and then after each strategy's each repeat.
    """
    features = check_matrix(X, "X")
    classes, codes = encode(y, features.shape[0])
    titled = _by_title(strategies)
    check_count(repeats, "repeats")
    check_count(seed, "seed", minimum=0)
    _check_table(classes, codes, titled.values(), protocol)

    run_one = partial(_run_one, features, classes, codes, protocol, metric, seed)
    jobs = [(chosen, repeat) for repeat in range(repeats) for chosen in titled.values()]
    report = progress or (lambda done, total: None)
    report(0, len(jobs))
    curves, fits = [], 0
    for curve, fit_count in executor.map(run_one, jobs) if executor else map(run_one, jobs):
        curves.append(curve)
        fits += fit_count
        report(len(curves), len(jobs))
    scores = {title: np.array(curves[i :: len(titled)]) for i, title in enumerate(titled)}
    return Curves(protocol.checkpoints(), scores, fits)


def _by_title(strategies: Sequence[str | Strategy] | Mapping[str, Strategy]) -> dict[str, Strategy]:
    if isinstance(strategies, str | Strategy) or not strategies:
        raise InputError('strategies must be a list of one or more, such as ["svm-rand", "uncertain"]')
    given = strategies.values() if isinstance(strategies, Mapping) else strategies
    named = iter(matched(item for item in given if not isinstance(item, Strategy)))
    chosen = [item if isinstance(item, Strategy) else next(named) for item in given]
    titles = list(strategies) if isinstance(strategies, Mapping) else [item.name for item in chosen]
    title, count = Counter(titles).most_common(1)[0]
    if count > 1:
        raise InputError(f"strategies lists {title} {count} times; list it once")
    return dict(zip(titles, chosen, strict=True))


def _check_table(classes: Labels, codes: Indices, strategies: Iterable[Strategy], protocol: Protocol) -> None:
    if (codes < 0).any():
        raise InputError(f"y[{np.argmin(codes)}] is unlabelled; an experiment needs every row's label")
    found = count_labels(classes, codes)
    if len(classes) < 2:
        raise InputError(f"an experiment needs two classes or more, but the labels are: {found}")
    for chosen in strategies:
        if len(classes) > 2 and not chosen.multiclass:
            raise InputError(
                f"{chosen.name} is for two classes, but the labels are: {found}. Merge or drop some"
            )
    share, left_over = divmod(protocol.start_size(len(classes)), len(classes))
    if left_over or share > np.bincount(codes).min():
        raise InputError(f"start={protocol.start} cannot be shared equally among the labels: {found}")
    if protocol.test_fraction and not protocol.test_size(len(codes)):
        raise InputError(
            f"test_fraction={protocol.test_fraction} holds out none of {len(codes)} rows; raise it"
        )
    largest = protocol.largest_budget(len(codes), len(classes))
    if protocol.budget > largest:
        remedy = f"lower it to {largest} or less" if largest > 0 else "use a larger table"
        raise InputError(
            f"budget={protocol.budget} is more than {len(codes)} rows allow, once the rows to score and the "
            f"starting labels are set aside; {remedy}"
        )


def _run_one(
    X: Matrix,
    classes: Labels,
    codes: Indices,
    protocol: Protocol,
    metric: Metric,
    seed: int,
    job: tuple[Strategy, int],
) -> tuple[list[float], int]:
    """One strategy's learning curve in one repeat, and the number of fits that it took."""
    chosen, repeat = job
    split = protocol.split(codes, seed, repeat)
    if chosen.settings.get("kernel") == "precomputed":
        X = X[:, split.pool]
    learner = ActiveLearner(X[split.pool], strategy=chosen, scale=protocol.scale, seed=split.learner_seed)
    labelled = np.zeros(len(split.pool), dtype=bool)

    def reveal(rows: Indices) -> None:
        learner.tell(rows, codes[split.pool[rows]])
        labelled[rows] = True

    def score() -> float:
        rows = split.test if split.test.size else split.pool[~labelled]
        seen = np.unique(codes[split.pool[labelled]])
        predicted = learner.predict(X[rows]) if len(seen) > 1 else np.repeat(seen, len(rows))
        return metric(classes[codes[rows]], classes[np.asarray(predicted, dtype=np.intp)])

    reveal(split.start)
    curve = []
    for size in np.diff(protocol.checkpoints(), prepend=0):
        if size:
            reveal(learner.ask(int(size)).rows)
        curve.append(score())
    return curve, learner.fits


def standard_error(scores: ArrayLike) -> Array:
    """The standard error of the mean over repeats, which are the first axis. NaN for a single repeat."""
    values = np.asarray(scores, dtype=np.float64)
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return np.asarray(values.std(axis=0, ddof=1) / np.sqrt(len(values)))


@dataclass(frozen=True)
class PairedTest:
    """The mean of `scores - baseline`, its standard error, the two-sided p-value and the verdict."""

    difference: float
    standard_error: float
    p_value: float
    outcome: Outcome


def paired_test(scores: ArrayLike, baseline: ArrayLike, significance: float = 0.05) -> PairedTest:
    """Student's paired t-test on one score per repeat. A "win" means that `scores` is the higher."""
    from scipy.special import stdtr

    check_number(significance, "significance", at_most=1)
    ours, theirs = np.asarray(scores, dtype=np.float64), np.asarray(baseline, dtype=np.float64)
    if ours.ndim != 1 or ours.shape != theirs.shape or len(ours) < 2 or not np.isfinite([ours, theirs]).all():
        raise InputError("scores and baseline need one finite number each for the same two or more repeats")
    differences = ours - theirs
    mean, error = float(differences.mean()), float(standard_error(differences))
    # Equal scores that were summed in another order must tie, however steady the rounding error is.
    if abs(mean) <= 64 * UNIT_ROUNDOFF * np.abs([ours, theirs]).max():
        return PairedTest(0.0, error, 1.0, "tie")
    t = abs(mean) / error if error else np.inf
    p_value = float(2 * stdtr(len(differences) - 1, -t))
    return PairedTest(
        mean, error, p_value, "tie" if p_value >= significance else "win" if mean > 0 else "loss"
    )


def win_tie_loss(tests: Iterable[PairedTest]) -> tuple[int, int, int]:
    """Count the verdicts of several tests, such as one for each table."""
    counts = Counter(test.outcome for test in tests)
    return counts["win"], counts["tie"], counts["loss"]
