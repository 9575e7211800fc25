"""Cross-validation of a model on its labels, and two uses of it: calibration, and finding doubtful labels.

A model with leave-one-out scores in closed form supplies those. Any other is refitted on five folds.
"""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices, Mask
from ..kernels.gram import CachedGram
from ..labels import winners
from ..multiclass import per_class
from ..strategies import Model, Pool
from ..strategies.default.features import items_among
from ..strategies.default.model import BlendedLeastSquares
from ..ties import lowest_first

FOLDS = 5
SAMPLED_ROWS = 2000  # More would hardly narrow the range of the accuracy.
HELD_OUT_ROWS = 400  # Likewise.
KERNEL_KEPT = 5000  # With more labels, the default model keeps its kernel when a fold is left out.
ITEMS_TO_JUDGE = 3  # With fewer, a class's held-out results are mostly noise.

LOG_ODDS_PER_F = {"SVM": 3.0, "KLR": 0.75}  # The prior median of the slope, by kind of model; else 1.
PRIOR_SPREAD = 0.8  # Of the logarithm of the slope.
PRIOR_GUESSING = 0.2
# Least-squares scores level off far from the boundary, so the most confident rows are underconfident.
# Of two classes, the rarer would seem to have many rows among them, and too low a recall.
TWO_CLASS_STRETCH = 0.05

DISPUTED = math.log(3)  # The score above which a label is worth checking.
SECOND_PASS_LABELS = 1000  # With more, a few wrong labels hardly move the model.


class Items(NamedTuple):
    """The labelled rows as items. Duplicate rows are one item and share a fold, to prevent leakage.

    In a table that is mostly duplicates, such as one of a few categories, each row is its own item.
    """

    sample: Indices  # A random sample of the whole pool, the same in every round.
    of_label: Indices  # The item of each of `pool.labelled`, numbered in the order of their first rows.
    fold: Indices  # The fold of each of `pool.labelled`, stratified by class.
    per_class: Indices  # How many items each class has.

    @property
    def weights(self) -> Array:
        """Each label's share of its item."""
        return np.asarray(1 / np.bincount(self.of_label)[self.of_label])


@dataclass(frozen=True)
class _ItemFinder:
    """Makes `Items` for `pool.fitted`, which caches them until the labels change."""

    def fit(self, pool: Pool, previous: Items | None) -> Items:
        firsts, of_label = items_among(pool, np.argsort(pool.labelled))
        codes = pool.codes[firsts]
        shuffled = np.random.default_rng([pool.seed, 1]).permutation(len(codes))
        by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
        fold = by_class.argsort()[of_label] % FOLDS
        sample = np.random.default_rng(pool.seed).choice(pool.size, min(SAMPLED_ROWS, pool.size), False)
        return Items(np.sort(sample), of_label, fold, np.bincount(codes, minlength=len(pool.classes)))


def items_of(pool: Pool) -> Items:
    return pool.fitted(_ItemFinder())


def can_hold_out(pool: Pool) -> bool:
    """Return whether two classes are left, whichever item is taken away."""
    return len(pool.classes) > 1 and int(np.count_nonzero(items_of(pool).per_class > 1)) > 1


def folds_needed(pool: Pool, rows: int = HELD_OUT_ROWS) -> range:
    """Return the folds that hold out this many rows between them."""
    return range(min(int(items_of(pool).fold.max()) + 1, math.ceil(FOLDS * rows / len(pool.labels))))


class HeldOut(NamedTuple):
    """Scores of labelled rows, each from a model that was fitted without its item."""

    positions: Indices  # In `pool.labelled`.
    logits: Array
    predicted: Indices
    guessing: float | None = None  # From a calibrated model: the probability that the columns tell nothing.


@dataclass(frozen=True)
class WithoutFold:
    """The model refitted without one fold. Through `pool.fitted`, `assess` and `doubts` share each refit."""

    model: Model
    fold: int

    def fit(self, pool: Pool, previous: object) -> tuple[HeldOut, Indices]:
        """Return the scores of that fold, and the predicted classes of the pool's sample."""
        items = items_of(pool)
        positions = np.flatnonzero(items.fold == self.fold)
        rows = np.concatenate([pool.labelled[positions], items.sample])
        if self.model == BlendedLeastSquares() and len(pool.labels) > KERNEL_KEPT:
            part, scores = pool, pool.fitted(BlendedLeastSquares()).on_rows_without(positions, rows)
        else:
            part = _with_labels(pool, items.fold != self.fold)
            scores = self.model.scores_on_rows(part, rows)

        # A class of one item is missing from one fold's model, and gets the lowest score there.
        present = np.array([pool.classes.index(label) for label in part.classes])
        on_fold, on_sample = np.split(present[winners(scores)], [len(positions)])
        known = as_logits(scores[: len(positions)])
        logits = np.repeat(known.min(axis=1, keepdims=True), len(pool.classes), axis=1)
        logits[:, present] = known
        return HeldOut(positions, logits, on_fold), on_sample


def _with_labels(pool: Pool, kept: Mask) -> Pool:
    """Return the pool with only some of its labels, in the order of their rows."""
    part = copy.copy(pool)
    if pool.kernel is not None:  # The cache is for the pool's own labels.
        part.gram = CachedGram(pool.kernel, pool.gram.points, cache_bytes=0)
    part.replace({row: pool.labels[row] for row in np.sort(pool.labelled[kept]).tolist()}, 0)
    return part


def held_out(pool: Pool, model: Model, rows: int = HELD_OUT_ROWS) -> HeldOut:
    """Return the held-out scores of at least this many labelled rows, or of all."""
    if closed_form := model.leave_one_out(pool):
        scores, guessing = closed_form
        positions = np.argsort(pool.labelled)
        return HeldOut(positions, as_logits(scores[positions]), winners(scores[positions]), guessing)
    parts = [pool.fitted(WithoutFold(model, fold))[0] for fold in folds_needed(pool, rows)]
    in_folds, logits, predicted, _ = zip(*parts, strict=True)
    return HeldOut(np.concatenate(in_folds), np.concatenate(logits), np.concatenate(predicted))


def as_logits(scores: Array) -> Array:
    """Return a column per class, less the row's largest."""
    f = per_class(scores)
    return np.asarray(f - f.max(axis=1, keepdims=True))


class Calibration(NamedTuple):
    """Class probabilities as softmax(slope·f), mixed with the class frequencies."""

    slope: float
    guessing: float  # The probability that the columns tell nothing.
    frequencies: Array  # Of the classes among the labelled items.
    frequency_weight: float  # `guessing`, or 0 if the scores already allow for it.
    stretch: float = 0.0  # The slope's growth per unit of f.

    def probabilities(self, logits: Array) -> Array:
        informed = scipy.special.softmax(self.slope * logits * (1 + self.stretch * np.abs(logits)), axis=1)
        return np.asarray((1 - self.frequency_weight) * informed + self.frequency_weight * self.frequencies)


def calibrate(pool: Pool, model: Model, held: HeldOut) -> Calibration:
    """Fit the slope to the held-out scores, under a lognormal prior.

    `guessing` is the posterior of the alternative, that labels are drawn from their frequencies alone.
    """
    items = items_of(pool)
    frequencies = np.bincount(pool.codes, items.weights) / items.per_class.sum()
    if held.guessing is not None:
        stretch = TWO_CLASS_STRETCH if len(frequencies) == 2 else 0.0
        return Calibration(1.0, held.guessing, frequencies, 0.0, stretch)

    usable = items.per_class[pool.codes[held.positions]] > 1  # No model can predict a class's only item.
    logits = held.logits[usable]
    codes = pool.codes[held.positions[usable]]
    weights = items.weights[held.positions[usable]]
    z = np.linspace(-6, 3, 28)
    slopes = LOG_ODDS_PER_F.get(model.kind, 1.0) * np.exp(PRIOR_SPREAD * z)
    of_label = logits[np.arange(len(codes)), codes]
    likelihood = [weights @ (b * of_label - np.log(np.exp(b * logits).sum(axis=1))) for b in slopes]
    log_joint = scipy.special.log_softmax(-(z**2) / 2) + likelihood
    slope = math.exp(scipy.special.softmax(log_joint) @ np.log(slopes))

    # ln P(labels) under the alternative, with a uniform prior on the frequencies.
    counts = np.bincount(codes, weights, len(pool.classes)).astype(float)[items.per_class > 1]
    log_gamma = scipy.special.gammaln
    log_null = log_gamma(len(counts)) - log_gamma(len(counts) + counts.sum()) + log_gamma(1 + counts).sum()
    log_bayes_factor = scipy.special.logsumexp(log_joint) - log_null
    guessing = float(scipy.special.expit(scipy.special.logit(PRIOR_GUESSING) - log_bayes_factor))
    return Calibration(slope, guessing, frequencies, guessing)


class Doubts(NamedTuple):
    """What `ActiveLearner.doubts` returns: labelled rows to look at again, worst first.

    Attributes
    ----------
    rows : ndarray of shape (k,)
        Positions in X.
    scores : ndarray of shape (k,)
        The held-out log-odds against each label, beyond those that are usual in its class. Above 0, the
        other labels suggest another class. It is 0 in a class of one or two labels.
    predicted : ndarray of shape (k,)
        The class that the other labels give each row.

    Examples
    --------
    >>> import numpy as np
    >>> from refal import ActiveLearner
    >>> y = ["low"] * 20 + ["high"] * 20
    >>> y[5] = "high"
    >>> doubts = ActiveLearner(np.arange(40).reshape(40, 1), y).doubts(1)
    >>> doubts.rows.tolist(), doubts.predicted.tolist(), bool(doubts.scores[0] > 0)
    ([5], ['low'], True)
    """

    rows: Indices
    scores: Array
    predicted: NDArray[Any]


def doubts(pool: Pool, model: Model, k: int) -> Doubts:
    """Rank the labels by the held-out odds against them. The pool must pass `can_hold_out`.

    Wrong labels that lie close together hide each other, so a second pass leaves the suspects out.
    """
    held = held_out(pool, model, rows=len(pool.labels))
    calibration = calibrate(pool, model, held)
    logits = held.logits[np.argsort(held.positions)]
    scores = _odds_against(pool, calibration, logits)
    suspect = scores > DISPUTED
    by_row = np.argsort(pool.labelled)
    rest = _with_labels(pool, ~suspect) if suspect.any() and len(scores) <= SECOND_PASS_LABELS else None
    if rest and can_hold_out(rest):
        again = held_out(rest, model, rows=len(rest.labels))
        logits[by_row[~suspect[by_row]][again.positions]] = again.logits
        logits[suspect] = as_logits(model.scores_on_rows(rest, pool.labelled[suspect]))
        # The second pass alone is overconfident, since it has seen no label that disagrees.
        scores = (scores + _odds_against(pool, calibration, logits)) / 2
    worst = by_row[lowest_first(-scores[by_row], min(k, len(scores)))]  # Ties go to the first row.
    return Doubts(pool.labelled[worst], scores[worst], np.array(pool.classes)[winners(logits[worst])])


def _odds_against(pool: Pool, calibration: Calibration, logits: Array) -> Array:
    """Return the log-odds of the likeliest other class against each label.

    A class that is not learnt yet has the odds against most of its labels, so its median is subtracted.
    """
    log_p = np.log(calibration.probabilities(logits).clip(np.finfo(float).tiny))
    own = np.eye(logits.shape[1], dtype=bool)[pool.codes]
    scores = np.asarray(np.where(own, -np.inf, log_p).max(axis=1) - log_p[own])
    for code in range(len(pool.classes)):
        scores[pool.codes == code] -= max(np.median(scores[pool.codes == code]), 0)
    return np.where(items_of(pool).per_class[pool.codes] >= ITEMS_TO_JUDGE, scores, 0.0)
