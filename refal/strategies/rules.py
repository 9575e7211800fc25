"""Querying rules: how the next rows are chosen, and how ties are broken."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .._numerics.arrays import Array, Indices
from .._numerics.ranking import lowest_first
from ..certificates import Certificate
from ..multiclass import margins
from .models import Model
from .pool import Pool


class Query(NamedTuple):
    """The rows to label next, and why.

    Attributes
    ----------
    rows : positions in X, best first.
    scores : the strategy's own criterion for each.
    notices : sentences on anything unusual, such as a cold start.
    runner_up : the best row left out and its score, where rows are scored one by one.
    certificate : the proof for the model behind the choice, if there is one.
    details : that model's particulars, such as its hints, costs and bias interval.
    """

    rows: Indices
    scores: Array
    notices: tuple[str, ...] = ()
    runner_up: tuple[int, float] | None = None
    certificate: Certificate | None = None
    details: dict[str, Any] | None = None

    def explain(self) -> str:
        """Return all of the above as text."""
        lines = [f"row {row}: score {score:.6g}" for row, score in zip(self.rows, self.scores, strict=True)]
        if self.runner_up:
            lines.append("runner-up: row {}, score {:.6g}".format(*self.runner_up))
        with np.printoptions(threshold=20):
            lines += [f"{name.replace('_', ' ')}: {value}" for name, value in (self.details or {}).items()]
        return "\n".join([*lines, *self.notices, *([str(self.certificate)] if self.certificate else [])])


class Rule(ABC):
    """The settings of a querying algorithm, as a frozen dataclass."""

    needs_two_classes: ClassVar[bool] = True
    needs_history: ClassVar[bool] = False  # Whether the labels alone do not determine the next query.
    needs_columns: ClassVar[bool] = False  # Whether a precomputed kernel is not enough.

    @property
    def multiclass(self) -> bool:
        """Whether the rule is defined for more than two classes."""
        return True

    @property
    def free_bias(self) -> bool:
        """Whether the choice ignores a shift of a linear kernel's origin."""
        return True

    @abstractmethod
    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        """Return k of the candidates, which are in rising order and number at least k."""

    def remember(self, pool: Pool, told: Collection[int]) -> None:  # noqa: B027
        """Update `pool.memory` from `pool.pending`, now that these rows have been labelled."""


class Scored(NamedTuple):
    """A score for every row of the pool, lowest best, and the fit that it came from."""

    scores: Array
    fit: Any = None


class RowByRow(Rule):
    """A rule that scores each row alone, and fills a batch with the k lowest."""

    @abstractmethod
    def score(self, pool: Pool) -> Scored: ...

    def choose(self, pool: Pool, candidates: Indices, k: int) -> Query:
        everywhere, fit = self.score(pool)
        scores = everywhere[candidates]
        rounding = fit.certificate.resolution if fit else 0.0
        order = lowest_first(scores, min(k + 1, len(scores)), rounding)
        rows, scores = candidates[order], scores[order]
        runner_up = (rows.item(k), scores.item(k)) if len(rows) > k else None
        if fit is None:
            return Query(rows[:k], scores[:k], (), runner_up)
        return Query(rows[:k], scores[:k], fit.notices, runner_up, fit.certificate, dict(fit.details))


@dataclass(frozen=True)
class Random(RowByRow):
    """Ask for rows uniformly at random. The score is a uniform draw."""

    needs_two_classes = False

    def score(self, pool: Pool) -> Scored:
        return Scored(pool.random().random(pool.size))


@dataclass(frozen=True)
class Margin(RowByRow):
    """Ask for the rows nearest the querying model's boundary. The score is |f|."""

    model: Model

    @property
    def multiclass(self) -> bool:
        return self.model.multiclass

    @property
    def free_bias(self) -> bool:
        return self.model.free_bias

    def score(self, pool: Pool) -> Scored:
        fit = pool.fitted(self.model)
        return Scored(margins(fit.on_pool(pool)), fit)
