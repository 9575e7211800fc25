"""IWAL on a pool, and IWAL-Pool: section 5 of Li et al. 2015."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from .._numerics.arrays import Array, Indices
from ..certificates import Certificate, jointly
from ..estimators.weighted_svm import contradict
from ..inputs import check_count, check_number
from ..iwal.probability import decide
from ..labels import one_against_rest
from ..ties import lowest_first
from .hinted import SVMModel
from .limits import PoolLimit
from .models import Expansion
from .pool import Pool
from .rules import Query, Rule

MAX_POOL = 20_000  # For IWAL-Pool, whose worst round fits an SVM for each row.


def _history(pool: Pool) -> tuple[Array, int]:
    """Return each labelled row's weight 1/P, and how many draws the labelled rows took.

    `memory["asked"]` maps a row, as text, to its P and its draws: those passed over before it, and its
    own. Only labelled rows count, so the order of telling does not matter. Any other label has P = 1.
    """
    asked = pool.memory.get("asked", {})
    notes = [asked.get(str(row), (1.0, 1)) for row in pool.labels]
    return np.array([1 / probability for probability, _ in notes]), sum(draws for _, draws in notes)


@dataclass(frozen=True)
class WeightedSVMModel(SVMModel):
    """The SVM with the cost C/P for a row that was asked with probability P."""

    multiclass = False

    def describe(self, kernel: str) -> str:
        return f"weighted {super().describe(kernel)}"

    def _costs(self, pool: Pool) -> Array:
        return float(self.C) * _history(pool)[0]


class _Alternatives:
    """One round's h, and the h′ of each row that it has looked at."""

    def __init__(self, pool: Pool, model: SVMModel, weights: Array) -> None:
        self.pool, self.C, self.solver, self.weights = pool, float(model.C), model.solver, weights
        self.h: Expansion = pool.fitted(model)
        (self.y,) = one_against_rest(pool.codes, 2)
        self._found: dict[int, tuple[float, Certificate]] = {}

    def excess(self, row: int) -> float:
        if row not in self._found:
            gram = self.pool.gram.on(np.append(self.pool.labelled, row))
            self._found[row] = contradict(gram, self.y, self.weights, self.C, self.h.fits[0], self.solver)
            self.pool.fits += 1
        return self._found[row][0]

    def query(self, asked: dict[int, tuple[float, float]], notices: tuple[str, ...], **more: int) -> Query:
        """Return the query for rows with their P and G. Its certificate covers h and every h′."""
        probabilities, gaps = np.array(list(asked.values())).T
        certificate = jointly([self.h.certificate, *(proof for _, proof in self._found.values())])
        details = {"gaps": gaps, **more, "constrained_fits": len(self._found), **self.h.details}
        return Query(np.array(list(asked), np.intp), probabilities, notices, None, certificate, details)


@dataclass(frozen=True)
class ImportanceSampling(Rule):
    """Draw rows uniformly, and ask each with IWAL's probability P, which is its score.

    A row that is passed over stays in the pool. A batch is the first k rows asked, under one h. After
    `patience` rows in turn are passed over, the next has P = 1: the weights stay unbiased, as they do
    under any P that is fixed before the draw.
    """

    model: WeightedSVMModel = WeightedSVMModel()
    c0: float = 2.0
    patience: int = 1000
    multiclass = False
    needs_history = True
    score_meaning = "the probability with which the row was asked"

    def __post_init__(self) -> None:
        check_number(self.c0, "c0")
        check_count(self.patience, "patience")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        weights, position = _history(pool)
        others, random, left = _Alternatives(pool, self.model, weights), pool.random(), candidates.copy()
        asked, notes, forced = {}, {}, 0
        for remaining in range(len(left), len(left) - k, -1):
            draws, decision = 0, None
            while not decision:
                draws, position, index = draws + 1, position + 1, int(random.integers(remaining))
                row = left.item(index)
                decision = decide(others.excess(row), position, self.c0, random.random())
                if draws > self.patience:
                    decision, forced = decision._replace(ask=True, probability=1.0), forced + 1
            left[index] = left[remaining - 1]
            asked[row], notes[str(row)] = (decision.probability, decision.gap), [decision.probability, draws]
        pool.pending["asked"] = pool.pending.get("asked", {}) | notes
        notice = (
            f"{forced} of these rows were asked outright, after {self.patience:,} draws in turn were passed "
            "over: that is patience. A larger c0 passes over fewer."
        )
        return others.query(asked, (notice,) if forced else (), stream_position=position)

    def remember(self, pool: Pool, told: Collection[int]) -> None:
        # The rows that were not told are kept too: the rest of a batch may be told later.
        pool.memory["asked"] = pool.memory.get("asked", {}) | pool.pending.get("asked", {})


@dataclass(frozen=True)
class LikeliestQuery(Rule):
    """Ask for the rows of largest P, which is the score. Nothing is random, so every weight is 1.

    P is 1 for most rows, so ties decide: the smallest G wins, then the smallest |f|, then the lowest row.
    """

    model: SVMModel = field(default_factory=SVMModel)
    c0: float = 2.0
    limit: PoolLimit = field(default_factory=PoolLimit)
    multiclass = False
    score_meaning = "IWAL's probability of asking for the row, highest first"

    def __post_init__(self) -> None:
        check_number(self.c0, "c0")

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        rows, notices = self.limit.admit(pool, candidates, MAX_POOL, "iwal-pool may fit an SVM per row", k)
        others, seen, zeros = _Alternatives(pool, self.model, np.ones(len(pool.labelled))), [], 0
        for row in _nearest_first(others.h, pool, rows, k):
            seen.append(row)
            zeros += others.excess(row) == 0
            if zeros == k:  # G is never negative, so no farther row can win.
                break
        best = sorted(seen, key=others.excess)[:k]  # P never rises with G, and the sort is stable.
        steps = {row: decide(others.excess(row), len(pool.labelled) + 1, self.c0, 0.0) for row in best}
        return others.query({row: (step.probability, step.gap) for row, step in steps.items()}, notices)


def _nearest_first(h: Expansion, pool: Pool, rows: Indices, k: int) -> Iterator[int]:
    """Yield the rows by rising |f|. Few are needed as a rule, so they are sorted in growing runs."""
    distance, done = np.abs(h.on_pool(pool))[rows], 0
    while done < len(rows):
        count = min(4 * (done + k), len(rows))
        yield from rows[lowest_first(distance, count, h.certificate.resolution)[done:]].tolist()
        done = count
