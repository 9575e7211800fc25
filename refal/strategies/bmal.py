"""KLR-BMAL: the batch mode active learning of Hoi et al. 2006."""

from dataclasses import dataclass, field

import numpy as np
import scipy

from .._numerics.arrays import Array, Indices, squared_norms
from ..fisher import OBJECTIVES, greedy
from ..inputs import check_choice, check_number
from ..multiclass import margins
from ..solver.lazy_greedy import LAZY
from .limits import PoolLimit
from .logistic import KLRModel
from .pool import Pool
from .rules import Query, Rule

LIMIT_FOR_F = 10_000, "klr-bmal takes time quadratic in the pool"
LIMIT_FOR_TRACE = 100_000, "klr-bmal holds the kernel between the pool and the labelled rows"
FARTHEST = 500.0  # Not far beyond this |f|, w underflows.


@dataclass(frozen=True)
class FisherBatch(Rule):
    """Run `refal.fisher.greedy` on the vectors (K(x_1,x), …, K(x_m,x)) over the m labelled rows.

    The score is each pick's gain. `objective` is "surrogate", "printed" or "trace". With `unit_rows`, the
    first two scale the vectors to length 1, which is ours: our derivation of f(S) from (12) assumes it. The
    slides give no δ: `ridge` defaults to 0.01, or 0.001 for the trace. With more than two classes, half the
    gap between the two largest scores stands for the decision value, so that one run serves them all.
    """

    model: KLRModel = field(default_factory=KLRModel)
    objective: str = "surrogate"
    ridge: float | None = None
    limit: PoolLimit = field(default_factory=PoolLimit)
    unit_rows: bool = True

    def __post_init__(self) -> None:
        check_choice(self.objective, "objective", OBJECTIVES)
        check_choice(self.unit_rows, "unit_rows", (True, False))
        if self.ridge is not None:
            check_number(self.ridge, "ridge")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        on_trace = self.objective == "trace"
        rows, notices = self.limit.admit(pool, candidates, *(LIMIT_FOR_TRACE if on_trace else LIMIT_FOR_F), k)
        fit = pool.fitted(self.model)
        Z = pool.gram.block(rows, pool.labelled)
        if self.unit_rows and not on_trace:
            Z = _unit_rows(Z)
        w = _variances(margins(fit.on_pool(pool)[rows]))
        ridge = self.ridge or (1e-3 if on_trace else 1e-2)
        batch = greedy(Z, w, k, ridge, self.objective, using=LAZY)
        details = {**fit.details, "objective": self.objective, "ridge": ridge}
        if batch.gap is not None:
            details["gap_to_best_batch"] = batch.gap
        return Query(rows[batch.rows], batch.gains, (*notices, *fit.notices), None, fit.certificate, details)


def _variances(f: Array) -> Array:
    """Return w = π(1−π) from |f|. Beyond FARTHEST it falls slowly, so that such rows keep their order."""
    f = np.minimum(f, FARTHEST + np.log1p(np.maximum(f - FARTHEST, 0)))
    return np.asarray(scipy.special.expit(f) * scipy.special.expit(-f))


def _unit_rows(Z: Array) -> Array:
    """Scale each row to length 1. A zero row stays zero."""
    largest = np.abs(Z).max(axis=1, keepdims=True)
    Z = Z / np.where(largest > 0, largest, 1)  # First, or the squares of a distant row would underflow.
    return np.asarray(Z / np.sqrt(np.maximum(squared_norms(Z), 1))[:, None])
