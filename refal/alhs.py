"""Active learning under hinted sampling (ALHS), from the table X to the next row.

Algorithm 1 is the loop, `run`. Its round, `query`, is Algorithm 2 with the machine `hint_svm`, and
Algorithm 3 with `hint_tsvm`. With hints a machine is the querying algorithm Q, and without them the learning
algorithm L: a model that was fitted to hints never predicts.

References
----------
Li, Ferng and Lin (2015), Active Learning Using Hint Information, sections 3 to 3.4 and 4.2.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import smo
from .certificates import GramMatrix
from .errors import InputError
from .hintsvm import Fit, hintsvm
from .inputs import Array, Indices, check_count, check_number
from .labels import one_against_rest
from .pool import LabelPool, PlainPool, Run, start
from .ties import lowest_first
from .tsvm import Switching, TransductiveFit

__all__ = ["query", "run"]


class Hints(NamedTuple):
    """One round's Dh, Ch and ε."""

    rows: Indices
    cost: float = 0.0
    epsilon: float = 0.0
    notices: tuple[str, ...] = ()


NO_HINTS = Hints(np.zeros(0, np.intp))
GramOf: TypeAlias = Callable[[Indices], GramMatrix]
Machine: TypeAlias = Callable[[GramOf, LabelPool, Hints, float], tuple[Indices, Fit | TransductiveFit]]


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

    def draw(self, pool: LabelPool, C: float) -> Hints:
        """Return the hints of the pool's round."""
        first_cost = C if self.hint_cost is None else self.hint_cost
        cost = float(first_cost * self.hint_decay ** (pool.round - 1))  # Ch⁽ʳ⁾ = Ch⁽¹⁾·δ^(r−1)
        available = pool.size - len(pool.labelled)
        if cost <= self.min_hint_cost * C or not available:
            return NO_HINTS
        wanted = max(1, round(self.hint_fraction * available))
        rows = np.sort(pool.random().choice(pool.unlabelled, min(wanted, self.max_hints), replace=False))
        notice = f"Drew {len(rows):,} hints, not {wanted:,}: that is max_hints."
        return Hints(rows, cost, self.epsilon, (notice,) if len(rows) < wanted else ())


def hint_svm(
    gram: GramOf,
    pool: LabelPool,
    hints: Hints,
    C: float,
    start: Fit | None = None,
    solve: smo.Solve = smo.solve,
) -> tuple[Indices, Fit]:
    """Fit (3.1) to Dl and Dh. Return the rows that the coefficients cover, and the fit."""
    rows = np.concatenate([pool.labelled, hints.rows])
    (y,) = one_against_rest(pool.codes, 2)
    costs = np.full(len(y), float(C))
    hint_costs = np.full(len(hints.rows), hints.cost)
    return rows, hintsvm(gram(rows), y, costs, hint_costs, hints.epsilon, start, solve)


def hint_tsvm(
    gram: GramOf,
    pool: LabelPool,
    hints: Hints,
    C: float,
    switching: Switching = Switching(),  # noqa: B008
    unlabelled: Indices | None = None,
    solve: smo.Solve = smo.solve,
) -> tuple[Indices, TransductiveFit]:
    """As `hint_svm`, for (4.2). `unlabelled` may be a sample of Du, to stand for it."""
    Du = pool.unlabelled if unlabelled is None else unlabelled
    Du = Du[~np.isin(Du, hints.rows)]  # A pseudo-label would push a hint away from the boundary.
    rows = np.concatenate([pool.labelled, Du, hints.rows])
    (y,) = one_against_rest(pool.codes, 2)
    hint_costs = np.full(len(hints.rows), hints.cost)
    return rows, switching.fit(gram(rows), y, C, np.ones(len(y)), hint_costs, hints.epsilon, solve)


def run(
    X: Any,
    y: Any,
    oracle: Callable[[int], Any],
    queries: int = 30,
    seed: int = 0,
    *,
    C: float = 5.0,
    machine: Machine = hint_svm,
    **settings: Any,
) -> Run:
    """Run Algorithm 1. It asks and predicts as `ActiveLearner` does under the strategy "alhs-svm".

    Parameters
    ----------
    X : table of numbers, of shape (rows, columns)
    y : sequence of shape (rows,), or None
        The labels so far, of two classes, with None or NaN where a row has none.
    oracle : function
        It takes a position in X, and returns that row's label.
    queries : int
        R, the number of rounds. The run ends sooner if every row is labelled.
    seed : int
        With the labels so far, it fixes every random draw.
    C : float
        Cl, the cost of a labelled row's slack.
    machine : function
        `hint_svm`, or `hint_tsvm` for "alhs-tsvm".
    **settings
        The fields of `HintSampling`; `kernel`, `gamma`, `degree` and `coef0`; and the learner's `scale`.

    Returns
    -------
    Run
        It has the `rows` in the order asked, their `labels`, `predict(Z)` and `decision_function(Z)`.

    Examples
    --------
    >>> X = [[0], [10], [20], [30], [40]]
    >>> done = run(X, ["low", None, None, None, "high"], lambda row: "low" if row < 2 else "high", queries=3)
    >>> done.predict([[5], [35]]).tolist()
    ['low', 'high']
    """
    pool, sampling = _start(X, y, seed, C, settings)
    known = len(pool.labels)
    for _ in range(min(check_count(queries, "queries", minimum=0), pool.size - known)):  # r = 1, …, R
        row = _round(pool, sampling, C, machine)  # Select Dh, and let Q pick x_s by Dl and Dh.
        pool.ask(oracle, [row])  # Get y_s, and move x_s from Du to Dl.
        _require_two_classes(pool)
    asked = pool.labelled[known:]
    if len(pool.classes) < 2:
        return Run(asked, pool, None)
    rows, fit = machine(pool.gram, pool, NO_HINTS, C)  # L learns f⁽ᴿ⁾. No round needs an earlier f⁽ʳ⁾.
    return Run(asked, pool, lambda Z: _evaluate(pool, rows, fit, Z))


def query(
    X: Any,
    y: Any,
    round: int = 1,
    seed: int = 0,
    *,
    C: float = 5.0,
    machine: Machine = hint_svm,
    **settings: Any,
) -> int:
    """Return the position in X of the row to label next: one round of `run`.

    Parameters
    ----------
    X, y, seed, C, machine, **settings
        As for `run`.
    round : int
        r, by which the hints' cost decays. It is 1 when y first has two classes, and rises with each label.

    Returns
    -------
    int

    Examples
    --------
    >>> query([[0], [10], [20], [40]], ["low", None, None, "high"], hint_cost=0)
    2
    """
    pool, sampling = _start(X, y, seed, C, settings)
    if len(pool.labels) == pool.size:
        raise InputError("y has a label for every row. Put None where a row has none.")
    pool.starting_labels = len(pool.labels) + 1 - check_count(round, "round")
    return _round(pool, sampling, C, machine)


def _round(pool: PlainPool, sampling: HintSampling, C: float, machine: Machine) -> int:
    """The querying algorithm of Algorithms 2 and 3."""
    if len(pool.classes) < 2:  # The paper starts from a label of each class.
        return int(pool.random_rows(1)[0])
    hints = sampling.draw(pool, C)  # Select Dh from Du, and decay Ch.
    rows, h = machine(pool.gram, pool, hints, C)  # Train the query boundary h on Dl and Dh.
    distance = np.abs(_evaluate(pool, rows, h, pool.X[pool.unlabelled]))
    nearest = lowest_first(distance, 1, h.certificate.resolution)[0]  # x_s = argmin over Du of |h(x)|
    return int(pool.unlabelled[nearest])


def _evaluate(pool: PlainPool, rows: Indices, fit: Fit | TransductiveFit, Z: Array) -> Array:
    return pool.K(Z, pool.X[rows]) @ fit.coef + fit.bias


def _start(X: Any, y: Any, seed: int, C: float, settings: dict[str, Any]) -> tuple[PlainPool, HintSampling]:
    check_number(C, "C")
    pool, sampling = start(X, y, seed, HintSampling, settings)
    _require_two_classes(pool)
    return pool, sampling


def _require_two_classes(pool: LabelPool) -> None:
    if len(pool.classes) > 2:
        row = pool.labelled[np.unique(pool.codes, return_index=True)[1].max()]
        raise InputError(
            f"ALHS takes two classes, but with row {row} the labels are {pool.classes}. Correct any slip, "
            "and put None where a row has no label."
        )
