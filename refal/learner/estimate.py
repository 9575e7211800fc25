"""The figures of an `Assessment`. The method is refal's own, and in neither source.

Rows that a strategy chose are the hard ones, so cross-validation on them is far too gloomy. What they do
show is how often a prediction of a given confidence is right. Summed over the pool, those probabilities
make the confusion table that is to be expected.
"""

import math

import numpy as np

from .._numerics.arrays import Array, Indices
from ..labels import Label, winners
from ..strategies import Strategy
from ..strategies.default.likeness import TargetModel
from ..strategies.models import Model
from ..strategies.pool import Pool
from .assessment import MIN_LABELS, RARE, STEADY, Assessment, unsettled_because
from .calibration import calibrate
from .confusion import Confusion, Range, Ranges, Shares
from .familiar import MOST, NOTABLE, shifted, uncovered
from .findings import findings
from .held_out import (
    ITEMS_TO_JUDGE,
    HeldOut,
    WithoutFold,
    as_logits,
    can_hold_out,
    folds_needed,
    held_out,
    items_of,
    scores_of,
)

ENOUGH_UNLABELLED = 50  # To see predictions change on them alone.
STEADY_CLASS = 0.1  # The share of its rows that a class may gain or lose without a fifth of the labels.

RANGE_PER_LABEL, RANGE_FLOOR = 1.1, 0.05  # On the scale arcsin √accuracy, where errors have one size.
GUESSING = 0.02  # Above this probability, the range reaches down to guessing.
# A rule that never checks its sure rows stops asking where labels happen to agree. Held-out labels then seem
# to bear the model out: on coin tosses, ln P(guessing) falls as far as about −1.5·√labels.
UNCHECKED_RANGE, UNCHECKED_EVIDENCE = 1.3, 1.5
TOP_ROWS = 1.2  # Per label: someone who labels from the top may pass over a few.
UNMET_PER_SINGLETON = 0.7  # Classes of one label hint at others of none. Good and Turing would have 1.


def assess(pool: Pool, strategy: Strategy) -> Assessment:
    """Assess the strategy's model on the pool's labels, which stay as they are."""
    labels, model = len(pool.labels), strategy.learner
    if isinstance(model, TargetModel):
        return findings(pool, model)
    if labels < MIN_LABELS:
        return Assessment(labels)
    if not can_hold_out(pool):
        return Assessment(labels, rare=_rare(pool, np.bincount(pool.codes)))
    items, held = items_of(pool), held_out(pool, model)
    calibration = calibrate(pool, model, held)
    scores = scores_of(pool, model, items.sample)
    predicted, unseen = winners(scores), pool.is_unlabelled[items.sample]

    # The model has seen the labelled rows, so its confidence there says nothing: they count as held out.
    counted = _counted(pool, held)
    table = counted * items.per_class.sum() / counted.sum()
    if unseen.any():
        probabilities = calibration.probabilities(as_logits(scores[unseen]))
        table += (pool.size - labels) * _expected(probabilities, predicted[unseen])
    confusion = Confusion(pool.classes, table)
    # Rows of a class with no label yet are all wrong.
    unmet = UNMET_PER_SINGLETON * np.mean(unseen) * np.sum(items.per_class == 1) / items.per_class.sum()
    accuracy = confusion.accuracy * (1 - float(unmet))

    checked = getattr(strategy.rule, "explores", False) or not unseen.any()
    has_columns = strategy.settings.get("kernel") != "precomputed"
    outside = _outside(pool, items.sample[unseen], checked) if has_columns and unseen.any() else 0.0
    unknown = outside * float(np.mean(unseen))  # The share of the pool that the labels do not speak for.
    # That share counts as guessed, among twice the classes: it may well hold some that have no label.
    guessed = accuracy - unknown * max(accuracy - 1 / (2 * len(pool.classes)), 0)
    low, high = _range(guessed, accuracy, counted.sum(), checked)
    ruled_out = GUESSING if checked else math.exp(-UNCHECKED_EVIDENCE * math.sqrt(counted.sum()))
    may_be_guessing = bool(calibration.guessing > ruled_out)
    if may_be_guessing:
        by_chance = calibration.frequencies @ table.sum(axis=0) / table.sum()
        low = min(low, _around(by_chance, RANGE_FLOOR)[0])

    recall, precision = confusion.recall, confusion.precision
    for label, count in zip(pool.classes, items.per_class, strict=True):
        if count < ITEMS_TO_JUDGE and precision[label] is not None:
            recall[label] = None
    per_prediction = np.bincount(held.predicted, minlength=len(pool.classes)).clip(1, items.per_class)
    told = Assessment(
        labels,
        accuracy,
        low,
        high,
        cross_validated=Confusion(pool.classes, counted).accuracy,
        baseline=confusion.baseline * (1 - float(unmet)),
        recall=recall,
        precision=precision,
        commonest=confusion.commonest,
        may_be_guessing=may_be_guessing,
        rare=_rare(pool, table.sum(axis=1)),
        uncovered=outside,
        recall_range=_class_ranges(recall, items.per_class, unknown, checked),
        precision_range=_class_ranges(precision, per_prediction, unknown, checked),
    )
    # A closed form has needed no refit so far. One shows enough, unless the verdict hangs on it.
    folds = folds_needed(pool)
    changed, moving = _movement(pool, model, predicted, folds[:1])
    if held.guessing is None or (changed < 2 * STEADY and not unsettled_because(told)):
        changed, moving = _movement(pool, model, predicted, folds)
    told = told._replace(changed=changed, moving=moving)
    return told._replace(settled=not unsettled_because(told))


def _outside(pool: Pool, unlabelled: Indices, checked: bool) -> float:
    """Return the share of these rows that the labelled ones do not cover."""
    labelled, others = pool.X[pool.labelled], pool.X[unlabelled]
    # A rule that keeps to the boundary leaves rows outside its labels by design, though seldom most.
    outside = uncovered(labelled, others, NOTABLE if checked else MOST)
    are_top_rows = pool.labelled.max() < min(TOP_ROWS * len(pool.labels), pool.size / 2)
    return max(outside, shifted(labelled, others)) if are_top_rows else outside


def _rare(pool: Pool, rows: Array | Indices) -> tuple[Label, ...]:
    return tuple(
        pool.classes[code] for code in np.argsort(rows, kind="stable") if rows[code] < RARE * rows.sum()
    )


def _counted(pool: Pool, held: HeldOut) -> Array:
    """Return the confusion table of the held-out items."""
    table = np.zeros((len(pool.classes), len(pool.classes)))
    np.add.at(table, (pool.codes[held.positions], held.predicted), items_of(pool).weights[held.positions])
    return table


def _expected(probabilities: Array, predicted: Indices) -> Array:
    """Return the confusion table that these probabilities foretell, as shares of the rows."""
    by_prediction = np.zeros((probabilities.shape[1], probabilities.shape[1]))
    np.add.at(by_prediction, predicted, probabilities)
    return by_prediction.T / len(predicted)


def _class_ranges(shares: Shares, labels: Indices, unknown: float, checked: bool) -> Ranges:
    """A class may fare in any way in the part of the pool that is unknown."""
    ranges: Ranges = dict.fromkeys(shares)
    for (label, share), count in zip(shares.items(), labels, strict=True):
        if share is not None:
            least = share * (1 - unknown)
            ranges[label] = _range(least, least + unknown, count, checked)
    return ranges


def _range(least: float, most: float, labels: float, checked: bool) -> Range:
    """Widen the span of a share by the error of an estimate from so many labels."""
    reach = math.hypot(RANGE_PER_LABEL / math.sqrt(labels), RANGE_FLOOR) * (1 if checked else UNCHECKED_RANGE)
    return _around(least, reach)[0], _around(most, reach)[1]


def _around(accuracy: float, reach: float) -> Range:
    angle = math.asin(math.sqrt(min(accuracy, 1.0)))
    return math.sin(max(angle - reach, 0)) ** 2, math.sin(min(angle + reach, math.pi / 2)) ** 2


def _movement(pool: Pool, model: Model, predicted: Indices, folds: range) -> tuple[float, tuple[Label, ...]]:
    """Return the share of the sample's predictions that change without a fold, and the classes that move."""
    unseen = pool.is_unlabelled[items_of(pool).sample]
    rows = unseen if np.count_nonzero(unseen) >= ENOUGH_UNLABELLED else slice(None)
    without = np.array([pool.fitted(WithoutFold(model, fold)).on_sample[rows] for fold in folds])
    now = np.broadcast_to(predicted[rows], without.shape)
    differs, classes = now != without, len(pool.classes)
    stayed = np.bincount(now[~differs], minlength=classes)
    moved = np.bincount(np.concatenate([now[differs], without[differs]]), minlength=classes)
    moving = np.flatnonzero(moved > STEADY_CLASS * (moved + stayed))
    return float(differs.mean()), tuple(pool.classes[code] for code in moving)
