"""The one rule for ties, so that rounding never decides which row comes first."""

from math import isqrt

import numpy as np

from .inputs import Array, Indices

TIE = 1e-9  # Values this close, relative to their size, tie, and the lowest row wins.
TIE_SAMPLE = 15  # The width of a tie is taken from so many evenly spaced scores.


def lowest_first(scores: Array, k: int, rounding: float = 0.0) -> Indices:
    """Return the positions of the k lowest scores. Among scores that tie, the first position wins.

    Scores tie when they differ by at most `rounding`, or by 1e-9 of the typical score (a median, which
    an outlier cannot inflate). So rounding, as from a warm start, does not change the choice.

    Parameters
    ----------
    scores : ndarray of shape (n,)
        Lowest best.
    k : int
        From 1 to n.
    rounding : float
        The error that a score may have, such as a certificate's `resolution`.

    Returns
    -------
    ndarray of shape (k,)
        Lowest first.

    Examples
    --------
    >>> lowest_first(np.array([0.1 + 0.2, 0.5, 0.3]), 2).tolist()
    [0, 2]
    """
    sample = sorted(map(abs, scores[spaced(len(scores), TIE_SAMPLE)].tolist()))
    tolerance = max(TIE * sample[len(sample) // 2], rounding)
    # The k-th lowest of some blocks' minima is quick to find, and no lower than the k-th lowest score.
    minima = np.minimum.reduceat(scores, np.arange(0, len(scores), isqrt(len(scores) // k)))
    minima.partition(k - 1)
    near = (scores <= minima[k - 1] + tolerance).nonzero()[0]
    return np.asarray(near[rising_order(scores[near], tolerance)[:k]])


def rising_order(values: Array, tolerance: float) -> Indices:
    """Return the positions by rising value. Values within `tolerance` tie, and the first position wins."""
    order = values.argsort()
    levels = values[order]
    for place in (levels[1:] <= levels[:-1] + tolerance).nonzero()[0].tolist():
        if levels[place + 1] <= levels[place] + tolerance:
            levels[place + 1] = levels[place]
    return np.asarray(order[np.lexsort((order, levels))])


def spaced(rows: int, at_most: int) -> slice:
    """Select at most `at_most` evenly spaced rows."""
    return slice(0, rows, max(1, -(-rows // at_most)))
