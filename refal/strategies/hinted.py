"""The SVM and HintSVM as the models of a strategy: `refal.alhs` on the quick kernels and solver."""

from dataclasses import dataclass, field

import numpy as np

from .._numerics.arrays import Array, Indices
from ..alhs import HintSampling, hint_svm
from ..estimators.solvers import SOLVERS, DualSolver
from ..hintsvm import svm
from ..inputs import check_choice, check_number
from ..kernels.gram import Gram
from ..labels import one_against_rest, side_by_side
from .models import Expansion, Model, expansion
from .pool import Pool


@dataclass(frozen=True)
class SVMModel(Model):
    """An SVM on the labelled rows, warm-started from the last round.

    Parameters
    ----------
    C : float
        The cost of a unit of slack.
    solver : {"auto", "smo"}
        "smo" is textbook SMO alone, which reaches the same optimum more slowly.

    Examples
    --------
    >>> SVMModel(C=10).describe("linear")
    'SVM (C=10, linear)'
    """

    C: float = 5.0
    solver: str = "auto"
    kind = "SVM"

    def __post_init__(self) -> None:
        check_number(self.C, "C")
        check_choice(self.solver, "solver", SOLVERS)

    def describe(self, kernel: str) -> str:
        return f"SVM (C={self.C:g}, {kernel})"

    def fit(self, pool: Pool, previous: Expansion | None) -> Expansion:
        K, costs = pool.labelled_gram(), self._costs(pool)
        fits = [
            svm(K, y, costs, previous.fits[index] if previous else None, DualSolver(self.solver))
            for index, y in enumerate(one_against_rest(pool.codes, len(pool.classes)))
        ]
        interval = side_by_side([fit.bias_interval for fit in fits])
        return expansion(pool, pool.labelled, fits, cost=self.C, bias_interval=interval)

    def _costs(self, pool: Pool) -> Array:
        return np.full(len(pool.labelled), float(self.C))


@dataclass(frozen=True)
class HintSVMModel(Model):
    """The querying model of Algorithm 2: HintSVM on the labelled rows and this round's hints."""

    C: float = 5.0
    solver: str = "auto"
    sampling: HintSampling = field(default_factory=HintSampling)
    kind = "SVM"
    multiclass = False

    def describe(self, kernel: str) -> str:
        return f"HintSVM (C={self.C:g}, {kernel})"

    def fit(self, pool: Pool, previous: Expansion | None) -> Expansion:
        hints = self.sampling.draw(pool, self.C)
        details = {"round": pool.round, "hints": hints.rows, "hint_cost": hints.cost}
        plain: Expansion = pool.fitted(SVMModel(self.C, self.solver))
        if not len(hints.rows):
            return plain._replace(details=details | plain.details)

        def gram(rows: Indices) -> Gram:
            return pool.gram.on(rows).dense_if_small()

        rows, fit = hint_svm(gram, pool, hints, self.C, plain.fits[0], DualSolver(self.solver))
        return expansion(
            pool, rows, [fit], hints.notices, **details, cost=self.C, bias_interval=fit.bias_interval
        )
