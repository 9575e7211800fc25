"""How many targets there can be, with 95% confidence after every draw at once. Only random draws count.

Suppose that the table has T targets. A draw from n rows, with `found` targets outside them, is a target with
the chance p = (T − found)/n. Multiply a stake by θ after a hit, and by (1 − θp)/(1 − p) after a miss. Under
the true T its mean stays as it was. So by Ville's inequality, stakes that begin with a sum of 1 ever reach
1/RISK with a chance of at most RISK. They rise with T, so every T from some point on is ruled out.

A row that has no label is taken for a target. That only lowers the stakes, whatever kept it from a label.
"""

import bisect
from collections.abc import Mapping

import numpy as np

from ..._numerics.arrays import Indices, Mask

RISK = 0.05  # The most probability that the bound is ever wrong.
GOAL = 0.9  # The recall for which the draws still needed are counted.
THETAS = np.array([[0.03], [0.2], [0.6]])  # Small for draws that all miss, large to outlast hits.
FIRST_STAKES = np.array([0.5, 0.4, 0.1])  # On each θ. Any with a sum of 1 are valid.


class Evidence:
    """For each draw in order: the rows that it was drawn from, the targets outside them, and if it hit.

    `draws` is as in `find.py`. `is_target` and `is_unknown` are masks of the whole table.
    """

    def __init__(self, draws: Mapping[int, int], is_target: Mask, is_unknown: Mask) -> None:
        rows = np.array(list(draws), np.intp)
        numbers = np.array(list(draws.values()), np.intp)
        may_be_target = (is_target | is_unknown)[rows]
        is_drawn = numbers > 0
        self.count = int(numbers.max(initial=0))
        self.found = int(is_target.sum())
        self.unknown = int(is_unknown.sum())

        self._hits = np.ones(self.count, bool)  # So a draw whose record is lost is a hit.
        self._hits[numbers[is_drawn] - 1] = may_be_target[is_drawn]
        aside = np.sort(-numbers[~is_drawn])
        targets_aside = np.sort(-numbers[~is_drawn & may_be_target])
        number = np.arange(1, self.count + 1)
        self._rows = len(is_target) - aside.searchsorted(number, "right") - (number - 1)
        self._outside = targets_aside.searchsorted(number, "right") + self._hits.cumsum() - self._hits

    def most_left(self) -> int:
        """Return the most targets that the unknown rows can hold."""

        def is_ruled_out(left: int) -> bool:
            return bool(_reached(self.found + left, self._rows, self._outside, self._hits).any())

        return bisect.bisect_left(range(1, self.unknown + 1), True, key=is_ruled_out)

    def draws_to_goal(self, more: int) -> int | None:
        """Return by which draw a recall of GOAL is shown, if the `more` rows not yet drawn all miss."""
        too_many = int(self.found / GOAL + 1e-9) + 1
        rows = np.append(self._rows, np.arange(more, 0, -1))
        outside = np.append(self._outside, np.full(more, self.found + self.unknown))
        hits = np.append(self._hits, np.zeros(more, bool))
        reached = np.flatnonzero(_reached(too_many, rows, outside, hits))
        return int(reached[0]) + 1 if len(reached) else None


def _reached(targets: int, rows: Indices, outside: Indices, hits: Mask) -> Mask:
    """Return whether the stakes against this many targets are 1/RISK or more, after each draw."""
    p = np.clip((targets - outside) / np.maximum(rows, 1), 0, 1 - 1e-12)
    log_factors = np.where(hits, np.log(THETAS), np.log1p(-THETAS * p) - np.log1p(-p))
    log_stakes = np.log(FIRST_STAKES)[:, None] + log_factors.cumsum(axis=1)
    return np.asarray(np.logaddexp.reduce(log_stakes, axis=0) >= -np.log(RISK))
