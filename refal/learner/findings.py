"""The figures of an `Assessment` for `find`."""

import numpy as np

from ..strategies.default.find import open_rows, tally
from ..strategies.default.likeness import TargetModel
from ..strategies.default.recall import most_left
from ..strategies.pool import Pool
from .assessment import MIN_LABELS, Assessment
from .held_out import scores_of

SCORED_ROWS = 20_000


def findings(pool: Pool, model: TargetModel) -> Assessment:
    """Count the targets found, and estimate and bound those among the rows still to be asked."""
    labels, target = len(pool.labels), model.target
    if target not in pool.classes:
        return Assessment(labels, target=target, found=0, recall_at_least=0.0)
    code = pool.classes.index(target)
    found, at_most = int(np.count_nonzero(pool.codes == code)), most_left(*tally(pool, code), open_rows(pool))
    told = Assessment(labels, target=target, found=found, recall_at_least=found / (found + at_most))
    if not at_most:
        return told._replace(left=0.0)
    if labels < MIN_LABELS or min(found, labels - found) < 2:
        return told
    rows = np.setdiff1d(pool.unlabelled, list(pool.skipped), assume_unique=True)
    sample = rows if len(rows) <= SCORED_ROWS else pool.random().choice(rows, SCORED_ROWS, replace=False)
    share = model.probabilities(scores_of(pool, model, sample))[:, code].mean()
    return told._replace(left=min(float(share * len(rows)), float(at_most)))
