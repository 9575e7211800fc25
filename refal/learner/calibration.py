"""From a model's scores to the probability of each class, as its held-out labels bear out.

The probabilities are softmax(slope·f), with a lognormal prior on the slope. The rival account is that the
columns tell nothing, so that labels fall by their frequencies alone.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy

from .._numerics.arrays import Array
from ..strategies.models import Model
from ..strategies.pool import Pool
from .held_out import HeldOut, items_of

LOG_ODDS_PER_F = {"SVM": 3.0, "KLR": 0.75}  # The prior's median, by kind of model; 1 for the others.
PRIOR_SPREAD = 0.8  # Of the logarithm of the slope.
PRIOR_GUESSING = 0.2
# Least-squares scores level off far from the boundary, so the surest rows are surer than their odds say.
# Of two classes, the rarer would seem to have many rows among them, and too low a recall.
TWO_CLASS_STRETCH = 0.05


class Calibration(NamedTuple):
    slope: float
    guessing: float  # The probability that the columns tell nothing.
    frequencies: Array  # Of the classes among the labelled items.
    hedge: float  # The weight of those frequencies: `guessing`, unless the scores already allow for it.
    stretch: float = 0.0  # The slope's growth per unit of f.

    def probabilities(self, logits: Array) -> Array:
        informed = scipy.special.softmax(self.slope * logits * (1 + self.stretch * np.abs(logits)), axis=1)
        return np.asarray((1 - self.hedge) * informed + self.hedge * self.frequencies)


def calibrate(pool: Pool, model: Model, held: HeldOut) -> Calibration:
    items = items_of(pool)
    frequencies = np.bincount(pool.codes, items.weights) / items.per_class.sum()
    if held.guessing is not None:
        return Calibration(
            1.0, held.guessing, frequencies, 0.0, TWO_CLASS_STRETCH if len(frequencies) == 2 else 0.0
        )

    fair = items.per_class[pool.codes[held.positions]] > 1  # No model can foresee a class's only item.
    logits, positions = held.logits[fair], held.positions[fair]
    codes, weights = pool.codes[positions], items.weights[positions]
    z = np.linspace(-6, 3, 28)
    slopes = LOG_ODDS_PER_F.get(model.kind, 1.0) * np.exp(PRIOR_SPREAD * z)
    of_label = logits[np.arange(len(codes)), codes]
    likelihood = [weights @ (b * of_label - np.log(np.exp(b * logits).sum(axis=1))) for b in slopes]
    log_joint = scipy.special.log_softmax(-(z**2) / 2) + likelihood
    slope = math.exp(scipy.special.softmax(log_joint) @ np.log(slopes))

    counts = np.bincount(codes, weights, len(pool.classes)).astype(float)[items.per_class > 1]
    lead = scipy.special.logsumexp(log_joint) - _log_evidence_of_frequencies(counts)
    guessing = float(scipy.special.expit(scipy.special.logit(PRIOR_GUESSING) - lead))
    return Calibration(slope, guessing, frequencies, guessing)


def _log_evidence_of_frequencies(counts: Array) -> float:
    """Return ln P(labels) if they are drawn from frequencies that have a uniform prior."""
    log_gamma = scipy.special.gammaln
    return float(log_gamma(len(counts)) - log_gamma(len(counts) + counts.sum()) + log_gamma(1 + counts).sum())
