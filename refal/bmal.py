"""KLR-BMAL, the batch mode active learning of Hoi, Jin, Zhu and Lyu 2006, from the table X to the next rows.

A round fits KLR, (13)–(16), to the m labelled rows. It then applies the linear theory, (10)–(12), to the
vectors (K(x_1,x), …, K(x_m,x)), and picks the batch greedily. With more than two classes each has a KLR
against the rest, and half the gap between the two largest scores stands for |f|.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError
from .fisher import OBJECTIVES, Selection, greedy
from .inputs import Array, Indices, check_choice, check_count, check_number
from .klr import klr
from .labels import margins, one_against_rest, side_by_side
from .pool import PlainPool, Run, start

__all__ = ["query", "run"]

FARTHEST = 500.0  # Not far beyond this |f|, w underflows.


@dataclass(frozen=True)
class FisherSelection:
    """How a batch is picked. `objective` is as in `fisher.greedy`, and `ridge` is δ, which the slides omit.

    `unit_rows` scales the vectors of f(S) to length 1. That is ours: deriving f(S) from (12) assumes it.
    """

    objective: str = "surrogate"
    ridge: float | None = None
    unit_rows: bool = True

    def __post_init__(self) -> None:
        check_choice(self.objective, "objective", OBJECTIVES)
        check_choice(self.unit_rows, "unit_rows", (True, False))
        check_number(self.delta, "ridge")

    @property
    def delta(self) -> float:
        default = 1e-3 if self.objective == "trace" else 1e-2
        return default if self.ridge is None else self.ridge

    def select(self, K: Array, f: Array, k: int, using: Mapping[str, type] = OBJECTIVES) -> Selection:
        """Pick k candidates, given K between them and the labelled rows, and KLR's f on them."""
        Z = _unit_rows(K) if self.unit_rows and self.objective != "trace" else K
        return greedy(Z, _variances(margins(f)), k, self.delta, self.objective, using=using)


def run(
    X: Any, y: Any, oracle: Callable[[int], Any], k: int = 10, rounds: int = 3, seed: int = 0, **settings: Any
) -> Run:
    """Run KLR-BMAL. It asks and predicts as `ActiveLearner` does under the strategy "klr-bmal".

    Parameters
    ----------
    X, y, oracle, seed
        The table of numbers; its labels, with None or NaN where a row has none; a function from a position in
        X to that row's label; and the seed of the rows that are drawn until two classes have been seen.
    k, rounds : int
        The size of a batch, and how many are asked. A round takes time quadratic in the unlabelled rows.
    **settings
        `penalty`, which is λ; `max_pool`, the most rows that a round looks at; the fields of
        `FisherSelection`; `kernel`, `gamma`, `degree` and `coef0`; and the learner's `scale`.

    Returns
    -------
    Run
        It has the `rows` in the order asked, their `labels`, `predict(Z)` and `decision_function(Z)`.

    Examples
    --------
    >>> run([[0], [1], [8], [9]], None, lambda row: row > 1, k=2).predict([[2], [7]]).tolist()
    [False, True]
    """
    pool, method = start(X, y, seed, _Method, settings)
    known = len(pool.labels)
    for _ in range(check_count(rounds, "rounds", minimum=0)):
        if len(pool.unlabelled):
            pool.ask(oracle, method.batch(pool, k).tolist())
    return Run(pool.labelled[known:], pool, method.learn(pool) if len(pool.classes) > 1 else None)


def query(X: Any, y: Any, k: int = 10, seed: int = 0, **settings: Any) -> Indices:
    """Return the positions in X of the k rows to label next, or of all that are left: one round of `run`.

    Parameters
    ----------
    X, y, k, seed, **settings
        As for `run`.

    Examples
    --------
    >>> query([[0], [1], [4], [9]], ["a", None, None, "b"], k=1).tolist()
    [2]
    """
    pool, method = start(X, y, seed, _Method, settings)
    if not len(pool.unlabelled):
        raise InputError("y has a label for every row. Put None where a row has none.")
    return method.batch(pool, k)


@dataclass(frozen=True)
class _Method(FisherSelection):
    penalty: float = 1e-4
    max_pool: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self.penalty, "penalty")

    def learn(self, pool: PlainPool) -> Callable[[Array], Array]:
        """Return (15), f(x) = Σ θ_i·K(x_i, x), fitted to the labelled rows. It has no intercept."""
        K = pool.gram(pool.labelled)
        signs = one_against_rest(pool.codes, len(pool.classes))
        theta = side_by_side([klr(K, y, np.ones(len(y)), self.penalty, False).coef for y in signs])
        return lambda Z: pool.K(Z, pool.X[pool.labelled]) @ theta

    def batch(self, pool: PlainPool, k: int) -> Indices:
        k = min(check_count(k, "k"), len(pool.unlabelled))
        if self.max_pool is not None:
            check_count(self.max_pool, "max_pool", minimum=k)
        if len(pool.classes) < 2:
            return pool.random_rows(k)
        rows = pool.sample(pool.unlabelled, self.max_pool)
        f = self.learn(pool)(pool.X[rows])  # Train KLR, and score the pool.
        K = pool.K(pool.X[rows], pool.X[pool.labelled])  # Each x as (K(x_1,x), …, K(x_m,x))
        return rows[self.select(K, f, k).rows]  # From S = ∅, add the x of largest gain k times.


def _variances(f: Array) -> Array:
    """Return w = π(1−π) from |f|. Beyond FARTHEST it falls slowly, so that such rows keep their order."""
    f = np.minimum(f, FARTHEST + np.log1p(np.maximum(f - FARTHEST, 0)))
    odds = np.exp(-f)
    return np.asarray(odds / (1 + odds) ** 2)


def _unit_rows(Z: Array) -> Array:
    """Scale each row to length 1. A zero row stays zero."""
    largest = np.abs(Z).max(axis=1, keepdims=True)
    Z = Z / np.where(largest > 0, largest, 1)  # First, or the squares of a distant row would underflow.
    return np.asarray(Z / np.sqrt(np.maximum((Z * Z).sum(axis=1, keepdims=True), 1)))
