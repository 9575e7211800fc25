"""Kernel logistic regression as a learner, as in the slides of Hoi et al. 2006."""

from dataclasses import dataclass

import numpy as np

from .._numerics.arrays import Array
from ..estimators.solvers import KLR_SOLVERS, newton_solver
from ..inputs import check_choice, check_number
from ..klr import klr, probabilities
from ..labels import one_against_rest
from .models import Expansion, Model, expansion
from .pool import Pool


@dataclass(frozen=True)
class KLRModel(Model):
    """KLR on the labelled rows, warm-started from the last round. As in the slides, it has no intercept.

    Parameters
    ----------
    penalty : float
        λ, the weight of ‖f‖² against the mean logistic loss.
    solver : {"auto", "plain"}
        "plain" is the papers' code alone, which reaches the same answer more slowly.

    Examples
    --------
    >>> KLRModel().probabilities(np.log([3.0])).round(6).tolist()
    [[0.25, 0.75]]
    """

    penalty: float = 1e-4
    solver: str = "auto"
    kind = "KLR"
    free_bias = False

    def __post_init__(self) -> None:
        check_number(self.penalty, "penalty")
        check_choice(self.solver, "solver", KLR_SOLVERS)

    def describe(self, kernel: str) -> str:
        return f"KLR (penalty={self.penalty:g}, {kernel})"

    def fit(self, pool: Pool, previous: Expansion | None) -> Expansion:
        K, new_solve = newton_solver(self.solver, pool.labelled_gram())
        weights = np.ones(len(pool.labelled))
        starts = previous.fits if previous else [None] * len(pool.classes)
        fits = [
            klr(K, y, weights, self.penalty, False, starts[index], new_solve())
            for index, y in enumerate(one_against_rest(pool.codes, len(pool.classes)))
        ]
        return expansion(pool, pool.labelled, fits, penalty=self.penalty)

    def probabilities(self, scores: Array) -> Array:
        return probabilities(scores)
