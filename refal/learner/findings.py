"""The figures of an `Assessment` for `find`."""

import math

from ..strategies.default.find import draws_needed, evidence
from ..strategies.default.likeness import TargetModel
from ..strategies.default.recall import GOAL
from ..strategies.pool import Pool
from .assessment import MIN_LABELS, Assessment
from .held_out import scores_of

SCORED_ROWS = 20_000
UNMET = 1.5  # The range allows for this many targets of another kind, for each one found.


def findings(pool: Pool, model: TargetModel) -> Assessment:
    """Count the targets found, and estimate and bound those among the unlabelled rows, skipped ones too."""
    labels, target = len(pool.labels), model.target
    if target not in pool.classes:
        return Assessment(labels, target=target, found=0, recall_at_least=0.0)
    drawn = evidence(pool, target, pool.is_unlabelled)
    found, at_most = drawn.found, drawn.most_left()
    recall = found / (found + at_most)
    needed = 0 if recall >= GOAL else draws_needed(pool, target)
    told = Assessment(labels, target=target, found=found, recall_at_least=recall)
    told = told._replace(drawn=drawn.count, draws_needed=needed)
    if not at_most:
        return told._replace(left=0.0, left_low=0, left_high=0)
    if labels < MIN_LABELS or min(found, labels - found) < 2:
        return told
    rows = pool.unlabelled
    sample = rows if len(rows) <= SCORED_ROWS else pool.random().choice(rows, SCORED_ROWS, replace=False)
    chances = model.probabilities(scores_of(pool, model, sample))[:, pool.classes.index(target)]
    expected = float(chances.mean() * len(rows))
    # The model cannot see targets of a kind that it has not met. Only the draws speak against those.
    high = min(math.ceil(max(2 * expected, UNMET * found)) + 2, at_most)
    left = min(expected, float(high))
    # It is fitted to the likeliest rows, and so often expects several times too many.
    low = max(0, int(left / 10) - 2)
    return told._replace(left=left, left_low=low, left_high=high)
