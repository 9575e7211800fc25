"""Standard errors and paired t-tests over the repeats of an experiment."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ._numerics.arrays import Array
from .certificates import UNIT_ROUNDOFF
from .errors import InputError
from .inputs import check_number


def standard_error(scores: ArrayLike) -> Array:
    """Return the standard error of the mean over repeats.

    Parameters
    ----------
    scores : array of shape (repeats, ...)
        Such as one of `Curves.scores`.

    Returns
    -------
    ndarray of shape (...)
        NaN for a single repeat.

    Examples
    --------
    >>> standard_error([[1, 5], [3, 5]]).tolist()
    [1.0, 0.0]
    """
    values = np.asarray(scores, dtype=np.float64)
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return np.asarray(values.std(axis=0, ddof=1) / np.sqrt(len(values)))


@dataclass(frozen=True)
class PairedTest:
    """The result of `paired_test`.

    Attributes
    ----------
    difference, standard_error : float
        The mean of `scores - baseline`, and its standard error.
    p_value : float
        Two-sided.
    outcome : {"win", "tie", "loss"}
        A win means that `scores` is significantly the higher.

    Examples
    --------
    >>> paired_test([1, 3], [2, 2])
    PairedTest(difference=0.0, standard_error=1.0, p_value=1.0, outcome='tie')
    """

    difference: float
    standard_error: float
    p_value: float
    outcome: Literal["win", "tie", "loss"]


def paired_test(scores: ArrayLike, baseline: ArrayLike, significance: float = 0.05) -> PairedTest:
    """Run Student's paired t-test.

    Parameters
    ----------
    scores, baseline : array of shape (repeats,)
        A score for each of the same two or more repeats, as `Curves.at` and `Curves.overall` give.
    significance : float
        A p-value of this or more is a tie.

    Returns
    -------
    PairedTest

    Examples
    --------
    >>> test = paired_test([84, 86, 88], [80, 81, 82])  # t = 5√3, with 2 degrees of freedom.
    >>> test.difference, round(test.p_value, 3), test.outcome
    (5.0, 0.013, 'win')
    """
    check_number(significance, "significance", at_most=1)
    ours = np.asarray(scores, dtype=np.float64)
    theirs = np.asarray(baseline, dtype=np.float64)
    if ours.ndim != 1 or ours.shape != theirs.shape or len(ours) < 2 or not np.isfinite([ours, theirs]).all():
        raise InputError("scores and baseline need one finite number each for the same two or more repeats")
    differences = ours - theirs
    mean = float(differences.mean())
    error = float(standard_error(differences))
    # Equal scores that were summed in another order must tie, however steady the rounding error is.
    if abs(mean) <= 64 * UNIT_ROUNDOFF * np.abs([ours, theirs]).max():
        return PairedTest(0.0, error, 1.0, "tie")
    t = abs(mean) / error if error else np.inf
    p_value = float(2 * scipy.special.stdtr(len(differences) - 1, -t))
    if p_value >= significance:
        return PairedTest(mean, error, p_value, "tie")
    return PairedTest(mean, error, p_value, "win" if mean > 0 else "loss")


def win_tie_loss(tests: Iterable[PairedTest]) -> tuple[int, int, int]:
    """Count the outcomes of several tests.

    Parameters
    ----------
    tests : iterable of PairedTest
        Such as one for each table.

    Returns
    -------
    wins, ties, losses : int

    Examples
    --------
    >>> win_tie_loss([paired_test([84, 86, 88], [80, 81, 82]), paired_test([1, 3], [2, 2])])
    (1, 1, 0)
    """
    counts = Counter(test.outcome for test in tests)
    return counts["win"], counts["tie"], counts["loss"]
