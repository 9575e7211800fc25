"""The one rule for ties, so that rounding never decides which row comes first."""

import numpy as np

from .arrays import TIE, Array, Indices, spaced


def lowest_first(scores: Array, k: int, rounding: float = 0.0) -> Indices:
    """Return the positions of the k lowest scores. Among scores that tie, the first position wins.

    Scores tie when they differ by at most `rounding`, or by 1e-9 of the typical score (a median, which
    an outlier cannot inflate). So rounding, as from a warm start, does not change the choice.
    """
    sample = sorted(map(abs, scores[spaced(len(scores), 15)].tolist()))
    tolerance = max(TIE * sample[len(sample) // 2], rounding)
    parted = scores.copy()
    parted.partition(k - 1)
    near = (scores <= parted[k - 1] + tolerance).nonzero()[0]
    level, levelled = -np.inf, []
    for score, position in sorted(zip(scores[near].tolist(), near.tolist(), strict=True)):
        level = score if score > level + tolerance else level
        levelled.append((level, position))
    return np.array([position for _, position in sorted(levelled)[:k]], np.intp)
