"""KLR-BMAL as a rule: `refal.bmal` on the quick kernels and solvers."""

from dataclasses import dataclass, field

from .._numerics.arrays import Indices
from ..bmal import FisherSelection
from ..fisher import OBJECTIVES
from ..solver import LAZY
from .limits import PoolLimit
from .logistic import KLRModel
from .pool import Pool
from .rules import Query, Rule

LIMIT_FOR_F = 10_000, "klr-bmal takes time quadratic in the pool"
LIMIT_FOR_TRACE = 100_000, "klr-bmal holds the kernel between the pool and the labelled rows"


@dataclass(frozen=True)
class FisherBatch(FisherSelection, Rule):
    """Pick the batch greedily by Fisher information. The score is each pick's gain."""

    model: KLRModel = field(default_factory=KLRModel)
    limit: PoolLimit = field(default_factory=PoolLimit)
    score_meaning = "the gain in Fisher information, given the rows above it"

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        limit = LIMIT_FOR_TRACE if self.objective == "trace" else LIMIT_FOR_F
        rows, notices = self.limit.admit(pool, candidates, *limit, k)
        fit = pool.fitted(self.model)
        using = OBJECTIVES if self.model.solver == "plain" else LAZY
        batch = self.select(pool.gram.block(rows, pool.labelled), fit.on_pool(pool)[rows], k, using)
        details = {**fit.details, "objective": self.objective, "ridge": self.delta}
        if batch.gap is not None:
            details["gap_to_best_batch"] = batch.gap
        return Query(rows[batch.rows], batch.gains, (*notices, *fit.notices), None, fit.certificate, details)
