"""The TSVM as a querying model and a learner, and Algorithm 3 of Li et al. 2015."""

from dataclasses import dataclass, field

from .._numerics.arrays import Indices
from ..alhs import NO_HINTS, Hints, HintSampling, hint_tsvm
from ..estimators.solvers import SOLVERS, DualSolver
from ..estimators.tsvm import MAX_UNLABELLED, for_switching
from ..inputs import check_choice, check_number
from ..kernels.gram import Gram
from ..tsvm import Switching
from .limits import Admitted, PoolLimit
from .models import Expansion, Model, expansion
from .pool import Pool
from .rules import Margin, Scored


def _admit(limit: PoolLimit, pool: Pool) -> Admitted:
    return limit.admit(pool, pool.unlabelled, MAX_UNLABELLED, "A TSVM takes time quadratic in the pool")


@dataclass(frozen=True)
class TSVMModel(Model):
    """A TSVM on the labelled rows and all the others, or on `max_pool` of them.

    It starts afresh each round: last round's pseudo-labels would lead it to another local optimum.
    """

    C: float = 5.0
    switching: Switching = field(default_factory=Switching)
    limit: PoolLimit = field(default_factory=PoolLimit)
    solver: str = "auto"
    kind = "SVM"
    multiclass = False

    def __post_init__(self) -> None:
        check_number(self.C, "C")
        check_choice(self.solver, "solver", SOLVERS)

    def describe(self, kernel: str) -> str:
        return f"TSVM (C={self.C:g}, {kernel})"

    def fit(self, pool: Pool, previous: Expansion | None) -> Expansion:
        return self.with_hints(pool, NO_HINTS)

    def with_hints(self, pool: Pool, hints: Hints) -> Expansion:
        """Fit (4.2), or (4.1) without hints."""
        admitted, notices = _admit(self.limit, pool)

        def gram(rows: Indices) -> Gram:
            return for_switching(pool.gram.on(rows))

        solve = DualSolver(self.solver, resuming=True)
        rows, fit = hint_tsvm(gram, pool, hints, self.C, self.switching, admitted, solve)
        unlabelled = rows[len(pool.labelled) :][: len(fit.labels)]
        details = {
            "cost": self.C,
            "unlabeled_cost": fit.steps[-1].positive_cost,
            "pseudo_positive": unlabelled[fit.labels > 0],
            "pseudo_negative": unlabelled[fit.labels < 0],
            "bias_interval": fit.bias_interval,
        }
        return expansion(pool, rows, [fit], (*notices, *hints.notices), **details)


@dataclass(frozen=True)
class HintTSVMModel(Model):
    """The querying model of Algorithm 3: HintTSVM on this round's hints, and the TSVM once they end."""

    plain: TSVMModel = field(default_factory=TSVMModel)
    sampling: HintSampling = field(default_factory=HintSampling)
    kind = "SVM"
    multiclass = False

    def describe(self, kernel: str) -> str:
        return f"Hint{self.plain.describe(kernel)}"

    def fit(self, pool: Pool, previous: Expansion | None) -> Expansion:
        hints = self.sampling.draw(pool, self.plain.C)
        fit = self.plain.with_hints(pool, hints) if len(hints.rows) else pool.fitted(self.plain)
        details = {"round": pool.round, "hints": hints.rows, "hint_cost": hints.cost}
        return fit._replace(details=details | fit.details)


@dataclass(frozen=True)
class MarginForTSVM(Margin):
    """`Margin`, refusing a pool that the TSVM learner would refuse only after the labels are paid for."""

    limit: PoolLimit = field(default_factory=PoolLimit)

    def score(self, pool: Pool) -> Scored:
        sampled = ["For predictions only: " + notice for notice in _admit(self.limit, pool).notices]
        scores, fit = super().score(pool)
        return Scored(scores, fit._replace(notices=(*fit.notices, *sampled)))
