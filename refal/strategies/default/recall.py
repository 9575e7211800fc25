"""How many target rows can still be left, with 95% confidence at every round at once.

Suppose that `left` targets remain. That fixes how many were unlabelled before each round. Had a round been
drawn at random, its count of targets would be a hypergeometric J. If the asked rows are at least as likely to
be targets as random ones, then for their count k and any θ in (0, 1],

    e = θᵏ / E[θᴶ]

has a mean of at most 1. So has a product of such factors from a given round on, and an average of such
products. By Ville's inequality, that average ever reaches 1/RISK with a chance of at most RISK. It rises with
`left`, so every count from some point on is ruled out, whenever one chooses to stop.
"""

import bisect

import numpy as np
import scipy

from ..._numerics.arrays import Array, Indices

RISK = 0.05
THETAS = np.array([[0.04], [0.3]])  # By how much the odds of a target may have fallen below the random ones.


def most_left(sizes: Indices, hits: Indices, unlabelled: int) -> int:
    """Return the most targets among the unlabelled rows, given each round's rows and targets, in order."""
    if not len(sizes):
        return unlabelled
    rows_before, found_since = unlabelled + sizes[::-1].cumsum()[::-1], hits[::-1].cumsum()[::-1]
    # The products that begin at a round count by what it takes off the square root of the rows left.
    shares = -np.diff(np.sqrt(np.append(rows_before, unlabelled) / rows_before[0])) / len(THETAS)

    def is_ruled_out(left: int) -> bool:
        log_e = hits * np.log(THETAS) - _log_mean_power(rows_before, left + found_since, sizes)
        so_far = log_e.cumsum(axis=1)
        begun = np.logaddexp.accumulate(np.log(shares) + log_e - so_far, axis=1)
        return bool(np.logaddexp.reduce(so_far + begun, axis=0).max() >= -np.log(RISK))

    return max(0, bisect.bisect_left(range(unlabelled + 1), True, key=is_ruled_out) - 1)


def _log_mean_power(rows: Indices, targets: Indices, sizes: Indices) -> Array:
    """Return ln E[θᴶ] for each θ and round. The terms J = 0, …, size of all rounds lie in one vector."""
    starts = np.cumsum(sizes + 1) - sizes - 1
    rows, targets, size, start = np.repeat([rows, targets, sizes, starts], sizes + 1, axis=1)
    j = np.arange(len(start)) - start
    log_chance = _log_choose(targets, j) + _log_choose(rows - targets, size - j) - _log_choose(rows, size)
    return np.asarray(np.logaddexp.reduceat(log_chance + j * np.log(THETAS), starts, axis=1))


def _log_choose(n: Indices, k: Indices) -> Array:
    """It is −∞ for k > n, at the poles of Γ."""
    log_gamma = scipy.special.gammaln
    return np.asarray(log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1))
