"""The SVM as a learner, and hinted sampling: Algorithms 1 and 2 of Li et al. 2015."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices
from ..estimators.solvers import SOLVERS, DualSolver
from ..hintsvm import hintsvm, svm
from ..inputs import check_choice, check_count, check_number
from ..multiclass import one_against_rest, side_by_side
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


class Hints(NamedTuple):
    """One round's Dh and Ch."""

    rows: Indices
    cost: float
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class HintSampling:
    """Each round draws a fresh share of the unlabelled rows as hints, at a cost that decays (§3.2–3.3).

    `hint_cost` is Ch in round 1, by default C. The paper states neither it nor `epsilon`.
    Its hints never end, and however cheap they can move the bias. Ours end at `min_hint_cost` times C.
    """

    hint_cost: float | None = None
    hint_decay: float = 0.5
    hint_fraction: float = 0.1
    epsilon: float = 0.1
    max_hints: int = 1000
    min_hint_cost: float = 2e-6

    def __post_init__(self) -> None:
        if self.hint_cost is not None:
            check_number(self.hint_cost, "hint_cost", zero=True)
        check_number(self.hint_decay, "hint_decay", zero=True, at_most=1)
        check_number(self.hint_fraction, "hint_fraction", at_most=1)
        check_number(self.epsilon, "epsilon", zero=True)
        check_count(self.max_hints, "max_hints")
        check_number(self.min_hint_cost, "min_hint_cost", zero=True)

    def draw(self, pool: Pool, C: float) -> Hints:
        first_cost = C if self.hint_cost is None else self.hint_cost
        cost = float(first_cost * self.hint_decay ** (pool.round - 1))  # Ch⁽ʳ⁾ = Ch⁽¹⁾·δ^(r−1)
        available = pool.size - len(pool.labelled)
        if cost <= self.min_hint_cost * C or not available:
            return Hints(pool.labelled[:0].copy(), 0.0)
        wanted = max(1, round(self.hint_fraction * available))
        rows = np.sort(pool.random().choice(pool.unlabelled, min(wanted, self.max_hints), replace=False))
        notice = f"Drew {len(rows):,} hints, not {wanted:,}: that is max_hints."
        return Hints(rows, cost, (notice,) if len(rows) < wanted else ())


@dataclass(frozen=True)
class HintSVMModel(Model):
    """The querying model of Algorithm 2: HintSVM on the labelled rows and this round's hints."""

    C: float = 5.0
    solver: str = "auto"
    sampling: HintSampling = HintSampling()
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
        rows = np.concatenate([pool.labelled, hints.rows])
        (y,) = one_against_rest(pool.codes, 2)
        costs, hint_costs = np.full(len(y), float(self.C)), np.full(len(hints.rows), hints.cost)
        K = pool.gram.on(rows).dense_if_small()
        fit = hintsvm(K, y, costs, hint_costs, self.sampling.epsilon, plain.fits[0], DualSolver(self.solver))
        return expansion(
            pool, rows, [fit], hints.notices, **details, cost=self.C, bias_interval=fit.bias_interval
        )
