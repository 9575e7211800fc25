"""The labels that are most likely to be wrong."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._numerics.arrays import Array, Indices
from ..labels import winners
from ..strategies.models import Model
from ..strategies.pool import Pool
from ..ties import lowest_first
from .calibration import Calibration, calibrate
from .held_out import ITEMS_TO_JUDGE, as_logits, can_hold_out, held_out, items_of, keeping, scores_of

DISPUTED = math.log(3)  # The score above which a label is worth a second look.
SWAYED_BY_SLIPS = 1000  # With more labels than this, a second pass is not worth its fits.


class Doubts(NamedTuple):
    """What `ActiveLearner.doubts` returns: labelled rows to look at again, worst first.

    Attributes
    ----------
    rows : ndarray of shape (k,)
        Positions in X.
    scores : ndarray of shape (k,)
        The log-odds against each label, by the other labels, beyond those that are usual in its class.
        Above 0 they speak against it. It is 0 in a class of one or two labels.
    predicted : ndarray of shape (k,)
        The class that the other labels give each row.

    Examples
    --------
    >>> import numpy as np
    >>> from refal import ActiveLearner
    >>> y = ["low"] * 20 + ["high"] * 20
    >>> y[5] = "high"
    >>> doubts = ActiveLearner(np.arange(40).reshape(40, 1), y).doubts(1)
    >>> doubts.rows.tolist(), doubts.predicted.tolist(), bool(doubts.scores[0] > 0)
    ([5], ['low'], True)
    """

    rows: Indices
    scores: Array
    predicted: NDArray[Any]


def doubts(pool: Pool, model: Model, k: int) -> Doubts:
    """Rank the labels by their held-out odds, twice over: slips that lie together vouch for each other."""
    classes = np.array(pool.classes)
    if not can_hold_out(pool):
        return Doubts(np.zeros(0, np.intp), np.zeros(0), classes[:0])
    held = held_out(pool, model, rows=len(pool.labels))
    calibration, in_order = calibrate(pool, model, held), np.argsort(held.positions)
    logits = held.logits[in_order]
    scores = _odds_against(pool, calibration, logits)
    suspect = scores > DISPUTED
    by_row = np.argsort(pool.labelled)
    if suspect.any() and len(scores) <= SWAYED_BY_SLIPS and can_hold_out(rest := keeping(pool, ~suspect)):
        again = held_out(rest, model, rows=len(rest.labels))
        logits[by_row[~suspect[by_row]][again.positions]] = again.logits
        logits[suspect] = as_logits(scores_of(rest, model, pool.labelled[suspect]))
        # The second pass alone is too sure of itself, having seen no label that disagrees.
        scores = (scores + _odds_against(pool, calibration, logits)) / 2
    worst = by_row[lowest_first(-scores[by_row], min(k, len(scores)))]  # Ties go to the first row.
    return Doubts(pool.labelled[worst], scores[worst], classes[winners(logits[worst])])


def _odds_against(pool: Pool, calibration: Calibration, logits: Array) -> Array:
    """Return the log-odds of the likeliest other class against each label.

    A class that is not learnt yet has the odds against most of its labels, so only the excess counts.
    """
    log_p = np.log(calibration.probabilities(logits).clip(np.finfo(float).tiny))
    own = np.eye(logits.shape[1], dtype=bool)[pool.codes]
    scores = np.asarray(np.where(own, -np.inf, log_p).max(axis=1) - log_p[own])
    for code, count in enumerate(items_of(pool).per_class):
        members = pool.codes == code
        scores[members] = (
            scores[members] - max(np.median(scores[members]), 0) if count >= ITEMS_TO_JUDGE else 0
        )
    return scores
