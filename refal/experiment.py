"""Simulated labelling on a fully labelled table: paired repeats and their learning curves.

Within a repeat every strategy gets the same split, starting labels and seed, so their scores can be compared
pair by pair. A repeat depends on the seed and its own number only, so repeats can run anywhere, in any order.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._numerics.arrays import Array, Indices
from .errors import InputError, NotFittedError
from .inputs import check_count, check_number
from .learner import ActiveLearner
from .multiclass import count_labels, encode
from .significance import PairedTest as PairedTest
from .significance import paired_test as paired_test
from .significance import standard_error as standard_error
from .significance import win_tie_loss as win_tie_loss
from .strategies import Strategy, matched
from .tables.dataframes import encode_table, rows_of
from .tables.encoder import Encoded

Labels = NDArray[Any]
Metric = Callable[[Labels, Labels], float]


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Return the share of rows that are predicted correctly.

    Parameters
    ----------
    truth, predicted : sequence of shape (rows,)
        Labels.

    Returns
    -------
    float

    Examples
    --------
    >>> accuracy(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    0.75
    """
    true, guessed = _label_pair(truth, predicted)
    return float(np.mean(true == guessed))


def f1(truth: ArrayLike, predicted: ArrayLike, positive: object = None) -> float:
    """Return F1, equation (18) of the 2006 slides.

    Parameters
    ----------
    truth, predicted : sequence of shape (rows,)
        Labels.
    positive : label, optional
        The class to score. By default, the mean of the F1 of each class in `truth`.

    Returns
    -------
    float
        0 when no row of the class is found.

    Examples
    --------
    >>> f1(["a", "a", "b", "b"], ["a", "b", "b", "b"], positive="b")  # Precision 2/3, recall 1.
    0.8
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
        shapes = f"{true.shape} and {guessed.shape}"
        raise InputError(f"truth and predicted need one label a row, not the shapes {shapes}")
    return true, guessed


@dataclass(frozen=True)
class Split:
    """One repeat's random choices, as `Protocol.split` draws them.

    Attributes
    ----------
    pool, test : ndarray of int
        Rows of the table.
    start : ndarray of int
        The starting labels, as positions in `pool`.
    learner_seed : int
        The seed of every strategy's learner.

    Examples
    --------
    >>> codes = np.arange(10) % 2
    >>> split = Protocol(budget=2).split(codes, seed=0, repeat=0)
    >>> sorted(codes[split.pool[split.start]].tolist())
    [0, 1]
    """

    pool: Indices
    test: Indices
    start: Indices
    learner_seed: int


@dataclass(frozen=True)
class Protocol:
    """How one repeat is run.

    Parameters
    ----------
    budget : int
        The number of labels asked for, not counting the starting ones.
    batch : int
        The labels asked for in a round. The last round takes what is left of the budget.
    start : "per-class" or int
        One random label of each class, or a number of labels (0 for none) that the classes share equally.
    test_fraction : float
        ⌊test_fraction · rows⌋ rows are held out for scoring. At 0 the whole table is the pool, and each
        round is scored on the rows still unlabelled.
    stratify : bool
        Whether each class gives the same share of its rows to the test part.
    scale : {"standard", "unit", None}
        Passed to `ActiveLearner`, which sees the pool only.

    Examples
    --------
    >>> Protocol(budget=25, batch=10).checkpoints().tolist()
    [0, 10, 20, 25]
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
        """Return the number of starting labels for so many classes."""
        return classes if self.start == "per-class" else self.start

    def test_size(self, rows: int) -> int:
        """Return how many of so many rows are held out."""
        return int(round(self.test_fraction * rows, 6))  # Rounded first, as 0.29 * 100 falls short of 29.

    def largest_budget(self, rows: int, classes: int) -> int:
        """Return the most labels that can be asked for while a row is left to score."""
        return rows - max(self.test_size(rows), 1) - self.start_size(classes)

    def split(self, codes: Indices, seed: int, repeat: int) -> Split:
        """Draw a repeat's pool, test rows and starting labels.

        Parameters
        ----------
        codes : ndarray of shape (rows,)
            Each row's class, as 0, 1, 2, …
        seed, repeat : int
            Together they fix the draw.

        Returns
        -------
        Split

        Examples
        --------
        >>> split = Protocol(budget=2, test_fraction=0.3).split(np.arange(10) % 2, seed=0, repeat=0)
        >>> len(split.pool), len(split.test), len(split.start)
        (7, 3, 2)
        """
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
        """Return the numbers of labels asked at which to score: after each round, and at a labelled start.

        Examples
        --------
        >>> Protocol(budget=4, batch=2, start=0).checkpoints().tolist()
        [2, 4]
        """
        asked = np.append(np.arange(0, self.budget, self.batch), self.budget)
        return asked[1:] if self.start == 0 else asked


@dataclass(frozen=True)
class Curves:
    """The learning curves that `run` returns.

    Attributes
    ----------
    asked : ndarray of shape (checkpoints,)
        How many labels had been asked for at each.
    scores : mapping from title to ndarray of shape (repeats, checkpoints)
        Each strategy's metric.
    fits : int
        How many models were fitted, each one certified.

    Examples
    --------
    >>> curves = Curves(np.array([0, 5]), {"uncertain": np.array([[0.5, 1.0], [0.5, 0.75]])}, fits=24)
    >>> curves.scores["uncertain"].mean(axis=0).tolist()
    [0.5, 0.875]
    """

    asked: Indices
    scores: Mapping[str, Array]
    fits: int

    def at(self, name: str, asked: int) -> Array:
        """Return each repeat's score at one checkpoint.

        Parameters
        ----------
        name : str
            The strategy's title.
        asked : int
            One of the curves' `asked`.

        Returns
        -------
        ndarray of shape (repeats,)

        Examples
        --------
        >>> Curves(np.array([0, 5, 10]), {"mine": np.array([[0.25, 0.5, 1.0]])}, 0).at("mine", 5).tolist()
        [0.5]
        """
        if asked not in self.asked:
            raise InputError(f"no round ended at {asked} labels; choose from {self.asked.tolist()}")
        return self.scores[name][:, np.searchsorted(self.asked, asked)]

    def overall(self, name: str) -> Array:
        """Return each repeat's mean score over its rounds. The start is left out, as no strategy chose it.

        Parameters
        ----------
        name : str
            The strategy's title.

        Returns
        -------
        ndarray of shape (repeats,)

        Examples
        --------
        >>> Curves(np.array([0, 5, 10]), {"mine": np.array([[0.25, 0.5, 1.0]])}, 0).overall("mine").tolist()
        [0.75]
        """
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
    **columns: Any,
) -> Curves:
    """Run each strategy on the same splits of a fully labelled table.

    Parameters
    ----------
    X : array, sparse matrix, data frame, dict of columns or list of strings
        The table, as for `ActiveLearner`. Its medians, categories and terms are taken once, from all rows.
    y : sequence of shape (rows,)
        Every row's label.
    strategies : sequence of str or Strategy, or mapping from title to Strategy
        Those given by name get the same settings where they share a kind of model.
    protocol : Protocol
        How a repeat is run.
    repeats : int
        How many splits.
    seed : int
        Fixes every random draw.
    metric : callable
        Called as `metric(truth, predicted)`, in the labels of `y`. Until there is a model,
        every row is predicted to be of the commonest class so far.
    executor : concurrent.futures.Executor, optional
        Where the runs take place. The result does not depend on it.
    progress : callable, optional
        Called as `progress(done, total)`, first and then after each strategy's each repeat.
    **columns
        `use`, `id`, `ignore`, `categories`, `numbers`, `text` and `decimal`, as for `ActiveLearner`.

    Returns
    -------
    Curves
        Under each strategy's name or title, its scores of shape (repeats, checkpoints).

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> curves = run(X, X[:, 0] > 0, ["svm-rand", "uncertain"], Protocol(budget=10, batch=5), repeats=4)
    >>> curves.asked.tolist(), curves.scores["uncertain"].shape
    ([0, 5, 10], (4, 3))
    """
    table = encode_table(X, y, **columns)
    classes, codes = encode(y, table.X.shape[0])
    titled = _by_title(strategies)
    check_count(repeats, "repeats")
    check_count(seed, "seed", minimum=0)
    _check_table(classes, codes, titled.values(), protocol)

    given = table.given if any(chosen.learner.reads_table for chosen in titled.values()) else None
    encoded = Encoded(table.X, table.encoder, given=given)
    run_one = partial(_run_one, encoded, classes, codes, protocol, metric, seed)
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
            raise InputError(f"{chosen.name} is for two classes; merge or drop some of the labels: {found}")
    share, left_over = divmod(protocol.start_size(len(classes)), len(classes))
    if left_over or share > np.bincount(codes).min():
        raise InputError(f"start={protocol.start} cannot be shared equally among the labels: {found}")
    if protocol.test_fraction and not protocol.test_size(len(codes)):
        raise InputError(f"test_fraction={protocol.test_fraction} holds out none of the rows; raise it")
    largest = protocol.largest_budget(len(codes), len(classes))
    if protocol.budget > largest:
        remedy = f"lower it to {largest} or less" if largest > 0 else "use a larger table"
        reason = "once the rows to score and the starting labels are set aside"
        raise InputError(f"budget={protocol.budget} is more than {len(codes)} rows allow, {reason}; {remedy}")


def _run_one(
    table: Encoded,
    classes: Labels,
    codes: Indices,
    protocol: Protocol,
    metric: Metric,
    seed: int,
    job: tuple[Strategy, int],
) -> tuple[list[float], int]:
    """Return one strategy's learning curve in one repeat, and the number of fits that it took."""
    chosen, repeat = job
    split = protocol.split(codes, seed, repeat)
    X = table.X[:, split.pool] if chosen.settings.get("kernel") == "precomputed" else table.X
    given = table.given if chosen.learner.reads_table else None
    pool = replace(table, X=X[split.pool], given=None if given is None else rows_of(given, split.pool))
    learner = ActiveLearner(pool, strategy=chosen, scale=protocol.scale, seed=split.learner_seed)
    # A strategy's settings may name a label. Fractions are told as codes, since a learner would refuse them.
    are_fractions = classes.dtype.kind == "f" and (classes % 1).any()
    told = np.arange(len(classes)) if are_fractions else classes

    curve = []
    learner.tell(split.start, told[codes[split.pool[split.start]]].tolist())
    for size in np.diff(protocol.checkpoints(), prepend=0):
        if size:
            asked = learner.ask(int(size)).rows
            learner.tell(asked, told[codes[split.pool[asked]]].tolist())
        labelled = list(learner.labels)
        rows = split.test if split.test.size else np.delete(split.pool, labelled)
        try:
            predicted = np.searchsorted(told, learner.predict(rows_of(X if given is None else given, rows)))
        except NotFittedError:
            predicted = np.full(len(rows), np.bincount(codes[split.pool[labelled]]).argmax())
        curve.append(metric(classes[codes[rows]], classes[predicted]))
    return curve, learner.fits
