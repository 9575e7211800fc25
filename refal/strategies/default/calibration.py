"""From scores to probabilities: softmax(b·f), mixed with the chance that the columns tell nothing."""

from typing import NamedTuple

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices

SLOPES = np.geomspace(0.5, 64, 22)  # The grid of b.
LOG_PRIOR = -((np.log(SLOPES / 4.5) / 0.8) ** 2) / 2  # Lognormal, with the median 4.5 and the spread 0.8.


class Calibration(NamedTuple):
    """p = (1 − guessing)·softmax(slope·f) + guessing·frequencies.

    The frequencies are of rows that were chosen, so they never overrule f: where f predicts a class other
    than the commonest, all classes count alike.
    """

    slope: float
    guessing: float
    frequencies: Array

    def __call__(self, f: Array) -> Array:
        """Return ln p for each class, or with two classes the log-odds of the later."""
        odds = np.exp(self.slope * (f - f.max(axis=1, keepdims=True)))
        odds *= (1 - self.guessing) / odds.sum(axis=1, keepdims=True)
        is_commonest = self.frequencies[f.argmax(axis=1)] == self.frequencies.max()
        odds += self.guessing * np.where(is_commonest[:, None], self.frequencies, 1 / f.shape[1])
        log_p = np.log(odds + 1e-300)
        return np.asarray(log_p[:, 1] - log_p[:, 0] if f.shape[1] == 2 else log_p)


def likely_slope(held_out: Array, codes: Indices) -> float:
    """Return the posterior's typical b, given the held-out f and the class of each labelled row.

    Half of the likelihood is that of the true class, where it has another label. The other half is that of
    the prediction being right, which also counts the classes that no other label could have foretold.
    """
    gaps, hits = held_out - held_out.max(axis=1, keepdims=True), held_out.argmax(axis=1) == codes
    log_confidence = -np.log([np.exp(slope * gaps).sum(axis=1) for slope in SLOPES])
    of_hits = np.log(np.where(hits, np.exp(log_confidence), -np.expm1(log_confidence)) + 1e-6).sum(axis=1)
    of_classes = (log_confidence + np.outer(SLOPES, gaps[np.arange(len(codes)), codes])) @ (
        np.bincount(codes)[codes] > 1
    )
    return float(np.exp(scipy.special.softmax(LOG_PRIOR + (of_hits + of_classes) / 2) @ np.log(SLOPES)))
