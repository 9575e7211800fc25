"""What a model makes of labels that it has not seen, in closed form if it has one, else from five folds."""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices, Mask
from ..kernels.gram import CachedGram
from ..labels import winners
from ..multiclass import per_class
from ..strategies.default.features import items_among
from ..strategies.default.model import BlendedLeastSquares
from ..strategies.models import Model
from ..strategies.pool import Pool
from ..tables.dataframes import rows_of

FOLDS = 5
SAMPLED_ROWS, HELD_OUT_ROWS = 2000, 400  # More of either would hardly narrow the range.
ITEMS_TO_JUDGE = 3  # With fewer, a class's held-out results are luck.


class Items(NamedTuple):
    """The things that were labelled. One that is listed twice must not vouch for itself.

    In a table of a few categories, though, equal rows are different things, and each counts.
    """

    sample: Indices  # Rows that stand for the whole pool, the same in every round.
    of_label: Indices  # The item of each of `pool.labelled`, numbered in the order of their first rows.
    fold: Indices  # The fold of each. An item lies in one fold, and a class is dealt among them all.
    per_class: Indices  # How many items each class has.

    @property
    def weights(self) -> Array:
        """Each label's share of its item."""
        return np.asarray(1 / np.bincount(self.of_label)[self.of_label])


class HeldOut(NamedTuple):
    """Scores of labelled rows, each from a model that did not see its item."""

    positions: Indices  # In `pool.labelled`.
    logits: Array
    predicted: Indices
    guessing: float | None = None  # From a model that is calibrated, the chance that it knows nothing.


def _sample(pool: Pool) -> Indices:
    return np.sort(
        np.random.default_rng(pool.seed).choice(pool.size, min(SAMPLED_ROWS, pool.size), replace=False)
    )


@dataclass(frozen=True)
class _FindItems:
    def fit(self, pool: Pool, previous: Items | None) -> Items:
        firsts, of_label = items_among(pool, np.argsort(pool.labelled))
        codes = pool.codes[firsts]
        shuffled = np.random.default_rng([pool.seed, 1]).permutation(len(codes))
        dealt = shuffled[np.argsort(codes[shuffled], kind="stable")]
        fold = dealt.argsort()[of_label] % FOLDS
        return Items(pool.once(_sample), of_label, fold, np.bincount(codes, minlength=len(pool.classes)))


def items_of(pool: Pool) -> Items:
    return pool.fitted(_FindItems())


def can_hold_out(pool: Pool) -> bool:
    """Return whether two classes are left, whichever item is taken away."""
    return len(pool.classes) > 1 and int(np.count_nonzero(items_of(pool).per_class > 1)) > 1


def folds_needed(pool: Pool, rows: int = HELD_OUT_ROWS) -> range:
    """Return the folds that hold out so many rows between them."""
    return range(min(int(items_of(pool).fold.max()) + 1, math.ceil(FOLDS * rows / len(pool.labels))))


class Refit(NamedTuple):
    """What the model says without one fold: of that fold, and of the sample."""

    held_out: HeldOut
    on_sample: Indices


@dataclass(frozen=True)
class WithoutFold:
    """Give it to `pool.fitted`, so that the assessment and the doubts share its fit."""

    model: Model
    fold: int

    def fit(self, pool: Pool, previous: Refit | None) -> Refit:
        items = items_of(pool)
        positions = np.flatnonzero(items.fold == self.fold)
        part = keeping(pool, items.fold != self.fold)
        scores = scores_of(part, self.model, np.concatenate([pool.labelled[positions], items.sample]))

        # A class of one item is missing from one fold's model, and comes last there.
        present = np.array([pool.classes.index(label) for label in part.classes])
        predicted, known = present[winners(scores)], as_logits(scores[: len(positions)])
        logits = np.repeat(known.min(axis=1, keepdims=True), len(pool.classes), axis=1)
        logits[:, present] = known
        return Refit(HeldOut(positions, logits, predicted[: len(positions)]), predicted[len(positions) :])


def keeping(pool: Pool, kept: Mask) -> Pool:
    """Return the pool with only some of its labels, told in the order of their rows."""
    part = copy.copy(pool)
    if hasattr(pool, "gram"):  # Its cache is for the pool's own labels.
        part.gram = CachedGram(pool.gram.kernel, pool.gram.points, cache_bytes=0)
    part.replace({row: pool.labels[row] for row in np.sort(pool.labelled[kept]).tolist()}, 0)
    return part


def scores_of(pool: Pool, model: Model, rows: Indices) -> Array:
    """Return f on some rows of the pool. On most of them, it is quicker to score all."""
    if isinstance(model, BlendedLeastSquares):  # It keeps what it has made of each row.
        return np.asarray(pool.fitted(model).on_rows(rows))
    if 2 * len(rows) > pool.size:
        return model.decision_function(pool)[rows]
    return model.decision_function(pool, rows_of(model.table(pool), rows))


def held_out(pool: Pool, model: Model, rows: int = HELD_OUT_ROWS) -> HeldOut:
    """Return the held-out scores of at least so many labelled rows, or of all."""
    fit = pool.fitted(model)
    scores = getattr(fit, "held_out", None)
    if scores is not None:
        positions = np.argsort(pool.labelled)
        scores = scores[positions]
        return HeldOut(positions, as_logits(scores), winners(scores), getattr(fit, "guessing", None))
    parts = [pool.fitted(WithoutFold(model, fold)).held_out for fold in folds_needed(pool, rows)]
    return HeldOut(
        np.concatenate([part.positions for part in parts]),
        np.concatenate([part.logits for part in parts]),
        np.concatenate([part.predicted for part in parts]),
    )


def as_logits(scores: Array) -> Array:
    """Return a column per class, less the row's largest."""
    f = per_class(scores)
    return np.asarray(f - f.max(axis=1, keepdims=True))
