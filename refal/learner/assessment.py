"""How good a learner's model probably is, and whether more labels still move it.

Rows that a strategy chose are the hard ones, so cross-validation on them is far too gloomy. What they do
show is how often a prediction of a given confidence is right. That is learnt from held-out
labels, and then averaged over the pool. The method is refal's own, and in neither source.
"""

import copy
import math
from typing import NamedTuple

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices
from ..kernels.gram import CachedGram
from ..multiclass import winners
from ..strategies.models import Model
from ..strategies.pool import Pool

MIN_LABELS, FOLDS = 20, 5
SAMPLED_ROWS, HELD_OUT_ROWS = 1000, 400  # More of either would hardly narrow the range.
SETTLED, MOVING = 0.01, 0.05

# These were tuned on the tables of `python -m validation estimate --tuned`.
LOG_ODDS_PER_F = {"SVM": 3.0, "KLR": 0.75}  # The prior's median, by kind of model; 1.25 for the others.
PRIOR_SPREAD = 0.6  # Of the logarithm of that slope.
RANGE_PER_LABEL, RANGE_FLOOR = 1.1, 0.05  # On the scale arcsin √accuracy, where errors have one size.


class Assessment(NamedTuple):
    """What `ActiveLearner.assess` estimates, for rows like the pool's. Print it to have it in words.

    With too few labels to tell, all but `labels` are None.

    Attributes
    ----------
    labels : int
        How many it rests on.
    accuracy : float
        The likely share of right predictions.
    low, high : float
        A range meant to hold the true accuracy nine times in ten.
    changed : float
        The share of predictions that change when a fifth of the labels is left out.
    cross_validated : float
        The accuracy on held-out labels, which is fair only if the rows were drawn at random.

    Examples
    --------
    >>> print(Assessment(50, accuracy=0.9, low=0.8, high=0.96, changed=0.004, cross_validated=0.7))
    Accuracy is probably about 90% (80% to 96%).
    More labels hardly move it: 0.4% of predictions change without a fifth of the labels.
    """

    labels: int
    accuracy: float | None = None
    low: float | None = None
    high: float | None = None
    changed: float | None = None
    cross_validated: float | None = None

    def __str__(self) -> str:
        if self.accuracy is None or self.changed is None:
            return (
                f"Too few labels to tell how good the model is: that takes {MIN_LABELS}, with two or more "
                "in each of two classes."
            )
        if self.changed < SETTLED:
            verdict = "More labels hardly move it"
        else:
            verdict = "More labels still move it" + (" a little" if self.changed < MOVING else "")
        likely = min(self.accuracy, 0.99)
        return (
            f"Accuracy is probably about {likely:.0%} ({self.low:.0%} to {self.high:.0%}).\n"
            f"{verdict}: {self.changed:.1%} of predictions change without a fifth of the labels."
        )


def assess(pool: Pool, model: Model) -> Assessment:
    """Assess the model on the pool's labels, in whatever order they were told. The pool is unchanged."""
    labels = len(pool.labels)
    if labels < MIN_LABELS or np.count_nonzero(np.bincount(pool.codes) > 1) < 2:
        return Assessment(labels)
    random = np.random.default_rng(pool.seed)
    sample = np.sort(random.choice(pool.size, min(SAMPLED_ROWS, pool.size), replace=False))
    f = pool.fitted(model).on_new(pool, pool.X[sample])

    part = copy.copy(pool)
    part.gram = CachedGram(pool.gram.kernel, pool.gram.points, cache_bytes=0)
    z = np.linspace(-8, 4, 61)
    slopes = LOG_ODDS_PER_F.get(model.kind, 1.25) * np.exp(PRIOR_SPREAD * z)
    log_posterior, right, changed = -(z**2) / 2, [], []
    for held_out in _folds(pool, random):
        kept = np.setdiff1d(pool.labelled, held_out).tolist()
        part.replace({row: pool.labels[row] for row in kept}, 0)
        scores = part.fitted(model).on_new(part, pool.X[np.concatenate([held_out, sample])])
        # A class with one label is missing from one fold's model.
        codes = np.array([pool.classes.index(label) for label in part.classes])[winners(scores)]
        hits = codes[: len(held_out)] == [pool.classes.index(pool.labels[row]) for row in held_out]
        sure = _confidence(_logits(scores[: len(hits)]), slopes)
        log_posterior += np.log(np.where(hits, sure, 1 - sure).clip(1e-6)).sum(axis=1)
        right += hits.tolist()
        changed.append(np.mean(codes[len(hits) :] != winners(f)))

    # The model has seen the labelled rows, so its confidence there says nothing: they count as held out.
    accuracy = cross_validated = float(np.mean(right))
    if len(unseen := _logits(f)[pool.is_unlabelled[sample]]):
        expected = scipy.special.softmax(log_posterior) @ _confidence(unseen, slopes).mean(axis=1)
        accuracy += (1 - labels / pool.size) * (float(expected) - cross_validated)
    angle = math.asin(math.sqrt(min(accuracy, 1.0)))
    reach = math.hypot(RANGE_PER_LABEL / math.sqrt(len(right)), RANGE_FLOOR)
    low, high = math.sin(max(angle - reach, 0)) ** 2, math.sin(min(angle + reach, math.pi / 2)) ** 2
    return Assessment(labels, accuracy, low, high, float(np.mean(changed)), cross_validated)


def _folds(pool: Pool, random: np.random.Generator) -> list[Indices]:
    """Deal each class's labelled rows among the folds, and return as many folds as are worth fitting."""
    shuffled = random.permutation(np.argsort(pool.labelled))
    rows = pool.labelled[shuffled[np.argsort(pool.codes[shuffled], kind="stable")]]
    return [rows[first::FOLDS] for first in range(min(FOLDS, math.ceil(FOLDS * HELD_OUT_ROWS / len(rows))))]


def _logits(scores: Array) -> Array:
    """Return a column per class, less the row's largest."""
    f = np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores
    return np.asarray(f - f.max(axis=1, keepdims=True))


def _confidence(logits: Array, slopes: Array) -> Array:
    """Return the predicted class's probability under softmax(slope·f), with a row for each slope."""
    return np.array([1 / np.exp(slope * logits).sum(axis=1) for slope in slopes])
